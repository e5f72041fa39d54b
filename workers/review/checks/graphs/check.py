"""Aligns suspect claims with their evidence, or with another candidate's claim."""

from typing import TYPE_CHECKING

from remand.workers.review.checks.check import Context, Finding, Findings, Remark
from remand.workers.review.checks.cpu import CpuThread
from remand.workers.review.checks.graphs.loading import parser_problem
from remand.workers.review.checks.graphs.suspects import (
    Pair,
    is_revoiced,
    may_hide_a_swap,
    suspect_pairs,
)
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Passage

if TYPE_CHECKING:
    from remand.workers.review.checks.graphs.comparer import GraphDiff

_MAX_CANDIDATE_PAIRS = 16


class GraphCheck:
    def __init__(self, cpu: CpuThread) -> None:
        self._cpu = cpu

    def applies(self, document: Document, scored: bool) -> bool:
        # This goes by the setting, and not by what is installed, which may differ at the referee.
        seeks_swaps = scored and document.has_answer and document.settings.graphs.parser != "none"
        return (
            seeks_swaps
            and bool(document.event.sources)
            and document.is_small
            and may_hide_a_swap(document)
        )

    async def find(self, context: Context) -> Findings:
        settings = context.document.settings.graphs
        if settings.parser == "none" or not (
            pairs := await context.compute(_choose_pairs, context)
        ):
            return []
        if problem := parser_problem(settings):
            return [Remark(note=f"Graph alignment did not run, because {problem}.")]
        # These bring in networkx, which a process that never aligns can do without.
        from remand.workers.review.checks.graphs.comparer import compare_texts
        from remand.workers.review.checks.graphs.parser import ParserUnavailable

        try:
            name, diffs = await compare_texts(
                [(pair.claim.text, pair.other.text) for pair in pairs],
                settings,
                self._cpu,
                query=context.document.query,
                mask=context.masked,
            )
        except ParserUnavailable as fault:
            note = f"Graph alignment did not run, because its parser failed ({fault})."
            return [Remark(note=note, degraded="parser_unavailable")]
        found = (_finding(pair, diff) for pair, diff in zip(pairs, diffs, strict=True))
        return [Remark(model=name), *filter(None, found)]


def _choose_pairs(context: Context) -> list[Pair]:
    """A possible swap is always parsed. Another pair is only if the scorer has blamed its claim."""
    document, most = context.document, context.document.settings.graphs.max_claims
    explained = {f.claim for f in context.findings if f.effect == "fails"}
    undecided = [r for r in context.results() if not r.final and r.candidate in document.answers]
    chosen = []
    for result in undecided:
        claims = [c for c in document.answers[result.candidate] if c not in explained]
        marked = [(issue.path, issue.start or 0) for issue in result.issues]
        chosen += [
            pair
            for pair in suspect_pairs(claims, document.passage_index)
            if pair.reordered
            or any(
                p == pair.claim.path and pair.claim.start <= s < pair.claim.end for p, s in marked
            )
        ][:most]
    unchecked = {result.candidate for result in undecided if not result.checked}
    if unchecked and len(document.answers) > 1:
        among_candidates = [
            pair
            for claim, others in document.opponents()
            if claim.candidate in unchecked
            for other in others
            for pair in suspect_pairs([claim], document.answer_indexes[other])
            if pair.reordered
        ]
        among_candidates.sort(key=lambda pair: sorted((pair.claim.text, pair.other.text)))
        chosen += among_candidates[:_MAX_CANDIDATE_PAIRS]
    return chosen


def _finding(pair: Pair, diff: "GraphDiff | None") -> Finding | None:
    if diff is None:
        return _note(pair, "one claim could not be read.")
    if isinstance(pair.other, Passage):
        return _against_evidence(pair, pair.other, diff)
    if all(difference.kind != "swap" for difference in diff.differences):
        return None
    first, second = sorted((pair.claim.text, pair.other.text))
    return Finding(
        type="factual",
        effect="opens",
        claim=pair.claim,
        others=[pair.other],
        description=f'Candidates swap who does what: "{first}" against "{second}".',
    )


def _against_evidence(pair: Pair, passage: Passage, diff: "GraphDiff") -> Finding:
    named = [difference for difference in diff.differences if difference.kind != "role"]
    if not named and diff.overlap == 1 and is_revoiced(pair.claim, pair.other):
        # The scorer may take the new order of words for a swap.
        cleared = _note(pair, "a claim is its evidence in the other voice.")
        cleared.effect, cleared.evidence = "clears", [passage]
        return cleared
    if not named:
        return _note(pair, "there is no swap between a claim and its evidence.")
    first = min(named, key=lambda difference: difference.kind != "swap")
    told = first.description.replace("the other text", "the source")
    if first.kind != "swap":
        return _note(pair, f"{told}.")
    told = f"{told[0].upper()}{told[1:]}."
    return Finding(
        type="factual",
        effect="fails",
        claim=pair.claim,
        evidence=[passage],
        description=told,
        issue=told,
        resolution="The source holds.",
        suggestion=f"Give each party the role that the source does: {pair.other.text}",
    )


def _note(pair: Pair, description: str) -> Finding:
    return Finding(
        type="graph alignment", effect="notes", claim=pair.claim, description=description
    )
