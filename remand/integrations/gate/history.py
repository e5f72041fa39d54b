"""Take out of a conversation what only the gate's own place in it has put there."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from remand.schemas.content import as_text, tool_calls
from remand.schemas.event import Event

CALL_BLOCKED = "Error: the call was blocked and did not run. Do not tell the user that it did."


def without_blocked_arguments(event: Event) -> Event:
    """A blocked call and its feedback both hold its arguments, and would vouch for the next try."""
    blocked = {source.source_id for source in event.sources if CALL_BLOCKED in source.text}
    blocked |= {m.get("tool_call_id") for m in event.history if _is_feedback(m)}
    if not blocked:
        return event

    def emptied(entry: Any) -> Any:
        if not isinstance(entry, dict) or not isinstance(entry.get("id"), str):
            return entry
        if entry["id"] not in blocked:
            return entry
        if isinstance(entry.get("function"), dict):
            return entry | {"function": entry["function"] | {"arguments": "{}"}}
        return entry | {key: {} for key in ("arguments", "input", "args") if key in entry}

    def cleaned(message: Any) -> Any:
        if _is_feedback(message):
            return message | {"content": CALL_BLOCKED, "is_error": True}
        if not isinstance(message, dict):
            return message
        lists = (key for key in ("tool_calls", "content") if isinstance(message.get(key), list))
        return message | {key: list(map(emptied, message[key])) for key in lists}

    sources = [
        replace(source, text=CALL_BLOCKED, is_error=True) if CALL_BLOCKED in source.text else source
        for source in event.sources
    ]
    return replace(event, sources=sources, history=list(map(cleaned, event.history)))


def _is_feedback(message: Any) -> bool:
    is_result = isinstance(message, dict) and message.get("role") == "tool"
    is_named = is_result and isinstance(message.get("tool_call_id"), str | None)
    return is_named and CALL_BLOCKED in as_text(message.get("content"))


def before_its_calls(event: Event) -> Event:
    """The history up to the call under review, which would otherwise seem to repeat itself.

    A caller usually adds the model's message to its transcript before it runs the calls in it.
    """
    if event.stage != "tool_call" or not event.tool_calls:
        return event
    for place in reversed(range(len(event.history))):
        message = event.history[place]
        if not isinstance(message, dict) or message.get("role") != "assistant":
            continue
        key = "tool_calls" if message.get("tool_calls") else "content"
        entries = message[key] if isinstance(message.get(key), list) else []
        for index, entry in enumerate(entries):
            if isinstance(entry, dict) and _is_pending(entry, event):
                earlier = [{**message, key: entries[:index]}] if index else []
                history = [*event.history[:place], *earlier, *event.history[place + 1 :]]
                return replace(event, history=history)
        break
    return event


def _is_pending(entry: dict[str, Any], event: Event) -> bool:
    """Whether this entry of the history is the call under review, and has no result."""
    call, entry_id = event.tool_calls[0], entry.get("id")
    results = [source.source_id for source in event.sources]
    results += [m.get("tool_call_id") for m in event.history if isinstance(m, dict)]
    if entry_id and entry_id in results:
        return False
    if call_id := call.get("call_id") or call.get("id"):
        return bool(entry_id == call_id)
    earlier, present = tool_calls(Event(tool_calls=[entry, call]))
    return earlier.name == present.name and _value(earlier.arguments) == _value(present.arguments)


def _value(arguments: Any) -> Any:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(arguments) if isinstance(arguments, str) else arguments
    return arguments
