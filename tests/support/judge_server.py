"""A scriptable loopback stand-in for a hosted judge.

    with JudgeServer() as server:                       # passes everything
        config = {"policy": {"referee": {"judges": [server.judge()]}}}
        server.script = lambda request: request.fails("90 days", source_quote="30 days")
        server.queue(Reply(status=503), Reply(delay_s=60))  # used up first, in order

A script returns a result (a dict), the model's text (a str), or a Reply. The server speaks OpenAI's
chat completions and Gemini's generateContent; for other formats return `Reply(body=...)`.
"""

import asyncio
import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from functools import cached_property

from aiohttp import web


@dataclass
class Reply:
    """Without `content` or `body`, a 200 holds a result that passes the case."""

    content: dict | str | None = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_s: float = 0.0
    finish_reason: str = "stop"
    message: dict = field(default_factory=dict)
    body: dict | str | None = None
    usage: tuple[int, int] | None = (100, 20)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    at: float = field(default_factory=time.monotonic)

    @cached_property
    def case(self):
        """What the judge was shown: `under_review`, `query`, `sources`, `claims` and so on."""
        if "state" in self.body:
            return self.body["state"]
        if "contents" in self.body:
            return json.loads(self.body["contents"][0]["parts"][0]["text"])
        return json.loads(self.body["messages"][1]["content"])

    @property
    def output(self):
        return self.case["under_review"]

    @cached_property
    def schema(self):
        if "contents" in self.body:
            return self.body["generationConfig"]["responseJsonSchema"]
        if self.body["response_format"]["type"] == "json_schema":
            return self.body["response_format"]["json_schema"]["schema"]
        return json.loads(self.body["messages"][0]["content"].splitlines()[-1])

    @property
    def dimensions(self):
        return list(self.schema["properties"]["scores"]["properties"])

    def passes(self, **changes):
        return {
            "reasoning": "It agrees with the sources.",
            "claims": dict.fromkeys(self.case.get("claims", ()), "supported"),
            "issues": [],
            "scores": dict.fromkeys(self.dimensions, 5),
            "pass": True,
            "suggestion": "",
            **changes,
        }

    def fails(
        self,
        quote=None,
        source_quote="",
        *,
        finding="contradicted",
        dimension=None,
        score=3,
        **rest,
    ):
        """Fails the case for `quote`, which is the whole output unless given."""
        if quote is None:
            quote = self.output if isinstance(self.output, str) else ""
        dimension = dimension or self.dimensions[0]
        issue = {
            "dimension": dimension,
            "quote": quote,
            "source_quote": source_quote,
            "description": "This is wrong.",
        }
        claims = {
            name: finding if quote and (quote in text or text in quote) else "supported"
            for name, text in self.case.get("claims", {}).items()
        }
        result = self.passes(
            reasoning="It disagrees with the sources.",
            claims=claims,
            issues=[issue],
            scores={**dict.fromkeys(self.dimensions, 5), dimension: score},
            suggestion="Keep to the sources.",
        )
        return {**result, "pass": False, **rest}


class JudgeServer:
    """With `most_at_once`, any request beyond that number gets a 429 with Retry-After."""

    def __init__(self, script=Request.passes, *, delay_s=0.0, most_at_once=None, retry_after_s=1):
        self.script = script
        self.delay_s = delay_s
        self.most_at_once = most_at_once
        self.retry_after_s = retry_after_s
        self.requests = []
        self.in_flight = self.peak = self.throttled = 0
        self._queued = deque()

    @property
    def url(self):
        return f"{self.root}/v1"

    def judge(self, **settings):
        """An entry for `referee.judges`."""
        entry = {"kind": "openai", "model": "stand-in", "base_url": self.url, "api_key": "test"}
        return {**entry, **settings}

    def queue(self, *replies):
        """Replies, or scripts, for the next requests."""
        self._queued.extend(replies)

    def next_reply(self, request):
        self.requests.append(request)
        if self.most_at_once and self.in_flight >= self.most_at_once:
            self.throttled += 1
            return Reply(status=429, headers={"Retry-After": str(self.retry_after_s)})
        step = self._queued.popleft() if self._queued else self.script
        reply = step(request) if callable(step) else step
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        return replace(reply, delay_s=reply.delay_s or self.delay_s)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=32 << 20)
        app.router.add_post("/{path:.*}", self._handle)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.root = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _handle(self, incoming):
        headers = {name.lower(): value for name, value in incoming.headers.items()}
        request = Request(incoming.path, headers, await incoming.json())
        reply = self.next_reply(request)
        if reply.delay_s:
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
            try:
                await asyncio.sleep(reply.delay_s)
            finally:
                self.in_flight -= 1
        return web.Response(
            text=response_text(request, reply),
            status=reply.status,
            headers=reply.headers,
            content_type="application/json",
        )


def response_text(request, reply):
    if reply.body is not None:
        return reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
    if reply.status != 200:
        return json.dumps({"error": {"code": reply.status, "message": "scripted"}})
    content = request.passes() if reply.content is None else reply.content
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    form = _generated_content if "contents" in request.body else _completion
    return json.dumps(form(request, reply, text))


def _completion(request, reply, text):
    message = {"role": "assistant", "content": text, **reply.message}
    body = {
        "id": "completion",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
    }
    if reply.usage:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        body["usage"] = dict(zip(names, (*reply.usage, sum(reply.usage)), strict=True))
    return body


def _generated_content(request, reply, text):
    reason = {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}
    candidate = {
        "content": {"role": "model", "parts": [{"text": text}]},
        "finishReason": reason[reply.finish_reason],
    }
    model = request.path.rpartition("/")[2].partition(":")[0]
    body = {"candidates": [candidate], "modelVersion": model}
    if reply.usage:
        names = ("promptTokenCount", "candidatesTokenCount")
        body["usageMetadata"] = dict(zip(names, reply.usage, strict=True))
    return body
