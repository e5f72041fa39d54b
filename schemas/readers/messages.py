"""The one form of a conversation that every reader fills: messages, calls and their results."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from remand.schemas.event import Source
from remand.schemas.json_values import json_text
from remand.schemas.times import parse_time

Fields = dict[str, Any]

ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
QUERY_KEYS = ("question", "query", "input", "user_input", "prompt")
ANSWER_KEYS = ("structured_response", "parsed", "answer", "output", "result")
_TEXT_TYPES = ("text", "input_text", "output_text")
_MEDIA_TYPES = (
    *("image", "image_url", "input_image", "image-data", "image-url", "audio", "media"),
    *("file", "input_file", "file-data", "file-url", "document", "computer_screenshot"),
)
_MCP_KEYS = ("content", "isError", "is_error", "_meta", "meta")
_MEDIA_KEYS = ("image_url", "file_data", "file_id", "file_url", "data", "base64", "source", "url")


class Call(NamedTuple):
    """`arguments` is JSON text or a value. A `free_form` tool takes any text."""

    id: str | None
    name: str
    arguments: Any
    free_form: bool = False


class Result(NamedTuple):
    """What a call returned. It `is_partial` if it held more than `text`, such as an image."""

    call_id: str | None
    name: str | None
    text: str
    is_error: bool = False
    is_partial: bool = False
    is_handoff: bool = False


class Unread(NamedTuple):
    """A part that can't be read, such as an image, or that no reader knows."""

    kind: str


Part = str | Call | Result | Source | Unread


@dataclass
class Message:
    """`given` is the message as it came, if that is a form that an event holds unchanged.

    A message `is_aside` if it is a remark on the way to an answer, and no part of the answer.
    """

    role: str
    parts: list[Part]
    given: Fields | None = None
    is_aside: bool = False


def call(call_id: Any, name: Any, arguments: Any) -> Call:
    return Call(name_of(call_id), name_of(name) or "", arguments)


def result(call_id: Any, name: Any, content: Any, is_error: Any = False) -> Result:
    """A result whose content is text, content parts, an MCP server's reply or any JSON value."""
    if isinstance(content, dict) and _has_only_parts(content.get("content")):
        is_error = is_error or content.get("isError") or content.get("is_error")
        if all(key in _MCP_KEYS or value is None for key, value in content.items()):
            content = content["content"]
    parts = [content] if isinstance(content, dict) else content
    is_partial = False
    if _has_only_parts(parts):
        texts = list(map(_part_text, parts))
        text, is_partial = "\n".join(filter(None, texts)), None in texts
    else:
        text = (
            content if isinstance(content, str) else "" if content is None else json_text(content)
        )
    return Result(name_of(call_id), name_of(name), text, bool(is_error), is_partial)


def document(text: str, metadata: Fields, document_id: Any = None, score: Any = None) -> Source:
    """A retrieved document, with what the usual metadata keys say of its origin and date."""

    def first(*keys: str) -> str | None:
        return None if (value := first_of(metadata, keys)) is None else str(value)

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


def split_reply(messages: Sequence[Message]) -> tuple[list[Message], Message]:
    """What a model did and remarked on the way, such as a hosted search, and then its answer."""
    steps: list[Message] = []
    answer: list[Part] = []
    has_text = False
    answered = {p.call_id for m in messages for p in m.parts if isinstance(p, Result)}
    for message in messages:
        if message.is_aside and message is not messages[-1]:
            steps.append(message)
            continue
        done: list[Part] = []
        is_apart = True
        for part in message.parts:
            if isinstance(part, Result | Source) or (type(part) is Call and part.id in answered):
                done.append(part)
                is_apart = True
                continue
            if part and isinstance(part, str):
                part = "\n\n" * (is_apart and has_text) + part
                is_apart, has_text = False, True
            answer.append(part)
        steps += [Message("assistant", done)] if done else []
    return steps, Message("assistant", answer or [""])


def withheld(name: str) -> Result:
    """Stands for what a hosted service showed the model, and not its caller."""
    return Result(name, name, "", is_partial=True)


def first_of(fields: Mapping[str, Any], keys: Iterable[str]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def either_case(fields: Mapping[str, Any], name: str) -> Any:
    """A field that may be spelt in snake case or in camel case."""
    value = fields.get(name)
    return fields.get(camel_case(name)) if value is None else value


@lru_cache(maxsize=256)
def camel_case(name: str) -> str:
    return re.sub("_([a-z])", lambda match: match[1].upper(), name)


def name_of(value: Any) -> str | None:
    return str(value) if isinstance(value, str | int) and value != "" else None


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def parsed(value: Any) -> Any:
    """The list or object that a string holds as JSON. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            return value
    return value


def decoded(value: Any) -> Any:
    """As `parsed`, for tracing tools, which write even a string as JSON text."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(msgspec.DecodeError, UnicodeError):
            value = msgspec.json.decode(value)
    return parsed(value)


def mapping(value: Any) -> Fields:
    value = parsed(value)
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[Fields]:
    items = parsed(value)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _has_only_parts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_part, value))


def _is_part(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    kind = part.get("type")
    is_media = kind in _MEDIA_TYPES and any(key in part for key in _MEDIA_KEYS)
    return is_media or (kind == "unread" and "kind" in part) or _part_text(part) is not None


def _part_text(part: Fields) -> str | None:
    kind, source = part.get("type"), part.get("source")
    if kind == "document" and isinstance(source, dict) and source.get("type") == "text":
        return text_of(source.get("data"))
    return part["text"] if kind in _TEXT_TYPES and isinstance(part.get("text"), str) else None


def _iso_or_none(text: str | None) -> str | None:
    """A date that can't be read would get the whole event refused."""
    try:
        parse_time(text or "")
    except (ValueError, OverflowError):
        return None
    return text
