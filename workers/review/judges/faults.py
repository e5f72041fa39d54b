"""The ways in which a judge can fail to rule. None of them is ever a PASS or a FAIL."""

import re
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
    402: "the account is out of credit",
    403: "check api_key and its permissions",
    404: "check base_url and model",
}
# Vendors tell these apart only in the body, by a code or else in words.
_OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|insufficient.balance|billing_(hard_limit|not_active)|credit balance"
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|string_above_max_length|request.too.large"
    r"|maximum (context|model) length|exceeds? the (available )?context|(prompt|input) is too long"
    r"|input token count.{0,40}exceeds"
)
_FILTERED = re.compile(r"content_filter|content_policy_violation|responsibleaipolicyviolation")
_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|not permitted|not allowed|deprecated"
)
_OPTIONAL_FIELDS = ("max_tokens", "temperature", "thinking")
_MAX_BODY_CHARS = 4000


class Fault(Exception):
    """No result. The message is ours: a server's may quote the key or the reviewed text.

    `unsupported` names a field of the request that the model doesn't take. A fault `is_final` if
    the same request would meet it again.
    """

    def __init__(
        self,
        reason: str,
        message: str,
        *,
        retry_after_s: float | None = None,
        issues: list[Issue] | None = None,
        billed: bool = True,
        unsupported: str | None = None,
        is_final: bool = False,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after_s = retry_after_s
        self.issues = issues or []
        self.billed = billed
        self.unsupported = unsupported
        self.is_final = is_final


def http_fault(status: int, headers: Mapping[str, str], body: object = "") -> Fault:
    """The fault behind an HTTP status that isn't a success."""
    if 400 <= status < 500 and (named := fault_in(body, f"HTTP {status}")):
        return named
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


def fault_in(body: object, origin: str) -> Fault | None:
    """The fault that an error's body names, where that says more than its status."""
    text = str(body)[:_MAX_BODY_CHARS].lower()
    if _OUT_OF_CREDIT.search(text):
        return Fault(REJECTED, f"{origin}: the account is out of credit", billed=False)
    if _TOO_LONG.search(text):
        message = f"{origin}: the case is over the model's context, or its tokens for a minute"
        return Fault(INPUT_TOO_LONG, message, billed=False)
    if _FILTERED.search(text):
        return Fault(REFUSED, f"{origin}: a content filter blocked the case", billed=False)
    field = next((name for name in _OPTIONAL_FIELDS if name in text), None)
    if field and _UNSUPPORTED.search(text):
        message = f"{origin}: the model does not take `{field}`"
        return Fault(REJECTED, message, billed=False, unsupported=field)
    return None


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
