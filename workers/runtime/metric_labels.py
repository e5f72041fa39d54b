"""Metric labels whose values come from events."""

OTHER = "other"
_MAX_CHARS = 64


class CappedLabel:
    """Passes the first `limit` values through, so that a sender can't flood Prometheus."""

    def __init__(self, limit: int = 200) -> None:
        self._limit = limit
        self._seen: set[str] = set()

    def __call__(self, value: str) -> str:
        value = value[:_MAX_CHARS]
        if value not in self._seen:
            if len(self._seen) >= self._limit:
                return OTHER
            self._seen.add(value)
        return value
