"""Verdicts over HTTP: one by its id, or each as it is committed."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.schemas.verdict import Outcome, Verdict
from remand.server.admission import too_busy
from remand.server.callers import Caller, caller_of
from remand.server.replies import documented, reply
from remand.streams.subscriber import subscribe
from remand.workers.store.store import AuditStore

log = logging.getLogger(__name__)

# Proxies close a connection that stays silent.
_HEARTBEAT_S = 15


class Feed:
    """One client's subscription, on a thread of its own, so a slow client holds up only itself."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self.stop = threading.Event()
        self._thread = ThreadPoolExecutor(1, "remand-feed")
        self._verdicts: Generator[Verdict, None, None] | None = None

    async def open(self, config: Config, agents: list[str], outcomes: list[Outcome]) -> None:
        def connect() -> None:
            self._verdicts = subscribe(config, agent=agents, verdict=outcomes, stop=self.stop)

        await asyncio.wrap_future(self._thread.submit(connect))

    async def messages(self) -> AsyncIterator[bytes]:
        yield b": connected\n\n"
        while True:
            waiting = asyncio.wrap_future(self._thread.submit(self._next))
            while not (await asyncio.wait([waiting], timeout=_HEARTBEAT_S))[0]:
                yield b": waiting\n\n"
            if (verdict := waiting.result()) is None:
                return
            yield b"data: %b\n\n" % msgspec.json.encode(verdict)

    def close(self) -> None:
        self.stop.set()
        self._thread.submit(lambda: self._verdicts.close() if self._verdicts else None)
        self._thread.shutdown(wait=False)

    def _next(self) -> Verdict | None:
        try:
            return next((v for v in self._verdicts or () if self._caller.may_read(v.agent)), None)
        except RemandError as error:
            log.warning("a stream of verdicts ends: %s", error)
            return None


def verdicts_router(config: Config, store: AuditStore, feeds: set[Feed]) -> APIRouter:
    """`feeds` holds the open streams, for the server to end when it stops."""
    router = APIRouter()
    # A client should soon learn that the broker is down.
    patience_s = min(config.server.publish_timeout_s, config.stream.connect_timeout_s)
    stream = msgspec.structs.replace(config.stream, connect_timeout_s=patience_s)
    impatient = msgspec.structs.replace(config, stream=stream)

    async def open_feed(
        request: Request,
        agent: Annotated[list[str] | None, Query(description="Names or globs")] = None,
        verdict: Annotated[list[Outcome] | None, Query()] = None,
    ) -> AsyncIterator[Feed]:
        if len(feeds) >= config.server.max_streams:
            raise too_busy(f"server.max_streams ({len(feeds)}) streams are open already")
        feeds.add(feed := Feed(caller_of(request)))
        try:
            await feed.open(impatient, agent or [], verdict or [])
            yield feed
        finally:
            feeds.discard(feed)
            feed.close()

    bad_parameter = {422: "A parameter can't be read"}
    problems = {**bad_parameter, 429: "Too many streams are open", 503: "The broker is down"}

    @router.get(
        "/v1/verdicts/stream",
        **documented(gives=Verdict, media_type="text/event-stream", problems=problems),
    )
    async def stream_verdicts(feed: Annotated[Feed, Depends(open_feed)]) -> Response:
        """Server-sent events: each verdict committed from now on, as JSON in `data`."""
        headers = {"cache-control": "no-store", "x-accel-buffering": "no"}
        return StreamingResponse(feed.messages(), media_type="text/event-stream", headers=headers)

    problems = {**bad_parameter, 404: "Not stored, or not yet", 503: "The database is down"}

    @router.get("/v1/verdicts/{id:path}", **documented(gives=Verdict, problems=problems))
    def get_verdict(request: Request, id: str) -> Response:
        """The verdict in force, by its `verdict_id` or its event's `id`, from the audit store."""
        if (verdict := store.latest(id, caller_of(request).may_read)) is None:
            raise HTTPException(404, "the audit store has no verdict with this id, or not yet")
        return reply(verdict)

    return router
