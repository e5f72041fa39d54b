"""The Vercel AI SDK: the parts of its model messages and UI messages, from version 4 on."""

from typing import Any

from remand.schemas.readers.messages import Fields, Part, Result, call, mapping, result, text_of

_FAILED = ("error-text", "error-json", "execution-denied", "output-error", "output-denied")
_OUTPUTS = ("text", "json", "content", *_FAILED)


def read_part(part: Fields) -> list[Part] | None:
    kind, get = text_of(part.get("type")), part.get
    if kind in ("step-start", "redacted-reasoning") or kind.startswith("tool-approval-"):
        return []
    if kind == "tool-invocation" and "toolInvocation" in part:
        return read_invocation(mapping(part["toolInvocation"]))
    if "toolCallId" not in part:
        return None
    if "state" in part:
        return read_invocation({"toolName": kind.removeprefix("tool-"), **part})
    if kind == "tool-call":
        return [_call(part)]
    if kind in ("tool-result", "tool-error"):
        value = get("output", get("result", get("error")))
        return [_result(part, value, get("isError") or kind == "tool-error")]
    return None


def read_invocation(part: Fields) -> list[Part]:
    """In a UI message, one part holds a call and, once it has ended, its result."""
    if part.get("state") in _FAILED:
        return [_call(part), _result(part, part.get("errorText"), is_error=True)]
    if part.get("state") in ("result", "output-available"):
        return [_call(part), _result(part, part.get("output", part.get("result")), is_error=False)]
    return [_call(part)]


def _call(part: Fields) -> Part:
    return call(part.get("toolCallId"), part.get("toolName"), part.get("input", part.get("args")))


def _result(part: Fields, value: Any, is_error: Any) -> Result:
    wrapper = value if isinstance(value, dict) else {}
    if wrapper.get("type") in _OUTPUTS and ("value" in wrapper or wrapper["type"] in _FAILED):
        value = wrapper.get("value", wrapper.get("reason"))
        is_error = is_error or wrapper["type"] in _FAILED
    return result(part.get("toolCallId"), part.get("toolName"), value, is_error)
