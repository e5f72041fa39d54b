"""Take out of a conversation what only the gate's own place in it has put there."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from remand.schemas.content import as_text, tool_calls
from remand.schemas.event import Event
from remand.schemas.feedback import CALL_BLOCKED
from remand.schemas.readers.messages import parsed

_CALL_KEYS = ("tool_calls", "content")


def without_blocked_calls(event: Event) -> Event:
    """A blocked call never ran. Its arguments and its feedback must not vouch for the next try.

    Under a reply it stays, as a failure, unless its tool did run: that shows up a false claim.
    """
    blocked = {source.source_id for source in event.sources if CALL_BLOCKED in source.text}
    blocked |= {m.get("tool_call_id") for m in event.history if _is_feedback(m)}
    if not blocked:
        return event
    entries = [entry for message in event.history for entry in _call_entries(message)]
    names = {entry["id"]: tool_calls(Event(tool_calls=[entry]))[0].name for entry in entries}
    ran = {name for call_id, name in names.items() if call_id not in blocked}
    is_call = event.stage == "tool_call"
    dropped = {call_id for call_id in blocked if is_call or names.get(call_id) in ran}
    sources = [
        replace(source, text=CALL_BLOCKED, is_error=True) if CALL_BLOCKED in source.text else source
        for source in event.sources
        if not (CALL_BLOCKED in source.text and source.source_id in dropped)
    ]
    history = [kept for message in event.history for kept in _without(message, dropped)]
    return replace(event, sources=sources, history=history)


def _without(message: Any, call_ids: Collection[str | None]) -> list[Any]:
    if _is_feedback(message):
        bare = message | {"content": CALL_BLOCKED, "is_error": True}
        return [] if message.get("tool_call_id") in call_ids else [bare]
    gone = [entry for entry in _call_entries(message) if entry["id"] in call_ids]
    if not gone:
        return [message]
    lists = (key for key in _CALL_KEYS if isinstance(message.get(key), list))
    rest = message | {key: [e for e in message[key] if e not in gone] for key in lists}
    return [rest] if any(map(rest.get, _CALL_KEYS)) else []


def _call_entries(message: Any) -> list[dict[str, Any]]:
    """The calls in a message, in OpenAI's form or Anthropic's."""
    lists = map(message.get, _CALL_KEYS) if isinstance(message, dict) else ()
    entries = (entry for found in lists if isinstance(found, list) for entry in found)
    return [e for e in entries if isinstance(e, dict) and isinstance(e.get("id"), str)]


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
    return earlier.name == present.name and parsed(earlier.arguments) == parsed(present.arguments)
