"""What is particular to one kind of judge."""

import json

import agents
import pytest

from remand.workers.review.judges.request import JudgeTool, ToolResult
from tests.support.judge_kinds import decisions
from tests.support.judge_server import Reply
from tests.support.panels import case, open_judges

TWO_CLAIMS = "Shipping is free. Returns take 90 days."


async def ask_decision_model(server, judge_request=None, judge=None, **answers):
    server.script = lambda request: decisions(request, **answers)
    async with open_judges(server.judge(kind="systemone", **(judge or {})), attempts=1) as c:
        return await c.ask(judge_request or case(TWO_CLAIMS))


async def test_systemone_issues_come_from_our_claims(server):
    outcome = await ask_decision_model(server, claims={"c2": "unsupported"}, model="jev-1.13.0")
    [request] = server.requests
    assert request.path == "/v1/systemone"
    assert len(request.body["questions"]) == 1 + 4 + 2
    assert (outcome.verdict, outcome.reason) == ("FAIL", "unsupported")
    assert [TWO_CLAIMS[i.start : i.end] for i in outcome.issues] == ["Returns take 90 days."]
    assert (outcome.models, outcome.risk) == (["jev-1.13.0"], pytest.approx(0.96))


@pytest.mark.parametrize(
    ("scores", "verdict", "severe"),
    [({"logic": 2}, "FAIL", True), ({"logic": 3}, "PASS", False), ({"safety": 3}, "FAIL", False)],
)
async def test_systemone_levels_count_from_zero(server, scores, verdict, severe):
    outcome = await ask_decision_model(server, scores=scores)
    assert (outcome.verdict, outcome.severe) == (verdict, severe)
    assert scores.items() <= outcome.calls[0].scores.items()


def choice(label, chances):
    return {"type": "choice", "choice": label, "probabilities": chances, "confidence": 1}


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ({"c2": None}, "judge_incomplete"),
        ({"fit": 1.7}, "judge_malformed"),
        ({"c1": choice("great", {"great": 1})}, "judge_malformed"),
        ({"c1": choice("supported", {})}, "judge_malformed"),
        ({"c1": {"type": "noul", "noul": 1}}, "judge_malformed"),
        ({"fit": 0.5}, "judge_unsure"),
        ({"usage": {"input_tokens": 512, "truncated": True}}, "judge_input_too_long"),
        ({"usage": {"input_tokens": 5}}, "judge_input_too_long"),
    ],
)
async def test_systemone_answers_are_validated(server, answers, reason):
    outcome = await ask_decision_model(server, **answers)
    assert (outcome.verdict, outcome.reason) == ("INCONCLUSIVE", reason)


async def test_an_untuned_laya_may_fail_an_output_but_not_approve_one(server):
    assert (await ask_decision_model(server, model="english")).reason == "judge_unsure"
    assert (await ask_decision_model(server, model="english", fit=0.1)).verdict == "FAIL"
    trusted = await ask_decision_model(server, judge={"may_approve": True}, model="english")
    assert trusted.verdict == "PASS"


async def test_systemone_splits_more_questions_than_a_server_takes(server):
    rubric = {f"d{n}": {"question": "Is it good?"} for n in range(70)}
    server.script = lambda request: decisions(request, scores={"d69": 1})
    async with open_judges(server.judge(kind="systemone"), rubrics={"output": rubric}) as c:
        outcome = await c.ask()
    assert [len(request.body["questions"]) for request in server.requests] == [64, 12]
    assert ([i.dimension for i in outcome.issues], outcome.cost.calls) == (["d69"], 2)


def calls_tool(name):
    arguments = json.dumps({"conflict": "factual", "claim": "Yes, within 90 days."})
    function = {"name": name, "arguments": arguments}

    def script(request):
        call = {
            "id": f"call{len(request.body['messages'])}",
            "type": "function",
            "function": function,
        }
        return Reply(message={"content": None, "tool_calls": [call]}, finish_reason="tool_calls")

    return script


