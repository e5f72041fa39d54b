"""Scored claims as an assessment: what is wrong, where, and on what evidence."""

from collections.abc import Mapping, Sequence

from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.schemas.verdict import EvidenceSpan, Issue
from remand.workers.review.document.passages import Passage
from remand.workers.review.evidence import cite, distinct
from remand.workers.review.scoring.assessment import Assessment
from remand.workers.review.scoring.lexical.analysis import Analysis
from remand.workers.review.scoring.lexical.compare import ClaimFeatures

# An escalation carries the claims, and has to fit in a Kafka record beside its event.
_MAX_CLAIMS = 200
_MAX_ISSUES = 20
_MAX_SPANS = 12
_MAX_SPAN = 2000
DOUBTFUL = 0.35


def assess(
    event: Event, analysis: Analysis, risk: float, risks: Sequence[float], read: Mapping[int, bool]
) -> Assessment:
    """`read` tells, for each claim that the encoder read, whether it saw a contradiction."""
    order = sorted(range(len(risks)), key=lambda n: -risks[n])
    # Should the output fail, the worst claim is to blame, and any that are nearly as bad.
    cut = min(DOUBTFUL, 0.75 * risks[order[0]]) if order else 0
    blamed = [n for n in order[:_MAX_ISSUES] if risks[n] >= cut]
    claims: dict[int, ScoredClaim] = {}
    for n in sorted({*order[:_MAX_CLAIMS], *read}):
        statement, comparison = analysis.statements[n], analysis.comparisons[n]
        defect = _defect(comparison, read.get(n))
        claims[n] = ScoredClaim(
            path=statement.path,
            start=statement.start,
            end=statement.end,
            text=statement.text,
            risk=risks[n],
            finding=defect if risks[n] >= DOUBTFUL or read.get(n) else "supported",
            read=n in read,
            evidence=[_span(event, passage) for passage in comparison.evidence[:3]],
        )
    defects = {n: _defect(analysis.comparisons[n], read.get(n)) for n in blamed}
    issues = [_issue(claims[n], analysis.comparisons[n], defects[n]) for n in blamed]
    is_contradicted = any(defects[n] == "contradicted" for n in blamed if risks[n] >= DOUBTFUL)
    return Assessment(
        risk=risk,
        claims=list(claims.values()),
        finding="contradicted" if is_contradicted else next(iter(defects.values()), "unsupported"),
        issues=issues,
        evidence=distinct(span for n in blamed for span in claims[n].evidence)[:_MAX_SPANS],
        support=distinct(
            span for rank in range(3) for c in claims.values() for span in c.evidence[rank:][:1]
        )[:_MAX_SPANS],
    )


def _defect(comparison: ClaimFeatures, encoder_contradicts: bool | None) -> str:
    return "contradicted" if comparison.conflicts or encoder_contradicts else "unsupported"


def _issue(claim: ScoredClaim, comparison: ClaimFeatures, defect: str) -> Issue:
    if defect == "contradicted":
        summary, details = "The sources contradict this", comparison.conflicts
    else:
        summary, details = "The sources don't support this", comparison.gaps
    detail = f": {'; '.join(details[:2])}" if details else ""
    return Issue("accuracy", f"{summary}{detail}.", claim.path, claim.start, claim.end)


def _span(event: Event, passage: Passage) -> EvidenceSpan:
    end = min(passage.end, passage.start + _MAX_SPAN)
    return cite(event, passage.source, passage.start, end)
