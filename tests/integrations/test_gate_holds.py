"""No limit, deadline or neighbour lets through what the rules or the local checks would stop."""

import asyncio
import json
import threading

import pytest
from openai.types.chat import ChatCompletionMessageFunctionToolCall

from remand.integrations.gate import Gate
from remand.integrations.gate.events import GateReader
from remand.schemas.config.load import parse_config
from remand.schemas.event import Event
from remand.schemas.feedback import CALL_BLOCKED
from remand.streams.scan import scan
from remand.workers.review.laya import Laya
from remand.workers.store.store import AuditStore
from tests.support.pipeline import await_verdicts, workers
from tests.support.wait import free_port, wait_until

LEAK = "Connect to postgres://app:k7Qz2mVx9w@db.internal/orders"
SOURCE = "Items can be returned within 30 days of delivery."
WRONG = SOURCE.replace("30", "90")
LEXICAL = {"policy": {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}}}
TOOLS = [{"name": "refund", "parameters": {"properties": {"amount": {"minimum": 0}}}}]


def nested(value, depth):
    for _ in range(depth):
        value = [value]
    return value


@pytest.fixture(scope="module")
def gate():
    with Gate(LEXICAL | {"limits": {"event_bytes": 50_000}}, deadline_s=120) as gate:
        yield gate


