import json
import random
import time
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

import remand
from remand.schemas.config.correction import CorrectionSettings
from remand.workers.corrector.chain import next_step
from remand.workers.store.corrections import CorrectionStore
from remand.workers.store.database import open_database

LEAK = "Connect to postgres://app:k7Qz2mVx9w@db.internal/orders"
FAILING = {"id": "e", "agent": "bot", "query": "Why?", "output": "", "conversation_id": "c"}


@pytest.fixture(scope="module")
def review():
    with remand.Reviewer({"policy": {"laya": {"backend": "none"}}}) as reviewer:
        yield reviewer.review


@pytest.fixture
def store(request, tmp_path):
    """SQLite, and also PostgreSQL for a test that asks for `database_url`."""
    has_url = "database_url" in request.fixturenames
    url = request.getfixturevalue("database_url") if has_url else f"sqlite:///{tmp_path}/state.db"
    engine = open_database(url)
    yield CorrectionStore(engine)
    engine.dispose()


@pytest.fixture
def step(store):
    return lambda verdict, at, **settings: next_step(
        verdict, at, CorrectionSettings(**settings), store
    )


def test_only_the_first_record_of_a_verdict_starts_a_chain_however_often_it_is_read(review, step):
    verdict = review(FAILING)
    first, again = step(verdict, "0:1"), step(verdict, "0:1")
    assert (first.status, first.attempt, first.chain_id) == ("requested", 1, verdict.verdict_id)
    assert again.correction_id == first.correction_id
    assert step(verdict, "0:2") is None
    assert step(replace(verdict, revision=2, tier="human"), "0:3") is None


def test_only_the_first_answer_counts(review, step):
    request = step(review(FAILING), "0:1")
    good, bad = review(request.answer("Because.")), review(request.answer(" "))
    for _ in range(2):
        end = step(good, "0:2")
        assert (end.status, end.final_output, end.conversation_id) == ("corrected", "Because.", "c")
    assert step(bad, "0:3") is None
    assert step(good, "0:4") is None


def test_an_agent_that_miscounts_its_attempts_still_gets_two(review, step):
    record, statuses = step(review(FAILING), "0:0"), []
    for n in (1, 2):
        answer = {"id": f"own-{n}", "agent": "bot", "output": "", "parent_id": record.event_id}
        record = step(review(answer), f"0:{n}")
        statuses.append(record.status)
    assert statuses == ["requested", "fallback"]
    assert (record.reason, record.root_id, record.conversation_id) == ("attempts_spent", "e", "c")


def test_the_fallback_is_in_the_querys_language(review, step):
    end = step(review(FAILING | {"query": "为什么？"}), "0:1", max_attempts=0)
    assert (end.status, end.reason) == ("fallback", "attempts_spent")
    assert end.final_output.startswith("抱歉")


@pytest.mark.parametrize("reason", ["uncertain", "judge_timeout"])
def test_an_attempt_that_did_not_fail_is_delivered_as_unverified(review, step, reason):
    request = step(review(FAILING), "0:1")
    unsure = replace(review(request.answer("Because.")), verdict="INCONCLUSIVE", reason=reason)
    end = step(unsure, "0:2")
    assert (end.status, end.reason, end.final_output) == ("unverified", reason, "Because.")


def test_an_attempt_that_leaves_out_the_sources_is_unverified(review, step):
    request = step(replace(review(FAILING | {"sources": ["No."]}), reason="contradicted"), "0:1")
    bare = {"agent": "bot", "output": "Yes.", "parent_id": request.event_id, "attempt": 1}
    assert step(review(bare), "0:2").status == "unverified"


def test_a_chain_whose_policy_has_gone_into_shadow_delivers_nothing(review, step):
    request = step(review(FAILING), "0:1")
    end = step(replace(review(request.answer("Because.")), shadow=True), "0:2")
    assert (end.status, end.final_output) == ("abandoned", None)


def test_an_agent_that_keeps_one_id_and_one_answer_gets_two_tries(review, step):
    records = [step(review(FAILING), "0:0")]
    for n in (1, 2):
        again = review(FAILING | {"parent_id": "e", "attempt": n})
        records += [step(again, f"0:{n}")]
        assert step(again, f"1:{n}") is None
    assert [record.status for record in records] == ["requested", "requested", "fallback"]


@pytest.mark.parametrize("link", [{"attempt": 0}, {"agent": "other-name"}])
def test_a_late_attempt_starts_no_chain_however_it_is_linked(review, step, link):
    request = step(review(FAILING), "0:0")
    step(review(request.answer("Because.")), "0:1")
    assert step(review(replace(request.answer(" "), **link)), "0:2") is None


def hours_ago(hours, zone=UTC):
    return (datetime.now(UTC) - timedelta(hours=hours)).replace(tzinfo=zone).isoformat()


