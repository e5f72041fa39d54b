"""What an agent was asked and given on its way to an answer. Spans and SDK hooks both fill one."""

from collections import deque
from typing import Any

import msgspec

from remand.schemas.event import Event, Source
from remand.schemas.times import parse_time

# Together these leave room for the answer within the default limits on an event.
MAX_SOURCES = 900
MAX_SOURCE_BYTES = 3_000_000
_MAX_HISTORY = 20
_MAX_HISTORY_CHARS = 4_000

_TEXT_PARTS = ("text", "input_text", "output_text")
_MEDIA_PARTS = ("image", "image_url", "input_image", "file", "input_file", "audio")
_MEDIA_KEYS = ("image_url", "file_data", "file_id", "data", "base64")


def plain(value: Any) -> Any:
    """An SDK's object as JSON data."""
    return msgspec.to_builtins(value, enc_hook=_dump, str_keys=True)


def _dump(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    # Such as a numpy number, or a subclass of str.
    return value.tolist() if hasattr(value, "tolist") else str.__str__(str(value))


def text_of(content: Any) -> str:
    """A message or a tool's result as text: its text parts if it has parts, else its JSON."""
    content = plain(content)
    if content is None or isinstance(content, str):
        return content or ""
    parts = content if isinstance(content, list) else [content]
    if parts and all(_is_text_part(part) or _is_media_part(part) for part in parts):
        return "\n".join(part["text"] for part in parts if _is_text_part(part))
    return msgspec.json.encode(content).decode()


def message_text(content: Any) -> str:
    """A message's text, leaving out images, sound and reasoning."""
    if isinstance(content, list):
        parts = [part if isinstance(part, str) else plain(part) for part in content]
        return "\n".join(
            part if isinstance(part, str) else part["text"]
            for part in parts
            if isinstance(part, str) or _is_text_part(part)
        )
    return text_of(content)


def _is_text_part(part: Any) -> bool:
    return (
        isinstance(part, dict)
        and part.get("type") in _TEXT_PARTS
        and isinstance(part.get("text"), str)
    )


def _is_media_part(part: Any) -> bool:
    return (
        isinstance(part, dict)
        and part.get("type") in _MEDIA_PARTS
        and any(key in part for key in _MEDIA_KEYS)
    )


class Turn:
    """Bounded: past the limits the oldest sources go, and the event's metadata counts them."""

    def __init__(self, max_source_bytes: int = MAX_SOURCE_BYTES) -> None:
        self.query: str | None = None
        self.instructions: str | None = None
        self.model: str | None = None
        self._history: deque[dict[str, str]] = deque(maxlen=_MAX_HISTORY)
        self._sources: dict[str, tuple[Source, int]] = {}
        self._max_source_bytes = max_source_bytes
        self._source_bytes = 0
        self._sources_cut = 0

    def set_messages(self, messages: list[tuple[str, str]]) -> None:
        """Take the conversation as (role, text). The user's last message is the query."""
        system = [text for role, text in messages if role in ("system", "developer") and text]
        self.instructions = "\n\n".join(system) or self.instructions
        said = [(role, text) for role, text in messages if role in ("user", "assistant") and text]
        asked = [index for index, (role, _) in enumerate(said) if role == "user"]
        if asked:
            self.query = said[asked[-1]][1]
            self._history.clear()
            self._history.extend(
                {"role": role, "content": text[:_MAX_HISTORY_CHARS]}
                for role, text in said[: asked[-1]]
            )

    def add_tool_result(self, name: str | None, call_id: str | None, result: Any) -> None:
        self.add_source(tool_source(name, call_id, result))

    def add_source(self, source: Source) -> None:
        """A text that is already there counts once, as the newest."""
        if not source.text or source.text.isspace():
            return
        data = source.text[: self._max_source_bytes + 1].encode(errors="replace")
        if len(data) > self._max_source_bytes:
            data = data[: self._max_source_bytes]
            self._sources_cut += 1
        text = data.decode(errors="ignore")
        if text not in self._sources:
            self._sources[text] = msgspec.structs.replace(source, text=text), len(data)
            self._source_bytes += len(data)
        self._sources[text] = self._sources.pop(text)
        while len(self._sources) > MAX_SOURCES or self._source_bytes > self._max_source_bytes:
            self._source_bytes -= self._sources.pop(next(iter(self._sources)))[1]
            self._sources_cut += 1

    def event(self, output: Any, *, instructions_as_source: bool = False, **fields: Any) -> Event:
        """The event for this turn's answer. `fields` are the event's other fields."""
        if instructions_as_source and self.instructions:
            self.add_source(Source(self.instructions, "instructions"))
        return Event(
            query=self.query,
            output=plain(output),
            sources=[source for source, _ in self._sources.values()],
            history=list(self._history),
            model=self.model,
            metadata={"sources_cut": self._sources_cut} if self._sources_cut else {},
            **fields,
        )


def tool_source(name: str | None, call_id: str | None, result: Any) -> Source:
    return Source(text_of(result), name, call_id, retrieval_method="tool")


def document_source(
    text: str, metadata: dict[str, Any], document_id: Any = None, score: Any = None
) -> Source:
    """A retrieved document, with what the usual metadata keys say of its origin and date."""

    def first(*keys: str) -> str | None:
        return next((str(metadata[key]) for key in keys if metadata.get(key) is not None), None)

    name = first("source_id", "source")
    own_id = None if document_id is None else str(document_id)
    if score is None:
        score = metadata.get("score", metadata.get("relevance_score"))
    return Source(
        text,
        source_id=name or own_id,
        chunk_id=first("chunk_id") or (name and own_id) or first("page"),
        timestamp=_iso_or_none(first("timestamp")),
        retrieval_score=float(score) if isinstance(score, int | float) else None,
    )


def _iso_or_none(text: str | None) -> str | None:
    """A date that can't be read would get the whole event refused."""
    try:
        parse_time(text or "")
    except (ValueError, OverflowError):
        return None
    return text
