"""Errors that vendors tell apart only in the body, and models that differ in what they take."""

import asyncio

import pytest
from google.oauth2.credentials import Credentials

from remand.workers.review.judges.kinds import vertex_dedicated
from tests.support.judge_kinds import ENDPOINT, stand_in
from tests.support.judge_server import Reply
from tests.support.panels import case, open_judges


def error(status, message, code=None):
    return Reply(status=status, body={"error": {"message": message, "code": code}})


TOO_LARGE = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000."
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize("kind", ["openai", "openai-agent"])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (error(429, TOO_LARGE, "rate_limit_exceeded"), "judge_input_too_long"),
        (error(429, OVER_QUOTA, "insufficient_quota"), "judge_rejected"),
        (error(400, "Too many tokens.", "context_length_exceeded"), "judge_input_too_long"),
        (error(400, "prompt is too long: 210000 tokens > 200000"), "judge_input_too_long"),
        (error(400, "The prompt was filtered.", "content_filter"), "judge_refused"),
        (error(200, "Too many tokens.", "context_length_exceeded"), "judge_input_too_long"),
    ],
)
async def test_one_case_is_refused_at_once_and_the_next_goes_on(server, kind, reply, reason):
    server.queue(reply)
    async with open_judges(server.judge(kind=kind)) as c:
        outcome = await c.ask()
        assert (outcome.verdict, outcome.reason, len(server.requests)) == (
            "INCONCLUSIVE",
            reason,
            1,
        )
        assert reply.body["error"]["message"] not in " ".join(outcome.reasoning_trace)
        assert c.metric("remand_judge_concurrency_limit", judge="stand-in") == 64
        assert (await c.ask(case("Other."))).verdict == "PASS"


async def test_geminis_rate_limit_is_no_lack_of_credit_though_its_words_are_the_same(server):
    server.queue(error(429, OVER_QUOTA, 429))
    async with open_judges(server.judge(kind="gemini", base_url=server.root)) as c:
        assert (await c.ask()).verdict == "PASS"


@pytest.mark.parametrize("kind", ["openai", "openai-agent"])
@pytest.mark.parametrize(
    ("text", "tokens", "verdict"),
    [
        ("Returns are taken for thirty days. " * 2100, 2050, "INCONCLUSIVE"),
        ("退货期限是三十天，运费由买家承担。" * 1500, 4096, "INCONCLUSIVE"),
        ("Returns are taken for thirty days. " * 2100, 15_500, "PASS"),
        ("Totals" + " " * 30_000 + "-" * 30_000, 1500, "PASS"),
    ],
    ids=["cut", "cut Chinese", "whole", "whole padding"],
)
async def test_a_prompt_that_the_server_cut_gives_no_ruling(server, kind, text, tokens, verdict):
    server.script = Reply(usage=(tokens, 20))
    async with open_judges(server.judge(kind=kind)) as c:
        outcome = await c.ask(case(sources=[text]))
    assert (outcome.verdict, len(server.requests)) == (verdict, 1)
    assert (outcome.reason == "judge_input_too_long") == (verdict != "PASS")


def reasoning_model(request):
    for name in ("max_tokens", "temperature"):
        if name in request.body:
            return error(
                400, f"'{name}' is not supported with this model.", "unsupported_parameter"
            )
    return request.passes()


@pytest.mark.parametrize("kind", ["openai", "openai-agent"])
async def test_a_reasoning_model_works_at_any_address(server, kind):
    server.script = reasoning_model
    async with open_judges(server.judge(kind=kind), attempts=1) as c:
        first = await asyncio.gather(c.ask(case("One.")), c.ask(case("Two.")))
        later = await c.ask()
    assert [outcome.verdict for outcome in (*first, later)] == ["PASS"] * 3
    assert (later.cost.calls, server.requests[-1].body["max_completion_tokens"]) == (1, 2048)


async def test_a_field_that_the_operator_set_is_not_dropped(server):
    server.script = reasoning_model
    async with open_judges(server.judge(extra_body={"temperature": 0.5})) as c:
        assert (await c.ask()).reason == "judge_rejected"
    assert len(server.requests) == 2


def thinking(request):
    config = request.body["generationConfig"].get("thinkingConfig", {})
    return {key.replace("_", "").lower(): value for key, value in config.items()}


async def test_geminis_thinking_leaves_room_for_the_reply(server):
    def script(request):
        thoughts = thinking(request).get("thinkingbudget", 8192)
        room = request.body["generationConfig"]["maxOutputTokens"] - thoughts
        return Reply(finish_reason="stop" if room > 1000 else "length")

    server.script = script
    async with open_judges(server.judge(kind="gemini", base_url=server.root)) as c:
        assert ((await c.ask()).verdict, len(server.requests)) == ("PASS", 1)


async def test_a_gemini_that_cannot_think_is_not_asked_to(server):
    refusal = error(400, "thinking is not supported by this model.", 400)
    server.script = lambda request: refusal if thinking(request) else request.passes()
    async with open_judges(server.judge(kind="gemini", base_url=server.root), attempts=1) as c:
        assert (await c.ask()).verdict == "PASS"
        assert (await c.ask(case("Other."))).cost.calls == 1


async def test_thinking_that_uses_up_the_tokens_is_paid_for_once(server):
    counts = {"promptTokenCount": 900, "thoughtsTokenCount": 2047}
    body = {"candidates": [{"finishReason": "MAX_TOKENS"}], "usageMetadata": counts}
    server.script = Reply(body=body)
    async with open_judges(server.judge(kind="gemini", base_url=server.root)) as c:
        assert ((await c.ask()).reason, len(server.requests)) == ("judge_truncated", 1)


async def test_a_dedicated_vertex_endpoint_gets_the_default_credentials(server, monkeypatch):
    host = "7.l-42.prediction.vertexai.goog"
    assert vertex_dedicated.dedicated_url(host) == f"https://{host}"
    assert vertex_dedicated.dedicated_url(f"{host}.example.com") is None
    monkeypatch.setattr(vertex_dedicated, "dedicated_url", lambda _: server.root)
    monkeypatch.setattr("google.auth.default", lambda _: (Credentials("default-token"), "p"))
    async with open_judges(server.judge(kind="vertex", api_key=None, **ENDPOINT)) as c:
        assert (await c.ask()).verdict == "PASS"
    [request] = server.requests
    assert request.path == "/v1/projects/p/locations/l/endpoints/7:rawPredict"
    assert request.headers["authorization"] == "Bearer default-token"


async def test_the_shared_hosts_refusal_of_a_dedicated_endpoint_names_the_cure():
    with stand_in("vertex") as (server, judge):
        server.script = error(400, "This endpoint is a dedicated endpoint.")
        async with open_judges(judge) as c:
            assert "set base_url" in " ".join((await c.ask()).reasoning_trace)
