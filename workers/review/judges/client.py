"""One judge at work: its turn, its deadline, its retries and its cost."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from remand.schemas.config.judges import JudgeSettings
from remand.schemas.verdict import Cost, JudgeCall
from remand.workers.review.judges import faults
from remand.workers.review.judges.breaker import Breaker
from remand.workers.review.judges.budget import Budget, Reservation
from remand.workers.review.judges.concurrency import ConcurrencyLimit
from remand.workers.review.judges.faults import Fault
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.judge import Judge, Usage
from remand.workers.review.judges.metrics import JudgeMetrics
from remand.workers.review.judges.pauses import Pauses
from remand.workers.review.judges.result import JudgeResult

log = logging.getLogger(__name__)

_MAX_THROTTLES = 20
_LOG_EVERY_S = 60.0
# No tokenizer makes more tokens than bytes. A chat template adds a few of its own.
_TEMPLATE_TOKENS = 256


@dataclass
class CallLog:
    """The calls made for one case."""

    calls: list[JudgeCall] = field(default_factory=list)
    cost: Cost = field(default_factory=Cost)


@dataclass(eq=False)
class JudgeClient:
    settings: JudgeSettings
    judge: Judge
    breaker: Breaker
    concurrency: ConcurrencyLimit
    budget: Budget | None
    metrics: JudgeMetrics
    timeout_s: float
    attempts: int
    pauses: Pauses
    _logged_at: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name = self.settings.label
        self.metrics.introduce(self.name)
        self.metrics.limit.labels(self.name).set_function(lambda: int(self.concurrency.limit))
        self.metrics.breaker_open.labels(self.name).set_function(lambda: self.breaker.is_open)

    async def ask(
        self, judge_input: JudgeInput, call_log: CallLog, patient: bool
    ) -> JudgeResult | Fault:
        """A result, or why there is none. Unless `patient`, a pause is not waited out."""
        if len(judge_input.text) > self.settings.max_input_chars:
            limit = self.settings.max_input_chars
            return Fault(faults.INPUT_TOO_LONG, f"the case is over max_input_chars ({limit})")
        previous: Fault | None = None
        failures = throttles = 0
        while True:
            calls: list[JudgeCall] = []
            result = await self._attempt(
                judge_input, call_log, calls, self.timeout_s if patient else 0
            )
            if isinstance(result, JudgeResult):
                return result
            if not calls or result.reason == faults.OVER_BUDGET:
                # A retry that wasn't made doesn't change what went wrong.
                return previous or result
            previous = result
            if result.reason == faults.RATE_LIMITED:
                # Being asked to wait is no failure. The breaker times the wait, and ends it.
                throttles += 1
            else:
                failures += 1
            exhausted = failures >= self.attempts or throttles >= _MAX_THROTTLES
            if exhausted or result.is_final or result.reason not in faults.RETRIED:
                return result
            if result.reason in (faults.TIMEOUT, faults.UNAVAILABLE):
                backoff_s = self.pauses.first_backoff_s * 2 ** (failures - 1)
                backoff_s = min(backoff_s, self.pauses.max_backoff_s)
                await asyncio.sleep(backoff_s * random.uniform(0.5, 1))

    def warn(self, topic: str, message: str) -> None:
        """Logs at most one line a minute on a topic."""
        now = time.monotonic()
        if now - self._logged_at.get(topic, -_LOG_EVERY_S) >= _LOG_EVERY_S:
            self._logged_at[topic] = now
            log.warning("Judge %s: %s", self.name, message)

    async def _attempt(
        self, judge_input: JudgeInput, call_log: CallLog, calls: list[JudgeCall], patience_s: float
    ) -> JudgeResult | Fault:
        result: JudgeResult | Fault
        try:
            # Held cases come by every second, and preparing a request for each would add up.
            await self.breaker.wait(patience_s)
            result = await self.judge.rule(
                judge_input, partial(self._meter, judge_input, call_log, calls, patience_s)
            )
        except Fault as fault:
            result = fault
        except Exception as error:
            # An SDK's message may quote the request or the reply, so only its type is kept.
            result = Fault(faults.ERROR, f"unexpected {type(error).__name__}")
        if isinstance(result, JudgeResult):
            calls[-1].result, calls[-1].scores = result.verdict, result.scores
            self.metrics.dropped_quotes.labels(self.name).inc(result.dropped_quotes)
        elif result.reason != faults.OVER_BUDGET:
            if calls:
                calls[-1].result = result.reason
            if result.reason != faults.UNSURE:
                self.warn(result.reason, f"{result.reason}: {result}")
        for call in calls:
            self.metrics.calls.labels(self.name, call.result).inc()
        call_log.calls += calls
        return result

    @asynccontextmanager
    async def _meter(
        self,
        judge_input: JudgeInput,
        call_log: CallLog,
        calls: list[JudgeCall],
        patience_s: float,
        input_bytes: int,
    ) -> AsyncIterator[Usage]:
        async with self._turn(patience_s):
            reservation = await self._reserve(judge_input, input_bytes)
            usage = Usage()
            started_at = time.monotonic()
            try:
                with self.metrics.in_flight.labels(self.name).track_inprogress():
                    async with asyncio.timeout(self.timeout_s):
                        yield usage
            except TimeoutError:
                late = Fault(faults.TIMEOUT, f"no answer in {self.timeout_s:g} s")
                self._note_failure(late, started_at)
                raise late from None
            except Fault as fault:
                self._note_failure(fault, started_at)
                if not fault.billed:
                    usage.input_tokens = usage.output_tokens = 0
                raise
            else:
                self.breaker.answered()
                self.concurrency.answered()
            finally:
                calls.append(
                    self._charge(judge_input, call_log, usage, time.monotonic() - started_at)
                )
                if self.budget and reservation and None not in _counts(usage):
                    await self.budget.settle(reservation, self._amounts(*_counts(usage)))

    @asynccontextmanager
    async def _turn(self, patience_s: float) -> AsyncIterator[None]:
        while True:
            await self.breaker.wait(patience_s)
            await self.concurrency.acquire()
            if self.breaker.admits:
                break
            self.concurrency.release()
        is_probe = self.breaker.enter()
        try:
            yield
        finally:
            self.concurrency.release()
            if is_probe:
                self.breaker.end_probe()

    def _note_failure(self, fault: Fault, started_at: float) -> None:
        if fault.reason not in faults.OUTAGES:
            self.breaker.answered()
            return
        self.breaker.failed(fault, started_at)
        # A server that queues what it can't take shows its overload as timeouts, not as 429s.
        if fault.reason != faults.UNAVAILABLE or fault.retry_after_s:
            self.concurrency.throttled(fault.retry_after_s)

    async def _reserve(self, judge_input: JudgeInput, input_bytes: int) -> Reservation | None:
        if self.budget is None:
            return None
        most = self._amounts(input_bytes + _TEMPLATE_TOKENS, self.settings.max_output_tokens)
        return await self.budget.reserve(judge_input.event.agent, judge_input.case.spot_check, most)

    def _amounts(self, input_tokens: int | None, output_tokens: int | None) -> dict[str, float]:
        read, written, price = input_tokens or 0, output_tokens or 0, self.settings.price
        usd = (read * price.input + written * price.output) / 1e6 if price else 0.0
        return {"calls": 1, "tokens": read + written, "usd": usd}

    def _charge(
        self, judge_input: JudgeInput, call_log: CallLog, usage: Usage, latency_s: float
    ) -> JudgeCall:
        metrics, cost = self.metrics, call_log.cost
        usd = self._amounts(*_counts(usage))["usd"]
        cost.calls += 1
        cost.input_tokens += usage.input_tokens or 0
        cost.output_tokens += usage.output_tokens or 0
        cost.usd += usd
        metrics.latency.labels(self.name).observe(latency_s)
        metrics.tokens.labels(self.name, "input").inc(usage.input_tokens or 0)
        metrics.tokens.labels(self.name, "output").inc(usage.output_tokens or 0)
        metrics.spend.labels(self.name, metrics.agent_label(judge_input.event.agent)).inc(usd)
        return JudgeCall(
            judge=self.name,
            model=usage.model or self.settings.model,
            result="continued",
            latency_ms=round(latency_s * 1000, 1),
        )


def _counts(usage: Usage) -> tuple[int | None, int | None]:
    return usage.input_tokens, usage.output_tokens
