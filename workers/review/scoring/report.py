"""Scored claims as an assessment: what is wrong, where, and on what evidence."""

from remand.schemas.content import partial_evidence
from remand.schemas.escalation import ScoredClaim
from remand.schemas.verdict import Issue
from remand.workers.review.document.sentences import Passage
from remand.workers.review.evidence import distinct, quote
from remand.workers.review.models.pair import NliScore
from remand.workers.review.scoring.assessment import Assessment
from remand.workers.review.scoring.features import EXACT
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures
from remand.workers.review.scoring.stages import Scoring
from remand.workers.review.scoring.translation import UNREAD_RISK

# An escalation carries the claims, and has to fit in a Kafka record beside its event.
_MAX_CLAIMS = 200
_MAX_ISSUES = 20
_MAX_SPANS = 12
_DOUBTFUL = 0.35
# Most telling first.
_DEFECTS = ("false_success", "action_not_taken", "contradicted", "unsupported")


def assess(scoring: Scoring, candidate: int | None, risk: float) -> Assessment:
    analysis, risks = scoring.analysis, scoring.risks
    document, found = analysis.document, analysis.claims
    order = sorted(range(len(risks)), key=lambda n: -risks[n])
    # Should the output fail, the worst claim is to blame, and any that are nearly as bad.
    cut = min(max(_DOUBTFUL, 0.5 * risks[order[0]]), 0.75 * risks[order[0]]) if order else 0
    defects = {
        # Of a claim that passed, an escalation keeps too little to say more than its words do.
        n: _defect(found[n], scoring.readings.get(n) if risks[n] >= _DOUBTFUL else None)
        for n in order[:_MAX_ISSUES]
        if risks[n] >= cut
    }
    claims = {n: _scored(scoring, n) for n in sorted({*order[:_MAX_CLAIMS], *scoring.readings})}
    plain = [defect for n, defect in defects.items() if risks[n] >= _DOUBTFUL] or [
        *defects.values()
    ]
    finding = min(plain, key=_DEFECTS.index, default="unsupported")
    blamed = sorted(defects, key=lambda n: defects[n] != finding)
    backed = [claims[n] for n in claims if found[n].features["aside"] < 0.5]
    unread = document.unread_claims(candidate)
    partial = partial_evidence(document.event)
    missing = [*document.unread_evidence, *partial]
    # What isn't there may lie in evidence that is missing, in another language, or in the
    # knowledge of an agent that had nothing to look up.
    is_gap = finding in ("unsupported", "action_not_taken") and bool(
        missing or document.turn.is_open
    )
    is_unreadable = all(n in scoring.foreign and risks[n] <= UNREAD_RISK for n in blamed)
    return Assessment(
        risk=risk,
        claims=list(claims.values()),
        finding=finding,
        issues=[_issue(found[n], defects[n]) for n in blamed],
        evidence=distinct(
            quote(document.event, p) for n in blamed for p in _against(found[n], defects[n])
        )[:_MAX_SPANS],
        is_pointed=any(_is_pointed(found[n], defects[n]) for n in blamed),
        passed_as="rules_only" if analysis.unchecked else "supported" if backed else "no_claims",
        support=distinct(
            span for rank in range(3) for c in backed for span in c.evidence[rank:][:1]
        )[:_MAX_SPANS],
        may_fail=not is_gap and not is_unreadable,
        may_pass=not unread and not (partial and (backed or analysis.unchecked)),
        unreviewed=[*unread, *missing],
        features=list(zip(risks, scoring.lexical, scoring.rows, strict=True)),
    )


def _scored(scoring: Scoring, n: int) -> ScoredClaim:
    result, risk, reading = scoring.analysis.claims[n], scoring.risks[n], scoring.readings.get(n)
    claim, event = result.claim, scoring.analysis.document.event
    finding = "no_claim" if result.features["aside"] >= 0.5 else "supported"
    return ScoredClaim(
        path=claim.path,
        start=claim.start,
        end=claim.end,
        text=claim.text,
        risk=risk,
        finding=_defect(result, reading) if risk >= _DOUBTFUL else finding,
        read=reading is not None,
        evidence=[quote(event, passage) for passage in result.evidence[:3]],
    )


def _defect(claim: ClaimFeatures, reading: NliScore | ScoredClaim | None) -> str:
    features = claim.features
    if isinstance(reading, ScoredClaim) and reading.finding in _DEFECTS:
        return reading.finding
    said = reading if isinstance(reading, NliScore) and reading.entailment < 0.5 else NliScore(1)
    doubt = 1 - said.entailment
    if claim.action and (features["action"] > 0.5 or (said.false_action or 0) > doubt / 2):
        return claim.action[0]
    if claim.conflicts:
        return "contradicted"
    if features["flag_null"]:
        return "unsupported"
    # An untuned model calls unrelated texts contradictory, so they must share most of their words.
    is_close = features["outside_best"] <= 0.5
    if said.contradiction is not None:
        return (
            "contradicted"
            if said.contradiction > 0.6 * doubt and (is_close or said.false_action is not None)
            else "unsupported"
        )
    is_edit = features["name_swaps"] or (features["reordered"] and not features["new"])
    return "contradicted" if said.entailment < 0.2 and is_close and is_edit else "unsupported"


def _against(claim: ClaimFeatures, defect: str) -> list[Passage]:
    return claim.action[2] if claim.action and defect == claim.action[0] else claim.evidence[:3]


def _is_pointed(claim: ClaimFeatures, defect: str) -> bool:
    features = claim.features
    by_value = any(features[name] for name in EXACT) or features["not_looked_up"] > 0.7
    return bool(by_value) or (defect in _DEFECTS[:2] and features["action"] > 0.5)


def _issue(found: ClaimFeatures, defect: str) -> Issue:
    if found.action and defect == found.action[0]:
        return found.claim.issue("tool_use", found.action[1])
    if found.features["refusal"] > 0.5:
        return found.claim.issue("completeness", "The sources have what this says is missing.")
    if defect == "contradicted":
        summary, details = "The sources contradict this", found.conflicts
    else:
        summary, details = "The sources don't support this", found.gaps
    return found.claim.issue(
        "accuracy", f"{summary}{': ' * bool(details)}{'; '.join(details[:2])}."
    )
