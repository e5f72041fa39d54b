"""What an agent saw on its way to an answer, as a hook or a trace records it."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from remand.schemas.event import Event, Source
from remand.schemas.json_values import json_text
from remand.schemas.readers.chat import Chat, write_chat
from remand.schemas.readers.forms.gemini import OWN_TOOLS
from remand.schemas.readers.forms.reading import read_messages, read_parts, read_tools
from remand.schemas.readers.messages import (
    Call,
    Fields,
    Message,
    Part,
    Result,
    either_case,
    mapping,
    name_of,
    objects,
    parsed,
    split_reply,
)
from remand.schemas.readers.transcript import split_chat

# Together these leave room for the answer within the default limits on an event.
MAX_SOURCES = 900
MAX_SOURCE_BYTES = 3_000_000
MAX_HISTORY_BYTES = 600_000
# A shorter text may be in a prompt by chance.
_MIN_DOCUMENT_CHARS = 20
_MAX_TOOL_BYTES = 200_000
# The rest of a hosted tool's declaration may hold a key.
_TOOL_KEYS = (
    *("type", "name", "description", "function", "custom"),
    *("parameters", "input_schema", "inputSchema"),
)
_CONVERSATION_KEYS = ("conversation_id", "thread_id", "session_id")


def plain(value: Any) -> Any:
    """An SDK's object as JSON data."""
    return msgspec.to_builtins(value, enc_hook=_dump, str_keys=True)


