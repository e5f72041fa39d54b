import time
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
import redis
from msgspec.structs import replace

import remand
from remand.schemas.config.load import parse_config
from remand.schemas.times import format_time
from remand.workers.review.cache.entry import to_entry
from remand.workers.review.cache.similar import pinned_terms
from remand.workers.review.cache.stores import open_store
from tests.support import audit
from tests.support.judge_server import JudgeServer, Reply
from tests.support.pipeline import await_verdicts, publish, workers
from tests.support.wait import wait_until

LEXICAL = {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}}
EVENT = {"agent": "bot", "output": "Delivery takes 3 days.", "sources": ["Delivery takes 3 days."]}


def judged_by(server, **judge):
    referee = {"judges": [server.judge(**judge)], "attempts": 1}
    return {**LEXICAL, "judge_all": True, "referee": referee}


def overruled(verdict, outcome, later_s=0):
    stamp = format_time(time.time() + later_s)
    return replace(verdict, verdict=outcome, tier="human", revision=2, timestamp=stamp)


@pytest.fixture(params=["process", "redis"])
def store(request):
    if request.param == "process":
        return {}
    return {"redis_url": request.getfixturevalue("redis_server").url}


def test_a_hit_is_a_new_verdict_with_the_same_ruling_and_real_evidence(store):
    with remand.Reviewer(store | {"policy": LEXICAL}) as reviewer:
        wrong = EVENT | {"output": "Delivery takes 8 days."}
        first, second = (reviewer.review(wrong | {"id": name}) for name in "ab")
    assert (first.cached, second.cached) == (False, True)
    assert first.verdict_id != second.verdict_id
    assert second.event.id == "b"
    for field in ("verdict", "reason", "risk", "issues", "evidence_spans"):
        assert getattr(first, field) == getattr(second, field)
    assert second.evidence_spans[0].text == "Delivery takes 3 days."


def test_another_source_agent_argument_or_judge_misses(redis_server):
    def refund(amount):
        return {"tool_calls": [{"name": "refund", "arguments": {"amount": amount}}]}

    events = [EVENT, EVENT | {"sources": ["Delivery takes 8 days."]}, EVENT | {"agent": "other"}]
    events += [refund(5), refund(5000)]
    with JudgeServer() as server:
        settings = {"redis_url": redis_server.url, "policy": judged_by(server)}
        with remand.Reviewer(settings) as reviewer:
            assert not any(reviewer.review(event).cached for event in events)
        with remand.Reviewer(settings | {"policy": judged_by(server, model="other")}) as reviewer:
            assert not reviewer.review(EVENT).cached
        calls = len(server.requests)
        with remand.Reviewer(settings) as reviewer:
            again = reviewer.review(EVENT)
        assert (again.cached, again.cost.calls, len(server.requests)) == (True, 0, calls)


def test_a_fault_is_not_cached(store):
    with (
        JudgeServer() as server,
        remand.Reviewer(store | {"policy": judged_by(server)}) as reviewer,
    ):
        server.queue(Reply("I'm sorry, I can't help with that."))
        assert reviewer.review(EVENT).verdict == "INCONCLUSIVE"
        second = reviewer.review(EVENT)
    assert (second.verdict, second.cached) == ("PASS", False)


@pytest.mark.parametrize(
    "change", [{"degraded": "over_budget"}, {"laya_policy_version": "old"}, {"cached": True}]
)
def test_a_ruling_with_a_reservation_is_not_cached(change):
    with remand.Reviewer({"policy": LEXICAL}) as reviewer:
        verdict = reviewer.review(EVENT)
    assert to_entry(verdict)
    assert to_entry(replace(verdict, **change)) is None


def test_identical_escalations_in_flight_make_one_judge_call():
    with (
        JudgeServer(delay_s=2) as server,
        remand.Reviewer({"policy": judged_by(server)}) as reviewer,
    ):
        verdicts = list(reviewer.review_all(EVENT | {"id": str(n)} for n in range(10)))
    assert {verdict.verdict for verdict in verdicts} == {"PASS"}
    assert len(server.requests) == sum(verdict.cost.calls for verdict in verdicts) == 1


def test_cached_passes_are_sampled_too():
    policy = LEXICAL | {"sampling": {"rate": 0.5}}
    with remand.Reviewer({"policy": policy}) as reviewer:
        verdicts = [reviewer.review(EVENT | {"id": str(n)}) for n in range(40)]
    assert any(verdict.cached for verdict in verdicts)
    assert 10 < sum(verdict.sampling.status == "checked" for verdict in verdicts) < 30


