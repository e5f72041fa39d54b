"""Ask the judges about each answer that is still undecided."""

import asyncio

from remand.schemas.identity import content_hash, fraction
from remand.workers.review.checks.truth.source import TruthSources
from remand.workers.review.evidence import widen
from remand.workers.review.judges.pool import JudgePool
from remand.workers.review.judges.request import JudgeRequest
from remand.workers.review.referee.case import Case
from remand.workers.review.referee.tools import JudgeTools


async def ask_judges(case: Case, pool: JudgePool, truth: TruthSources) -> None:
    settings, laya = case.policy.settings, case.escalation.laya
    results = case.open_results() if settings.referee.judges else []
    # Laya was sure of a case that it sent for the checks, so their agreement settles it.
    needs_no_judge = laya.reason == "local_checks" and not case.escalation.is_sampled
    if not results or (needs_no_judge and all(r.verdict == laya.verdict for r in results)):
        return
    event, claims = await case.compute(case.masked, (case.event, [r.claims for r in results]))
    shown_hash, tools = content_hash(event), JudgeTools(case, event, truth).tools()
    requests = [
        JudgeRequest(
            event=event,
            content_hash=shown_hash,
            candidate=result.candidate,
            claims=own,
            tools=tools,
            spot_check=case.escalation.is_spot_check,
            hold_until=case.hold_for_judges,
            draw=fraction("sampling", case.escalation.verdict_id),
        )
        for result, own in zip(results, claims, strict=True)
    ]
    replies = await asyncio.gather(*(pool.ask(settings.referee, request) for request in requests))
    for result, reply in zip(results, replies, strict=True):
        if reply.evidence:
            reply.evidence = await case.cpu.run(widen, case.event, reply.evidence)
        case.judged[result.candidate] = reply
