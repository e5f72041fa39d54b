"""Puts each open answer before the judges, whose word comes on top of the local checks'."""

import asyncio

from remand.rules.redaction import redact
from remand.schemas.identity import content_hash
from remand.schemas.verdict import EvidenceSpan
from remand.workers.evidence import widen
from remand.workers.referee.cpu import CpuThread
from remand.workers.referee.judges.bench import Benches
from remand.workers.referee.judges.case import Case, Hearing
from remand.workers.referee.matter import Matter
from remand.workers.referee.ruling import Ruling
from remand.workers.referee.tools import Toolbox
from remand.workers.referee.truth import TruthSources


async def hear(matter: Matter, benches: Benches, cpu: CpuThread, truth: TruthSources) -> None:
    settings, rulings = matter.policy.settings, matter.open_rulings
    event, claims = matter.event, [ruling.claims for ruling in rulings]
    shown_hash = matter.verdict.content_hash
    if settings.redact:
        event, claims = await cpu.run(redact, (event, claims))
        shown_hash = content_hash(event)
    tools = Toolbox(matter, event, cpu, truth).tools()
    cases = [
        Case(
            event=event,
            content_hash=shown_hash,
            candidate=ruling.candidate,
            claims=own,
            tools=tools,
            spot_check=matter.is_spot_check,
            hold_until=matter.hold_until,
        )
        for ruling, own in zip(rulings, claims, strict=True)
    ]
    hearings = await asyncio.gather(*(benches.hear(settings.referee, case) for case in cases))
    for ruling, hearing in zip(rulings, hearings, strict=True):
        _account(matter, hearing)
        ruling.trace += hearing.reasoning_trace
        if hearing.over_budget:
            matter.verdict.degraded = "over_budget"
            ruling.trace.append("No judge could be afforded, so the local checks decide.")
        elif hearing.verdict == "INCONCLUSIVE":
            ruling.leave_open(hearing.reason)
        else:
            evidence = (
                await cpu.run(widen, matter.event, hearing.evidence) if hearing.evidence else []
            )
            _adopt(ruling, hearing, evidence)


def _account(matter: Matter, hearing: Hearing) -> None:
    verdict, spent = matter.verdict, hearing.cost
    verdict.judge_calls = [*verdict.judge_calls, *hearing.calls]
    verdict.cost.calls += spent.calls
    verdict.cost.input_tokens += spent.input_tokens
    verdict.cost.output_tokens += spent.output_tokens
    verdict.cost.usd += spent.usd
    matter.name_models(hearing.models)


def _adopt(ruling: Ruling, hearing: Hearing, evidence: list[EvidenceSpan]) -> None:
    agrees = ruling.verdict == hearing.verdict
    if ruling.checked and not agrees:
        ruling.trace.append(f"The judges overrule the local checks' {ruling.verdict}.")
    if hearing.risk is not None:
        # A judge's risk is coarse, so where the scorer agrees its finer one breaks ties.
        finer = agrees and ruling.risk is not None
        ruling.risk = round((hearing.risk + (ruling.risk or 0)) / 2 if finer else hearing.risk, 4)
    ruling.evidence = evidence or (ruling.evidence if agrees else [])
    ruling.issues = hearing.issues or (ruling.issues if agrees else [])
    ruling.suggestion = hearing.suggestion or (ruling.suggestion if agrees else None)
    ruling.verdict, ruling.reason, ruling.severe = hearing.verdict, hearing.reason, hearing.severe
    ruling.checked = ruling.judged = True
