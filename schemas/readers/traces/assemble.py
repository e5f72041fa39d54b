"""Join a trace's spans into events: one for each answer, with what was retrieved before it."""

from collections.abc import Iterable, Iterator

import msgspec

from remand.schemas.config.ingest import IngestSettings
from remand.schemas.event import Event, Source
from remand.schemas.readers.conversation import MAX_SOURCE_BYTES, Conversation, messages_of
from remand.schemas.readers.messages import Call, Message, Result
from remand.schemas.readers.traces.span import Span
from remand.schemas.times import format_time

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
        self._finders = [
            span
            for span in self._ordered
            if span.found or span.step or (span.kind == "other" and _lacks_text(span))
        ]
        self._steps = {span.span_id: _step(span) for span in self._finders}
        self._has_unread_steps = any(
            span.is_unread or (span.kind == "model" and not span.failed and not span.prompt)
            for span in self._ordered
        )

    def answers(self) -> list[Span]:
        """The innermost spans that hold a reply. Those around them only pass it on."""
        replies = [
            span
            for span in self._ordered
            if not span.failed and (span.output is not None or span.tool_calls)
        ]
        outer = {ancestor.span_id for span in replies for ancestor in self._ancestors(span)}
        # Beside a model's reply, the output of a chain is a step on the way.
        has_model = any(span.kind == "model" and span.output is not None for span in replies)
        return [
            span
            for span in replies
            if span.span_id not in outer and not (has_model and span.kind == "chain")
        ]

    def event(self, trace_id: str, span: Span, answers: int, settings: IngestSettings) -> Event:
        lineage = [span, *self._ancestors(span)]
        # A tool that this answer was written inside has the answer as its result.
        enclosing = {ancestor.span_id for ancestor in lineage[1:]}
        room = min(MAX_SOURCE_BYTES, _TRACE_SOURCE_BYTES // answers)
        # Start against end leaves room for the clocks of two machines to differ.
        finders = [f for f in self._finders if f.start <= span.end and f.span_id not in enclosing]
        latest = _latest(finders, _TRACE_SOURCES // answers, room)
        conversation = Conversation()
        earlier = [{"role": role, "content": text} for role, text in span.messages]
        conversation.set_prompt(span.prompt or earlier)
        conversation.add_steps(step for f in latest for step in self._steps[f.span_id])
        found: list[Source] = [source for finder in latest for source in finder.found]
        conversation.documents = [*found[-max(1, _TRACE_SOURCES // answers) :], *span.given]
        conversation.sources_cut = sum(len(f.found) + bool(f.step) for f in finders) - (
            len(conversation.documents) - len(span.given) + sum(bool(f.step) for f in latest)
        )
        conversation.partial = ["/sources"] * any(map(_lacks_text, finders))
        conversation.partial += ["/history"] * (span.is_partial or self._lacks_prompt(span))
        conversation.set_tools(span.tools)
        conversation.model = span.model
        # A chain's prompt wraps the user's question in retrieved text.
        conversation.query = _first(ancestor.query for ancestor in lineage[1:])
        if not any(message.role == "user" for message in conversation.messages):
            asked = [span.query, *(finder.query for finder in reversed(finders))]
            conversation.query = conversation.query or _first(asked)
        calls = span.tool_calls if settings.tool_calls else []
        reply = {"role": "assistant", "content": span.output, "tool_calls": calls}
        return conversation.event(
            reply=messages_of([reply]),
            instructions_as_source=settings.instructions_as_source,
            share=room / MAX_SOURCE_BYTES,
            id=f"{trace_id}-{span.span_id}",
            trace_id=trace_id,
            agent=_first(s.agent for s in lineage) or span.service or "unknown",
            conversation_id=_first(s.conversation_id for s in lineage),
            timestamp=format_time(span.end / 1e9) if span.end else None,
        )

    def _lacks_prompt(self, span: Span) -> bool:
        """A model's prompt shows all that it saw. An agent's span shows only what it was asked."""
        if span.kind in ("model", "log"):
            return not (span.prompt or span.messages or span.given or span.query)
        return self._has_unread_steps

    def _ancestors(self, span: Span) -> Iterator[Span]:
        """Nearest first. The depth limit also ends a cycle of parents."""
        ancestor = span
        for _ in range(_MAX_DEPTH):
            parent = self._spans.get(ancestor.parent_id or "")
            if parent is None or parent is span:
                return
            yield (ancestor := parent)


def _lacks_text(span: Span) -> bool:
    return span.is_partial or bool(span.textless_documents)


def _step(span: Span) -> list[tuple[Call, Result]]:
    messages: list[Message] = messages_of(span.step)
    parts = [part for message in messages for part in message.parts]
    calls = [part._replace(id=part.id or span.span_id) for part in parts if isinstance(part, Call)]
    results = [part for part in parts if isinstance(part, Result)]
    return [(c, r._replace(call_id=c.id)) for c, r in zip(calls, results, strict=False)]


def _latest(finders: list[Span], most: int, room: int) -> list[Span]:
    """The last of them, in order, up to the first that passes `most` sources or the room."""
    latest: list[Span] = []
    texts: set[str] = set()
    for finder in reversed(finders):
        latest.append(finder)
        found = {source.text for source in finder.found[-max(1, most) :]} - texts
        texts |= found
        room -= sum(map(len, found)) + sum(len(message["content"] or "") for message in finder.step)
        if room < 0 or (most := most - len(finder.found) - bool(finder.step)) <= 0:
            break
    return latest[::-1]


def _with_log(span: Span | None, log: Span) -> Span:
    if span is None:
        return log
    content = (
        *("prompt", "messages", "given", "is_partial", "tool_calls", "tools"),
        *("model", "agent", "conversation_id"),
    )
    return msgspec.structs.replace(
        span,
        service=span.service or log.service,
        output=log.output if span.output is None else span.output,
        **{name: getattr(span, name) or getattr(log, name) for name in content},
    )


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)
