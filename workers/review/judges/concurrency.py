"""How many calls a judge gets at once. The number follows what its server will take."""

import asyncio
import time
from collections import deque

from remand.workers.review.judges.pauses import Pauses

# Trying for more costs a pause whenever it fails, so it is rare next to that pause.
_SETTLE_PAUSES = 10
_GROWTH = 0.1


class ConcurrencyLimit:
    """A first-come queue whose limit drops on overload and grows back with each answer."""

    def __init__(self, most: int, calls_per_minute: int | None, pauses: Pauses) -> None:
        self._pauses = pauses
        self.limit = float(most)
        self.in_flight = 0
        self._most = most
        self._spacing_s = 60 / calls_per_minute if calls_per_minute else 0.0
        self._next_at = 0.0
        self._grow_at = 0.0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def acquire(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._hand_out()
        try:
            await turn
            if self._spacing_s:
                now = time.monotonic()
                start_at = max(now, self._next_at)
                self._next_at = start_at + self._spacing_s
                await asyncio.sleep(start_at - now)
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self.in_flight -= 1
        self._hand_out()

    def answered(self) -> None:
        if time.monotonic() >= self._grow_at:
            self.limit = min(self._most, self.limit + max(_GROWTH, 1 / self.limit))

    def throttled(self, retry_after_s: float | None) -> None:
        """Refusals come back first, so the calls still out are the ones the server took."""
        self.limit = max(1.0, min(self.limit, self.in_flight - 1))
        settle_s = max(self._pauses.min_settle_s, _SETTLE_PAUSES * (retry_after_s or 0))
        self._grow_at = time.monotonic() + min(settle_s, self._pauses.max_settle_s)

    def _hand_out(self) -> None:
        while self._waiting and self.in_flight < int(self.limit):
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self.in_flight += 1
                turn.set_result(None)
