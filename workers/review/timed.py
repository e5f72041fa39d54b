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
from remand.schemas.verdict import Verdict
from remand.workers.review.checks.cpu import chosen_threads
from remand.workers.review.confidence import confidence
from remand.workers.review.laya import Laya, Pending
from remand.workers.review.masking import mask_verdict
from remand.workers.review.policies.without_models import WithoutModels
from remand.workers.review.referee.referee import Referee
from remand.workers.review.reviewer import Reviewer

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
        step = await self.compute(self._laya.admit, event, None, time.time())
        if isinstance(step, Verdict):
            return step
        threads = self._heavy if size_bytes > _HEAVY_BYTES else self._light
        chosen_threads.set(threads)
        try:
            async with asyncio.timeout(deadline_s - time.monotonic()):
                if isinstance(step, Pending):
                    step = await asyncio.wrap_future(threads.submit(self._laya.examine, step))
                verdict = await self._escalate(step) if isinstance(step, Escalation) else step
        except TimeoutError:
            return await self.review_without_models(event, size_bytes, "deadline")
        except Exception as error:
            # The message is left out, as it may quote reviewed text.
            log.error("the review of event %s raised %s", event.id, type(error).__name__)
            return await self.review_without_models(event, size_bytes, "internal_error")
        await self.compute(self._remember, verdict)
        return verdict

    async def review_without_models(self, event: Event, size_bytes: int, cause: str) -> Verdict:
        """A FAIL stands. Anything else is INCONCLUSIVE, for `cause`."""
        chosen_threads.set(self._callers)
        laya, referee = self._bare[size_bytes <= _HEAVY_BYTES]
        step = await self.compute(laya.review, event)
        verdict = await referee.decide(step) if isinstance(step, Escalation) else step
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

    def close(self) -> None:
        if not self._closed.is_set():
            for _, referee in self._bare.values():
                self.submit(referee.aclose()).result()
        super().close()
        for threads in (self._callers, self._light, self._heavy):
            threads.shutdown(wait=False, cancel_futures=True)
