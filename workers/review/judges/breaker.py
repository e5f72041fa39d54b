"""Keeps calls away from a judge that is down or has asked for a pause."""

import asyncio
import time
from contextlib import suppress

from remand.workers.review.judges.faults import RATE_LIMITED, UNAVAILABLE, Fault

FAILURES_TO_OPEN = 5
FIRST_PAUSE_S = 0.5
MAX_PAUSE_S = 10.0
# A case that can't be held still sits out a blip of this length.
BLIP_S = 5.0


class Breaker:
    """Opens after a run of failures, then lets one call through now and then until one is answered.

    Times are monotonic.
    """

    def __init__(self) -> None:
        self.answers = 0
        self._failures = 0
        self._pauses = 0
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
        return time.monotonic() >= self._resume_at and not (self.is_open and self._probing)

    async def wait(self, patience_s: float) -> None:
        """Returns once a call may go. Raises Fault if the trouble outlasts `patience_s`."""
        while not self.admits:
            now = time.monotonic()
            limit_s = patience_s if self._reason == RATE_LIMITED else min(patience_s, BLIP_S)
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
        self._failures = self._pauses = 0
        self._troubled_at = None

    def failed(self, fault: Fault, started_at: float) -> None:
        now = time.monotonic()
        self._reason = fault.reason
        self._troubled_at = self._troubled_at or now
        if fault.reason != RATE_LIMITED:
            self._failures += 1
        pause_s = fault.retry_after_s or 0.0
        # Calls that were already under way say nothing new, and must not lengthen the pause.
        if (self.is_open or fault.reason == RATE_LIMITED) and started_at >= self._paused_at:
            pause_s = pause_s or min(FIRST_PAUSE_S * 2 ** min(self._pauses, 10), MAX_PAUSE_S)
            self._pauses += 1
            self._paused_at = now
        self._resume_at = max(self._resume_at, now + pause_s)
