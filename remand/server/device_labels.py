"""`POST /v1/labels`, on an edge device that keeps its text."""

import asyncio
from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.schemas.readers.decode import EventReader
from remand.server.callers import caller_of
from remand.server.replies import problem, reply
from remand.server.review import read_event


class Kept(Struct):
    """How many labels the device now holds for the agent."""

    agent: str
    labels: int


def labels_router(config: Config, add_label: Callable[[Event, bool], int]) -> APIRouter:
    reader = EventReader(config.input, config.limits)
    router = APIRouter()

    @router.post("/v1/labels", response_class=Response)
    async def label_event(request: Request, label: Literal["PASS", "FAIL"]) -> Response:
        """Keep a person's label for the event in the body, to learn from."""
        event = await read_event(request, reader)
        if not caller_of(request).may_label(event.agent):
            return problem(403, "forbidden", "labelling takes server.token")
        return reply(Kept(event.agent, await asyncio.to_thread(add_label, event, label == "FAIL")))

    return router
