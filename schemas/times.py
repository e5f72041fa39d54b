"""Times, all in UTC: RFC 3339 to the millisecond on the wire, and whole hours, days and weeks."""

from datetime import UTC, datetime
from functools import lru_cache

HOUR_S = 3600
DAY_S = 24 * HOUR_S
WEEK_S = 7 * DAY_S
_FIRST_MONDAY_S = 4 * DAY_S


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


def hour_of(epoch_s: float) -> float:
    return epoch_s // HOUR_S * HOUR_S


def day_of(epoch_s: float) -> float:
    return epoch_s // DAY_S * DAY_S


def week_of(epoch_s: float) -> int:
    """The number of the week, which starts on Monday in UTC."""
    return int((epoch_s - _FIRST_MONDAY_S) // WEEK_S)


def week_start(week: int) -> float:
    return week * WEEK_S + _FIRST_MONDAY_S
