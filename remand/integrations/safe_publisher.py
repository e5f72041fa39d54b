"""How hooks publish: without waiting, and without ever raising into the agent."""

import logging
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from remand.integrations.fields import with_fields
from remand.integrations.held_answers import unless_blocked
from remand.schemas.config.load import ConfigSource
from remand.schemas.event import Event
from remand.schemas.readers.chat import is_handoff
from remand.schemas.readers.conversation import Conversation
from remand.schemas.readers.messages import Call, Message, Part, split_reply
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

    def publish(self, conversation: Conversation, added: Mapping[str, Any], **fields: Any) -> None:
        """`added` comes from `event_fields`. The field `agent` is the SDK's name for the agent."""
        self._send(self._event(conversation, added, **fields))

    def publish_calls(
        self,
        conversation: Conversation,
        added: Mapping[str, Any],
        reply: Sequence[Message],
        is_wanted: Callable[[Call], bool] = lambda _: True,
        **fields: Any,
    ) -> None:
        """Publish the calls of a model's reply without its text, each with what came before it.

        Those that the model's host ran are all published, and the others if they are wanted.
        """
        if added.get("turns") == "all":
            return  # The answer's review covers them.
        added = {name: value for name, value in added.items() if name != "id"}
        steps, answer = split_reply(reply)
        results: list[Part] = []
        for part in (part for step in steps for part in step.parts if not isinstance(part, str)):
            if not isinstance(part, Call):
                results.append(part)
            elif part.id:
                said = [Message("assistant", [*results, part])]
                # A request declares a hosted tool by its kind or its server, and not by its name.
                self._send(
                    replace(self._event(conversation, added, reply=said, **fields), tools=[])
                )
        calls: list[Part] = [
            p for p in answer.parts if isinstance(p, Call) and not is_handoff(p) and is_wanted(p)
        ]
        if calls:
            self.publish(conversation, added, reply=[*steps, Message("assistant", calls)], **fields)

    def publish_reply(
        self,
        conversation: Conversation,
        added: Mapping[str, Any],
        reply: Sequence[Message],
        id: str | None,
        **fields: Any,
    ) -> None:
        """Publish a model's reply whole, after the calls that its host ran on the way."""
        self.publish_calls(conversation, added, split_reply(reply)[0], **fields)
        self.publish(conversation, added, reply=reply, id=id, **fields)

    def _event(
        self,
        conversation: Conversation,
        added: Mapping[str, Any],
        agent: str | None = None,
        **fields: Any,
    ) -> Event:
        event = conversation.event(
            instructions_as_source=self._instructions_as_source,
            agent=self._agent or agent or "unknown",
            turns=added.get("turns", "last"),
            **fields,
        )
        return with_fields(event, added)

    def _send(self, event: Event) -> None:
        def send() -> None:
            with quietly():
                self._publisher.publish(event)

        # A call runs whatever becomes of the answer after it.
        if event.tool_calls:
            send()
        else:
            unless_blocked(send)
