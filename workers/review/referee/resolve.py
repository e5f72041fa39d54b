"""All precedence: how the rules, the scorer, the checks and the judges add up to one result."""

import math
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from remand.schemas.config.laya import LayaSettings
from remand.schemas.escalation import Escalation
from remand.schemas.verdict import EvidenceSpan, Issue
from remand.workers.review.checks.check import Finding
from remand.workers.review.checks.result import CandidateResult
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import overlaps
from remand.workers.review.evidence import quote
from remand.workers.review.judges.request import PanelResult
from remand.workers.review.scoring.assessment import Assessment, lacks_its_evidence

# A check reads wording by patterns and can misread it. The operator's own data is trusted.
_FINDING_RISK, _FINAL_RISK = 0.9, 0.99
_CLEARED_RISK = 0.05
_MAX_PER_ANSWER = 8


class Opinions(Struct, kw_only=True):
    """All that bears on one answer. Until the review is `finished`, more may be added."""

    candidate: int | None
    escalation: Escalation
    document: Document
    settings: LayaSettings
    assessment: Assessment | None
    findings: list[Finding]
    judges: PanelResult | None
    finished: bool

    def found(self, *effects: str, final: bool = False) -> list[Finding]:
        return [f for f in self.findings if f.effect in effects and f.final == final]


def resolve(opinions: Opinions) -> CandidateResult:
    """The answer's result. It depends on nothing but `opinions`, and changes none of them."""
    result = CandidateResult(candidate=opinions.candidate)
    for apply in _PRECEDENCE:
        if not result.final:
            apply(result, opinions)
    if opinions.finished:
        _let_a_spot_checked_pass_stand(result, opinions)
    return result


def _rules(result: CandidateResult, opinions: Opinions) -> None:
    ruled = opinions.escalation.laya.candidates
    if result.candidate is not None and result.candidate < len(ruled):
        own = ruled[result.candidate]
        if own.verdict != "PASS":
            result.verdict, result.reason, result.final = own.verdict, own.reason, True


def _scorer(result: CandidateResult, opinions: Opinions) -> None:
    if (assessment := opinions.assessment) is None:
        return
    read = sum(claim.read for claim in assessment.claims)
    result.claims, result.checked = assessment.claims, True
    result.trace.append(
        f"The referee scored {len(assessment.claims)} claim(s), and the encoder read {read}: "
        f"risk {assessment.risk:.2f}."
    )
    assessment = _without_cleared_claims(assessment, opinions)
    result.risk, result.verdict = (
        assessment.risk,
        assessment.outcome(opinions.settings, last_look=True),
    )
    if result.verdict == "PASS":
        result.reason, result.evidence = assessment.passed_as, assessment.support
        return
    result.reason = assessment.finding if result.verdict == "FAIL" else "uncertain"
    if assessment.risk >= opinions.settings.pass_below or result.verdict == "FAIL":
        result.issues, result.evidence = assessment.issues, assessment.evidence
        result.suggestion = assessment.suggestion


def _without_cleared_claims(assessment: Assessment, opinions: Opinions) -> Assessment:
    """Claims that a check has borne out no longer count towards the scorer's risk."""
    if not (found := opinions.found("clears")):
        return assessment
    cleared = [finding.claim for finding in found]
    rest = [claim for claim in assessment.claims if not any(overlaps(claim, c) for c in cleared)]
    remaining = 1 - (1 - _CLEARED_RISK) * math.prod(1 - claim.risk for claim in rest)
    unmarked = [i for i in assessment.issues if not any(overlaps(i, c) for c in cleared)]
    evidence = [span for f in found[:_MAX_PER_ANSWER] for span in _evidence(f, opinions)]
    return replace(
        assessment,
        risk=min(assessment.risk, round(remaining, 4)),
        issues=unmarked or assessment.issues,
        passed_as="supported",
        support=evidence + (assessment.support if rest else []),
    )


def _checks(result: CandidateResult, opinions: Opinions) -> None:
    _fail(result, opinions, opinions.found("fails"), _FINDING_RISK)
    if result.verdict == "PASS" and (doubts := opinions.found("doubts")):
        result.verdict, result.reason = "INCONCLUSIVE", "uncertain"
        result.evidence = _evidence(doubts[0], opinions)
        result.issues = [*map(_issue, _distinct(doubts))]
    for finding in _distinct(opinions.found("flags")):
        result.cautions.append(_issue(finding))
        result.suggestion = result.suggestion or finding.suggestion
    if result.verdict == "FAIL" and result.reason in ("unsupported", "contradicted"):
        for note in opinions.found("notes"):
            if note.suggestion and any(overlaps(issue, note.claim) for issue in result.issues):
                result.suggestion = note.suggestion
                break
    told = (f"{f.type.capitalize()}: {f.told}" for f in opinions.findings if f.effect != "opens")
    result.trace += list(dict.fromkeys(told))[:_MAX_PER_ANSWER]


