"""How hooks publish: without waiting, and without ever raising into the agent."""

import logging
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from remand.integrations.fields import with_fields
from remand.integrations.held_answers import unless_blocked
from remand.schemas.config.load import ConfigSource
from remand.schemas.event import Event
from remand.schemas.readers.conversation import Conversation
from remand.streams.publisher import Publisher

logger = logging.getLogger("remand.integrations")

Destination = Publisher | ConfigSource


@contextmanager
def quietly() -> Iterator[None]:
    """Log a fault and go on. The exception's message is left out, as it may quote the answer."""
    try:
        yield
    except Exception as error:
        where = "".join(traceback.format_tb(error.__traceback__))
        logger.error("a hook failed, and the agent goes on: %s\n%s", type(error).__name__, where)


class SafePublisher:
    """A publisher, with the options that every hook takes."""

    def __init__(self, to: Destination, agent: str | None, instructions_as_source: bool) -> None:
        self._publisher = to if isinstance(to, Publisher) else Publisher(to)
        self._agent = agent
        self._instructions_as_source = instructions_as_source

    def publish(
        self,
        conversation: Conversation,
        added: Mapping[str, Any],
        *,
        agent: str | None = None,
        **fields: Any,
    ) -> None:
        """`agent` is the SDK's name for the agent. `added` comes from `event_fields`."""
        event = conversation.event(
            instructions_as_source=self._instructions_as_source,
            agent=self._agent or agent or "unknown",
            turns=added.get("turns", "last"),
            **fields,
        )
        send = partial(self._send, with_fields(event, added))
        # A call runs whatever becomes of the answer after it.
        if event.tool_calls:
            send()
        else:
            unless_blocked(send)

    def _send(self, event: Event) -> None:
        with quietly():
            self._publisher.publish(event)
