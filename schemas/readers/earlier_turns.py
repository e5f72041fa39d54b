"""The assistant's earlier turns in an event, each as an event of its own."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from remand.schemas.content import as_text
from remand.schemas.event import Event, Source
from remand.schemas.readers.forms.reading import read_messages
from remand.schemas.readers.messages import ROLES, Call, Result, objects, text_of

_NOT_YET_SEEN = Source("")


def earlier_turns(event: Event) -> Iterator[tuple[str, Event]]:
    """Each assistant message in `history`: its pointer, and the event as the agent saw it then.

    Messages and sources keep their indexes, and a result that came later is left empty.
    The turn's `query` repeats the user's message before it. `place_in` turns its pointers,
    `/query` among them, into pointers into `event`.
    """
    asked_at, made_at = _query_position(event), _result_positions(event)
    query = None
    for index, message in enumerate(event.history):
        if _is_question(message):
            query = as_text(message.get("content"))
        if _role(message) != "assistant":
            continue
        sources = [
            source if made_at.get(number, -1) < index else _NOT_YET_SEEN
            for number, source in enumerate(event.sources)
        ]
        while sources and sources[-1] is _NOT_YET_SEEN:
            sources.pop()
        output = message.get("refusal") or message.get("content") or None
        calls = objects(message.get("tool_calls")) or objects([message.get("function_call")])
        if output is None and not calls:
            continue
        turn = replace(
            event,
            stage="tool_call" if output is None else "output",
            query=event.query if index >= asked_at else query,
            output=output,
            tool_calls=calls,
            candidates=[],
            sources=sources,
            history=event.history[:index],
            partial=[p for p in event.partial if _was_seen(p, index, made_at)],
            turns="last",
        )
        yield f"/history/{index}", turn


def place_in(event: Event, turn_path: str, path: str) -> str:
    """Where a pointer into the earlier turn at `turn_path` leads in the whole event."""
    index = int(turn_path.rpartition("/")[2])
    message = event.history[index]
    field, slash, rest = path[1:].partition("/")
    if field == "output":
        return f"{turn_path}/{'refusal' if message.get('refusal') else 'content'}{slash}{rest}"
    if field == "tool_calls":
        listed = bool(message.get("tool_calls"))
        return turn_path + (path if listed else "/function_call" + rest.removeprefix("0"))
    if field == "query" and index < _query_position(event):
        asked = (n for n in reversed(range(index)) if _is_question(event.history[n]))
        return next((f"/history/{n}/content" for n in asked), path)
    return path


def _role(message: Any) -> str | None:
    return ROLES.get(text_of(message.get("role"))) if isinstance(message, dict) else None


def _is_question(message: Any) -> bool:
    if _role(message) != "user":
        return False
    return not all(isinstance(part, Result) for part in read_messages([message])[0].parts)


def _calls(message: Any) -> list[Call]:
    if _role(message) != "assistant":
        return []
    return [part for read in read_messages([message]) for part in read.parts if type(part) is Call]


def _query_position(event: Event) -> int:
    """The index of the first message that came after the event's query."""
    history = list(enumerate(event.history))[::-1]
    last = next((index for index, message in history if _is_question(message)), None)
    if last is not None and as_text(event.history[last].get("content")) == event.query:
        return last + 1
    # It was taken out of the history, where it followed the last reply that made no call.
    return next((n + 1 for n, m in history if _role(m) == "assistant" and not _calls(m)), 0)


def _result_positions(event: Event) -> dict[int, int]:
    """For each source that is a result, the index of the message that made its call."""
    waiting: defaultdict[str | None, deque[int]] = defaultdict(deque)
    for number, source in enumerate(event.sources):
        if source.source_id:
            waiting[source.source_id].append(number)
    made_at = {}
    for index, message in enumerate(event.history):
        for call in _calls(message):
            if queue := waiting[call.id] or waiting[call.name]:
                made_at[queue.popleft()] = index
    return made_at


def _was_seen(place: str, index: int, made_at: dict[int, int]) -> bool:
    number = place.removeprefix("/sources/")
    return not number.isdecimal() or made_at.get(int(number), -1) < index
