import subprocess
import sys

import msgspec
import pytest

from remand.schemas.config.load import parse_config
from remand.schemas.escalation import Escalation
from remand.schemas.event import Candidate, Event, Source
from remand.schemas.verdict import Verdict
from remand.workers.review.laya import Laya
from remand.workers.review.policies import Policies
from remand.workers.runtime.outcomes import outcome_output

JUDGES = {"judges": [{"kind": "openai", "base_url": "http://127.0.0.1:1/v1", "model": "m"}]}
SOURCE = Source("Items can be returned within 30 days of delivery.", "policy")
RIGHT = Event(id="r", output="Items can be returned within 30 days.", sources=[SOURCE])
WRONG = Event(id="w", output="Items can be returned within 90 days.", sources=[SOURCE])
RULES = """
rules:
  - {id: rival, level: business, condition: "'Acme' in output", action: flag_for_review}
  - {id: long, level: heuristic, condition: "len(output) > 60", action: send_to_model}
  - {id: crash, level: hard, condition: "'ratio' in output and 1 / (len(output) - 5) > 1"}
"""


def laya(backend="lexical", rate=0, thresholds=(), **policy):
    policy |= {"laya": {"backend": backend, **dict(thresholds)}, "sampling": {"rate": rate}}
    return Laya(Policies(parse_config({"policy": policy})))


@pytest.fixture
def ruled(tmp_path):
    (tmp_path / "rules.yaml").write_text(RULES)
    return laya(rules=["builtin:default", str(tmp_path / "rules.yaml")])


def test_a_clean_event_without_sources_is_a_plain_pass():
    verdict = laya().review(Event(id="1", output="Hello.", trace_id="t"))
    assert (verdict.verdict, verdict.reason, verdict.tier) == ("PASS", "rules_only", "rules")
    assert (verdict.risk, verdict.event, verdict.trace_id) == (None, None, "t")


def test_a_rejected_event_fails_before_any_model(ruled):
    event = Event(id="1", output=" ", sources=[SOURCE])
    verdict = ruled.review(event)
    assert (verdict.verdict, verdict.reason, verdict.risk) == ("FAIL", "rule", None)
    assert (verdict.triggered_rules, verdict.event) == (["empty_output"], event)


def test_a_flag_is_recorded_and_review_goes_on(ruled):
    verdict = ruled.review(Event(id="1", output="Try Acme."))
    assert (verdict.verdict, verdict.flagged, verdict.triggered_rules) == ("PASS", True, ["rival"])
    assert verdict.event is not None


def test_send_to_model_reaches_the_referee_only_without_sources(ruled):
    long = "Items can be returned within 30 days of delivery. Thank you very much!"
    assert ruled.review(Event(id="1", output=long)).laya.reason == "send_to_model"
    assert ruled.review(Event(id="1", output=long, sources=[SOURCE])).tier == "laya"


def test_a_crashed_rule_is_never_a_pass(ruled):
    verdict = ruled.review(Event(id="1", output="ratio"))
    assert (verdict.verdict, verdict.reason) == ("INCONCLUSIVE", "check_error")
    assert (verdict.crashed_rules, verdict.flagged) == (["crash"], True)


def test_low_risk_passes_and_high_risk_fails_with_its_evidence():
    tier = laya(thresholds={"pass_below": 0.4, "fail_above": 0.4})
    assert tier.review(RIGHT).reason == "supported"
    verdict = tier.review(WRONG)
    assert (verdict.verdict, verdict.tier) == ("FAIL", "laya")
    issue, span = verdict.issues[0], verdict.evidence_spans[0]
    assert "90" in WRONG.output[issue.start : issue.end]
    assert span.text == SOURCE.text[span.start : span.end] == SOURCE.text


def test_the_middle_escalates():
    escalation = laya(thresholds={"pass_below": 0, "fail_above": 1}).review(WRONG)
    assert (escalation.laya.reason, escalation.event) == ("uncertain", WRONG)
    assert escalation.laya.claims


def test_rivals_always_escalate_with_what_the_rules_said_of_each():
    event = Event(id="1", candidates=[Candidate(output="Yes."), Candidate(output="")])
    opinion = laya().review(event).laya
    assert [rival.verdict for rival in opinion.candidates] == ["PASS", "FAIL"]
    assert opinion.candidates[1].issues[0].path == "/candidates/1/output"


def test_judge_all_takes_sourceless_outputs_but_not_rejected_ones():
    tier = laya(preset="high_stakes", referee=JUDGES)
    assert tier.review(Event(id="1", output="Hello.")).sampling.probability == 1
    assert tier.review(Event(id="1", output="")).verdict == "FAIL"


def test_a_spot_check_with_nothing_to_check_it_is_marked_unchecked():
    verdict = laya(rate=1).review(Event(id="1", output="Hello."))
    assert (verdict.verdict, verdict.sampling.status) == ("PASS", "unchecked")
    assert verdict.event is not None


def sampled(rate):
    tier = laya("none", rate, referee=JUDGES)
    outcomes = (tier.review(Event(id=str(n), output="Hello.")) for n in range(10_000))
    return [outcome.event.id for outcome in outcomes if isinstance(outcome, Escalation)]


def test_samples_are_the_same_in_another_process_and_nest_across_rates():
    small, large = sampled(0.05), sampled(0.2)
    assert 400 < len(small) < 600
    assert 1850 < len(large) < 2150
    assert set(small) < set(large)
    code = "from tests.workers.review.test_laya import sampled; print(*sampled(0.05))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == small


def test_a_verdict_too_large_for_its_topic_drops_the_event():
    config = parse_config({"stream": {"record_bytes": 65_536}})
    verdict = laya().review(Event(id="1", output="", query="x" * 100_000))
    output = outcome_output(config, verdict)
    written = msgspec.json.decode(output.value, type=Verdict)
    assert output.size <= config.stream.output_bytes
    assert (written.verdict, written.truncated, written.event) == ("FAIL", True, None)
