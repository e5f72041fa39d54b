import pytest
from msgspec.structs import replace

import remand
from remand.schemas.config.correction import CorrectionSettings
from remand.workers.corrector.chain import next_step
from remand.workers.store.corrections import CorrectionStore
from remand.workers.store.database import open_database

FAILING = {"id": "e", "agent": "bot", "query": "Why?", "output": "", "conversation_id": "c"}


@pytest.fixture(scope="module")
def review():
    with remand.Reviewer({"policy": {"laya": {"backend": "none"}}}) as reviewer:
        yield reviewer.review


@pytest.fixture
def step(tmp_path):
    store = CorrectionStore(open_database(f"sqlite:///{tmp_path}/state.db"))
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


def test_an_inconclusive_answer_falls_back_in_the_querys_language(review, step):
    request = step(review(FAILING | {"query": "为什么？"}), "0:1")
    end = step(replace(review(request.answer("因为。")), verdict="INCONCLUSIVE"), "0:2")
    assert (end.status, end.reason) == ("fallback", "inconclusive")
    assert end.final_output.startswith("抱歉")


def test_what_starts_no_chain(review, step):
    assert step(review(FAILING), "0:1", enabled=False) is None
    assert step(review(FAILING | {"output": "Fine.", "parent_id": "unknown"}), "0:2") is None
    screened = replace(review({"stage": "input", "query": "Hello"}), verdict="FAIL", flagged=True)
    screened.event = remand.Event(stage="input", query="Hello")
    assert step(screened, "0:3") is None
