"""OpenAI's Chat Completions, whose envelope of `role` and `content` most other forms share."""

from typing import Any

from remand.schemas.readers.messages import (
    Call,
    Fields,
    Part,
    Result,
    call,
    mapping,
    name_of,
    objects,
    result,
)


def read_part(part: Fields) -> list[Part] | None:
    kind = part.get("type")
    if kind in ("text", "input_text", "output_text") and isinstance(part.get("text"), str):
        return [part["text"]]
    if kind == "refusal" and isinstance(part.get("refusal"), str):
        return [part["refusal"]]
    return None


def read_calls(message: Fields) -> list[Call]:
    listed = objects(message.get("tool_calls")) or objects([message.get("function_call")])
    return [_call(entry) for entry in listed]


def read_result(message: Fields, content: Any) -> Result:
    return result(message.get("tool_call_id"), message.get("name"), content, is_error(message))


def is_error(fields: Fields) -> bool:
    """OpenAI has no such mark, but frameworks add theirs to its tool messages."""
    marks = (fields.get(key) is True for key in ("is_error", "isError", "error"))
    return any(marks) or fields.get("status") == "error"


def _call(entry: Fields) -> Call:
    if custom := mapping(entry.get("custom")):
        name = name_of(custom.get("name")) or ""
        return Call(name_of(entry.get("id")), name, custom.get("input"), free_form=True)
    body = mapping(entry.get("function")) or entry
    return call(entry.get("id"), body.get("name"), body.get("arguments", body.get("args")))
