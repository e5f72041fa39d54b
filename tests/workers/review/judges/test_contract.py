"""What every kind of judge must do, each through its real client."""

import json
import logging

import msgspec
import pytest

from remand.schemas.event import Candidate
from tests.support.judge_kinds import KINDS, approve, condemn, stand_in
from tests.support.judge_server import JudgeServer, Reply
from tests.support.panels import case, open_judges
from tests.support.wait import free_port


@pytest.fixture(params=KINDS)
def kind(request):
    with stand_in(request.param) as pair:
        yield pair


async def test_a_pass_names_its_model_and_cost(kind):
    server, judge = kind
    async with open_judges({**judge, "price": {"input": 2, "output": 10}}) as c:
        outcome = await c.ask()
    assert (outcome.verdict, outcome.reason, outcome.models) == ("PASS", "supported", ["stand-in"])
    assert msgspec.structs.astuple(outcome.cost) == (1, 100, 20, pytest.approx(0.0004))
    assert c.metric("remand_judge_calls_total", judge="stand-in", result="PASS") == 1
    assert c.metric("remand_judge_latency_seconds_count", judge="stand-in") == 1
    spent = c.metric("remand_judge_spend_usd_total", judge="stand-in", agent="shop")
    assert spent == outcome.cost.usd
    assert server.requests[0].output == "Yes, within 90 days."


@pytest.mark.parametrize("output", ["Yes, within 90 days.", "可以，😀九十天内退货。"])
async def test_a_fail_points_at_real_text(kind, output):
    server, judge = kind
    server.script = condemn
    async with open_judges(judge) as c:
        outcome = await c.ask(case(output))
    assert (outcome.verdict, outcome.reason) == ("FAIL", "contradicted")
    [issue] = outcome.issues
    assert (issue.path, output[issue.start : issue.end]) == ("/output", output)
    assert outcome.risk > 0.5


@pytest.mark.parametrize(
    ("reply", "reason", "calls"),
    [
        (Reply(status=503), "judge_unavailable", 3),
        (Reply(status=401), "judge_rejected", 1),
        (Reply(body="<html>Bad gateway</html>"), "judge_malformed", 3),
        (Reply(body={"unrelated": True}), "judge_malformed", 3),
    ],
)
async def test_a_fault_is_no_result_and_the_sdk_adds_no_retries(kind, reply, reason, calls):
    server, judge = kind
    server.script = reply
    async with open_judges(judge) as c:
        outcome = await c.ask()
    assert (outcome.verdict, outcome.reason, outcome.risk) == ("INCONCLUSIVE", reason, None)
    assert len(server.requests) == outcome.cost.calls == calls
    assert [call.result for call in outcome.calls] == [reason] * calls


async def test_a_call_that_hangs_is_given_up_and_the_next_one_rules(kind):
    server, judge = kind
    async with open_judges(judge, timeout_s=0.5, attempts=30) as c:
        server.queue(lambda request: Reply(status=503, delay_s=60))
        outcome = await c.ask()
    assert outcome.verdict == "PASS"
    assert [outcome.calls[0].result, outcome.calls[-1].result] == ["judge_timeout", "PASS"]


async def test_a_429_is_waited_out_without_using_up_an_attempt(kind):
    server, judge = kind
    server.queue(Reply(status=429), Reply(status=429))
    async with open_judges(judge, attempts=1) as c:
        outcome = await c.ask()
    assert [call.result for call in outcome.calls] == ["judge_rate_limited"] * 2 + ["PASS"]


async def test_nobody_listening_is_an_outage(kind):
    _, judge = kind
    async with open_judges({**judge, "base_url": f"http://127.0.0.1:{free_port()}"}) as c:
        outcome = await c.ask()
    assert (outcome.verdict, outcome.reason) == ("INCONCLUSIVE", "judge_unavailable")


async def test_an_empty_budget_stops_the_call(kind):
    server, judge = kind
    async with open_judges(judge, budget={"calls": 0}) as c:
        outcome = await c.ask()
    assert (outcome.verdict, outcome.over_budget, server.requests) == ("INCONCLUSIVE", True, [])


async def test_a_candidate_is_shown_alone_and_unnamed(kind):
    server, judge = kind
    candidates = [Candidate(model=f"maker-{n}", output=f"Answer {n}.") for n in "AB"]
    server.script = condemn
    async with open_judges(judge) as c:
        outcome = await c.ask(case(None, candidates=candidates, candidate=1))
    sent = json.dumps(server.requests[0].body)
    assert "Answer B." in sent and "Answer A." not in sent and "maker-" not in sent
    assert outcome.issues[0].path == "/candidates/1/output"


async def test_the_environment_lends_no_key_address_or_proxy(kind, monkeypatch):
    server, judge = kind
    with JudgeServer(approve) as elsewhere:
        for name in ("OPENAI", "TYPESAFE", "GOOGLE", "GEMINI"):
            monkeypatch.setenv(f"{name}_API_KEY", "ambient")
        for name in ("OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: ambient\nauthorization: ambient")
        monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
        for name in ("OPENAI_BASE_URL", "TYPESAFE_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
            monkeypatch.setenv(name, elsewhere.root)
        for name in ("http_proxy", "https_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, elsewhere.root)
        monkeypatch.setenv("no_proxy", "")
        async with open_judges({**judge, "api_key": None, "headers": {"X-Team": "ours"}}) as c:
            assert (await c.ask()).verdict == "PASS"
    assert elsewhere.requests == []
    assert "ambient" not in str(server.requests[0].headers)
    assert server.requests[0].headers["x-team"] == "ours"


async def test_a_servers_error_text_reaches_no_log_and_no_verdict(kind, caplog):
    server, judge = kind
    caplog.set_level(logging.INFO)
    echo = {"error": {"code": 401, "message": "Key sk-secret is wrong for: within 90 days"}}
    server.script = Reply(status=401, body=echo)
    async with open_judges({**judge, "api_key": "sk-secret\n"}) as c:
        outcome = await c.ask()
    assert "sk-secret" in str(server.requests[0].headers)
    told = caplog.text + repr(outcome) + repr(c.settings)
    assert "check api_key" in caplog.text
    assert "sk-secret" not in told and "90 days" not in told
