"""The referee: turns an escalation into a verdict."""

from collections.abc import Awaitable, Callable
from functools import partial

from prometheus_client import CollectorRegistry

from remand.schemas.config.policy import Policy
from remand.schemas.errors import ConfigError
from remand.schemas.escalation import Escalation
from remand.schemas.times import parse_time
from remand.schemas.verdict import Verdict
from remand.workers.review.checks.check import Check
from remand.workers.review.checks.graphs.loading import parser_problem
from remand.workers.review.checks.registry import Checks
from remand.workers.review.checks.truth.source import load_function
from remand.workers.review.document.document import Document
from remand.workers.review.judges.pool import JudgePool
from remand.workers.review.policies import Policies
from remand.workers.review.referee.case import Case
from remand.workers.review.referee.judging import ask_judges
from remand.workers.review.referee.summary import write_verdict
from remand.workers.review.verdicts import close_verdict


class Referee:
    """Use it from one event loop. A policy that it can't serve raises ConfigError at once."""

    def __init__(self, policies: Policies, registry: CollectorRegistry | None = None) -> None:
        self._policies = policies
        self._judges = JudgePool(policies.config, registry)
        self._checks = Checks()
        self.scheduler = self._checks.cpu.scheduler
        self._stages: list[Callable[[Case], Awaitable[None]]] = [
            _score,
            partial(_run_checks, checks=self._checks.before_judges),
            partial(ask_judges, pool=self._judges, truth=self._checks.truth),
            partial(_run_checks, checks=self._checks.after_judges),
        ]
        policies.require(self._require)

    async def decide(self, escalation: Escalation, hold: bool = False) -> Verdict:
        """With `hold`, an outage is waited out until the escalation is `hold_s` old."""
        case = self._open(escalation, hold)
        for stage in self._stages:
            await stage(case)
        verdict = write_verdict(case, await case.ranking(finished=True))
        received_s = parse_time(escalation.laya.received_at or escalation.escalated_at)
        return close_verdict(verdict, escalation.event, case.policy, received_s)

    async def aclose(self) -> None:
        await self._checks.aclose()
        await self._judges.aclose()

    def _require(self, policy: Policy) -> None:
        settings = policy.referee
        self._judges.check(settings)
        if settings.graphs.parser != "auto" and (problem := parser_problem(settings.graphs)):
            raise ConfigError(f"referee.graphs.parser is {settings.graphs.parser}, but {problem}")
        if settings.truth_source and settings.truth_source.function:
            load_function(settings.truth_source.function)

    def _open(self, escalation: Escalation, hold: bool) -> Case:
        event = escalation.event
        policy = self._policies.named(event.agent, escalation.policy_name)
        settings = policy.settings.referee
        rejected = {n for n, own in enumerate(escalation.laya.candidates) if own.verdict != "PASS"}
        answers: list[int | None] = [n for n in range(len(event.candidates)) if n not in rejected]
        return Case(
            escalation=escalation,
            policy=policy,
            document=Document(event, answers if event.candidates else [None], settings),
            cpu=self._checks.cpu,
            hold_for_judges=parse_time(escalation.escalated_at) + settings.hold_s if hold else 0.0,
        )


async def _score(case: Case) -> None:
    """Each answer is a job of its own on the CPU thread, so a cancelled case stops after one."""
    scorer, laya = case.policy.scorer, case.escalation.laya
    if not scorer or not scorer.applies(case.event):
        return
    # Claims that were scored under other weights would carry those weights' risks.
    is_same = (
        case.escalation.policy_version == case.policy.version
        and laya.models[: len(scorer.models)] == scorer.models
    )
    earlier = laya.claims if is_same else []
    for result in case.open_results():
        if assessment := await case.cpu.run(
            scorer.rescore, case.document, result.candidate, earlier
        ):
            case.assessments[result.candidate] = assessment


async def _run_checks(case: Case, checks: list[Check]) -> None:
    for check in checks:
        if found := await check.find(case):
            case.add(found)
