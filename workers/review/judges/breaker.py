"""Keeps calls away from a judge that is down or has asked for a pause."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from remand.workers.review.judges.faults import RATE_LIMITED, UNAVAILABLE, Fault
from remand.workers.review.judges.pauses import Pauses

FAILURES_TO_OPEN = 5


class Breaker:
    """Opens after a run of failures, then lets one call through now and then until one is answered.

    Times are monotonic.
    """

    def __init__(self, pauses: Pauses, clock: Callable[[], float] = time.monotonic) -> None:
        self._pauses, self._clock = pauses, clock
        self.answers = 0
        self._failures = 0
        self._pause_count = 0
        self._reason = UNAVAILABLE
        self._troubled_at: float | None = None
        self._paused_at = 0.0
        self._resume_at = 0.0
        self._probing = False
        self._changed = asyncio.Event()

    @property
    def is_open(self) -> bool:
        return self._failures >= FAILURES_TO_OPEN

    @property
    def admits(self) -> bool:
        return self._clock() >= self._resume_at and not (self.is_open and self._probing)

    async def wait(self, patience_s: float) -> None:
        """Returns once a call may go. Raises Fault if the trouble outlasts `patience_s`."""
        while not self.admits:
            now = self._clock()
            blip_s = min(patience_s, self._pauses.blip_s)
            limit_s = patience_s if self._reason == RATE_LIMITED else blip_s
            give_up_at = (self._troubled_at or now) + limit_s
            if max(now, self._resume_at) >= give_up_at:
                raise Fault(self._reason, "not called, since its last calls failed")
            wake_at = self._resume_at if now < self._resume_at else give_up_at
            with suppress(TimeoutError):
                async with asyncio.timeout(wake_at - now):
                    await self._changed.wait()

    def enter(self) -> bool:
        """Starts a call, and says whether it is the probe, which must end in `end_probe`."""
        if self.is_open:
            self._probing = True
        return self.is_open

    def end_probe(self) -> None:
        self._probing = False
        self._changed.set()
        self._changed = asyncio.Event()

    def answered(self) -> None:
        self.answers += 1
        self._failures = self._pause_count = 0
        self._troubled_at = None

    def failed(self, fault: Fault, started_at: float) -> None:
        now = self._clock()
        self._reason = fault.reason
        self._troubled_at = self._troubled_at or now
        if fault.reason != RATE_LIMITED:
            self._failures += 1
        pause_s = fault.retry_after_s or 0.0
        # Calls that were already under way say nothing new, and must not lengthen the pause.
        if (self.is_open or fault.reason == RATE_LIMITED) and started_at >= self._paused_at:
            doubled_s = self._pauses.first_probe_s * 2 ** min(self._pause_count, 10)
            pause_s = pause_s or min(doubled_s, self._pauses.max_probe_s)
            self._pause_count += 1
            self._paused_at = now
        self._resume_at = max(self._resume_at, now + pause_s)
