"""The hard limit on what judges may cost."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from remand.schemas.config.judges import BudgetSettings
from remand.workers.review.judges.faults import OVER_BUDGET, Fault
from remand.workers.review.judges.metrics import JudgeMetrics
from remand.workers.review.judges.spend import Account, Amounts, SpendCounter, SpendCounterDown

log = logging.getLogger(__name__)

_LEAST_HEADROOM = 0.05


class Reservation(NamedTuple):
    account: Account
    amounts: Amounts


class Budget:
    """Each call's greatest possible cost is reserved before it is made, and settled after.

    Pace: `burst` of the limit is there from the start of a period, and the rest comes evenly.
    Fairness: an agent must leave unspent a multiple of what it has had, so the more it takes the
    sooner it is stopped, and there is room for one that has yet to appear. The multiple falls from
    1 to 0.05 over the period, so that little goes unused.
    """

    def __init__(
        self,
        settings: BudgetSettings,
        counter: SpendCounter,
        prefix: str,
        metrics: JudgeMetrics,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings = settings
        self._counter = counter
        self._prefix = f"{prefix}:budget:v1:{settings.name}:{settings.period_s:g}"
        self._listing = f"{prefix}:budget:v1:pages"
        self._metrics = metrics
        self._clock = clock
        self._counter_down = False
        limits = {"calls": settings.calls, "tokens": settings.tokens, "usd": settings.usd}
        self._limits = {unit: limit for unit, limit in limits.items() if limit is not None}

    async def reserve(self, agent: str, spot_check: bool, amounts: Amounts) -> Reservation:
        """Raises Fault where the call can't be afforded, or can't be counted."""
        share = self._settings.spot_check_share
        if spot_check:
            # Past their own pool, all spot checks together compete as one more agent.
            choices = [("spot_checks", share, f"agent:{agent}"), ("general", 1 - share, "spot")]
        else:
            choices = [("general", 1 - share, f"agent:{agent}")]
        try:
            for choice in choices:
                if account := await self._take(*choice, amounts):
                    return Reservation(account, amounts)
        except SpendCounterDown as error:
            if not self._counter_down:
                log.warning("No judge is called while Redis can't be reached (%s)", error)
            self._counter_down = True
            self._metrics.budget_refusals.labels("redis_down").inc()
            raise Fault(OVER_BUDGET, "the budget can't be read from Redis") from None
        self._metrics.budget_refusals.labels("spent").inc()
        raise Fault(OVER_BUDGET, "the budget has no room for a call")

    async def settle(self, reservation: Reservation, spent: Amounts) -> None:
        change = {unit: spent[unit] - amount for unit, amount in reservation.amounts.items()}
        # Left as it is, the reservation errs on the side of spending less.
        with suppress(SpendCounterDown):
            await self._counter.adjust(reservation.account, change)

    async def _take(self, pool: str, share: float, name: str, amounts: Amounts) -> Account | None:
        settings = self._settings
        period, elapsed = divmod(self._clock() / settings.period_s, 1)
        released = settings.burst + (1 - settings.burst) * elapsed
        allowances = {unit: limit * share * released for unit, limit in self._limits.items()}
        page = f"{self._prefix}:{period:.0f}:{pool}"
        account = Account(page, name, int(settings.period_s) + 600, self._listing)
        headroom = max(_LEAST_HEADROOM, 1 - elapsed)
        granted, totals = await self._counter.take(account, amounts, allowances, headroom)
        self._counter_down = False
        for unit, limit in self._limits.items():
            if limit * share:
                used = self._metrics.budget_used.labels(settings.name, pool, unit)
                used.set(totals[unit] / (limit * share))
        return account if granted else None
