"""The referee's way in to the judges."""

import asyncio
import copy
import time
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from prometheus_client import CollectorRegistry

from remand.schemas.config.judges import BudgetSettings, JudgeSettings
from remand.schemas.config.referee import RefereeSettings, rubric_stage
from remand.schemas.config.root import Config
from remand.schemas.errors import ConfigError
from remand.schemas.event import Stage
from remand.schemas.identity import content_hash, digest
from remand.schemas.verdict import Cost
from remand.workers.review.judges.breaker import Breaker
from remand.workers.review.judges.budget import Budget
from remand.workers.review.judges.client import JudgeClient
from remand.workers.review.judges.concurrency import ConcurrencyLimit
from remand.workers.review.judges.faults import OUTAGES
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.judge import Judge
from remand.workers.review.judges.kinds import open_judge
from remand.workers.review.judges.metrics import JudgeMetrics
from remand.workers.review.judges.panel import PanelRun
from remand.workers.review.judges.pauses import DEFAULT_PAUSES, Pauses
from remand.workers.review.judges.request import JudgeRequest, PanelResult
from remand.workers.review.judges.rubrics import Rubric, rubrics_for
from remand.workers.review.judges.spend import MemorySpendCounter, RedisSpendCounter, SpendCounter


class Panel(NamedTuple):
    """The judges of one policy."""

    clients: list[JudgeClient]
    combine: str
    rubrics: dict[Stage, Rubric]

    def input_for(self, case: JudgeRequest) -> JudgeInput:
        return JudgeInput(case, self.rubric_for(case))

    def rubric_for(self, case: JudgeRequest) -> Rubric:
        return self.rubrics[rubric_stage(case.event, case.candidate)].drawn(case.draw)


@dataclass
class _Flight:
    """A panel run under way, which identical cases wait for together."""

    task: asyncio.Task[PanelResult]
    waiters: int = 0
    paid: bool = False


class JudgePool:
    """Policies that name the same server share its breaker. Use one event loop throughout."""

    def __init__(
        self,
        config: Config,
        registry: CollectorRegistry | None = None,
        pauses: Pauses = DEFAULT_PAUSES,
    ) -> None:
        self._config = config
        self._pauses = pauses
        self._metrics = JudgeMetrics(registry)
        self._counter: SpendCounter | None = None
        self._panels: dict[str, Panel] = {}
        self._judges: dict[str, Judge] = {}
        self._breakers: dict[str, Breaker] = {}
        self._limits: dict[tuple[str, int, int | None], ConcurrencyLimit] = {}
        self._flights: dict[str, _Flight] = {}

    def check(self, settings: RefereeSettings) -> None:
        """Raises RemandError for judges that can't be used. It loads their SDKs and calls none."""
        if settings.judges:
            self._panel(settings)

    async def ask(self, settings: RefereeSettings, case: JudgeRequest) -> PanelResult:
        """The judges' result. A judge's fault gives INCONCLUSIVE, and never an exception."""
        panel = self._panel(settings)
        key = digest(
            id(panel),
            case.event.agent,
            case.content_hash or content_hash(case.event),
            case.candidate,
            [(claim.path, claim.start, claim.end) for claim in case.claims],
            case.spot_check,
            list(panel.rubric_for(case).dimensions),
            case.hold_until > 0,
        )
        while True:
            joined = key in self._flights
            result = await self._join(key, panel, case)
            # The case that was joined was older, and its hold ran out before this one's.
            retry = joined and result.reason in OUTAGES and time.time() < case.hold_until
            if not retry or result.cost.calls:
                return result

    async def aclose(self) -> None:
        tasks = [flight.task for flight in self._flights.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for judge in self._judges.values():
            await judge.aclose()
        if self._counter:
            await self._counter.aclose()

    async def _join(self, key: str, panel: Panel, case: JudgeRequest) -> PanelResult:
        flight = self._flights.get(key)
        if flight is None:
            run = PanelRun(panel.clients, panel.combine, panel.input_for(case))
            task = asyncio.create_task(run.ask(self._metrics, self._pauses.hold_poll_s))
            flight = self._flights[key] = _Flight(task)
        else:
            self._metrics.shared.inc()
        flight.waiters += 1
        try:
            result = await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                flight.task.cancel()
            if (flight.task.done() or not flight.waiters) and self._flights.get(key) is flight:
                del self._flights[key]
        if flight.waiters:
            result = copy.deepcopy(result)
        if flight.paid:
            note = "An identical case was judged at the same time, and bears the cost."
            result.reasoning_trace.append(note)
            result.calls, result.cost = [], Cost()
        flight.paid = True
        return result

    def _panel(self, settings: RefereeSettings) -> Panel:
        key = digest(settings)
        if key not in self._panels:
            if not settings.judges:
                raise ConfigError("referee.judges names no judge")
            budget = self._budget(settings.budget) if settings.budget else None
            clients = [self._client(judge, settings, budget) for judge in settings.judges]
            self._panels[key] = Panel(clients, settings.combine, rubrics_for(settings))
        return self._panels[key]

    def _client(
        self, judge: JudgeSettings, settings: RefereeSettings, budget: Budget | None
    ) -> JudgeClient:
        key = digest(msgspec.structs.replace(judge, price=None))
        if key not in self._judges:
            self._judges[key] = open_judge(judge)
        server = digest(judge.base_url, judge.model, judge.api_key, judge.location, judge.endpoint)
        pace = (judge.concurrency or settings.concurrency, judge.calls_per_minute)
        limit = ConcurrencyLimit(*pace, self._pauses)
        return JudgeClient(
            settings=judge,
            judge=self._judges[key],
            breaker=self._breakers.setdefault(server, Breaker(self._pauses)),
            concurrency=self._limits.setdefault((server, *pace), limit),
            budget=budget,
            metrics=self._metrics,
            timeout_s=settings.timeout_s,
            attempts=settings.attempts,
            pauses=self._pauses,
        )

    def _budget(self, settings: BudgetSettings) -> Budget:
        if self._counter is None:
            url = self._config.redis_url
            try:
                self._counter = RedisSpendCounter(url) if url else MemorySpendCounter()
            except ValueError:
                raise ConfigError(
                    "redis_url must be a redis://, rediss:// or unix:// URL"
                ) from None
        return Budget(settings, self._counter, self._config.topic_prefix, self._metrics)
