"""From the rulings on an event's answers to its one verdict."""

from typing import NamedTuple

from msgspec.structs import replace

from remand.schemas.verdict import Conflict
from remand.workers.confidence import confidence
from remand.workers.evidence import distinct
from remand.workers.referee.conflicts.strategies import list_conflicts
from remand.workers.referee.effects import apply_demotions, issue_at
from remand.workers.referee.matter import Matter
from remand.workers.referee.rivals import agreement, best, count_agreeing
from remand.workers.referee.ruling import Ruling


class Standing(NamedTuple):
    """The ruling that speaks for the event as things stand, and the conflicts that hold."""

    top: Ruling
    confidence: float
    conflicts: list[Conflict]


def leave_unsettled_open(matter: Matter) -> None:
    """An answer that nothing checked can't pass if a look was demanded, or a rival denies it."""
    demanded = matter.escalation.laya.reason in ("send_to_model", "judge_all")
    disputed = {f.claim.candidate: f for f in matter.findings if f.effect == "opens"}
    for ruling in matter.open_rulings:
        if ruling.checked or ruling.verdict != "PASS":
            continue
        ruling.trace.append("There was nothing to check it against, and no judge ruled.")
        if finding := disputed.get(ruling.candidate):
            ruling.leave_open("unresolved_conflict")
            ruling.issues = [issue_at(finding.claim, "accuracy", finding.description)]
        elif demanded and matter.verdict.degraded != "over_budget":
            ruling.leave_open("unverifiable")


def standing(matter: Matter) -> Standing:
    rulings, findings = matter.rulings, apply_demotions(matter.rulings, matter.findings)
    top, agreed = rulings[0], None
    if matter.event.candidates:
        agreeing = count_agreeing(matter.dispute, findings)
        top = best(rulings, matter.event, agreeing)
        agreed = agreement(top, rulings, agreeing)
    conflicts = list_conflicts(findings)
    score = confidence(
        top.verdict,
        top.risk,
        backed=bool(top.evidence) or top.final or top.reason == "confirmed",
        undated=any(f.undated and f.claim.candidate == top.candidate for f in findings),
        conflicts=[conflict.type for conflict in conflicts],
        agreement=agreed,
    )
    return Standing(top, score, conflicts)


def let_pass_stand(matter: Matter) -> None:
    """A fault in a spot check takes nothing from Laya's pass."""
    ruling, laya = matter.rulings[0], matter.escalation.laya
    matter.verdict.degraded, matter.verdict.tier = ruling.reason, "rules"
    ruling.verdict, ruling.reason, ruling.risk = "PASS", "rules_only", laya.risk
    ruling.issues, ruling.suggestion = [], None
    ruling.checked = ruling.judged = ruling.final = False
    if laya.risk is not None:
        matter.verdict.tier, ruling.reason = "laya", "supported"
        ruling.evidence = [span for claim in laya.claims for span in claim.evidence[:1]]
    ruling.trace.append("The spot check could not be made, so Laya's PASS stands.")


def sum_up(matter: Matter, result: Standing) -> None:
    verdict, top = matter.verdict, result.top
    verdict.verdict, verdict.reason, verdict.risk = top.verdict, top.reason, top.risk
    verdict.confidence_score, verdict.severe = result.confidence, top.severe
    verdict.issues = [*verdict.issues, *top.issues, *top.cautions]
    verdict.evidence_spans, verdict.suggestion = distinct(top.evidence), top.suggestion
    verdict.conflicts = result.conflicts
    verdict.flagged |= bool(top.cautions)
    if sampling := matter.escalation.sampling:
        wanted_a_judge = bool(matter.policy.settings.referee.judges) and not top.final
        was_checked = top.judged if wanted_a_judge else top.checked
        status = "checked" if was_checked and top.verdict != "INCONCLUSIVE" else "unchecked"
        verdict.sampling = replace(sampling, status=status) if matter.is_sampled else sampling
    if matter.event.candidates:
        _list_rivals(matter, top)
    else:
        verdict.reasoning_trace += top.trace


def _list_rivals(matter: Matter, top: Ruling) -> None:
    verdict = matter.verdict
    for index, ruling in enumerate(matter.rulings):
        rival = verdict.candidates[index]
        rule_issues = rival.issues
        rival.verdict, rival.reason, rival.risk = ruling.verdict, ruling.reason, ruling.risk
        rival.issues = [*rule_issues, *ruling.issues, *ruling.cautions]
        steps = [*ruling.trace, f"{ruling.verdict} ({ruling.reason})."]
        verdict.reasoning_trace += [f"Candidate {index}: {step}" for step in steps]
        if ruling is top:
            verdict.issues = [*rule_issues, *verdict.issues]
            triggered = [*verdict.triggered_rules, *rival.triggered_rules]
            verdict.triggered_rules = list(dict.fromkeys(triggered))
    if top.verdict == "PASS":
        verdict.winner = top.candidate
        verdict.reasoning_trace.append(f"Candidate {top.candidate} wins.")
    else:
        verdict.reasoning_trace.append("No candidate passes, so none wins.")
