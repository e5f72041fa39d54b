"""Choosing among candidates. Nothing here reads a candidate's position or its model's name."""

from itertools import combinations
from typing import NamedTuple

from remand.schemas.event import Event
from remand.schemas.identity import digest
from remand.workers.review.checks.check import Finding
from remand.workers.review.checks.result import CandidateResult
from remand.workers.review.confidence import CONFLICT_WEIGHTS, Agreement, confidence
from remand.workers.review.document.document import Document
from remand.workers.review.document.wording import likeness

_OUTCOME_ORDER = {"PASS": 0, "INCONCLUSIVE": 1, "FAIL": 2}
_ALIKE = 0.5


class Ranking(NamedTuple):
    """The result that speaks for the event, among all of them, and the conflicts that hold."""

    top: CandidateResult
    confidence: float
    results: list[CandidateResult]
    conflicts: list[Finding]


def rank_answers(
    document: Document, results: list[CandidateResult], findings: list[Finding]
) -> Ranking:
    findings = _demote(results, findings)
    top, agreed = results[0], None
    if document.event.candidates:
        agreeing = _count_agreeing(document, findings)
        top = _best(results, document.event, agreeing)
        agreed = _agreement(top, results, agreeing)
    conflicts = [
        finding
        for finding in findings
        if finding.type in CONFLICT_WEIGHTS
        and (finding.type != "logical" or finding.effect == "fails" or finding.others)
    ]
    score = confidence(
        top.verdict,
        top.risk,
        backed=bool(top.evidence) or top.final or top.reason == "confirmed",
        undated=any(f.undated and f.claim.candidate == top.candidate for f in findings),
        conflicts=[conflict.type for conflict in conflicts],
        agreement=agreed,
    )
    return Ranking(top, score, results, conflicts)


def _demote(results: list[CandidateResult], findings: list[Finding]) -> list[Finding]:
    """Rank answers lower where another that passed is better. Returns the findings that hold."""
    passed = {result.candidate for result in results if result.verdict == "PASS"}
    holding = [
        finding
        for finding in findings
        if finding.type != "granularity"
        or passed >= {finding.claim.candidate, finding.others[0].candidate}
    ]
    for result in results:
        own = (finding for finding in holding if finding.claim.candidate == result.candidate)
        result.demerits = len({f.type for f in own if f.effect in ("demotes", "flags")})
    return holding


def _best(
    results: list[CandidateResult], event: Event, agreeing: dict[int | None, int]
) -> CandidateResult:
    """The winner, or where no candidate passes, the one that came closest."""

    def rank(result: CandidateResult) -> tuple[int, bool, int, float, int, str]:
        candidate = event.candidates[result.candidate or 0]
        return (
            _OUTCOME_ORDER[result.verdict],
            result.final,
            result.demerits,
            1.0 if result.risk is None else result.risk,
            -agreeing.get(result.candidate, 0),
            digest(candidate.output, candidate.tool_calls, candidate.model),
        )

    return min(results, key=rank)


def _count_agreeing(document: Document, findings: list[Finding]) -> dict[int | None, int]:
    """For each candidate, how many others say much the same and contradict it in nothing."""
    opposed = {
        frozenset((finding.claim.candidate, other.candidate))
        for finding in findings
        if finding.type in ("factual", "temporal", "logical", "safety")
        for other in finding.others
    }
    asked, said = document.query_terms, {}
    for candidate, claims in document.answers.items():
        own = frozenset().union(*(claim.rough_terms for claim in claims)) or frozenset(" ")
        said[candidate] = own - asked
    counts = dict.fromkeys(said, 0)
    for first, second in combinations(said, 2):
        are_alike = likeness(said[first], said[second], len(asked)) >= _ALIKE
        if are_alike and frozenset((first, second)) not in opposed:
            counts[first] += 1
            counts[second] += 1
    return counts


def _agreement(
    top: CandidateResult, results: list[CandidateResult], agreeing: dict[int | None, int]
) -> Agreement | None:
    if len(results) < 2:
        return None
    if not any(agreeing.values()):
        return "none"
    return "most" if 2 * (agreeing.get(top.candidate, 0) + 1) > len(results) else None
