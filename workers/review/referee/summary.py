"""A finished case, written out as its verdict."""

from collections import Counter

from msgspec.structs import replace

from remand.schemas.content import partial_evidence
from remand.schemas.verdict import CandidateVerdict, Conflict, Verdict
from remand.workers.review.checks.check import Finding
from remand.workers.review.evidence import distinct
from remand.workers.review.referee.candidates import Ranking
from remand.workers.review.referee.case import Case
from remand.workers.review.verdicts import open_verdict

_MAX_PER_TYPE = 8


def write_verdict(case: Case, ranking: Ranking) -> Verdict:
    escalation, laya, top = case.escalation, case.escalation.laya, ranking.top
    verdict = open_verdict(case.event, case.policy, escalation.origin)
    verdict.verdict_id, verdict.tier = escalation.verdict_id, "referee"
    if escalation.policy_version != case.policy.version:
        verdict.laya_policy_version = escalation.policy_version
    verdict.verdict, verdict.reason, verdict.risk = top.verdict, top.reason, top.risk
    verdict.confidence_score, verdict.severe = ranking.confidence, top.severe
    verdict.triggered_rules = list(laya.triggered_rules)
    verdict.issues = [*laya.issues, *top.issues, *(c for c in top.cautions if c not in top.issues)]
    verdict.evidence_spans, verdict.suggestion = distinct(top.evidence), top.suggestion
    verdict.conflicts = _list_conflicts(ranking.conflicts)
    verdict.flagged = laya.flagged or bool(top.cautions) or any(r.flags for r in case.remarks)
    _record_work(verdict, case)
    if judges := case.judged.get(top.candidate):
        verdict.criteria = judges.criteria
    if top.degraded:
        verdict.degraded, verdict.tier = top.degraded, "rules" if laya.risk is None else "laya"
    verdict.sampling = escalation.sampling
    if escalation.sampling and escalation.is_sampled:
        wanted_a_judge = bool(case.policy.settings.referee.judges) and not top.final
        was_checked = top.judged if wanted_a_judge else top.checked
        status = "checked" if was_checked and top.verdict != "INCONCLUSIVE" else "unchecked"
        verdict.sampling = replace(escalation.sampling, status=status)
    if case.event.candidates:
        _list_candidates(verdict, case, ranking)
    else:
        verdict.reasoning_trace += top.trace
    return verdict


def _record_work(verdict: Verdict, case: Case) -> None:
    """The models that ran, what they cost, and what could not run."""
    laya, scorer = case.escalation.laya, case.policy.scorer
    notes = dict.fromkeys(remark.note for remark in case.remarks if remark.note)
    verdict.reasoning_trace = [*laya.reasoning_trace, f"Escalated as {laya.reason}.", *notes]
    models = [*laya.models, *(scorer.models if scorer and case.assessments else ())]
    for assessment in case.assessments.values():
        models += assessment.models
        verdict.unreviewed = list(dict.fromkeys([*verdict.unreviewed, *assessment.unreviewed]))
    if not case.assessments:
        verdict.unreviewed = list(
            dict.fromkeys([*verdict.unreviewed, *partial_evidence(case.event)])
        )
    models += [remark.model for remark in case.remarks if remark.model]
    verdict.degraded = next((remark.degraded for remark in case.remarks if remark.degraded), None)
    for judges in case.judged.values():
        verdict.judge_calls = [*verdict.judge_calls, *judges.calls]
        verdict.cost.calls += judges.cost.calls
        verdict.cost.input_tokens += judges.cost.input_tokens
        verdict.cost.output_tokens += judges.cost.output_tokens
        verdict.cost.usd += judges.cost.usd
        models += judges.models
        if judges.over_budget:
            verdict.degraded = "over_budget"
    verdict.models = list(dict.fromkeys(models))


def _list_candidates(verdict: Verdict, case: Case, ranking: Ranking) -> None:
    event, ruled, top = case.event, case.escalation.laya.candidates, ranking.top
    if event.output is not None:
        verdict.unreviewed = ["/output", *verdict.unreviewed]
    for index, result in enumerate(ranking.results):
        blank = CandidateVerdict(model=event.candidates[index].model, verdict="PASS", reason="")
        own = ruled[index] if index < len(ruled) else blank
        issues = [*own.issues, *result.issues, *result.cautions]
        verdict.candidates.append(
            replace(
                own, verdict=result.verdict, reason=result.reason, risk=result.risk, issues=issues
            )
        )
        steps = [*result.trace, f"{result.verdict} ({result.reason})."]
        verdict.reasoning_trace += [f"Candidate {index}: {step}" for step in steps]
        if result is top:
            verdict.issues = [*own.issues, *verdict.issues]
            triggered = [*verdict.triggered_rules, *own.triggered_rules]
            verdict.triggered_rules = list(dict.fromkeys(triggered))
    if top.verdict == "PASS":
        verdict.winner = top.candidate
        verdict.reasoning_trace.append(f"Candidate {top.candidate} wins.")
    else:
        verdict.reasoning_trace.append("No candidate passes, so none wins.")


def _list_conflicts(findings: list[Finding]) -> list[Conflict]:
    """One conflict for each disagreement, with every candidate that is party to it."""
    parties: dict[tuple[str, str, str], set[int]] = {}
    for finding in findings:
        key = (finding.type, finding.description, finding.resolution or "")
        involved = (claim.candidate for claim in (finding.claim, *finding.others))
        parties.setdefault(key, set()).update(c for c in involved if c is not None)
    listed: Counter[str] = Counter()
    conflicts = []
    for (kind, description, resolution), candidates in sorted(parties.items()):
        listed[kind] += 1
        if listed[kind] <= _MAX_PER_TYPE:
            conflicts.append(
                Conflict(
                    type=kind,
                    candidates=sorted(candidates),
                    description=description,
                    resolution=resolution or None,
                )
            )
    return conflicts
