"""A case, laid out for reading: what led up to the output, and where its evidence lies."""

import re
from collections import Counter
from typing import NamedTuple

from remand.operations.text import pretty_text
from remand.schemas.verdict import EvidenceSpan, Issue, Verdict
from remand.server.console.highlights import Highlights, place_of
from remand.workers.store.history import Case, TimelineEntry, in_event_order, timeline
from remand.workers.store.transcript import Part, answer_parts, context_parts

_TITLES = {"system": "System prompt", "user": "User", "assistant": "Agent", "other": "Other"}
_CANDIDATE = re.compile(r"\ACandidate (\d{1,6})(?=:| wins)")


class Turn:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.verdict = verdict = case.automatic
        self.event = event = verdict.event
        self.highlights = Highlights(verdict)
        self.context = context_parts(event) if event else []
        self.answer = answer_parts(event) if event else []
        self.candidates = (
            [answer_parts(event, n) for n in range(len(event.candidates))] if event else []
        )

    @property
    def earlier(self) -> list[Part]:
        """The context before the user's last words."""
        said = [index for index, part in enumerate(self.context) if part.kind == "user"]
        return self.context[: said[-1]] if said else []

    def title(self, part: Part) -> str:
        if part.kind == "call":
            return f"Call to {part.tool or 'a tool'}"
        if part.kind == "result":
            return f"{'Error from' if part.is_error else 'Result of'} {part.tool or 'a tool'}"
        if part.kind == "source" and self.event:
            index = int(part.path.split("/")[2])
            source = self.event.sources[index]
            name = source.source_id or f"Source {index + 1}"
            return f"{name}, chunk {source.chunk_id}" if source.chunk_id else name
        return _TITLES[part.kind]

    def source_facts(self, part: Part) -> list[str]:
        if part.kind != "source" or not self.event:
            return []
        source = self.event.sources[int(part.path.split("/")[2])]
        score = source.retrieval_score
        return list(filter(None, [source.timestamp, "" if score is None else f"score {score:.2f}"]))

    def where(self, span: EvidenceSpan) -> str:
        """The title of the part that the evidence lies in."""
        place = place_of(self.verdict, span)
        for part in (*self.context, *self.answer):
            if place and part.holds(place):
                return self.title(part)
        name = span.source_id or "Evidence"
        return f"{name}, chunk {span.chunk_id}" if span.chunk_id else name

    def quote(self, issue: Issue) -> str:
        text = "".join(piece.text for piece in self.highlights.pieces(issue.path or "/none"))
        return text[issue.start : issue.end]

    def candidate_name(self, index: int) -> str:
        """Its model, with a number where that would not tell the answers apart."""
        candidates = self.verdict.candidates or (self.event.candidates if self.event else [])
        models = [candidate.model for candidate in candidates]
        model = models[index] if index < len(models) else None
        return model if model and models.count(model) == 1 else f"{model or 'Answer'} {index + 1}"

    @property
    def reasoning(self) -> list[str]:
        def name(found: re.Match[str]) -> str:
            return self.candidate_name(int(found[1]))

        return [_CANDIDATE.sub(name, step) for step in self.verdict.reasoning_trace]


class Exchange(NamedTuple):
    """One turn of a conversation. `fresh` is its context, less what earlier turns have shown.

    `later` holds its corrections, its later attempts and people's labels.
    """

    turn: Turn
    fresh: list[Part]
    later: list[TimelineEntry]


def exchanges(cases: list[Case]) -> list[Exchange]:
    """The `related` cases are later attempts, and go with the turn that they correct."""
    shown: Counter[tuple[str, str]] = Counter()
    laid_out = []
    for chain in _chains(cases):
        turn, seen = Turn(chain[0]), Counter[tuple[str, str]]()
        fresh = []
        for part in turn.context:
            seen[mark := _identity(part)] += 1
            if seen[mark] > shown[mark] or part.kind == "source" or part.path == "/query":
                fresh.append(part)
        shown |= seen
        for case in chain:
            shown.update(map(_identity, _answers(case.first)))
        later = [step for step in timeline(chain) if step.record is not chain[0].first]
        laid_out.append(Exchange(turn, fresh, later))
    return laid_out


def _chains(cases: list[Case]) -> list[list[Case]]:
    chains = [[case] for case in in_event_order(case for case in cases if not case.related)]
    by_root = {(chain[0].first.agent, chain[0].first.event_id): chain for chain in chains}
    for case in cases:
        if case.related and (chain := by_root.get((case.first.agent, case.first.root_id or ""))):
            chain.append(case)
    return chains


def _answers(verdict: Verdict) -> list[Part]:
    return answer_parts(verdict.event) if verdict.event else []


def _identity(part: Part) -> tuple[str, str]:
    """The same for a message in each later event's history."""
    return part.kind, part.call_id or pretty_text(part.value)