def test_redis_holds_no_personal_data_under_redaction(redis_server):
    event = EVENT | {
        "output": "Write to ann.lee@mailbox.org within 9 days.",
        "sources": ["Call us."],
    }
    with remand.Reviewer(
        {"redis_url": redis_server.url, "policy": LEXICAL | {"redact": True}}
    ) as r:
        assert r.review(event).verdict == "FAIL"
    with closing(redis.Redis.from_url(redis_server.url)) as client:
        (value,) = [client.hget(key, "value") for key in client.scan_iter()]
    assert b"ann.lee" not in value
    assert b"Call us" not in value


def test_the_worker_starts_to_redact_without_a_restart(kafka_settings, redis_server, tmp_path):
    settings = kafka_settings | {"redis_url": redis_server.url}
    path, config = audit.write_config(tmp_path, **settings)
    address, hashes = "ann.lee@mailbox.org", count()

    def is_masked():
        verdict = audit.failed(content_hash=str(next(hashes)), suggestion=f"Leave out {address}.")
        audit.publish(config, verdict)
        key = to_entry(verdict).key
        return address.encode() not in wait_until(lambda: store.get(key))

    store = open_store(config)
    with workers(config, "cache", path=Path(path)):
        assert not is_masked()
        audit.write_config(tmp_path, **settings, policy={"redact": True})
        assert wait_until(is_masked)


def test_the_worker_fills_redis_through_its_death_and_return(kafka_settings, redis_server):
    config = parse_config(kafka_settings | {"redis_url": redis_server.url, "policy": LEXICAL})
    sent = []

    def review(event):
        sent.append(event | {"id": str(len(sent))})
        publish(config, sent[-1])
        found = [v for v in await_verdicts(config, len(sent)) if v.event_id == sent[-1]["id"]]
        return found and found[0]

    with workers(config, "laya", "cache"):
        first = review(EVENT)
        assert (first.verdict, first.cached) == ("PASS", False)
        wait_until(lambda: review(EVENT).cached)

        redis_server.stop()
        during = review(EVENT)
        assert (during.verdict, during.cached) == ("PASS", False)
        # A later ruling, an earlier one, and Laya's own again, as when the topic is replayed.
        rulings = [overruled(first, "FAIL", later_s=1), overruled(first, "PASS"), first]
        publish(config, *rulings, topic=config.topics.verdicts)
        sent += rulings

        redis_server.start()
        ruled = wait_until(lambda: (verdict := review(EVENT)).tier == "human" and verdict)
        assert (ruled.verdict, ruled.cached, ruled.revision) == ("FAIL", True, 1)


def test_without_redis_laya_learns_a_persons_ruling_from_the_topic(kafka_settings):
    config = parse_config(kafka_settings | {"policy": LEXICAL})
    with workers(config, "laya"):
        publish(config, EVENT)
        (first,) = await_verdicts(config, 1)

        def is_overruled():
            before = len(await_verdicts(config, 1))
            publish(config, overruled(first, "FAIL"), topic=config.topics.verdicts)
            publish(config, EVENT)
            return any(v.cached and v.verdict == "FAIL" for v in await_verdicts(config, before + 2))

        assert wait_until(is_overruled)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Delivery takes 3 days.", "Delivery takes 8 days."),
        ("Delivery takes three days.", "Delivery takes three weeks."),
        ("It ships from Lyon.", "It ships from Lille."),
        ("Contoso bought Northwind.", "Northwind bought Contoso."),
        ("It is covered.", "It is not covered."),
        ("It is available.", "It is unavailable."),
        ("You can return it.", "You can’t return it."),
        ("可以退货。", "不可以退货。"),
        ("请联系张伟。", "请联系王芳。"),
    ],
)
def test_similarity_never_crosses_a_number_name_or_negation(one, other):
    assert pinned_terms(one) != pinned_terms(other)


def test_similarity_reuses_a_reworded_pass_only_when_asked():
    source = "Your parcel will be delivered to your home address within 3 days."
    event = {"output": source, "sources": [source]}
    reworded = event | {"output": "Your parcel will get delivered to your home address in 3 days."}
    with remand.Reviewer({"policy": LEXICAL}) as reviewer:
        assert [reviewer.review(e).cached for e in (event, reworded)] == [False, False]
    with remand.Reviewer({"policy": LEXICAL, "cache": {"similarity": {}}}) as reviewer:
        assert [reviewer.review(e).cached for e in (event, reworded)] == [False, True]
        for changed in (
            reworded | {"output": source.replace("3", "4")},
            reworded | {"output": "Your money will be refunded within 3 days."},
            reworded | {"sources": [source + " Not on Sundays."]},
            event | {"partial": ["documents"]},
        ):
            assert not reviewer.review(changed).cached
