"""When the event behind a verdict was published, and when its words were said."""

import time
from contextlib import suppress
from datetime import datetime

from remand.schemas.times import DAY_S, parse_time
from remand.schemas.verdict import Verdict

_DATE_CHARS = len("2026-05-01")


def published_at(verdict: Verdict) -> float:
    try:
        return parse_time(verdict.timestamp) - verdict.latency_ms / 1000
    except ValueError:
        return time.time()


def said_at(verdict: Verdict) -> float:
    """The latest time that the records allow. A time with no zone may be 12 hours behind UTC."""
    published_s, text = published_at(verdict), verdict.event and verdict.event.timestamp
    if text:
        with suppress(ValueError, OverflowError):
            slack_s = 0 if datetime.fromisoformat(text).tzinfo else DAY_S / 2
            slack_s += DAY_S if len(text) <= _DATE_CHARS else 0
            return min(published_s, parse_time(text) + slack_s)
    return published_s


def age_s(verdict: Verdict) -> float:
    return time.time() - said_at(verdict)
