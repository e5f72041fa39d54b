"""Cut an event's texts into pieces, so that a page can mark faults and evidence in them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
from jsonpointer import JsonPointer, JsonPointerException, escape

from remand.operations.spans import as_text
from remand.schemas.verdict import EvidenceSpan, Verdict


class Mark(NamedTuple):
    """`kind` is fault or evidence. Without offsets it covers the whole value."""

    kind: str
    start: int | None = None
    end: int | None = None


class Piece(NamedTuple):
    text: str
    kind: str | None = None


class Highlights:
    """`unplaced` holds the evidence whose source is not in the event."""

    def __init__(self, verdict: Verdict) -> None:
        self._event = msgspec.to_builtins(verdict.event) or {}
        self._marks: dict[str, list[Mark]] = defaultdict(list)
        self.unplaced: list[EvidenceSpan] = []
        of_candidates = [issue for candidate in verdict.candidates for issue in candidate.issues]
        for issue in [*verdict.issues, *of_candidates]:
            if issue.path:
                path, _ = self._walk(issue.path)
                # A path can go on into JSON that is held in a string, as tool arguments are.
                offsets = (issue.start, issue.end) if path == issue.path else ()
                self._marks[path].append(Mark("fault", *offsets))
        for span in verdict.evidence_spans:
            if (index := _source_of(verdict, span)) is None:
                self.unplaced.append(span)
            else:
                self._marks[f"/sources/{index}/text"].append(Mark("evidence", span.start, span.end))

    def is_marked(self, path: str) -> bool:
        return path in self._marks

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
            yield from (Piece('"'), *cut(value, marks), Piece('"'))
        elif marks or not value or not isinstance(value, dict | list):
            yield Piece(as_text(value).replace("\n", margin), "fault" if marks else None)
        else:
            named = isinstance(value, dict)
            yield Piece("{" if named else "[")
            items = value.items() if isinstance(value, dict) else enumerate(value)
            for index, (key, item) in enumerate(items):
                yield Piece("," * (index > 0) + margin + "  " + (f'"{key}": ' if named else ""))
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


def _source_of(verdict: Verdict, span: EvidenceSpan) -> int | None:
    sources = verdict.event.sources if verdict.event else []
    if span.source_index is not None:
        return span.source_index if 0 <= span.source_index < len(sources) else None
    for index, source in enumerate(sources):
        if source.source_id == span.source_id and source.text[span.start : span.end] == span.text:
            return index
    return None