def _judges(result: CandidateResult, opinions: Opinions) -> None:
    if (judges := opinions.judges) is None:
        return
    result.trace += judges.reasoning_trace
    if judges.over_budget:
        result.trace.append("No judge could be afforded, so the local checks decide.")
        return
    if judges.verdict == "INCONCLUSIVE":
        _leave_open(result, judges.reason)
        return
    agrees = result.verdict == judges.verdict
    if result.checked and not agrees and result.verdict != "INCONCLUSIVE":
        result.trace.append(f"The judges overrule the local checks' {result.verdict}.")
    if judges.risk is not None:
        # A judge's risk is coarse, so where the scorer agrees its finer one breaks ties.
        finer = agrees and result.risk is not None
        result.risk = round((judges.risk + (result.risk or 0)) / 2 if finer else judges.risk, 4)
    result.evidence = judges.evidence or (result.evidence if agrees else [])
    result.issues = judges.issues or (result.issues if agrees else [])
    result.suggestion = judges.suggestion or (result.suggestion if agrees else None)
    result.verdict, result.reason, result.severe = judges.verdict, judges.reason, judges.severe
    result.checked = result.judged = True


def _operators_data(result: CandidateResult, opinions: Opinions) -> None:
    if faults := opinions.found("fails", final=True):
        _fail(result, opinions, faults, _FINAL_RISK)
        result.final = True
    elif broken := opinions.found("undecided", final=True):
        _leave_open(result, broken[0].reason)
        result.final = True
    elif result.reason == "rules_only":
        backed = {finding.claim for finding in opinions.found("confirms", final=True)}
        if backed and backed >= set(opinions.document.answers.get(result.candidate, ())):
            result.reason, result.checked = "confirmed", True


def _unchecked_pass(result: CandidateResult, opinions: Opinions) -> None:
    """An answer that nothing checked can't pass if a look was demanded, or another denies it."""
    if not opinions.finished or result.checked or result.verdict != "PASS":
        return
    result.trace.append("There was nothing to check it against, and no judge ruled.")
    was_demanded = opinions.escalation.laya.reason in ("send_to_model", "judge_all")
    if disputes := opinions.found("opens"):
        _leave_open(result, "unresolved_conflict")
        result.issues = [_issue(disputes[-1])]
    elif opinions.settings.backend != "none" and lacks_its_evidence(opinions.document.event):
        _leave_open(result, "uncertain")
    elif was_demanded and not (opinions.judges and opinions.judges.over_budget):
        _leave_open(result, "unverifiable")


# Each line overrules those above it, until one makes the result final.
_PRECEDENCE: tuple[Callable[[CandidateResult, Opinions], None], ...] = (
    _rules,
    _scorer,
    _checks,
    _judges,
    _operators_data,
    _unchecked_pass,
)


def _let_a_spot_checked_pass_stand(result: CandidateResult, opinions: Opinions) -> None:
    """A fault in a spot check takes nothing from Laya's pass, unless a check had failed it."""
    laya = opinions.escalation.laya
    if result.verdict != "INCONCLUSIVE" or not opinions.escalation.is_spot_check:
        return
    # Doubt is a finding, and no fault.
    if result.reason == "uncertain":
        return
    if laya.reason != "spot_check" and (result.final or result.faulted):
        return
    result.degraded = result.reason
    result.verdict, result.reason, result.risk = "PASS", "rules_only", laya.risk
    result.issues, result.suggestion = [], None
    result.checked = result.judged = result.final = False
    if laya.risk is not None:
        result.reason = "supported"
        result.evidence = [span for claim in laya.claims for span in claim.evidence[:1]]
    result.trace.append("The spot check could not be made, so Laya's PASS stands.")


def _fail(result: CandidateResult, opinions: Opinions, faults: list[Finding], risk: float) -> None:
    """A check's finding is more telling than the scorer's, so it comes first, with its reason."""
    if not (faults := _distinct(faults)):
        return
    evidence = [span for fault in faults for span in _evidence(fault, opinions)]
    result.evidence = evidence + (result.evidence if result.verdict == "FAIL" else [])
    earlier = result.issues if result.verdict == "FAIL" else []
    result.issues = [*map(_issue, faults), *earlier]
    result.verdict, result.reason = "FAIL", faults[0].reason
    result.risk = None if result.risk is None else max(result.risk, risk)
    result.suggestion = faults[0].suggestion or result.suggestion
    result.severe |= any(fault.severe for fault in faults)
    result.checked = result.faulted = True


def _leave_open(result: CandidateResult, reason: str) -> None:
    result.verdict, result.reason, result.evidence = "INCONCLUSIVE", reason, []


def _distinct(findings: list[Finding]) -> list[Finding]:
    return list({(f.claim, f.type): f for f in findings}.values())[:_MAX_PER_ANSWER]


def _issue(finding: Finding) -> Issue:
    return finding.claim.issue(finding.dimension, finding.told)


def _evidence(finding: Finding, opinions: Opinions) -> list[EvidenceSpan]:
    return [quote(opinions.document.event, passage) for passage in finding.evidence]
