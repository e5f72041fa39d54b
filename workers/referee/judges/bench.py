"""The referee's way in to the judges."""

import asyncio
import copy
import time
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from prometheus_client import CollectorRegistry

from remand.schemas.config.judges import BudgetSettings, JudgeSettings
from remand.schemas.config.referee import RefereeSettings
from remand.schemas.config.root import Config
from remand.schemas.errors import ConfigError
from remand.schemas.event import Stage
from remand.schemas.identity import content_hash, digest
from remand.schemas.verdict import Cost
from remand.workers.referee.judges.breaker import Breaker
from remand.workers.referee.judges.brief import Brief
from remand.workers.referee.judges.budget import Budget
from remand.workers.referee.judges.case import Case, Hearing
from remand.workers.referee.judges.faults import OUTAGES
from remand.workers.referee.judges.judge import Judge
from remand.workers.referee.judges.kinds import open_judge
from remand.workers.referee.judges.ledger import Ledger, MemoryLedger, RedisLedger
from remand.workers.referee.judges.metrics import JudgeMetrics
from remand.workers.referee.judges.panel import Sitting
from remand.workers.referee.judges.rubrics import Rubric, rubrics_for
from remand.workers.referee.judges.seat import Seat
from remand.workers.referee.judges.slots import Slots


class Bench(NamedTuple):
    """The judges of one policy."""

    seats: list[Seat]
    combine: str
    rubrics: dict[Stage, Rubric]

    def brief(self, case: Case) -> Brief:
        stage = case.event.stage
        brief = Brief(case, self.rubrics[stage])
        if stage == "output" and brief.tool_calls and not brief.texts:
            # Held to the rubric for answers, a turn that only calls tools would fail as empty.
            brief.rubric = self.rubrics["tool_call"]
        return brief


@dataclass
class _Flight:
    """A hearing under way, which identical cases wait for together."""

    task: asyncio.Task[Hearing]
    waiters: int = 0
    paid: bool = False


class Benches:
    """Policies that name the same server share its breaker. Use one event loop throughout."""

    def __init__(self, config: Config, registry: CollectorRegistry | None = None) -> None:
        self._config = config
        self._metrics = JudgeMetrics(registry)
        self._ledger: Ledger | None = None
        self._benches: dict[str, Bench] = {}
        self._judges: dict[str, Judge] = {}
        self._breakers: dict[str, Breaker] = {}
        self._slots: dict[tuple[str, int, int | None], Slots] = {}
        self._flights: dict[str, _Flight] = {}

    def check(self, settings: RefereeSettings) -> None:
        """Raises RemandError for judges that can't be used. It loads their SDKs and calls none."""
        if settings.judges:
            self._bench(settings)

    async def hear(self, settings: RefereeSettings, case: Case) -> Hearing:
        """The judges' result. A judge's fault gives INCONCLUSIVE, and never an exception."""
        bench = self._bench(settings)
        key = digest(
            id(bench),
            case.event.agent,
            case.content_hash or content_hash(case.event),
            case.candidate,
            [(claim.path, claim.start, claim.end) for claim in case.claims],
            case.spot_check,
            case.hold_until > 0,
        )
        while True:
            joined = key in self._flights
            hearing = await self._join(key, bench, case)
            # The case that was joined was older, and its hold ran out before this one's.
            retry = joined and hearing.reason in OUTAGES and time.time() < case.hold_until
            if not retry or hearing.cost.calls:
                return hearing

    async def aclose(self) -> None:
        tasks = [flight.task for flight in self._flights.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for judge in self._judges.values():
            await judge.aclose()
        if self._ledger:
            await self._ledger.aclose()

    async def _join(self, key: str, bench: Bench, case: Case) -> Hearing:
        flight = self._flights.get(key)
        if flight is None:
            sitting = Sitting(bench.seats, bench.combine, bench.brief(case))
            flight = self._flights[key] = _Flight(asyncio.create_task(sitting.hear(self._metrics)))
        else:
            self._metrics.shared.inc()
        flight.waiters += 1
        try:
            hearing = await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                flight.task.cancel()
            if (flight.task.done() or not flight.waiters) and self._flights.get(key) is flight:
                del self._flights[key]
        if flight.waiters:
            hearing = copy.deepcopy(hearing)
        if flight.paid:
            note = "An identical case was heard at the same time, and bears the cost."
            hearing.reasoning_trace.append(note)
            hearing.calls, hearing.cost = [], Cost()
        flight.paid = True
        return hearing

    def _bench(self, settings: RefereeSettings) -> Bench:
        key = digest(settings)
        if key not in self._benches:
            if not settings.judges:
                raise ConfigError("referee.judges names no judge")
            budget = self._budget(settings.budget) if settings.budget else None
            seats = [self._seat(judge, settings, budget) for judge in settings.judges]
            self._benches[key] = Bench(seats, settings.combine, rubrics_for(settings))
        return self._benches[key]

    def _seat(self, judge: JudgeSettings, settings: RefereeSettings, budget: Budget | None) -> Seat:
        key = digest(msgspec.structs.replace(judge, price=None))
        if key not in self._judges:
            self._judges[key] = open_judge(judge)
        server = digest(judge.base_url, judge.model, judge.api_key, judge.location, judge.endpoint)
        pace = (judge.concurrency or settings.concurrency, judge.calls_per_minute)
        return Seat(
            settings=judge,
            judge=self._judges[key],
            breaker=self._breakers.setdefault(server, Breaker()),
            slots=self._slots.setdefault((server, *pace), Slots(*pace)),
            budget=budget,
            metrics=self._metrics,
            timeout_s=settings.timeout_s,
            attempts=settings.attempts,
        )

    def _budget(self, settings: BudgetSettings) -> Budget:
        if self._ledger is None:
            url = self._config.redis_url
            try:
                self._ledger = RedisLedger(url) if url else MemoryLedger()
            except ValueError:
                raise ConfigError(
                    "redis_url must be a redis://, rediss:// or unix:// URL"
                ) from None
        return Budget(settings, self._ledger, self._config.topic_prefix, self._metrics)
