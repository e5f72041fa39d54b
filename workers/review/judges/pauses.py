"""How long to wait on a judge that is in trouble."""

from typing import NamedTuple


class Pauses(NamedTuple):
    # Between the attempts at one case.
    first_backoff_s: float = 0.25
    max_backoff_s: float = 8.0
    # Between the probes of an open breaker.
    first_probe_s: float = 0.5
    max_probe_s: float = 10.0
    # A case that can't be held still sits out a blip of this length.
    blip_s: float = 5.0
    # Between the tries of a held case.
    hold_poll_s: float = 1.0
    # Before a lowered concurrency limit may grow again.
    min_settle_s: float = 2.0
    max_settle_s: float = 60.0


DEFAULT_PAUSES = Pauses()
