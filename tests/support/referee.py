"""Shorthand for putting cases before the referee."""

import asyncio

from remand.schemas.config.load import parse_config
from remand.schemas.escalation import Escalation, LayaOpinion
from remand.schemas.readers.decode import EventReader
from remand.workers.review.checks.registry import Checks
from remand.workers.review.document.document import Document
from remand.workers.review.policies import Policies
from remand.workers.review.referee.case import Case
from remand.workers.review.reviewer import Reviewer


def settings(referee=None, **policy):
    """Scores by words alone, with no spot checks and no graphs unless they are asked for."""
    referee = {"graphs": {"parser": "none"}, **(referee or {})}
    defaults = {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}, "referee": referee}
    return {"policy": defaults | policy, "cache": {"enabled": False}}


def case(query, answers, sources=(), **fields):
    """A list of answers makes them rivals."""
    event = {"id": "e-1", "query": query, "sources": list(sources), **fields}
    if isinstance(answers, list):
        return event | {"candidates": [{"output": answer} for answer in answers]}
    return event | {"output": answers}


def review(event, referee=None, **policy):
    with Reviewer(settings(referee, **policy)) as reviewer:
        return reviewer.review(event)


def effects(kind, event, referee=None):
    """What the strategy for one type of conflict does to each answer that it touches."""
    read, checks = EventReader().read(event, "e-1"), Checks()
    policy = Policies(parse_config(settings(referee))).choose(read)
    opened = Case(
        escalation=Escalation(verdict_id="v", event=read, laya=LayaOpinion(), escalated_at=""),
        policy=policy,
        document=Document(read, range(len(read.candidates)) or [None], policy.settings.referee),
        cpu=checks.cpu,
        hold_for_judges=0,
    )

    async def run_checks():
        for check in checks.before_judges:
            opened.add(await check.find(opened))
        await checks.aclose()

    asyncio.run(run_checks())
    return {f.claim.candidate: f.effect for f in opened.findings if f.type == kind}