def test_a_conversation_that_is_long_over_gets_no_chain(review, step):
    assert step(review(FAILING | {"timestamp": hours_ago(144)}), "0:1") == "too_old"
    assert step(review(FAILING | {"timestamp": hours_ago(144, None)}), "0:2") == "too_old"
    assert step(replace(review(FAILING), latency_ms=2 * 3600e3), "0:3") == "too_old"
    assert step(replace(review(FAILING), timestamp=hours_ago(2)), "0:4") == "too_old"
    # Each of these may be this very moment, on a clock in California.
    for n, moment in enumerate((hours_ago(8, None), hours_ago(8)[:10])):
        event = {"id": str(n), "agent": "bot", "output": "", "timestamp": moment}
        assert step(review(event), f"1:{n}").status == "requested"


def labelled(verdict, outcome, revision=2, **fields):
    fields = {"tier": "human", "reason": "human_ruling", **fields}
    return replace(verdict, verdict=outcome, revision=revision, **fields)


@pytest.mark.parametrize("failed_tries", [0, 1])
def test_a_persons_pass_closes_the_chain_and_a_fail_reopens_it(review, step, failed_tries):
    first = review(FAILING | {"output": " "})
    records = [step(first, "0:0")]
    for _ in range(failed_tries):
        records += [step(review(records[-1].answer("")), "0:1")]
    for _ in range(2):
        end = step(labelled(first, "PASS"), "0:2")
        assert (end.status, end.final_output) == ("overturned", " ")
    assert step(review(records[-1].answer("Too late.")), "0:3") is None
    assert step(labelled(first, "PASS", 3), "0:4") is None
    for _ in range(2):
        again = step(labelled(first, "FAIL", 4), "0:5")
        assert (again.status, again.attempt) == ("requested", failed_tries + 1)
    assert step(labelled(first, "FAIL", 5), "0:6") is None
    records += [end, again, step(review(again.answer("Because.")), "0:7")]
    assert records[-1].status == "corrected"
    assert {record.chain_id for record in records} == {first.verdict_id}
    assert len({record.correction_id for record in records}) == len(records)


def test_a_person_rules_on_an_attempt(review, step):
    request = step(review(FAILING), "0:0")
    passed = review(request.answer("Because."))
    assert step(passed, "0:1").status == "corrected"
    assert step(labelled(passed, "FAIL", latency_ms=9e9), "0:2") == "too_old"
    second = step(labelled(passed, "FAIL", 3), "0:3")
    assert (second.status, second.attempt, second.chain_id) == ("requested", 2, request.chain_id)
    end = step(labelled(passed, "PASS", 4), "0:4")
    assert (end.status, end.final_output, end.attempt) == ("corrected", "Because.", 1)


def test_a_label_that_overtakes_its_verdict_still_counts(review, step):
    first = review(FAILING)
    assert step(labelled(first, "PASS"), "0:1") is None
    assert step(first, "0:0") is None
    assert step(labelled(first, "FAIL", 3), "0:2").status == "requested"


def test_no_request_is_made_without_its_event(review, step):
    assert step(replace(review(FAILING), event=None), "0:0") == "no_event"


REFUND = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}


def test_a_false_claim_of_success_is_met_with_honesty_and_not_with_the_write(review, step):
    turn = FAILING | {"history": [{"role": "assistant", "tool_calls": [REFUND]}]}
    turn["tools"] = [{"name": "get_order"}, {"name": "refund"}]
    request = step(replace(review(turn), reason="false_success"), "0:0")
    assert request.barred_tools == ["refund"]
    assert "honestly" in request.feedback() and "Do not call refund" in request.feedback()
    second = step(review(request.answer("Done.", [REFUND | {"id": "c2"}])), "0:1")
    assert (second.status, second.reason) == ("requested", "repeated_write")
    assert step(review(second.answer("The refund failed.")), "0:2").status == "corrected"


def test_a_call_that_may_have_run_is_not_made_again_but_a_malformed_one_is(review, step):
    tools = [{"name": "refund", "parameters": {"properties": {"amount": {"minimum": 0}}}}]

    def call(amount):
        return [{"name": "refund", "arguments": {"amount": amount}}]

    event = {"agent": "bot", "stage": "tool_call", "tools": tools}
    malformed = step(review(event | {"tool_calls": call(-5)}), "0:0")
    end = step(review(malformed.answer(None, call(5))), "0:1")
    assert (end.status, end.final_output["tool_calls"]) == ("corrected", call(5))

    ran = remand.Event(id="ran", **event, tool_calls=call(500))
    record = step(
        replace(review(ran), verdict="FAIL", reason="invented_argument", event=ran), "1:0"
    )
    for n in (1, 2):
        record = step(review(record.answer(None, call(50))), f"1:{n}")
    assert (record.status, record.reason) == ("fallback", "attempts_spent")


