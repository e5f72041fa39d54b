"""Review under a deadline. The rules and the local checks always run; only models are skipped."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from msgspec.structs import replace
from prometheus_client import CollectorRegistry

from remand.schemas.config.load import ConfigSource
from remand.schemas.escalation import Escalation
from remand.schemas.event import Event
from remand.schemas.times import format_time
from remand.schemas.verdict import Verdict
from remand.workers.review.checks.cpu import chosen_threads
from remand.workers.review.confidence import confidence
from remand.workers.review.laya import Laya, Pending
from remand.workers.review.masking import mask_verdict
from remand.workers.review.policies.without_models import WithoutModels
from remand.workers.review.referee.referee import Referee
from remand.workers.review.reviewer import Reviewer
from remand.workers.review.verdicts import open_verdict

T = TypeVar("T")

_HEAVY_BYTES = 256 * 1024
_MODEL_THREADS = 4
_CALLER_THREADS = 32

log = logging.getLogger(__name__)


class TimedReviewer(Reviewer):
    """A model can't be stopped in mid-step, so a review that missed its deadline keeps its thread.

    Heavy events therefore share one thread, and the rest have several, of which none waits for it.
    """

    def __init__(self, config: ConfigSource, registry: CollectorRegistry | None) -> None:
        super().__init__(config, registry=registry)
        # A scorer finds a false claim of success, and the lexical one is quick on light events.
        views = {light: WithoutModels(self.policies, by_words=light) for light in (True, False)}
        self._bare = {light: (Laya(view), Referee(view)) for light, view in views.items()}
        self._callers = ThreadPoolExecutor(_CALLER_THREADS, "remand-rules")
        self._light = ThreadPoolExecutor(_MODEL_THREADS, "remand-light")
        self._heavy = ThreadPoolExecutor(1, "remand-heavy")

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        """Run a coroutine where it may await the methods below."""
        return self._background.submit(coroutine)

    async def compute(self, step: Callable[..., T], *args: Any) -> T:
        """Run a step on a thread that no model uses."""
        return await asyncio.wrap_future(self._callers.submit(step, *args))

    async def review_by(self, event: Event, size_bytes: int, deadline_s: float) -> Verdict:
        """`deadline_s` is a time on the monotonic clock."""
        self._patterns.count(event.agent)
        threads = self._heavy if size_bytes > _HEAVY_BYTES else self._light
        chosen_threads.set(threads)
        try:
            step = await self.compute(self._laya.admit, event, None, time.time())
            if isinstance(step, Verdict):
                return step
            async with asyncio.timeout(deadline_s - time.monotonic()):
                if isinstance(step, Pending):
                    step = await asyncio.wrap_future(threads.submit(self._laya.examine, step))
                verdict = await self._escalate(step) if isinstance(step, Escalation) else step
        except TimeoutError:
            return await self.review_without_models(event, size_bytes, "deadline")
        except Exception as error:
            _log_error(event, error)
            return await self.review_without_models(event, size_bytes, "internal_error")
        await self.compute(self._remember, verdict)
        return verdict

    async def review_without_models(self, event: Event, size_bytes: int, cause: str) -> Verdict:
        """A FAIL stands. Anything else is INCONCLUSIVE, for `cause`."""
        chosen_threads.set(self._callers)
        verdict = None
        for by_words in (True, False) if size_bytes <= _HEAVY_BYTES else (False,):
            verdict = verdict or await self._review_bare(event, *self._bare[by_words])
        # Even the local checks broke down.
        verdict = verdict or await self.compute(self._by_rules, event)
        verdict = replace(verdict, degraded=cause, sampling=None, event=event)
        verdict.reasoning_trace = [
            *verdict.reasoning_trace,
            f"The policy's models were skipped: {cause}.",
        ]
        if verdict.verdict != "FAIL":
            verdict.verdict, verdict.reason = "INCONCLUSIVE", cause
            verdict.confidence_score = confidence("INCONCLUSIVE", None, backed=False)
        policy = self.policies.named(event.agent, verdict.policy_name)
        return await self.compute(mask_verdict, verdict, event, policy)

    async def _review_bare(self, event: Event, laya: Laya, referee: Referee) -> Verdict | None:
        try:
            step = await self.compute(laya.review, event)
            return await referee.decide(step) if isinstance(step, Escalation) else step
        except Exception as error:
            _log_error(event, error)
            return None

    def _by_rules(self, event: Event) -> Verdict:
        policy = self.policies.choose(event)
        verdict = open_verdict(event, policy, None)
        verdict.timestamp = format_time(time.time())
        for candidate in range(len(event.candidates)) or [None]:
            if (report := policy.rules.apply(event, candidate)).rejected:
                verdict.verdict, verdict.reason = "FAIL", "rule"
                verdict.issues, verdict.triggered_rules = report.issues, report.triggered
        return verdict

    def close(self) -> None:
        if not self._closed.is_set():
            for _, referee in self._bare.values():
                self.submit(referee.aclose()).result()
        super().close()
        for threads in (self._callers, self._light, self._heavy):
            threads.shutdown(wait=False, cancel_futures=True)


def _log_error(event: Event, error: Exception) -> None:
    # The message is left out, as it may quote reviewed text.
    log.error("the review of event %s raised %s", event.id, type(error).__name__)
