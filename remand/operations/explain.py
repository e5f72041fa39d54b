"""A history as plain text, for a terminal."""

from collections.abc import Iterator

import msgspec
from jsonpointer import JsonPointerException, resolve_pointer

from remand.operations.text import pretty_text, printable
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.feedback import Correction, Label
from remand.schemas.verdict import Origin, Verdict
from remand.workers.store.history import MAX_CASES, Case, History, timeline
from remand.workers.store.originals import is_fetchable

Fact = tuple[str, str | None]

_MAX_QUOTE = 600


def explain(history: History) -> str:
    blocks = [_block(_headline(case), _case_facts(case)) for case in history.cases]
    blocks += [
        _block(f"DEAD LETTER ({letter.cause})", _letter_facts(letter))
        for letter in history.dead_letters
    ]
    if history.cut:
        blocks.append(f"Only the first {MAX_CASES} verdicts are shown.")
    return "\n\n".join(blocks)


def describe_origin(origin: Origin) -> str:
    if origin.device is not None:
        return f"device {origin.device}, sequence {origin.sequence}"
    return f"{origin.topic}[{origin.partition}]@{origin.offset}"


def describe_sampling(verdict: Verdict) -> str | None:
    sampling = verdict.sampling
    if sampling is None:
        return None
    return f"{sampling.status.replace('_', ' ')}; the chance was {sampling.probability:.1%}"


def describe_cost(verdict: Verdict) -> str | None:
    cost = verdict.cost
    if not cost.calls:
        return None
    return f"${cost.usd:.5f}: {cost.input_tokens} tokens in, {cost.output_tokens} out"


def traits(verdict: Verdict) -> list[str]:
    names = ("severe", "flagged", "shadow", "cached", "truncated")
    degraded = [f"degraded: {verdict.degraded}"] if verdict.degraded else []
    return [name for name in names if getattr(verdict, name)] + degraded


def _block(headline: str, facts: Iterator[Fact]) -> str:
    lines = [headline, *(f"  {name:<11} {value}" for name, value in facts if value)]
    return "\n".join(map(printable, lines))


def _headline(case: Case) -> str:
    verdict = case.latest
    attempt = f", attempt {verdict.attempt}" if verdict.attempt else ""
    related = ", in the same chain" if case.related else ""
    event = f"{verdict.agent}, event {verdict.event_id}{attempt}{related}"
    return f"{verdict.verdict} ({verdict.reason})  {event}"


def _case_facts(case: Case) -> Iterator[Fact]:
    first = case.first
    yield "verdict id", first.verdict_id
    yield "trace id", first.trace_id
    yield "part of", first.conversation_id and f"conversation {first.conversation_id}"
    yield "origin", describe_origin(first.origin) if first.origin else None
    if event := first.event:
        yield "query", event.query and _cut(event.query)
        yield "output", None if event.output is None else _cut(pretty_text(event.output))
        yield "tool calls", _cut(pretty_text(event.tool_calls)) if event.tool_calls else None
    else:
        why = "too large" if first.truncated else "a plain PASS"
        cure = "; --fetch reads it while Kafka has it" if is_fetchable(first) else ""
        yield "output", f"not kept: {why}{cure}"
    for step in timeline([case]):
        yield from _step_facts(step.record)


def _step_facts(record: Verdict | Label | Correction) -> Iterator[Fact]:
    if isinstance(record, Verdict):
        summary = f"{record.verdict} by {record.tier} at {record.timestamp}"
        yield f"revision {record.revision}", ", ".join([summary, *traits(record)])
        if record.tier != "human":
            yield from _verdict_facts(record)
    elif isinstance(record, Label):
        note = f": {_cut(record.note)}" if record.note else ""
        yield f"revision {record.revision}", f"{record.label} by human at {record.timestamp}"
        yield "label", f"{record.label} from {record.reviewer or 'a person'}{note}"
    else:
        what = f"{record.status} ({record.reason})" if record.reason else record.status
        yield "correction", f"{what}, attempt {record.attempt}, at {record.timestamp}"
        if record.final_output is not None:
            yield "final", _cut(pretty_text(record.final_output))


def _verdict_facts(verdict: Verdict) -> Iterator[Fact]:
    risk = "no risk score" if verdict.risk is None else f"risk {verdict.risk:.2f}"
    yield "scores", f"{risk}, confidence {verdict.confidence_score:.2f}"
    yield "rules", ", ".join(verdict.triggered_rules)
    for issue, quote in zip(verdict.issues, _quoted_issues(verdict), strict=True):
        yield "issue", f"{issue.dimension}: {issue.description}"
        offsets = "" if issue.start is None else f" {issue.start}-{issue.end}"
        yield "", quote and f'{issue.path}{offsets} "{_cut(quote)}"'
    for span in verdict.evidence_spans:
        name = " ".join(filter(None, (span.source_id, span.chunk_id)))
        name = name or span.place or "unplaced"
        yield "evidence", f'{name} {span.start}-{span.end} "{_cut(span.text)}"'
    for index, candidate in enumerate(verdict.candidates):
        won = ", the winner" if index == verdict.winner else ""
        yield (
            f"candidate {index}",
            f"{candidate.model or 'unnamed'}: {candidate.verdict} ({candidate.reason}){won}",
        )
    for conflict in verdict.conflicts:
        yield "conflict", f"{conflict.type}: {conflict.description} {conflict.resolution or ''}"
    for call in verdict.judge_calls:
        scores = "".join(f", {name} {score:.2f}" for name, score in call.scores.items())
        yield "judge", f"{call.judge}: {call.result} in {call.latency_ms:.0f} ms{scores}"
    yield "criteria", ", ".join(f"{name} {score:g}" for name, score in verdict.criteria.items())
    yield "cost", describe_cost(verdict)
    yield "spot check", describe_sampling(verdict)
    yield "unreviewed", ", ".join(verdict.unreviewed)
    yield "suggestion", verdict.suggestion
    for index, step in enumerate(verdict.reasoning_trace):
        yield "" if index else "reasoning", step
    laya = f", Laya's was {verdict.laya_policy_version}" if verdict.laya_policy_version else ""
    yield "policy", f"{verdict.policy_name}, version {verdict.policy_version}{laya}"
    yield "models", ", ".join(verdict.models)
    yield "latency", f"{verdict.latency_ms:.0f} ms"


def _quoted_issues(verdict: Verdict) -> list[str | None]:
    """For each issue, the text at its path and offsets, or None if it points at nothing."""
    event = msgspec.to_builtins(verdict.event)
    quotes: list[str | None] = []
    for issue in verdict.issues:
        try:
            value = resolve_pointer(event, issue.path, None) if event and issue.path else None
        except JsonPointerException:
            value = None
        quotes.append(None if value is None else pretty_text(value)[issue.start : issue.end])
    return quotes


def _letter_facts(letter: DeadLetter) -> Iterator[Fact]:
    yield "detail", letter.detail
    yield "worker", f"{letter.worker} at {letter.timestamp}"
    yield "origin", describe_origin(letter.origin)
    yield "size", f"{letter.record_bytes} bytes"


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_QUOTE else text[:_MAX_QUOTE] + "…"
