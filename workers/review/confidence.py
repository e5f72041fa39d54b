"""Confidence: a cautious score of trust in a verdict, for routing to people."""

from collections.abc import Iterable
from typing import Literal

from remand.schemas.verdict import Outcome

Agreement = Literal["most", "none"]

LOWEST, HIGHEST = 0.01, 0.99
CONFLICT_WEIGHTS = {
    "factual": 1.0,
    "temporal": 0.9,
    "logical": 0.8,
    "safety": 0.8,
    "terminology": 0.7,
    "granularity": 0.6,
    "assumption": 0.4,
}
_DOUBT = 0.7
_AGREEMENT = {"most": 0.1, "none": -0.2, None: 0.0}


def confidence(
    verdict: Outcome,
    risk: float | None,
    *,
    backed: bool,
    undated: bool = False,
    conflicts: Iterable[str] = (),
    agreement: Agreement | None = None,
) -> float:
    """Trust in `verdict`, from 0.01 to 0.99.

    Without a `risk`, a FAIL is a rule's and so certain, while a PASS is an even bet. `backed` says
    that a source or a rule stands behind the verdict, and `undated` that dates mattered and were
    missing. `conflicts` holds conflict types. `agreement` is "most" where most candidates agree
    with the verdict, and "none" where they all differ.
    """
    if verdict == "INCONCLUSIVE":
        return LOWEST
    if risk is None:
        score = 1.0 if verdict == "FAIL" else 0.5
    else:
        score = risk if verdict == "FAIL" else 1 - risk
    if not backed:
        score *= _DOUBT
    if undated:
        score *= _DOUBT
    score *= min((CONFLICT_WEIGHTS.get(kind, 1.0) for kind in conflicts), default=1.0)
    return round(min(max(score + _AGREEMENT[agreement], LOWEST), HIGHEST), 4)
