"""A span cut down to what an event is made from. This is the stored form on the spans topic."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from remand.schemas.event import Source
from remand.schemas.readers.chat import write_call, write_messages
from remand.schemas.readers.forms.gemini import OWN_TOOLS
from remand.schemas.readers.messages import (
    Call,
    Message,
    Result,
    Unread,
    document,
    mapping,
    name_of,
    split_reply,
)

# Any other unknown part of a reply may be the work of a hosted tool.
_MADE_MEDIA = {"image", "audio", "video", "file", "blob", "uri"}


class Span(Struct, kw_only=True, omit_defaults=True):
    """`kind` is `log` for content that came apart from its span. Times are in nanoseconds.

    `prompt` is what a model was sent, and `step` a tool's call and result, both as chat messages.
    `given` holds the documents inside the prompt, and `found` what a search returned. Release 1
    wrote `messages` for the prompt, and tool results in `given` and `found`. A step `is_unread` if
    its result was not recorded or not understood, so that only a model's prompt can show it.
    """

    span_id: str
    parent_id: str | None = None
    kind: Literal["model", "agent", "chain", "other", "log"] = "other"
    start: int = 0
    end: int = 0
    failed: bool = False
    service: str | None = None
    agent: str | None = None
    conversation_id: str | None = None
    model: str | None = None
    query: str | None = None
    prompt: list[dict[str, Any]] = []
    step: list[dict[str, Any]] = []
    messages: list[tuple[str, str]] = []
    given: list[Source] = []
    found: list[Source] = []
    textless_documents: int = 0
    is_partial: bool = False
    is_unread: bool = False
    output: str | None = None
    tool_calls: list[dict[str, Any]] = []
    tools: list[dict[str, Any]] = []

    def add_prompt(self, messages: Sequence[Message]) -> None:
        written, documents = write_messages(messages)
        self.prompt, self.given = self.prompt + written, self.given + documents

    def set_reply(self, messages: Sequence[Message]) -> None:
        steps, reply = split_reply(messages)
        self.add_prompt(steps)
        unread = {part.kind for part in reply.parts if isinstance(part, Unread)}
        self.is_partial |= not unread <= _MADE_MEDIA
        self.output = "".join(part for part in reply.parts if isinstance(part, str)) or None
        self.tool_calls = [write_call(part) for part in reply.parts if isinstance(part, Call)]

    def set_step(self, call: Call, result: Result) -> None:
        if call.name not in OWN_TOOLS:
            self.step = write_messages([Message("assistant", [call, result])])[0]

    def add_document(self, text: Any, metadata: Any, document_id: Any, score: Any) -> None:
        if content := name_of(text):
            self.found.append(document(content, mapping(metadata), document_id, score))
        else:
            self.textless_documents += 1


class TracePart(Struct, kw_only=True):
    """Some of one trace's spans."""

    schema_version: Literal[1] = 1
    trace_id: str
    spans: list[Span]
