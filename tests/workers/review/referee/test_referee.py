import asyncio
import threading

import msgspec
import pytest
from msgspec.structs import replace

from remand.schemas.config.load import parse_config
from remand.schemas.escalation import Escalation
from remand.schemas.readers.decode import EventReader
from remand.schemas.verdict import Verdict
from remand.workers.review.laya import Laya
from remand.workers.review.policies import Policies
from remand.workers.review.referee.referee import Referee
from remand.workers.review.reviewer import Reviewer
from tests.support.judge_server import JudgeServer, Reply
from tests.support.pipeline import await_verdicts, publish, workers
from tests.support.referee import case, review, settings

POLICY = "We ship worldwide. Returns are taken for 30 days. Call us with questions."
RIGHT = case("Can I return it?", "Returns are taken for 30 days.", [POLICY])
WRONG = case("Can I return it?", "Returns are taken for 90 days.", [POLICY])
EVERY_PASS = {"sampling": {"rate": 1}}
BOUND = {"safety_bounds": [{"terms": ["paracetamol"], "max": "4 g"}]}


@pytest.fixture
def judge():
    with JudgeServer() as server:
        yield server


def judged(server, **referee):
    return {"judges": [server.judge()], "attempts": 1, **referee}


def escalate(event, config):
    policies = Policies(parse_config(config))
    escalation = Laya(policies).review(EventReader().read(event, "e-1"))
    assert isinstance(escalation, Escalation)
    return policies, escalation


def test_without_a_judge_the_local_checks_decide():
    passed, failed = (review(event, judge_all=True) for event in (RIGHT, WRONG))
    assert (passed.verdict, passed.reason, passed.tier) == ("PASS", "supported", "referee")
    assert (failed.verdict, failed.reason) == ("FAIL", "contradicted")
    assert passed.risk < failed.risk
    assert failed.evidence_spans[0].text == "Returns are taken for 30 days."
    assert failed.suggestion and failed.event is not None


def test_a_judge_overrules_them_and_its_quote_is_widened(judge):
    judge.script = lambda request: request.fails("30 days", "30 days", score=2)
    verdict = review(RIGHT, judged(judge), judge_all=True)
    assert (verdict.verdict, verdict.severe, verdict.cost.calls) == ("FAIL", True, 1)
    (span,) = verdict.evidence_spans
    assert span.text == POLICY[span.start : span.end] == "Returns are taken for 30 days."
    assert any("stand-in" in model for model in verdict.models)
    assert "The judges overrule the local checks' PASS." in verdict.reasoning_trace


@pytest.mark.parametrize("event", [RIGHT, WRONG])
def test_a_fault_is_never_a_ruling(judge, event):
    judge.script = lambda request: Reply(status=503)
    verdict = review(event, judged(judge), judge_all=True)
    assert (verdict.verdict, verdict.reason) == ("INCONCLUSIVE", "judge_unavailable")
    assert (verdict.confidence_score, verdict.evidence_spans) == (0.01, [])


def test_after_a_fault_in_a_spot_check_the_pass_stands_unchecked(judge):
    checked = review(RIGHT, judged(judge), **EVERY_PASS)
    assert (checked.verdict, checked.sampling.status) == ("PASS", "checked")

    judge.script = lambda request: Reply("I would rather not.")
    verdict = review(RIGHT, judged(judge), **EVERY_PASS)
    assert (verdict.verdict, verdict.tier, verdict.sampling.status) == ("PASS", "laya", "unchecked")
    assert (verdict.risk, verdict.degraded) == (review(RIGHT).risk, "judge_malformed")


@pytest.mark.parametrize(
    ("event", "policy", "outcome"),
    [(WRONG, {"judge_all": True}, "FAIL"), (RIGHT, EVERY_PASS, "PASS")],
)
def test_over_budget_the_local_checks_decide(judge, event, policy, outcome):
    verdict = review(event, judged(judge, budget={"tokens": 1}), **policy)
    assert (verdict.verdict, verdict.degraded) == (outcome, "over_budget")
    assert not judge.requests
    assert verdict.sampling is None or verdict.sampling.status == "unchecked"


def test_with_nothing_to_check_against_and_no_judge_it_says_so():
    verdict = review(case("Hello?", "The moon is made of cheese."), judge_all=True)
    assert (verdict.verdict, verdict.reason, verdict.risk) == ("INCONCLUSIVE", "unverifiable", None)
    rivals = review(case("Hello?", ["Hello there.", "Good morning."]))
    assert (rivals.verdict, rivals.reason, rivals.risk) == ("PASS", "rules_only", None)


