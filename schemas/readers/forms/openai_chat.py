"""OpenAI's Chat Completions, whose envelope of `role` and `content` most other forms share."""

from typing import Any

from remand.schemas.readers.messages import (
    Call,
    Fields,
    Part,
    Result,
    call,
    first_of,
    mapping,
    name_of,
    objects,
    result,
)

# Where logs put a result, in place of a tool message's `content` or on the call itself.
RESULT_KEYS = ("output", "result", "response")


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


def inline_results(calls: Any) -> list[Result]:
    """The results that a log wrote on the calls themselves."""
    entries = [entry for entry in objects(calls) if first_of(entry, RESULT_KEYS) is not None]
    return [
        read_result(entry, None)._replace(call_id=made.id or made.name)
        for entry, made in zip(entries, map(_call, entries), strict=True)
    ]


def read_result(message: Fields, content: Any) -> Result:
    failed = is_error(message)
    if content is None:
        content = first_of(message, RESULT_KEYS)
        if content is None and (content := message.get("error") or None):
            failed = True
    return result(message.get("tool_call_id"), message.get("name"), content, failed)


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