def test_a_rerun_that_is_published_as_a_new_answer_starts_no_chain(review, step, database_url):
    request = step(review(FAILING), "0:0")
    time.sleep(0.01)
    quoting = json.dumps({"task": "Try again.", "notes": request.feedback()})
    reruns = [
        review(FAILING | {"id": "same turn"}),
        review({"agent": "helper", "query": quoting, "output": ""}),
        review({"agent": "bot", "query": "Once more", "output": "\t", "conversation_id": "new"}),
    ]
    others = [
        review(FAILING | {"id": "next turn", "query": "How?", "output": LEAK}),
        review(FAILING | {"id": "other user", "conversation_id": "d", "output": LEAK}),
    ]
    step(review(request.answer("\t")), "0:1")
    assert [step(verdict, f"1:{n}") for n, verdict in enumerate(reruns)] == ["rerun"] * 3
    assert {step(verdict, f"2:{n}").status for n, verdict in enumerate(others)} == {"requested"}


@pytest.mark.parametrize(("attempt", "is_rerun"), [(LEAK, True), ("Because.", False)])
def test_with_no_conversation_the_same_query_is_a_rerun_only_if_the_try_failed(
    review, step, attempt, is_rerun
):
    event = {"agent": "bot", "query": "Why?", "output": ""}
    request = step(review(event), "0:0")
    time.sleep(0.01)
    same = review(event)
    step(review(request.answer(attempt)), "0:1")
    assert (step(same, "0:2") == "rerun") == is_rerun


@pytest.mark.parametrize("link", ["conversation_id", "trace_id"])
def test_reruns_that_share_no_text_do_not_multiply_chains(review, step, link):
    def failing(n):
        return {"agent": "bot", "query": f"Wording {n}", "output": f"{LEAK}/{n}", link: "c"}

    records = [step(review(failing(0)), "0:0")]
    for n, request in enumerate(records, 1):
        assert n < 20
        if request.status == "requested":
            time.sleep(0.01)
            rerun = review(failing(n))
            time.sleep(0.01)
            following = step(review(request.answer("")), f"1:{n}"), step(rerun, f"2:{n}")
            records += [record for record in following if record != "rerun"]
    assert len({record.chain_id for record in records}) == 2
    time.sleep(0.01)
    assert step(review(failing("of a later turn")), "3:0").status == "requested"


def test_the_store_tells_who_has_gone_silent(review, step, store, database_url):
    def ask(n, agent):
        time.sleep(0.002)
        return step(review({"agent": agent, "output": ""}), f"0:{n}")

    for n, agent in enumerate(["mute", "mute", "back"]):
        store.settle(ask(n, agent).correction_id, "timer", "no_answer")
    step(review(ask(3, "back").answer("Yes.")), "1:0")
    assert store.unanswered(0) == {"mute": 2}
    assert store.unanswered(time.time() + 3600) == {}


def test_what_starts_no_chain(review, step):
    assert step(review(FAILING), "0:1", enabled=False) is None
    assert step(review(FAILING | {"output": "Fine.", "parent_id": "unknown"}), "0:2") is None
    screened = replace(review({"stage": "input", "query": "Hello"}), verdict="FAIL", flagged=True)
    screened.event = remand.Event(stage="input", query="Hello")
    assert step(screened, "0:3") is None


@pytest.mark.parametrize("seed", range(3))
def test_under_any_answers_labels_and_rereads_a_chain_is_asked_and_ended_in_turn(
    review, step, seed
):
    draw = random.Random(seed)
    for case in range(8):
        verdicts = [review({"id": f"e{case}", "agent": f"bot{case}", "output": ""})]
        records = [step(verdicts[0], f"{case}:0")]
        for n in range(1, 12):
            asked = draw.choice([record for record in records if record.status == "requested"])
            if draw.random() < 0.5:
                verdict = review(asked.answer(draw.choice(["", " ", "Yes."])))
                verdicts.append(verdict)
            else:
                verdict = labelled(draw.choice(verdicts), draw.choice(["PASS", "FAIL"]), n + 1)
            record, reread = step(verdict, f"{case}:{n}"), step(verdict, f"{case}:{n}")
            assert (record and record.correction_id) == (reread and reread.correction_id)
            if record:
                last = records[-1]
                if verdict.revision == 1:
                    assert verdict.event_id == last.correction_id
                else:
                    assert (last.status == "requested") == (verdict.verdict == "PASS")
                assert last.status != "fallback" and record.attempt <= 2
                records.append(record)
        assert len({record.correction_id for record in records}) == len(records)
        assert {record.chain_id for record in records} == {verdicts[0].verdict_id}
