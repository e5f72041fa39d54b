"""Cut an event's texts into pieces, so that a page can mark faults and evidence in them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
from jsonpointer import JsonPointer, JsonPointerException, escape

from remand.operations.text import pretty_text
from remand.schemas.json_values import json_text
from remand.schemas.verdict import EvidenceSpan, Verdict
from remand.workers.store.transcript import Part


class Mark(NamedTuple):
    """`kind` is fault or evidence. Without offsets it covers the whole value."""

    kind: str
    start: int | None = None
    end: int | None = None


class Piece(NamedTuple):
    text: str
    kind: str | None = None


class Highlights:
    """`unplaced` holds the evidence whose text is not in the event."""

    def __init__(self, verdict: Verdict) -> None:
        # Through JSON, so that this copy can be changed.
        self._event = msgspec.json.decode(msgspec.json.encode(verdict.event)) or {}
        self._marks: dict[str, list[Mark]] = defaultdict(list)
        self.unplaced: list[EvidenceSpan] = []
        of_candidates = [issue for candidate in verdict.candidates for issue in candidate.issues]
        issues = [issue for issue in (*verdict.issues, *of_candidates) if issue.path]
        wanted = [(issue.path or "", Mark("fault", issue.start, issue.end)) for issue in issues]
        for span in verdict.evidence_spans:
            if place := place_of(verdict, span):
                wanted.append((place, Mark("evidence", span.start, span.end)))
            else:
                self.unplaced.append(span)
        pointed_at = {path for path, _ in wanted}
        for path, mark in wanted:
            reached, value = self._walk(path)
            # A path can go on into JSON that is held in a string, as tool arguments are.
            if reached != path and isinstance(value, str) and reached not in pointed_at:
                with suppress(msgspec.DecodeError, RecursionError):
                    JsonPointer(reached).set(self._event, msgspec.json.decode(value))
                reached, value = self._walk(path)
            if reached == path:
                self._marks[path].append(mark)
            elif isinstance(value, str) or reached.count("/") > 1:
                self._marks[reached].append(Mark(mark.kind))

    def marks(self, part: Part, kind: str) -> bool:
        """Whether the part holds a fault, or evidence."""
        own = (marks for path, marks in self._marks.items() if part.holds(path))
        return any(mark.kind == kind for marks in own for mark in marks)

    def text_at(self, path: str) -> list[Piece]:
        """As `pieces`, with a mark on what holds the value standing for one on all of it."""
        above = (marks for place, marks in self._marks.items() if path.startswith(f"{place}/"))
        kind = next((marks[0].kind for marks in above), None)
        return [piece._replace(kind=piece.kind or kind) for piece in self.pieces(path)]

    def pieces(self, path: str) -> list[Piece]:
        """The value at this path: a string as it is, anything else laid out as JSON."""
        reached, value = self._walk(path)
        if reached != path or value is None:
            return []
        if isinstance(value, str):
            return cut(value, self._marks.get(path, []))
        return list(self._json(path, value, "\n"))

    def _walk(self, path: str) -> tuple[str, Any]:
        """The longest start of the path that the event has, and the value there."""
        reached, value = "", self._event
        try:
            pointer = JsonPointer(path)
            for part in pointer.parts:
                if not isinstance(value, dict | list) or (part == "-" and isinstance(value, list)):
                    break
                value = pointer.walk(value, part)
                reached += f"/{escape(part)}"
        except JsonPointerException:
            pass
        return reached, value

    def _json(self, path: str, value: Any, margin: str) -> Iterator[Piece]:
        marks = self._marks.get(path, [])
        if isinstance(value, str):
            escaped = (
                piece._replace(text=json_text(piece.text)[1:-1]) for piece in cut(value, marks)
            )
            yield from (Piece('"'), *escaped, Piece('"'))
        elif marks or not value or not isinstance(value, dict | list):
            yield Piece(pretty_text(value).replace("\n", margin), marks[0].kind if marks else None)
        else:
            named = isinstance(value, dict)
            yield Piece("{" if named else "[")
            items = value.items() if isinstance(value, dict) else enumerate(value)
            for index, (key, item) in enumerate(items):
                yield Piece("," * (index > 0) + margin + "  " + f"{json_text(key)}: " * named)
                yield from self._json(f"{path}/{escape(str(key))}", item, margin + "  ")
            yield Piece(margin + ("}" if named else "]"))


def cut(text: str, marks: list[Mark]) -> list[Piece]:
    """Pieces that join to the text. Marks may overlap, and a fault shows over evidence."""
    changes: dict[int, Counter[str]] = defaultdict(Counter, {0: Counter(), len(text): Counter()})
    for kind, start, end in marks:
        start, end, _ = slice(start, end).indices(len(text))
        if start < end:
            changes[start][kind] += 1
            changes[end][kind] -= 1
    pieces = []
    open_marks: Counter[str] = Counter()
    for start, end in pairwise(sorted(changes)):
        open_marks.update(changes[start])
        shown = next((kind for kind in ("fault", "evidence") if open_marks[kind]), None)
        pieces.append(Piece(text[start:end], shown))
    return pieces


def place_of(verdict: Verdict, span: EvidenceSpan) -> str | None:
    """Where in the verdict's event the evidence lies, if it does."""
    if verdict.event is None:
        return None
    if span.place:
        is_known = span.source_index is None or 0 <= span.source_index < len(verdict.event.sources)
        return span.place if is_known else None
    for index, source in enumerate(verdict.event.sources):
        if source.source_id == span.source_id and source.text[span.start : span.end] == span.text:
            return f"/sources/{index}/text"
    return None
