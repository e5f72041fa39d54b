"""`POST /v1/events`: publish an event for review after the fact."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from msgspec import Struct

from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.schemas.identity import content_hash, verdict_id
from remand.schemas.readers.decode import EventReader
from remand.server.replies import documented, reply
from remand.server.review import BAD_BODY, read_event
from remand.streams.handler import Output
from remand.streams.send import NotDelivered, Sender

_SENDS_AT_ONCE = 32
# The producer's own error names the cause, so it gets a little longer than its timeout to do so.
_GRACE_S = 2


class Accepted(Struct):
    """The event is on the outputs topic. Its verdict will have this `verdict_id`."""

    id: str
    verdict_id: str


class Intake:
    """Connects at the first event, so that a gateway that only reviews needs no broker."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._sender: Sender | None = None
        # Threads of its own: waiting for a broker that is down mustn't hold up other routes.
        self._threads = ThreadPoolExecutor(_SENDS_AT_ONCE, "remand-intake")

    async def publish(self, topic: str, event_id: str, value: bytes) -> None:
        await self.send([Output(topic, event_id.encode(), value)])

    async def send(self, outputs: list[Output]) -> None:
        """Returns once the broker has the records, or raises NotDelivered."""
        timeout_s = self._config.server.publish_timeout_s
        self._sender = self._sender or Sender(self._config, timeout_s)
        sending = asyncio.wrap_future(self._threads.submit(self._sender.send, outputs))
        try:
            await asyncio.wait_for(sending, timeout_s + _GRACE_S)
        except TimeoutError:
            raise NotDelivered(f"Kafka did not take the event within {timeout_s:g} s") from None

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        if self._sender:
            self._sender.close()


def events_router(config: Config, intake: Intake) -> APIRouter:
    reader = EventReader(config.input, config.limits)
    router = APIRouter()
    problems = {**BAD_BODY, 503: "The broker did not acknowledge it. Send it again, with its id"}

    @router.post(
        "/v1/events", **documented(takes=Event, gives=Accepted, status=202, problems=problems)
    )
    async def publish_event(request: Request) -> Response:
        """Publish one event. The reply comes once the broker has it."""
        event = await read_event(request, reader)
        event_id, value = str(event.id), msgspec.json.encode(event)
        if len(value) > config.limits.event_bytes:
            raise HTTPException(413, "in its standard form the event is over limits.event_bytes")
        await intake.publish(
            config.topics.for_event(event.parent_id, event.attempt), event_id, value
        )
        return reply(
            Accepted(event_id, verdict_id(event.agent, event_id, content_hash(event))), 202
        )

    return router
