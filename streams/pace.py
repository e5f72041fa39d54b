"""How much one transaction may hold, so that it ends in time under a quota or on a slow link."""

import logging

from remand.streams.results import SLICE_BYTES

log = logging.getLogger(__name__)

_FIRST_BYTES = 2 * 1024 * 1024
_MAX_BYTES = 64 * 1024 * 1024
# Far below the 15 minutes that a broker allows by default.
_MAX_LIFETIME_S = 160


class Pace:
    """Outlives the clients, since a transaction that times out can cost the worker its producer.

    `lifetime_s` is the timeout for transactions. It grows only for a result that is too large to
    be written in time even by itself.
    """

    def __init__(self, lifetime_s: float) -> None:
        self.max_bytes: float = _FIRST_BYTES
        self.lifetime_s = self._usual_lifetime_s = lifetime_s
        self._growth = 2.0
        self._failures_alone = 0

    def note(self, size: int, took_s: float, committed: bool) -> None:
        """Take in how a transaction with this many bytes of outputs went."""
        aim_s = self._usual_lifetime_s / 4
        if committed:
            self._failures_alone = 0
        if committed and took_s <= aim_s:
            if size > self.max_bytes / 2:
                self.max_bytes = min(self.max_bytes * self._growth, _MAX_BYTES)
        elif took_s > aim_s and size > SLICE_BYTES:
            self._slow_down(size, took_s, committed)

    def _slow_down(self, size: int, took_s: float, committed: bool) -> None:
        if not committed and size > self.max_bytes:
            self._failures_alone += 1
            if self._failures_alone % 2 == 0 and self.lifetime_s * 2 <= _MAX_LIFETIME_S:
                self.lifetime_s *= 2
        # A quota lets a burst through before it bites, so one quick commit proves little.
        self._growth = 1.1
        self.max_bytes = max(min(self.max_bytes, size) / (2 if committed else 4), SLICE_BYTES)
        if not committed:
            log.warning(
                "a transaction of %d bytes failed after %.0f s; the next hold at most %d",
                *(size, took_s, self.max_bytes),
            )