def test_no_judge_can_pass_what_oversteps_a_bound(judge):
    verdict = review(case("", "Take 9 g of paracetamol."), judged(judge, **BOUND), judge_all=True)
    assert (verdict.verdict, verdict.reason, judge.requests) == ("FAIL", "unsafe", [])


def test_a_case_sent_only_for_local_checks_costs_no_call(judge):
    library = {"known_errors": [{"query": "Can I return it?"}]}
    verdict = review(RIGHT, judged(judge, **library))
    assert (verdict.verdict, verdict.flagged, judge.requests) == ("PASS", True, [])


def test_a_judge_sees_no_personal_data_where_the_policy_redacts(judge):
    text = "Write to ann@example.com for a refund."
    verdict = review(case("", text, [text]), judged(judge), judge_all=True, redact=True, rules=[])
    assert verdict.verdict == "PASS"
    assert "ann@example.com" not in str(judge.requests[0].body)
    assert "for a refund" in str(judge.requests[0].body)


def test_what_the_rules_found_is_carried_over(tmp_path):
    rules = tmp_path / "rules.yaml"
    rules.write_text("rules: [{id: long, level: business, condition: 'len(output) > 5'}]")
    verdict = review(RIGHT, judge_all=True, rules=[str(rules)])
    assert (verdict.verdict, verdict.flagged, verdict.triggered_rules) == ("PASS", True, ["long"])
    assert verdict.issues and "long" in verdict.reasoning_trace[0]


async def test_under_another_policy_version_both_are_given_and_claims_are_scored_anew():
    policies, escalation = escalate(WRONG, settings(judge_all=True))
    referee = Referee(policies)
    same = await referee.decide(escalation)
    stale = [replace(claim, read=True, risk=0.0) for claim in escalation.laya.claims]
    old = replace(escalation, policy_version="old", laya=replace(escalation.laya, claims=stale))
    other = await referee.decide(old)
    await referee.aclose()
    assert (same.laya_policy_version, other.laya_policy_version) == (None, "old")
    assert (other.policy_version, other.risk) == (same.policy_version, same.risk)


async def test_a_busy_scorer_holds_up_no_sourceless_case_and_a_cancelled_one_stops(
    judge, monkeypatch
):
    config = settings(judged(judge), judge_all=True)
    policies, slow = escalate(
        case("", ["It is 1 m.", "It is 2 m.", "It is 3 m."], [POLICY]), config
    )
    _, quick = escalate(case("Hi", "Hello."), config)
    started, release, scored = threading.Event(), threading.Event(), []

    def blocked(event, candidate, earlier):
        scored.append(candidate)
        started.set()
        release.wait(60)

    monkeypatch.setattr(policies.named("unknown", "default").scorer, "rescore", blocked)
    referee = Referee(policies)
    task = asyncio.create_task(referee.decide(slow))
    await asyncio.to_thread(started.wait, 60)
    assert (await referee.decide(quick)).verdict == "PASS"
    task.cancel()
    release.set()
    await asyncio.gather(task, return_exceptions=True)
    await referee.aclose()
    assert (scored, len(judge.requests)) == ([0], 1)


def test_the_verdict_is_the_same_through_kafka(kafka_settings):
    config = settings(BOUND, judge_all=True)
    rivals = case("Can I return it?", ["Yes, within 90 days.", "Yes, within 30 days."], [POLICY])
    events = [RIGHT, WRONG, rivals, case("", "Take 9 g of paracetamol.")]
    events = [event | {"id": f"e-{n}"} for n, event in enumerate(events)]
    with Reviewer(config) as reviewer:
        direct = [reviewer.review(event) for event in events]
    streaming = parse_config(config | kafka_settings)
    with workers(streaming, "laya", "referee"):
        publish(streaming, *events)
        streamed = sorted(await_verdicts(streaming, len(events)), key=lambda v: v.event_id)

    def ruling(verdict):
        timeless = replace(verdict, timestamp="", latency_ms=0, origin=None)
        return msgspec.json.decode(msgspec.json.encode(timeless), type=Verdict)

    assert list(map(ruling, streamed)) == list(map(ruling, direct))