def _dump(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return (
            value.model_dump(warnings=False)
            if hasattr(value, "model_fields_set")
            else value.model_dump()
        )
    # Such as a numpy number, or a subclass of str.
    return value.tolist() if hasattr(value, "tolist") else str.__str__(str(value))


def messages_of(items: Iterable[Any]) -> list[Message]:
    """Messages in any form, to be written anew without their images, thoughts and signatures."""
    messages = read_messages(plain(list(items)))
    for message in messages:
        message.given = None
    return messages


def conversation_id(metadata: Mapping[str, Any]) -> str | None:
    """Under the names that frameworks give it, such as `thread_id` and `sessionId`."""
    found = (either_case(metadata, key) for key in _CONVERSATION_KEYS)
    return next((str(value) for value in found if value is not None), None)


class Conversation:
    """Past the limits the oldest sources and messages go, and the event is marked as partial.

    `query` is set where it is known better than from the user's last message.
    """

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.documents: list[Source] = []
        self.partial: list[str] = []
        self.sources_cut = 0
        self.query: str | None = None
        self.model: str | None = None
        self._tools: list[Fields] = []

    def set_prompt(self, items: str | Iterable[Any], system: Any = None) -> None:
        """Take what a model was sent, in any vendor's form."""
        listed = [{"role": "user", "content": items}] if isinstance(items, str) else items
        self.messages = messages_of(listed)
        if system:
            self.messages.insert(0, Message("system", read_parts(plain(system))[0]))

    def add_steps(self, steps: Iterable[tuple[Call, Result]]) -> None:
        """Add the calls that were seen as they ran, unless the prompt shows them already.

        Those that it shows gain what only the run knows: that they failed, or were handoffs.
        """
        shown: dict[Any, tuple[Message, int]] = {}
        for message in self.messages:
            for index, part in enumerate(message.parts):
                if isinstance(part, Result):
                    shown["id", part.call_id] = shown[_spelling(part.text)] = message, index
        for made, found in steps:
            place = shown.get(("id", made.id)) or shown.get(_spelling(found.text))
            if place is None:
                self.messages.append(Message("assistant", [made, found]))
            elif isinstance(part := place[0].parts[place[1]], Result):
                place[0].parts[place[1]] = part._replace(
                    is_error=part.is_error or found.is_error,
                    is_handoff=part.is_handoff or found.is_handoff,
                )

    def set_tools(self, tools: Any, but: Container[str] = OWN_TOOLS) -> None:
        named = [(_tool_name(tool), tool) for tool in objects(read_tools(plain(tools)))]
        self._tools = [
            {key: tool[key] for key in _TOOL_KEYS if tool.get(key) is not None}
            for name, tool in named
            if name and name not in but
        ]
        if len(json_text(self._tools)) > _MAX_TOOL_BYTES:
            self._tools = [{"name": _tool_name(tool)} for tool in self._tools]

    def event(
        self,
        output: Any = None,
        *,
        reply: Sequence[Message] = (),
        instructions_as_source: bool = False,
        share: float = 1.0,
        **fields: Any,
    ) -> Event:
        """The event for an `output`, or for the last message of a model's `reply`.

        `share` is the part of the limits on size that it may use. `fields` are its other fields.
        """
        steps, answer = split_reply(reply)
        chat = write_chat([*self._asked(), *steps, answer], self._tools)
        record = split_chat(Chat(chat.messages, [], None), {"turns": fields.get("turns")})
        documents = [*self.documents, *chat.documents]
        if instructions_as_source:
            prompts = (p for m in self.messages if m.role == "system" for p in m.parts)
            documents.append(
                Source("\n\n".join(p for p in prompts if type(p) is str), "instructions")
            )
        results = [Source(**source) for source in record["sources"]]
        # A text that was found again counts once, as the newest.
        unique = {source.text: source for source in reversed(documents) if source.text.strip()}
        for source in results:
            unique.pop(source.text, None)
        found = [*results, *reversed(unique.values())]
        sources, sources_cut = _newest_sources(found, int(MAX_SOURCE_BYTES * share))
        sources_cut += self.sources_cut
        history = _newest_messages(record["history"], int(MAX_HISTORY_BYTES * share))
        partial = [*self.partial, *(["/sources"] if sources_cut else record.get("partial", ()))]
        partial += ["/history"] * (history != record["history"])
        calls = record.get("tool_calls", [])
        output = record.get("output") if reply else plain(output)
        return Event(
            **{"stage": "tool_call" if calls and output is None else "output", **fields},
            query=record.get("query"),
            output=output,
            tool_calls=calls,
            sources=sources,
            history=history,
            tools=chat.tools,
            model=self.model,
            partial=list(dict.fromkeys(partial)),
            metadata={"sources_cut": sources_cut} if sources_cut else {},
        )

    def _asked(self) -> list[Message]:
        """The messages, with `query` as the user's last."""
        messages = list(self.messages)
        if self.query is None:
            return messages
        last = next((n for n in reversed(range(len(messages))) if _is_asking(messages[n])), None)
        if last is None:
            return [*messages, Message("user", [self.query])]
        # A template around the question may hold facts, beside the documents that are known apart.
        wrapped = (part for part in messages[last].parts if part != self.query)
        messages[last] = Message("user", list(map(self._without_documents, wrapped)))
        messages.insert(last + 1, Message("user", [self.query]))
        return messages

    def _without_documents(self, part: Part) -> Part:
        if isinstance(part, str):
            for source in self.documents:
                if len(source.text) >= _MIN_DOCUMENT_CHARS:
                    part = part.replace(source.text, "").replace(repr(source.text), "")
        return part


def _is_asking(message: Message) -> bool:
    return message.role == "user" and any(isinstance(part, str) for part in message.parts)


def _spelling(text: str) -> str:
    """A tool's span and the next prompt may spell the same JSON in two ways."""
    return text if isinstance(value := parsed(text), str) else json_text(value)


def _tool_name(tool: Fields) -> str | None:
    body = mapping(tool.get("function") or tool.get("custom")) or tool
    return name_of(body.get("name") or body.get("type"))


def _newest_sources(sources: list[Source], room: int) -> tuple[list[Source], int]:
    """Those that fit, and how many were dropped or cut."""
    kept: list[Source] = []
    for source in reversed(sources[-MAX_SOURCES:]):
        data = source.text[: room + 1].encode(errors="replace")
        if len(data) > room:
            if not kept:
                return [replace(source, text=data[:room].decode(errors="ignore"))], len(sources)
            break
        kept.append(replace(source, text=data.decode()))
        room -= len(data)
    return kept[::-1], len(sources) - len(kept)


def _newest_messages(history: list[Fields], room: int) -> list[Fields]:
    """The system prompt, and as many of the latest messages as fit beside it."""
    kept = {}
    for index in sorted(range(len(history)), key=lambda n: (history[n]["role"] != "system", -n)):
        message = history[index]
        if isinstance(message["content"], str) and _size(message) > room // 2:
            data = message["content"][:room].encode(errors="replace")[: room // 2]
            message = message | {"content": data.decode(errors="ignore")}
        if (room := room - _size(message)) < 0:
            break
        kept[index] = message
    return [kept[index] for index in sorted(kept)]


def _size(message: Fields) -> int:
    return len(str(message).encode(errors="replace"))
