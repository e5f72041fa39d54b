"""Puts claims to the truth source: those in dispute, and those that everyone is sure of."""

import asyncio
from collections.abc import Sequence

from remand.workers.referee.effects import CERTAIN_RISK, clear, issue_at
from remand.workers.referee.matter import Matter
from remand.workers.referee.ruling import Ruling
from remand.workers.referee.sentences import Sentence
from remand.workers.referee.truth import TruthAnswer, TruthFault, TruthSources

_MOST_CLAIMS = 32


async def ask(
    matter: Matter, truth: TruthSources, claim: str, hold_until: float = 0.0
) -> TruthAnswer:
    """Raises TruthFault."""
    settings = matter.policy.settings.referee.truth_source
    if settings is None:
        return TruthAnswer("unknown", "No truth source is configured.")
    question = {
        "agent": matter.event.agent,
        "query": matter.shown_query,
        "claim": matter.masked(claim),
    }
    return await truth.ask(settings, question, hold_until)


async def settle_disputed(matter: Matter, truth: TruthSources) -> None:
    """Settle the factual conflicts that the sources left open."""
    for ruling in matter.open_rulings:
        open_ones = [
            finding
            for finding in matter.findings
            if finding.effect == "opens" and finding.claim.candidate == ruling.candidate
        ]
        claims = list(dict.fromkeys(finding.claim for finding in open_ones))
        answers = await _consult(matter, truth, ruling, claims, "contradicted")
        for finding in open_ones:
            if (answer := answers.get(finding.claim)) and answer.finding != "unknown":
                finding.effect = "clears" if answer.finding == "supports" else "fails"
                finding.resolution = "The truth source decided."


async def confirm_pass(matter: Matter, truth: TruthSources, ruling: Ruling) -> None:
    """Agreement is not truth: check a PASS that nothing else has cast doubt on."""
    claims = matter.dispute.answers.get(ruling.candidate, [])
    answers = await _consult(matter, truth, ruling, claims, "systemic_error")
    refuted = any(answer.finding == "refutes" for answer in answers.values())
    if ruling.verdict == "PASS" or len(matter.rulings) == 1:
        return
    # The others may share the error, so none can win in this one's place unasked.
    for rival in matter.open_rulings:
        if rival.verdict == "PASS" and not refuted:
            rival.leave_open(ruling.reason)
        elif rival.verdict == "PASS":
            claims = matter.dispute.answers[rival.candidate]
            await _consult(matter, truth, rival, claims, "systemic_error")


async def _consult(
    matter: Matter, truth: TruthSources, ruling: Ruling, claims: Sequence[Sentence], reason: str
) -> dict[Sentence, TruthAnswer]:
    if len(claims) > _MOST_CLAIMS:
        ruling.trace.append(
            f"The truth source is asked about the first {_MOST_CLAIMS} claims only."
        )
    claims = claims[:_MOST_CLAIMS]
    # Laya's pass stands if a spot check can't be made, so there is no reason to wait.
    hold_until = 0.0 if matter.escalation.laya.reason == "spot_check" else matter.hold_until
    replies = await asyncio.gather(
        *(ask(matter, truth, claim.text, hold_until) for claim in claims), return_exceptions=True
    )
    answers = {c: r for c, r in zip(claims, replies, strict=True) if isinstance(r, TruthAnswer)}
    if supported := [claim for claim, answer in answers.items() if answer.finding == "supports"]:
        ruling.trace.append(f"The truth source supports {len(supported)} claim(s).")
        if reason == "contradicted" and not matter.is_faulted(ruling):
            clear(ruling, supported, [], matter.policy.settings.laya.threshold)
        is_whole = len(supported) == len(matter.dispute.answers[ruling.candidate])
        if ruling.reason == "rules_only" and is_whole:
            ruling.reason, ruling.checked = "confirmed", True
    for claim, answer in reversed(answers.items()):
        if answer.finding == "refutes":
            told = f"The truth source refutes this. {answer.explanation}".strip()
            ruling.fail(reason, issue_at(claim, "accuracy", told), [], CERTAIN_RISK)
            ruling.final, ruling.suggestion = True, answer.explanation or ruling.suggestion
            ruling.trace.append(told)
    fault = next((reply for reply in replies if isinstance(reply, BaseException)), None)
    if fault and not isinstance(fault, TruthFault):
        raise fault
    if fault and not ruling.final:
        ruling.trace.append(f"The truth source could not be asked: {fault}.")
        ruling.leave_open("truth_source_error")
        ruling.final = True
    elif answers and not supported and not ruling.final:
        ruling.trace.append("The truth source does not know.")
    return answers