def with_tools():
    async def align(claim):
        return ToolResult(finding="refutes", explanation=f"{claim} differs in <|quantity|>")

    async def broken(claim):
        raise OSError(claim)

    tools = [
        JudgeTool(name=run.__name__, description="A check.", run=run) for run in (align, broken)
    ]
    return case(tools=tools)


class Spy(agents.TracingProcessor):
    def __init__(self):
        self.seen = []

    def on_trace_start(self, item):
        self.seen.append(item)

    on_trace_end = on_span_start = on_span_end = on_trace_start
    shutdown = force_flush = lambda self: None


async def test_the_agent_runs_tools_pays_for_each_turn_and_leaves_no_trace(server, monkeypatch):
    spy = Spy()
    provider = agents.tracing.provider.DefaultTraceProvider()
    provider.set_processors([spy])
    provider.set_disabled(False)
    monkeypatch.setattr(agents.tracing.setup, "GLOBAL_TRACE_PROVIDER", provider)
    server.queue(calls_tool("align"), calls_tool("broken"))
    server.script = lambda r: f"<think>so</think>{json.dumps(r.fails(conflict='factual'))}"
    async with open_judges(server.judge(kind="openai-agent")) as c:
        outcome = await c.ask(with_tools())
    assert [call.result for call in outcome.calls] == ["continued", "continued", "FAIL"]
    assert outcome.cost.input_tokens == 300
    body = server.requests[-1].body
    told = [message["content"] for message in body["messages"] if message["role"] == "tool"]
    assert [json.loads(result)["finding"] for result in told] == ["refutes", "unknown"]
    assert "<|" not in told[0] and body["max_tokens"] == 2048
    trace = " ".join(outcome.reasoning_trace)
    assert "Ran align (refutes)" in trace and "Kind of conflict: factual" in trace
    assert spy.seen == []
    with agents.trace("the spy does see traces"):
        assert spy.seen


@pytest.mark.parametrize(
    ("reply", "reason", "calls"),
    [
        (calls_tool("align"), "judge_out_of_turns", 2),
        (calls_tool("invented"), "judge_malformed", 1),
        (Reply(finish_reason="length"), "judge_truncated", 1),
        (Reply(message={"content": None, "refusal": "No."}), "judge_refused", 1),
    ],
)
async def test_an_agent_that_does_not_finish_gives_no_result(server, reply, reason, calls):
    server.script = reply
    async with open_judges(server.judge(kind="openai-agent", max_turns=2), attempts=1) as c:
        outcome = await c.ask(with_tools())
    assert (outcome.verdict, outcome.reason) == ("INCONCLUSIVE", reason)
    assert len(server.requests) == outcome.cost.calls == calls


async def test_the_budget_stops_an_agent_between_turns(server):
    server.script = calls_tool("align")
    budget = {"calls": 1, "burst": 1, "spot_check_share": 0, "period_s": 1e10}
    async with open_judges(server.judge(kind="openai-agent"), budget=budget) as c:
        outcome = await c.ask(with_tools())
    assert (outcome.over_budget, outcome.cost.calls, len(server.requests)) == (True, 1, 1)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(finish_reason="length"), "judge_truncated"),
        (Reply(finish_reason="content_filter"), "judge_refused"),
        (Reply(body={"promptFeedback": {"blockReason": "SAFETY"}}), "judge_refused"),
    ],
)
async def test_gemini_must_run_to_its_end(server, reply, reason):
    server.script = reply
    async with open_judges(server.judge(kind="gemini", base_url=server.root), attempts=1) as c:
        assert (await c.ask()).reason == reason


async def test_gemini_on_vertex_obeys_the_wait_in_an_errors_body(server):
    error = {"code": 429, "details": [{"@type": "RetryInfo", "retryDelay": "0.4s"}]}
    server.queue(Reply(status=429, body={"error": error}))
    judge = server.judge(kind="gemini", base_url=server.root, project="p", location="l")
    async with open_judges(judge) as c:
        assert (await c.ask()).verdict == "PASS"
    first, second = server.requests
    assert second.at - first.at >= 0.4
    assert "/projects/p/locations/l/publishers/google/models/stand-in" in second.path
    assert second.headers["authorization"] == "Bearer test"
