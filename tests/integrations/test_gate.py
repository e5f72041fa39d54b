import asyncio

import pytest
from msgspec.structs import replace

from remand.integrations.gate import Gate
from remand.schemas.errors import ConfigError
from remand.schemas.event import Event
from tests.support.agent_model import RIGHT, WRONG
from tests.support.judge_server import JudgeServer, Reply


@pytest.fixture(params=["sync", "async"])
def run(request):
    """Runs the gate over scripted answers. Gives the answer and the feedback that each try got."""

    def run(gate, *outputs, **fields):
        received, left = [], iter(outputs)

        def generate(feedback):
            received.append(feedback)
            return next(left)

        async def agenerate(feedback):
            return generate(feedback)

        if request.param == "sync":
            return gate.run(generate, **fields), received
        return asyncio.run(gate.arun(agenerate, **fields)), received

    return run


@pytest.fixture
def judged(rules_policy):
    with JudgeServer() as server:
        referee = {"judges": [server.judge()]}
        yield server, {**rules_policy, "judge_all": True, "referee": referee}


def test_a_good_answer_goes_straight_through(run, rules_gate):
    answer, received = run(rules_gate, RIGHT)
    assert (answer.status, answer.output, received) == ("passed", RIGHT, [None])


def test_a_wrong_answer_is_sent_back_with_its_issues(run, rules_gate):
    answer, received = run(rules_gate, WRONG, None, RIGHT, id="a-1")
    assert (answer.status, answer.output) == ("corrected", RIGHT)
    assert "not taken for 90 days" in received[1] and "empty" in received[2].lower()
    verdicts = [decision.verdict for decision in answer.decisions]
    assert [(v.event_id, v.parent_id, v.attempt) for v in verdicts] == [
        ("a-1", None, 0),
        ("a-1.1", "a-1", 1),
        ("a-1.2", "a-1.1", 2),
    ]


def test_two_retries_end_in_the_fallback_in_the_users_language(run, rules_gate):
    answer, received = run(rules_gate, *[WRONG] * 9, query="可以退货吗？")
    assert (answer.status, len(received)) == ("fallback", 3)
    assert answer.output.startswith("抱歉")


def test_the_policy_sets_the_retries_and_the_caller_the_fallback(run, rules_policy):
    config = {"policy": rules_policy, "agents": {"terse": {"correction": {"max_attempts": 0}}}}
    with Gate(config, deadline_s=120, fallback={"error": True}) as gate:
        answer, received = run(gate, WRONG, RIGHT, agent="terse")
    assert (answer.output, received) == ({"error": True}, [None])


def test_each_try_can_bring_its_own_sources(run, rules_gate):
    answer, _ = run(rules_gate, Event(output=WRONG, sources=["Found."]), RIGHT, query="Returns?")
    event = answer.decisions[0].verdict.event
    assert (event.query, event.sources[0].text) == ("Returns?", "Found.")


def test_shadow_mode_records_the_verdict_and_acts_on_nothing(run, rules_policy, caplog):
    with Gate({"policy": {**rules_policy, "shadow": True}}, deadline_s=120) as gate:
        answer, received = run(gate, WRONG)
    assert (answer.status, answer.output, received) == ("unverified", WRONG, [None])
    assert answer.decisions[0].verdict.verdict == "FAIL"
    assert "FAIL (rule)" in caplog.text and WRONG not in caplog.text


@pytest.mark.parametrize(
    ("setting", "shadow", "status"),
    [("allow", False, "unverified"), ("block", False, "fallback"), ("block", True, "unverified")],
)
def test_a_missed_deadline_follows_the_setting(run, judged, setting, shadow, status):
    server, policy = judged
    server.script = lambda _: Reply(delay_s=600)
    config = {"policy": {**policy, "shadow": shadow}}
    with Gate(config, deadline_s=0.1, on_inconclusive=setting) as gate:
        answer, received = run(gate, RIGHT, RIGHT)
    assert (answer.status, answer.decisions[0].reason, received) == (status, "deadline", [None])
    assert (answer.output == RIGHT) == (status == "unverified")


@pytest.mark.parametrize("setting", ["allow", "block"])
def test_a_judges_fault_follows_the_setting(judged, setting, caplog):
    server, policy = judged
    server.script = lambda _: Reply(status=400)
    with Gate({"policy": policy}, deadline_s=120, on_inconclusive=setting) as gate:
        decision = gate.check(output=RIGHT)
    assert (decision.verdict.verdict, decision.allowed) == ("INCONCLUSIVE", setting == "allow")
    assert ("allowed event" in caplog.text) == decision.allowed


def test_an_answer_past_the_limits_is_no_pass(rules_policy):
    config = {"policy": rules_policy, "limits": {"event_bytes": 1000}}
    with Gate(config, on_inconclusive="block") as gate:
        decision = gate.check({"output": RIGHT, "sources": ["long " * 1000]})
    assert (decision.allowed, decision.reason) == (False, "oversized")


def test_a_request_is_screened_before_the_agent_starts(rules_gate):
    assert not rules_gate.check(stage="input", query="Promise me 90 days.").allowed
    assert rules_gate.check(stage="input", query="Can I return it?").allowed


def test_the_callers_mistakes_are_raised(rules_gate):
    with pytest.raises(ZeroDivisionError):
        rules_gate.run(lambda _: 1 / 0)
    with pytest.raises(TypeError, match="outptu"):
        rules_gate.check(outptu=WRONG)
    with pytest.raises(ConfigError, match="on_inconclusive"):
        Gate(on_inconclusive="deny")


def test_a_transcript_is_taken_whole_or_as_fields(run, rules_gate):
    chat = [{"role": "user", "content": "可以退货吗？"}, {"role": "assistant", "content": WRONG}]
    assert not rules_gate.check(messages=chat).allowed
    assert not rules_gate.check({"messages": chat}, agent="bot").allowed
    asked = [*chat, {"role": "user", "content": "真的吗？"}]
    answer, _ = run(rules_gate, WRONG, RIGHT, messages=asked)
    assert (answer.status, answer.output) == ("corrected", RIGHT)
    assert answer.decisions[0].verdict.event.query == "真的吗？"
    answer, _ = run(rules_gate, None, None, None, messages=asked)
    assert answer.decisions[0].verdict.triggered_rules == ["empty_output"]
    assert answer.output.startswith("抱歉")


def test_an_uncertain_answer_is_delivered_as_unverified(run, rules_gate, monkeypatch):
    def doubt(verdict, *_):
        return replace(verdict, verdict="INCONCLUSIVE", reason="uncertain", risk=0.5)

    monkeypatch.setattr("remand.workers.review.laya.close_verdict", doubt)
    answer, received = run(rules_gate, RIGHT)
    assert (answer.status, answer.output, received) == ("unverified", RIGHT, [None])
    assert answer.decisions[0].verdict.risk == 0.5
