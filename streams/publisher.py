"""Publish events from inside an agent, without ever holding it up."""

import asyncio
import os
import threading
import weakref
from collections.abc import Mapping
from typing import Any, Self

from msgspec.structs import replace

from remand.schemas.config.load import ConfigSource, as_config
from remand.schemas.event import Event, given_fields
from remand.schemas.json_values import encode_loosely
from remand.streams.attempt_scope import within_attempt
from remand.streams.clients import producer_settings
from remand.streams.handler import Output
from remand.streams.outbox import EXIT_WAIT_S, Losses, Outbox


class Publisher:
    """Sends events to the outputs topic in the background. Safe across threads and forks.

    Only the constructor raises, for a bad config. An event that can't be delivered, because the
    buffer is full or the broker stays away, is logged and counted in `dropped`.
    """

    def __init__(
        self,
        config: ConfigSource = None,
        *,
        bootstrap_servers: str | None = None,
        agent: str | None = None,
    ) -> None:
        settings = as_config(config)
        if bootstrap_servers:
            kafka = {**settings.kafka, "bootstrap.servers": bootstrap_servers}
            settings = replace(settings, kafka=kafka)
        self._agent = agent
        self._topics = settings.topics
        self._settings = {
            "message.timeout.ms": round(settings.stream.publish_timeout_s * 1000),
            "queue.buffering.max.kbytes": settings.stream.publish_buffer_bytes // 1024,
            # An agent may well start before the workers have created the topic.
            "topic.metadata.propagation.max.ms": round(settings.stream.publish_timeout_s * 1000),
            **producer_settings(settings),
            "delivery.report.only.error": True,
        }
        self._losses = Losses()
        self._lock = threading.Lock()
        self._closed = False
        self._outbox: Outbox | None = None
        self._connect()
        _publishers.add(self)

    @property
    def dropped(self) -> int:
        """How many events could not be delivered."""
        return self._losses.count

    def publish(self, event: Event | Mapping[str, Any] | None = None, **fields: Any) -> str:
        """Queue an event, given whole, as fields, or both. Returns its id, made up if missing."""
        event_id = ""
        try:
            if isinstance(event, Event):
                event = _given_fields(event)
            if event is not None:
                fields = {**event, **fields}
            if (given := fields.get("id")) is None or given == "":
                given = os.urandom(16).hex()
            event_id = fields["id"] = str(given)
            if self._agent and not fields.get("agent"):
                fields["agent"] = self._agent
            fields = within_attempt(fields)
            topic = self._topics.for_event(fields.get("parent_id"), fields.get("attempt"))
            self.send(Output(topic, event_id.encode(), encode_loosely(fields)))
        except Exception as error:
            self._losses.add(str(error))
        return event_id

    def send(self, output: Output) -> None:
        """Queue a record that is already encoded."""
        try:
            outbox = self._outbox
            if outbox is None or outbox.retired:
                outbox = self._connect()
            outbox.produce(output.topic, output.value, output.key)
        except BufferError:
            self._losses.add("the buffer is full")
        except Exception as error:
            self._losses.add(str(error))

    async def apublish(self, event: Event | Mapping[str, Any] | None = None, **fields: Any) -> str:
        """`publish`, for symmetry in async code. It does not wait either."""
        return self.publish(event, **fields)

    def flush(self, timeout_s: float = 10.0) -> bool:
        """Wait for the buffer to empty. False if events are still in it."""
        outbox = self._outbox
        return outbox is None or outbox.flush(timeout_s)

    def close(self, timeout_s: float = EXIT_WAIT_S) -> None:
        """Flush, and count what is left as dropped. This also happens at exit."""
        with self._lock:
            outbox, self._outbox, self._closed = self._outbox, None, True
        if outbox:
            outbox.close(timeout_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    def _connect(self) -> Outbox:
        with self._lock:
            if self._closed:
                raise RuntimeError("the publisher is closed")
            if self._outbox is None or self._outbox.retired:
                self._outbox = Outbox(self._settings, self._losses, owner=self)
            return self._outbox


def _given_fields(event: Event) -> dict[str, Any]:
    """An object can't tell a missing output from None, and whoever built it meant one."""
    return {"output": None, **given_fields(event)}


_publishers: weakref.WeakSet[Publisher] = weakref.WeakSet()


def _start_afresh() -> None:
    """A forked child connects anew at its first event. What is buffered is the parent's to send."""
    for publisher in _publishers:
        publisher._outbox, publisher._lock, publisher._losses = None, threading.Lock(), Losses()


os.register_at_fork(after_in_child=_start_afresh)
