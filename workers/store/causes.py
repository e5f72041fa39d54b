"""What a verdict is counted under: names and ids alone, never reviewed text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from remand.schemas.verdict import Verdict
from remand.workers.store.tables import as_key
from remand.workers.store.transcript import answer_parts, context_parts

# Every output has one of each of these kinds. The others are known only for a failure.
SETTINGS = ("model", "version")
KINDS = ("reason", "rule", "tool", "source", "chunk", *SETTINGS)
LOW_SCORE = 2

_MAX_PER_KIND = 8
# A model can put anything where a tool's name belongs.
_TOOL_NAME = re.compile(r"[\w.:/-]{1,64}", re.ASCII)


class Cause(NamedTuple):
    kind: str
    name: str


# Counts every output, so that the causes have totals of their own to be shares of.
EVERYTHING = Cause("all", "")


def causes_of(verdict: Verdict) -> list[Cause]:
    """The settings that the output was made under, and what a failure's findings point at."""
    version = f"{verdict.policy_name} {verdict.policy_version}".strip()
    found = [Cause("version", version)]
    if model := verdict.agent_model:
        found.append(Cause("model", model))
    if verdict.verdict == "FAIL":
        if not model and verdict.event and verdict.event.model:
            found.append(Cause("model", verdict.event.model))
        found += [Cause("reason", verdict.reason), *_rules(verdict), *_cited(verdict)]
    return _capped(found)


def listed_under(verdict: Verdict, causes: list[Cause]) -> list[Cause]:
    """What a list can find the verdict by, beyond its own columns."""
    low = [Cause("criterion", n) for n, score in verdict.criteria.items() if score <= LOW_SCORE]
    return _capped([*(causes if verdict.verdict == "FAIL" else _rules(verdict)), *low])


def _rules(verdict: Verdict) -> list[Cause]:
    return [Cause("rule", rule) for rule in verdict.triggered_rules]


def _cited(verdict: Verdict) -> Iterator[Cause]:
    """The tools and documents that the issues and the evidence lie in."""
    event, spans = verdict.event, verdict.evidence_spans
    parts = []
    if event:
        parts = context_parts(event) if spans else []
        for candidate in (None, *range(len(event.candidates))):
            parts += answer_parts(event, candidate)
    of_tools = [part for part in parts if part.kind in ("call", "result")]
    for place in (*(issue.path for issue in verdict.issues), *(span.place for span in spans)):
        for part in of_tools:
            if place and part.holds(place) and _TOOL_NAME.fullmatch(part.tool):
                yield Cause("tool", part.tool)
    call_ids = {part.call_id for part in of_tools}
    for span in spans:
        # A result's id is its call's, which no other output shares.
        if span.source_id and span.source_id not in call_ids:
            yield Cause("source", span.source_id)
            if span.chunk_id:
                yield Cause("chunk", f"{span.source_id}, chunk {span.chunk_id}")


def _capped(causes: list[Cause]) -> list[Cause]:
    by_kind: dict[str, list[str]] = {}
    for kind, name in dict.fromkeys(causes):
        by_kind.setdefault(kind, []).append(as_key(name))
    return [Cause(kind, name) for kind, names in by_kind.items() for name in names[:_MAX_PER_KIND]]
