"""All that the agent saw and did before an output, each piece with its place in the event."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from propcache.api import cached_property

from remand.rules.text.quantities import date_parts, find_quantities
from remand.rules.text.words import content_of, split_words, terms_of
from remand.schemas.content import (
    ToolCall,
    as_text,
    calls_in,
    declared_tools,
    is_parts,
    texts_in,
    tool_descriptions,
)
from remand.schemas.event import Event
from remand.schemas.json_values import json_text
from remand.workers.review.document.outcomes import Outcome, only_reads, outcome_of
from remand.workers.review.document.records import key_words

Role = Literal["source", "result", "call", "system", "user", "assistant"]
_ROLES: dict[Any, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
}
_OPENING, _MAX_SEARCHED = 160, 2000
_VERB_ARGUMENT = re.compile(r'"(?:action|operation|op|操作)": ?"([^\W\d]{2,30})"')
_NAMES_TODAY = re.compile(
    r"\b(?:today|now|current (?:date|time)\w*|date:)|今天|今日|现在|当前|日期", re.IGNORECASE
)


class Piece(NamedTuple):
    """A text that the agent saw. `source` is its index among the event's sources, if it is one.

    Unless it `is_quotable`, the event holds a value at `path`, of which `text` is the JSON.
    """

    role: Role
    path: str
    text: str
    source: int | None = None
    tool: str = ""
    is_quotable: bool = True


@dataclass(eq=False)
class Call:
    """An earlier call. It `is_current` if the user has not spoken since."""

    name: str
    arguments: Piece
    is_current: bool = True
    description: str = ""
    is_error: bool = False
    results: list[Piece] = field(default_factory=list)

    @cached_property
    def result(self) -> str:
        return "\n".join(piece.text for piece in self.results)

    @cached_property
    def job(self) -> str:
        """Its name, after the verb that an argument gives where one tool has several jobs."""
        verb = _VERB_ARGUMENT.search(self.arguments.text[:_MAX_SEARCHED])
        return f"{verb[1]}_{self.name}" if verb else self.name

    @cached_property
    def is_read(self) -> bool:
        description = self.description if self.job == self.name else ""
        return only_reads(self.job, description, self.result[:_OPENING])

    @cached_property
    def outcome(self) -> Outcome:
        return "failed" if self.is_error else outcome_of(self.result, self.is_read, self.job)


class Turn:
    """`pieces` are in the order in which the agent met them, as far as the event tells."""

    def __init__(self, event: Event) -> None:
        self.event, self.tools = event, declared_tools(event)
        self.pieces: list[Piece] = []
        self.calls: list[Call] = []
        self._descriptions = tool_descriptions(event)
        self._by_id: dict[Any, Call] = {}
        self._unclaimed = {
            n: Piece("source", f"/sources/{n}/text", source.text, n)
            for n, source in enumerate(event.sources)
        }
        self._sources_by_id: defaultdict[Any, deque[int]] = defaultdict(deque)
        for n, source in enumerate(event.sources):
            self._sources_by_id[source.source_id].append(n)
        for n, message in enumerate(event.history):
            self._read(f"/history/{n}", message)
        # Sorted by text, so that the order in which they came changes nothing.
        self.pieces += sorted(self._unclaimed.values(), key=self._source_order)
        asked = next((piece.text for piece in reversed(self.pieces) if piece.role == "user"), None)
        if event.query and event.stage != "input" and event.query != asked:
            self.pieces.append(Piece("user", "/query", event.query))

    @property
    def shows_actions(self) -> bool:
        """Whether the event tells what the agent did, so that a missing call was never made."""
        return bool(self.calls or self.tools)

    @property
    def is_open(self) -> bool:
        """Whether the agent had nothing to look up, and so may speak from its own knowledge."""
        return not self.shows_actions and not any(s.text.strip() for s in self.event.sources)

    @cached_property
    def today(self) -> date | None:
        """The date that the system prompt gives, or else that of the event."""
        told = (
            piece.text[found.end() : found.end() + 50]
            for piece in self.pieces
            if piece.role == "system"
            for found in _NAMES_TODAY.finditer(piece.text)
        )
        for text in (*told, (self.event.timestamp or "")[:10]):
            for quantity in find_quantities(text):
                if quantity.kind == "date" and (day := as_date(*date_parts(quantity))):
                    return day
        return None

    @cached_property
    def newer_results(self) -> dict[Piece, Piece]:
        """For the result of a look-up or a failed call that was made again, the newest one."""
        newest: dict[tuple[str, str], Piece] = {}
        newer = {}
        for call in reversed([call for call in self.calls if call.results]):
            key, result = (call.name, call.arguments.text), call.results[0]
            if key not in newest and call.outcome == "done":
                newest[key] = result
            elif key in newest and (call.is_read or call.outcome == "failed"):
                newer[result] = newest[key]
        return {old: new for old, new in newer.items() if old.text != new.text}

    def only_reads(self, tool: str) -> bool:
        return only_reads(tool, self.description(tool))

    def as_call(self, made: ToolCall) -> Call:
        return Call(made.name, arguments_piece(made), description=self.description(made.name))

    def description(self, tool: str) -> str:
        return self._descriptions.get(tool, "")[:_OPENING]

    def _source_order(self, piece: Piece) -> tuple[str, str, str]:
        source = self.event.sources[piece.source or 0]
        return piece.text, source.source_id or "", source.chunk_id or ""

    def _read(self, path: str, message: Any) -> None:
        if not isinstance(message, dict):
            self.pieces += _pieces("user", path, message)
            return
        key = "content" if "content" in message else "parts"
        content, kind = message.get(key), str(message.get("role") or message.get("type")).lower()
        if kind in ("tool", "function"):
            call_id = message.get("tool_call_id") or message.get("name")
            self._add_result(call_id, f"{path}/{key}", content, message.get("is_error") is True)
            return
        role, said = _ROLES.get(kind, "user"), []
        for n, part in enumerate(content if isinstance(content, list) else ()):
            if isinstance(part, dict) and part.get("type") == "tool_result":
                place, is_error = f"{path}/{key}/{n}/content", part.get("is_error") is True
                self._add_result(part.get("tool_use_id"), place, part.get("content"), is_error)
                said.append(place)
        texts = [
            p for p in _pieces(role, f"{path}/{key}", content) if not p.path.startswith(tuple(said))
        ]
        calls = calls_in(path, message.get("tool_calls"), f"{path}/{key}", content)
        # The query has been taken out of the history, where it followed the last plain reply.
        if texts and not calls:
            for call in reversed(self.calls):
                if not call.is_current:
                    break
                call.is_current = False
        self.pieces += texts
        for made in calls:
            self._add_call(made)

    def _add_call(self, made: ToolCall) -> None:
        call = self.as_call(made)
        self.calls.append(call)
        self.pieces.append(call.arguments)
        self._by_id[made.id] = self._by_id[made.name] = call
        waiting = self._sources_by_id[made.id] or self._sources_by_id[made.name]
        if waiting:
            result = self._unclaimed.pop(waiting.popleft())._replace(role="result", tool=made.name)
            call.results, call.is_error = [result], self.event.sources[result.source or 0].is_error
            self.pieces.append(result)

    def _add_result(self, call_id: Any, path: str, content: Any, is_error: bool) -> None:
        call = self._by_id.get(call_id if isinstance(call_id, str) else None)
        results = [
            p._replace(tool=call.name if call else "") for p in _pieces("result", path, content)
        ]
        self.pieces += results
        if call:
            call.results, call.is_error = results, is_error


def arguments_piece(call: ToolCall) -> Piece:
    is_text = isinstance(call.arguments, str)
    text = call.arguments if is_text else json_text(call.arguments or {})
    return Piece("call", call.arguments_path, text, tool=call.name, is_quotable=is_text)


def same_arguments(first: Piece, second: Piece) -> bool:
    try:
        return bool(json.loads(first.text or "{}") == json.loads(second.text or "{}"))
    except (ValueError, RecursionError):
        return first.text == second.text


def tool_words(name: str) -> str:
    return " ".join(
        word for word in key_words(name.replace("-", "_")).split() if not word.isdigit()
    )


@lru_cache(maxsize=4096)
def name_terms(tool: str) -> frozenset[str]:
    return frozenset(content_of(terms_of(split_words(tool_words(tool)))))


def as_date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if 1900 < year < 2200 else None
    except ValueError:
        return None


def _pieces(role: Role, path: str, content: Any) -> Iterator[Piece]:
    if isinstance(content, str) or is_parts(content):
        yield from (Piece(role, *text) for text in texts_in(path, content) if text.text.strip())
    elif content:
        yield Piece(role, path, as_text(content), is_quotable=False)
