"""The ways in which a judge can fail to rule. None of them is ever a PASS or a FAIL."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from remand.schemas.verdict import Issue

TIMEOUT = "judge_timeout"
UNAVAILABLE = "judge_unavailable"
RATE_LIMITED = "judge_rate_limited"
TRUNCATED = "judge_truncated"
MALFORMED = "judge_malformed"
INCOMPLETE = "judge_incomplete"
INVENTED_QUOTE = "judge_invented_quote"
REFUSED = "judge_refused"
REJECTED = "judge_rejected"
INPUT_TOO_LONG = "judge_input_too_long"
OUT_OF_TURNS = "judge_out_of_turns"
UNSURE = "judge_unsure"
ERROR = "judge_error"
OVER_BUDGET = "over_budget"

# Time cures these, so a case can be held until it has.
OUTAGES = frozenset({TIMEOUT, UNAVAILABLE, RATE_LIMITED})
RETRIED = OUTAGES | {TRUNCATED, MALFORMED, INCOMPLETE, INVENTED_QUOTE}
CALL_FAULTS = RETRIED | {REFUSED, REJECTED, INPUT_TOO_LONG, OUT_OF_TURNS, UNSURE, ERROR}

_MAX_WAIT_S = 3600.0
_HINTS = {
    400: "check model, response_format, extra_body and the model's context length",
    401: "check api_key",
    403: "check api_key and its permissions",
    404: "check base_url and model",
}


class Fault(Exception):
    """No result. The message is ours: a server's may quote the key or the reviewed text."""

    def __init__(
        self,
        reason: str,
        message: str,
        *,
        retry_after_s: float | None = None,
        issues: list[Issue] | None = None,
        billed: bool = True,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after_s = retry_after_s
        self.issues = issues or []
        self.billed = billed


def http_fault(status: int, headers: Mapping[str, str]) -> Fault:
    """The fault behind an HTTP status that isn't a success."""
    message = f"HTTP {status}" + (f": {_HINTS[status]}" if status in _HINTS else "")
    if status in (408, 504):
        # The model may have run to the end behind the gateway that gave up on it.
        return Fault(TIMEOUT, message)
    if status == 429:
        reason = RATE_LIMITED
    elif status >= 500 or status == 409:
        reason = UNAVAILABLE
    else:
        reason = INPUT_TOO_LONG if status == 413 else REJECTED
    return Fault(reason, message, retry_after_s=_retry_after_s(headers), billed=False)


def connection_fault() -> Fault:
    return Fault(UNAVAILABLE, "the connection failed")


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    wait_s = None
    with suppress(KeyError, ValueError):
        wait_s = parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    with suppress(KeyError, ValueError):
        wait_s = float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        wait_s = float(headers["retry-after-ms"]) / 1000
    return min(wait_s, _MAX_WAIT_S) if wait_s is not None and wait_s > 0 else None