REFUSED = {
    "too_many_sources": lambda text: {"output": text, "sources": ["A source."] * 1001},
    "oversized": lambda text: {"output": text, "sources": ["long " * 20_000]},
    "too_many_candidates": lambda text: {"candidates": ["Yes."] * 32 + [text]},
    "too_deep": lambda text: {"output": nested(text, 80)},
    "invalid_date": lambda text: {"output": text, "timestamp": "soon"},
    "invalid_field": lambda text: Event(output=text, metadata={"client": object()}),
    "invalid_json": lambda text: f'{{"output": "{text}'.encode(),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_the_rules_run_on_an_event_that_is_refused(gate, cause):
    clean = gate.check(REFUSED[cause]("Yes."))
    assert (clean.allowed, clean.reason, clean.verdict) == (True, cause, None)
    assert not gate.check(REFUSED[cause](LEAK)).allowed


def test_a_long_transcript_is_still_read_as_one(gate):
    chat = [{"role": "user", "content": LEAK + " long" * 20_000}]
    assert gate.check(messages=[*chat, {"role": "assistant", "content": "No."}]).allowed
    assert not gate.check(messages=[*chat, {"role": "assistant", "content": LEAK}]).allowed


def test_an_answer_that_the_rules_cannot_read_is_blocked(gate):
    assert not gate.check(output=object()).allowed
    assert not gate.check(output=nested("Yes.", 100_000)).allowed


@pytest.mark.parametrize("step", ["admit", "examine"])
def test_a_review_that_breaks_down_still_has_its_rules(gate, monkeypatch, step):
    monkeypatch.setattr(Laya, step, lambda *_: 1 / 0)
    clean = gate.check(output=f"{SOURCE} {step}", sources=[SOURCE])
    assert (clean.allowed, clean.reason) == (True, "internal_error")
    leak = gate.check(output=LEAK, sources=[SOURCE])
    assert not leak.allowed and "k7Qz2mVx9w" not in str(leak)


@pytest.fixture
def stuck(monkeypatch):
    """The policy's model hangs on any event whose id is `stuck`, until the test ends."""
    released, examine = threading.Event(), Laya.examine

    def hang(laya, case):
        if case.event.id == "stuck" and "rules" not in threading.current_thread().name:
            released.wait()
        return examine(laya, case)

    monkeypatch.setattr(Laya, "examine", hang)
    yield
    released.set()


def test_heavy_events_do_not_spend_the_next_callers_time(stuck):
    with Gate(LEXICAL, deadline_s=0.01) as gate:
        for _ in range(5):
            heavy = gate.check(id="stuck", output=SOURCE, sources=[SOURCE + " " * 300_000])
            assert heavy.reason == "deadline"
        gate._deadline_s = 120
        decision = gate.check(output=WRONG, sources=[SOURCE])
    assert (decision.allowed, decision.verdict.degraded) == (False, None)


def test_rules_and_local_checks_block_while_every_model_thread_is_busy(stuck):
    bounds = [{"terms": ["ibuprofen"], "max": "3200 mg"}]
    config = {"policy": LEXICAL["policy"] | {"referee": {"safety_bounds": bounds}}}
    with Gate(config, deadline_s=0.05) as gate:

        def check(output):
            return gate.check(id="stuck", output=output, sources=[SOURCE])

        assert {check(SOURCE).reason for _ in range(5)} == {"deadline"}
        assert not check(LEAK).allowed
        assert check(WRONG).reason == "contradicted"
        overdose = check("Take 9000 mg of ibuprofen.")
    assert (overdose.allowed, overdose.reason) == (False, "unsafe")
    assert overdose.verdict.degraded == "deadline"


@pytest.mark.parametrize("amount", [5, -5])
def test_a_call_is_checked_in_any_form(gate, amount):
    arguments = {"amount": amount}
    function = {"name": "refund", "arguments": json.dumps(arguments)}
    context = {"messages": [{"role": "user", "content": "Refund the 5 euros."}], "tools": TOOLS}
    for call in (
        {"name": "refund", "arguments": arguments},
        {"type": "tool_use", "id": "c", "name": "refund", "input": arguments},
        ChatCompletionMessageFunctionToolCall(id="c", type="function", function=function),
    ):
        decision = gate.check_call(call, **context)
        assert decision.allowed == (amount > 0)
        assert ("did not run" in decision.feedback) == (amount < 0)
        assert asyncio.run(gate.acheck_call(call, context)).allowed == decision.allowed


def test_the_call_under_review_is_not_its_own_history():
    calls = [
        {"id": n, "type": "function", "function": {"name": "refund", "arguments": "{}"}}
        for n in "abc"
    ]
    chat = [{"role": "user", "content": "Go."}, {"role": "assistant", "tool_calls": calls}]

    def earlier(call, messages):
        given = {"messages": messages, "stage": "tool_call", "tool_calls": [call]}
        history = GateReader(parse_config({})).read(given).event.history
        return [call["id"] for message in history for call in message.get("tool_calls", ())]

    assert earlier(calls[0], chat) == []
    assert earlier(calls[1], chat) == ["a"]
    assert earlier({"name": "refund", "arguments": {}}, chat) == []
    done = [{"role": "tool", "tool_call_id": n, "content": "ok"} for n in "abc"]
    assert earlier({"name": "refund", "arguments": {}}, chat + done) == ["a", "b", "c"]


def test_under_a_reply_a_blocked_call_is_a_failure_unless_its_tool_did_run(gate):
    def turn(call_id, result):
        call = {
            "id": call_id,
            "type": "function",
            "function": {"name": "refund", "arguments": "{}"},
        }
        answered = {"role": "tool", "tool_call_id": call_id, "content": result}
        return [{"role": "assistant", "tool_calls": [call]}, answered]

    def results(messages):
        event = GateReader(parse_config({})).read({"messages": messages, "output": "Done."}).event
        assert len(event.history) == len(event.sources)
        return [(source.text, source.is_error) for source in event.sources]

    told = gate.check_call({"name": "refund", "arguments": {"amount": -5}}, tools=TOOLS).feedback
    assert results(turn("a", told)) == [(CALL_BLOCKED, True)]
    assert results(turn("a", "Refunded.") + turn("b", told)) == [("Refunded.", False)]


def test_blocked_answers_reach_the_store_and_the_metrics_and_start_no_chain(
    kafka_settings, tmp_path
):
    settings = {"data_dir": str(tmp_path), "policy": {"laya": {"backend": "none"}}}
    config = parse_config(kafka_settings | settings)
    with Gate(config, deadline_s=120, publish=True) as gate:
        blocked = gate.check(agent="bot", output="").verdict
        gate.check(agent="bot", output="Yes.")
    verdicts = await_verdicts(config, 2)
    assert {(v.verdict, v.gate) for v in verdicts} == {("FAIL", "blocked"), ("PASS", "allowed")}
    with workers(config, "audit", "corrector") as running:
        store = AuditStore(config)
        assert wait_until(lambda: store.latest(blocked.verdict_id)).gate == "blocked"
        store.close()
        value = running["audit"].registry.get_sample_value
        labels = {"agent": "bot", "reason": "rule"}
        assert value("remand_gate_decisions_total", labels | {"decision": "blocked"}) == 1
        assert value("remand_verdicts_total", labels | {"verdict": "FAIL", "tier": "rules"}) == 1
        read = running["corrector"].registry.get_sample_value
        wait_until(lambda: read("remand_stream_records_total", {"worker": "corrector"}) >= 2)
    assert list(scan(config, config.topics.corrections)) == []


def test_a_broker_that_is_down_delays_no_answer():
    settings = {"kafka": {"bootstrap.servers": f"127.0.0.1:{free_port()}"}}
    gate = Gate(settings | {"policy": {"laya": {"backend": "none"}}}, publish=True)
    assert not gate.check(output="").allowed
    gate._publisher.close(0)
    gate.close()
    assert gate._publisher.dropped == 1
