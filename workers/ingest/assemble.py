"""Join a trace's spans into events: one for each answer, with what was retrieved before it."""

from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec

from remand.schemas.config.ingest import IngestSettings
from remand.schemas.event import Event, Source
from remand.schemas.times import format_time
from remand.workers.ingest.span import Span
from remand.workers.ingest.turn import MAX_SOURCE_BYTES, Turn

_MAX_DEPTH = 64
# Every answer repeats the sources before it, so a long trace's events share these allowances.
_TRACE_SOURCE_BYTES = 64_000_000
_TRACE_SOURCES = 200_000


def assemble(trace_id: str, spans: Iterable[Span], settings: IngestSettings) -> list[Event]:
    """The same spans give the same events, in whatever order and however often they came."""
    trace = _Trace(spans)
    answers = [
        span
        for span in trace.answers()
        if span.output or settings.tool_calls or not span.tool_calls
    ]
    return [trace.event(trace_id, span, len(answers), settings) for span in answers]


class _Trace:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans: dict[str, Span] = {}
        for span in sorted(spans, key=lambda span: span.kind == "log"):
            known = self._spans.get(span.span_id)
            self._spans[span.span_id] = _with_log(known, span) if span.kind == "log" else span
        self._ordered = sorted(self._spans.values(), key=lambda span: (span.end, span.span_id))
        self._finders = [span for span in self._ordered if span.found]

    def answers(self) -> list[Span]:
        """The innermost spans that hold a reply. Those around them only pass it on."""
        replies = [
            span
            for span in self._ordered
            if not span.failed and (span.output is not None or span.tool_calls)
        ]
        outer = {ancestor.span_id for span in replies for ancestor in self._ancestors(span)}
        return [span for span in replies if span.span_id not in outer]

    def event(self, trace_id: str, span: Span, answers: int, settings: IngestSettings) -> Event:
        lineage = [span, *self._ancestors(span)]
        # A tool that this answer was written inside has the answer as its result.
        enclosing = {ancestor.span_id for ancestor in lineage[1:]}
        room = min(MAX_SOURCE_BYTES, _TRACE_SOURCE_BYTES // answers)
        # Start against end leaves room for the clocks of two machines to differ.
        finders = [f for f in self._finders if f.start <= span.end and f.span_id not in enclosing]
        turn = Turn(room)
        for source in (*_latest_sources(finders, _TRACE_SOURCES // answers, room), *span.given):
            turn.add_source(source)
        turn.query = span.query or _first(finder.query for finder in reversed(finders))
        turn.set_messages(span.messages)
        turn.model = span.model
        # A chain's prompt wraps the user's question in retrieved text.
        turn.query = _first(ancestor.query for ancestor in lineage[1:]) or turn.query
        only_calls = bool(span.tool_calls) and not span.output
        with_calls = settings.tool_calls and bool(span.tool_calls)
        return turn.event(
            None if only_calls else span.output,
            instructions_as_source=settings.instructions_as_source,
            id=f"{trace_id}-{span.span_id}",
            trace_id=trace_id,
            agent=_first(s.agent for s in lineage) or span.service or "unknown",
            conversation_id=_first(s.conversation_id for s in lineage),
            timestamp=format_time(span.end / 1e9) if span.end else None,
            stage="tool_call" if only_calls else "output",
            tool_calls=span.tool_calls if with_calls else [],
            tools=span.tools if with_calls else [],
        )

    def _ancestors(self, span: Span) -> Iterator[Span]:
        """Nearest first. The depth limit also ends a cycle of parents."""
        ancestor = span
        for _ in range(_MAX_DEPTH):
            parent = self._spans.get(ancestor.parent_id or "")
            if parent is None or parent is span:
                return
            yield (ancestor := parent)


def _latest_sources(finders: list[Span], most: int, room: int) -> list[Source]:
    """The last `most`, in order. It stops at the first that overfills the room, in characters."""
    latest, texts = [], set()
    for source in islice((s for f in reversed(finders) for s in reversed(f.found)), max(1, most)):
        latest.append(source)
        if source.text not in texts:
            texts.add(source.text)
            if (room := room - len(source.text)) < 0:
                break
    return latest[::-1]


def _with_log(span: Span | None, log: Span) -> Span:
    if span is None:
        return log
    content = ("messages", "given", "tool_calls", "tools", "model", "agent", "conversation_id")
    return msgspec.structs.replace(
        span,
        service=span.service or log.service,
        output=log.output if span.output is None else span.output,
        **{name: getattr(span, name) or getattr(log, name) for name in content},
    )


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)
