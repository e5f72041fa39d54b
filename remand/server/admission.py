"""Limits on what requests may make the server hold: size, time, number and memory."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from remand.schemas.config.root import Config
from remand.schemas.sizes import decoded_bytes, size_class

T = TypeVar("T")

_RETRY_AFTER_S = 1


class Admission:
    """Counts bytes as they come, since a chunked body declares no length.

    A request takes one of `max_requests` places only once its body is whole, and small bodies take
    none of the memory for large ones. Stalled or huge uploads thus shut no ordinary caller out.
    """

    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app = app
        self._timeout_s = config.server.upload_timeout_s
        self._max_requests = config.server.max_requests
        self._max_body_bytes = config.limits.event_bytes
        self._max_memory_bytes = config.stream.max_in_flight_bytes
        self._requests = self._memory_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await self._app(scope, receive, send)
        deadline_s = asyncio.get_running_loop().time() + self._timeout_s
        received = held_bytes = 0
        is_whole = False

        async def receive_within_limits() -> Message:
            nonlocal received, held_bytes, is_whole
            if is_whole:
                return await receive()
            self._check_size(int(Headers(scope=scope).get("content-length", 0)))
            message = await self._receive_by(receive, deadline_s)
            chunk = message.get("body", b"")
            received += len(chunk)
            self._check_size(received)
            if size_class(received):
                held_bytes += self._take_memory(decoded_bytes(chunk), held_bytes)
            if not message.get("more_body"):
                self._take_place()
                is_whole = True
            return message

        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._memory_bytes -= held_bytes
            self._requests -= is_whole

    async def _receive_by(self, receive: Receive, deadline_s: float) -> Message:
        try:
            async with asyncio.timeout_at(deadline_s):
                return await receive()
        except TimeoutError:
            detail = f"the body took over server.upload_timeout_s ({self._timeout_s:g} s)"
            raise HTTPException(408, detail, {"connection": "close"}) from None

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            detail = f"the body is over limits.event_bytes ({self._max_body_bytes:,})"
            raise HTTPException(413, detail)

    def _take_memory(self, size: int, own_bytes: int) -> int:
        """A body that is alone always fits."""
        if self._memory_bytes > own_bytes and self._memory_bytes + size > self._max_memory_bytes:
            raise too_busy("large bodies have taken up stream.max_in_flight_bytes")
        self._memory_bytes += size
        return size

    def _take_place(self) -> None:
        if self._requests >= self._max_requests:
            raise too_busy(f"server.max_requests ({self._requests}) requests are under way")
        self._requests += 1


def too_busy(detail: str) -> HTTPException:
    return HTTPException(429, detail, {"retry-after": str(_RETRY_AFTER_S)})


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """The work's result. It is cancelled if the caller leaves. Call this once the body is read."""
    working = asyncio.ensure_future(work)
    leaving = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
