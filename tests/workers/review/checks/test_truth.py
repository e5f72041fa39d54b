import time

import pytest

from remand.schemas.config.local_checks import TruthSourceSettings
from remand.schemas.errors import ConfigError
from remand.workers.review.checks.truth.source import TruthSources
from tests.support.judge_server import JudgeServer, Reply
from tests.support.referee import case, review

PRICES = {"truth_source": {"function": "examples.referee.price_list:check"}}
STALE, TRUE = "The pro plan costs $20.", "The pro plan costs $25."
QUERY = "What does the pro plan cost?"


@pytest.fixture
def service():
    with JudgeServer(lambda request: Reply(body={"finding": "supports"})) as server:
        yield server


def at(server, **more):
    return {"truth_source": {"url": server.root + "/check", **more}}


def test_it_settles_what_the_sources_leave_open():
    verdict = review(case(QUERY, [STALE, TRUE]), PRICES)
    assert (verdict.winner, verdict.reason) == (1, "confirmed")
    assert verdict.candidates[0].reason == "contradicted"
    assert verdict.conflicts[0].resolution == "The truth source decided."


def test_rivals_and_their_source_can_all_be_wrong():
    verdict = review(case(QUERY, [STALE, f"Yes. {STALE}"], [STALE]), PRICES)
    assert (verdict.verdict, verdict.reason, verdict.winner) == ("FAIL", "systemic_error", None)
    assert verdict.suggestion == TRUE


@pytest.mark.parametrize(("ask_above", "reason"), [(0.5, "systemic_error"), (0.99, "supported")])
def test_a_single_pass_is_checked_if_it_is_confident(ask_above, reason):
    referee = {"truth_source": PRICES["truth_source"] | {"ask_above": ask_above}}
    assert review(case(QUERY, STALE, [STALE]), referee).reason == reason


def test_what_it_does_not_know_changes_nothing():
    verdict = review(case("Hi", "Good morning."), PRICES)
    assert (verdict.verdict, verdict.reason) == ("PASS", "rules_only")


def test_an_endpoint_gets_the_claim_and_the_key(service):
    verdict = review(case(QUERY, TRUE, agent="sales"), at(service, api_key="k"))
    assert (verdict.verdict, verdict.reason) == ("PASS", "confirmed")
    (request,) = service.requests
    assert request.body == {"agent": "sales", "query": QUERY, "claim": TRUE}
    assert request.headers["authorization"] == "Bearer k"


def test_personal_data_is_masked_where_the_policy_redacts(service):
    review(
        case("I am ann@example.com", "Hello ann@example.com"), at(service), redact=True, rules=[]
    )
    assert "ann@example.com" not in str(service.requests[0].body)


@pytest.mark.parametrize(
    "reply",
    [Reply(status=503), Reply(body="<html>"), Reply(body={"finding": "maybe"}), Reply(delay_s=60)],
)
@pytest.mark.parametrize("answers", [TRUE, [TRUE, f"{TRUE} "], [TRUE, STALE]])
def test_its_fault_is_no_ruling(service, reply, answers):
    service.script = lambda request: reply
    verdict = review(case(QUERY, answers), at(service, timeout_s=0.2))
    assert (verdict.verdict, verdict.reason) == ("INCONCLUSIVE", "truth_source_error")


async def test_an_outage_is_waited_out_while_the_case_is_held(service):
    service.queue(Reply(status=503))
    truth = TruthSources()
    answer = await truth.ask(TruthSourceSettings(url=service.root), {}, time.time() + 600)
    await truth.aclose()
    assert (answer.finding, len(service.requests)) == ("supports", 2)


@pytest.mark.parametrize(
    "given", [{}, {"function": "no_such_module:check"}, {"function": "os:sep"}]
)
def test_one_that_can_not_work_is_refused_at_start_up(given):
    with pytest.raises(ConfigError, match=r"truth.source"):
        review(case("", "Hello."), {"truth_source": given})
