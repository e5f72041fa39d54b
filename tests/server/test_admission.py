"""A server that is full, and callers that stall or leave, over real sockets."""

import asyncio
import json
import socket

import pytest
import uvicorn
from prometheus_client import CollectorRegistry

from remand.schemas.config.load import parse_config
from remand.server.base import base_app
from remand.server.review import review_router
from remand.workers.review.reviewer import Reviewer
from remand.workers.runtime.scheduler import Job
from tests.support.loops import start_thread

SETTINGS = {
    "server": {"max_requests": 3, "upload_timeout_s": 600},
    "stream": {"max_in_flight_bytes": 500_000},
    "policy": {"laya": {"backend": "lexical"}},
}
EVENT = json.dumps({"output": "It opens at 9.", "sources": ["It opens at 9."]}).encode()


class Server:
    def __init__(self, reviewer, port):
        self.reviewer, self.port, self.in_hand, self.links = reviewer, port, 0, []

    def counted(self, review):
        async def counting(event):
            self.in_hand += 1
            try:
                return await review(event)
            finally:
                self.in_hand -= 1

        return counting

    async def post(self, body, declared=None, route="/v1/review"):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        head = (
            f"POST {route} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {declared or len(body)}"
        )
        writer.write(head.encode() + b"\r\n\r\n" + body)
        self.links.append(writer)
        return asyncio.ensure_future(reader.readuntil(b"\r\n\r\n"))

    async def until(self, in_hand):
        while self.in_hand != in_hand:
            await asyncio.sleep(0.01)


@pytest.fixture
async def server(request):
    config = parse_config(SETTINGS | getattr(request, "param", {}))
    with Reviewer(config) as reviewer, socket.create_server(("127.0.0.1", 0)) as listener:
        made, app = (
            Server(reviewer, listener.getsockname()[1]),
            base_app(config, CollectorRegistry()),
        )
        routes = review_router(
            config, made.counted(reviewer.areview), made.counted(reviewer.ascreen)
        )
        app.include_router(routes)
        running = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        ended = start_thread(lambda: running.run([listener]))
        yield made
        for link in made.links:
            link.transport.abort()
        running.should_exit = True
        await asyncio.wrap_future(ended)


@pytest.mark.parametrize("route", ["/v1/review", "/judge"])
async def test_a_full_server_refuses_and_drops_the_work_of_callers_that_left(server, route):
    scheduler, loop, free = server.reviewer._scheduler, asyncio.get_running_loop(), asyncio.Event()
    scheduler.submit(Job(), asyncio.run_coroutine_threadsafe(free.wait(), loop).result)
    try:
        waiting = [await server.post(EVENT, route=route) for _ in range(3)]
        await server.until(in_hand=3)
        refusal = await (await server.post(EVENT, route=route))
        assert refusal.startswith(b"HTTP/1.1 429") and b"retry-after: 1" in refusal
        for reply, link in zip(waiting, server.links, strict=False):
            reply.cancel()
            link.close()
        await server.until(in_hand=0)
        reply = await server.post(EVENT, route=route)
        await server.until(in_hand=1)
        await asyncio.wrap_future(server.reviewer._background.submit(asyncio.sleep(0.05)))
    finally:
        free.set()
    assert (await reply).startswith(b"HTTP/1.1 200")
    assert scheduler.steps_begun == 2


async def test_stalled_uploads_hold_bounded_memory_and_shut_no_small_request_out(server):
    stalled = [await server.post(b" " * 200_000, declared=4_000_000) for _ in range(6)]
    while sum(reply.done() for reply in stalled) < 5:
        await asyncio.sleep(0.01)
    assert (await (await server.post(EVENT))).startswith(b"HTTP/1.1 200")
    assert all(r.result().startswith(b"HTTP/1.1 429") for r in stalled if not r.cancel())


@pytest.mark.parametrize("server", [{"server": {"upload_timeout_s": 0.2}}], indirect=True)
async def test_an_upload_that_stalls_is_timed_out(server):
    reply = await (await server.post(b"{", declared=100))
    assert reply.startswith(b"HTTP/1.1 408") and b"connection: close" in reply
