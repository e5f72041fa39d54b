"""Timestamps on the wire: RFC 3339, in UTC, to the millisecond."""

from datetime import UTC, datetime
from functools import lru_cache


def format_time(epoch_s: float) -> str:
    return _format_ms(round(epoch_s * 1_000_000) // 1000)


@lru_cache(maxsize=16)
def _format_ms(epoch_ms: int) -> str:
    """A busy worker stamps many verdicts with the same millisecond."""
    seconds, milliseconds = divmod(epoch_ms, 1000)
    second = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None).isoformat()
    return f"{second}.{milliseconds:03d}Z"


def parse_time(text: str) -> float:
    """Seconds since the epoch. A time without a zone is taken as UTC."""
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
