"""What the scorer's and the strategies' findings do to the ruling on an answer."""

import math

from remand.schemas.event import Event
from remand.schemas.verdict import EvidenceSpan, Issue
from remand.workers.evidence import cite
from remand.workers.laya.assessment import Assessment
from remand.workers.referee.conflicts.dispute import Finding
from remand.workers.referee.ruling import Ruling
from remand.workers.referee.sentences import Sentence, overlaps

_REASONS = {"factual": "contradicted", "temporal": "outdated", "logical": "illogical"}
_DIMENSIONS = {"logical": "logic", "safety": "safety", "assumption": "logic"}
# A strategy reads wording by patterns and can misread it. The operator's own data is trusted.
STRATEGY_RISK, CERTAIN_RISK = 0.9, 0.99
_CLEARED_RISK = 0.05
_MOST_PER_ANSWER = 8
# In a longer answer, look-alike sentences mostly state different facts, so the scorer decides.
_SHORT_ANSWER = 3


def apply_assessment(ruling: Ruling, assessment: Assessment, threshold: float) -> None:
    ruling.risk, ruling.claims, ruling.checked = assessment.risk, assessment.claims, True
    read = sum(claim.read for claim in assessment.claims)
    ruling.trace.append(
        f"The referee scored {len(assessment.claims)} claim(s), and the encoder read {read}: "
        f"risk {assessment.risk:.2f}, against a threshold of {threshold:.2f}."
    )
    if assessment.risk < threshold:
        ruling.reason, ruling.evidence = "supported", assessment.support
    else:
        ruling.verdict, ruling.reason = "FAIL", assessment.finding
        ruling.issues, ruling.evidence = assessment.issues, assessment.evidence
        ruling.suggestion = "Correct or remove the marked claims, using only the sources."


def apply_findings(ruling: Ruling, findings: list[Finding], event: Event, threshold: float) -> None:
    """Apply those that concern this answer. Demotions wait until every rival has its verdict."""
    own = [finding for finding in findings if finding.claim.candidate == ruling.candidate]
    if len(ruling.claims) > _SHORT_ANSWER:
        for finding in own:
            if (finding.type, finding.effect) == ("factual", "fails"):
                finding.effect = "notes"
    if cleared := [finding for finding in own if finding.effect == "clears"]:
        evidence = [span for f in cleared[:_MOST_PER_ANSWER] for span in evidence_of(f, event)]
        clear(ruling, [finding.claim for finding in cleared], evidence, threshold)
    # The last one applied names the reason, so an unsafe answer is always called so.
    faults = {(f.claim, f.type): f for f in own if f.effect in ("fails", "flags")}
    ordered = sorted(faults.values(), key=lambda f: f.type != "safety")[:_MOST_PER_ANSWER]
    for finding in reversed(ordered):
        dimension = _DIMENSIONS.get(finding.type, "accuracy")
        issue = issue_at(finding.claim, dimension, finding.told)
        if finding.effect == "flags":
            ruling.cautions.append(issue)
            ruling.suggestion = ruling.suggestion or finding.suggestion
            continue
        is_unsafe = finding.type == "safety"
        reason = _REASONS.get(finding.type, "unsafe")
        risk = CERTAIN_RISK if is_unsafe else STRATEGY_RISK
        ruling.fail(reason, issue, evidence_of(finding, event), risk)
        ruling.suggestion, ruling.final, ruling.severe = finding.suggestion, is_unsafe, is_unsafe
    for finding in own:
        if finding.effect == "notes" and finding.suggestion and _is_marked(ruling, finding.claim):
            if ruling.reason in ("unsupported", "contradicted"):
                ruling.suggestion = finding.suggestion
            break
    told = dict.fromkeys(f"{f.type.capitalize()}: {f.told}" for f in own if f.effect != "opens")
    ruling.trace += list(told)[:_MOST_PER_ANSWER]


def clear(
    ruling: Ruling, cleared: list[Sentence], evidence: list[EvidenceSpan], threshold: float
) -> None:
    """Take claims that a check has borne out off the scorer's account."""
    if ruling.risk is None:
        return
    rest = [claim for claim in ruling.claims if not any(overlaps(claim, s) for s in cleared)]
    remaining = 1 - (1 - _CLEARED_RISK) * math.prod(1 - claim.risk for claim in rest)
    ruling.risk = min(ruling.risk, round(remaining, 4))
    if ruling.risk < threshold:
        kept = ruling.evidence if ruling.verdict == "PASS" and rest else []
        ruling.verdict, ruling.reason, ruling.suggestion = "PASS", "supported", None
        ruling.issues, ruling.evidence = [], [*evidence, *kept]
    else:
        unmarked = [i for i in ruling.issues if not any(overlaps(i, s) for s in cleared)]
        ruling.issues = unmarked or ruling.issues


def apply_demotions(rulings: list[Ruling], findings: list[Finding]) -> list[Finding]:
    """Rank answers lower where a rival that passed is better. Returns the findings that hold."""
    passed = {ruling.candidate for ruling in rulings if ruling.verdict == "PASS"}
    holding = [
        finding
        for finding in findings
        if finding.type != "granularity"
        or passed >= {finding.claim.candidate, finding.others[0].candidate}
    ]
    for ruling in rulings:
        ruling.demerits = len(
            {
                finding.type
                for finding in holding
                if finding.claim.candidate == ruling.candidate
                and finding.effect in ("demotes", "flags")
            }
        )
    return holding


def issue_at(claim: Sentence, dimension: str, description: str) -> Issue:
    return Issue(dimension, description, claim.path, claim.start, claim.end)


def evidence_of(finding: Finding, event: Event) -> list[EvidenceSpan]:
    return [cite(event, p.source, p.start, p.end) for p in finding.evidence if p.source is not None]


def _is_marked(ruling: Ruling, claim: Sentence) -> bool:
    return ruling.verdict == "FAIL" and any(overlaps(issue, claim) for issue in ruling.issues)
