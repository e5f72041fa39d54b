"""`POST /v1/review` and `POST /judge`, shared by the gateway and the edge device."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal
from uuid import uuid4

import msgspec
from fastapi import APIRouter, Request, Response
from msgspec import Struct

from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord
from remand.schemas.escalation import Escalation
from remand.schemas.event import Event
from remand.schemas.json_values import mend_surrogates
from remand.schemas.readers.decode import EventReader
from remand.schemas.verdict import Verdict
from remand.server.admission import while_connected
from remand.server.replies import documented, reply

Review = Callable[[Event], Awaitable[Verdict]]
Screen = Callable[[Event], Awaitable[Verdict | Escalation]]
Action = Literal["pass", "reject", "send_to_jev"]

BAD_BODY = {
    408: "The body took over `server.upload_timeout_s`",
    413: "The body is over `limits.event_bytes`",
    422: "The body can't be read",
    429: "The server is full. Send it again after `Retry-After` seconds",
}


class JudgeRequest(Struct):
    """`context` is the user's query. `agent` chooses the policy."""

    output: Any
    context: str | None = None
    sources: list[Any] = []
    agent: str = "unknown"


class JudgeReply(Struct):
    """Laya's verdict. `model_score` is 1 - risk, or null where no model looked."""

    passed: bool
    triggered_rules: list[str]
    model_score: float | None
    action: Action


def review_router(config: Config, review: Review, screen: Screen) -> APIRouter:
    """`review` gives an event's verdict and `screen` Laya's outcome alone."""
    reader = EventReader(config.input, config.limits)
    router = APIRouter()

    @router.post("/v1/review", **documented(takes=Event, gives=Verdict, problems=BAD_BODY))
    async def review_event(request: Request) -> Response:
        """Review one event and answer with its verdict."""
        event = await read_event(request, reader)
        return reply(await while_connected(request, review(event)))

    @router.post("/judge", **documented(takes=JudgeRequest, gives=JudgeReply, problems=BAD_BODY))
    async def judge(request: Request) -> Response:
        """Ask Laya alone. `passed` is false only where `action` is `reject`."""
        asked = _judge_request(await request.body())
        event = Event(
            agent=asked.agent, query=asked.context, output=asked.output, sources=asked.sources
        )
        outcome = await while_connected(request, screen(reader.read(event, uuid4().hex)))
        return reply(_judge_reply(outcome))

    return router


async def read_event(request: Request, reader: EventReader) -> Event:
    return reader.read(await request.body(), uuid4().hex)


def _judge_request(body: bytes) -> JudgeRequest:
    try:
        return msgspec.json.decode(mend_surrogates(body.decode("utf-8-sig")), type=JudgeRequest)
    except msgspec.ValidationError as error:
        raise BadRecord("invalid_event", str(error)) from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadRecord("invalid_json", "the body is not JSON in UTF-8") from error
    except RecursionError as error:
        raise BadRecord("too_deep", "the body is nested beyond limits.nesting") from error


def _judge_reply(outcome: Verdict | Escalation) -> JudgeReply:
    action: Action
    if isinstance(outcome, Escalation):
        rules, risk = outcome.laya.triggered_rules, outcome.laya.risk
        # A spot check is Laya's pass, drawn by lot. The caller's answer must not depend on that.
        action = "pass" if outcome.laya.reason == "spot_check" else "send_to_jev"
    else:
        rules, risk = outcome.triggered_rules, outcome.risk
        if outcome.shadow or outcome.verdict == "PASS":
            action = "pass"
        else:
            action = "reject" if outcome.verdict == "FAIL" else "send_to_jev"
    return JudgeReply(action != "reject", rules, None if risk is None else 1 - risk, action)
