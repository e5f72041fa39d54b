"""Whether a call's ids and amounts come from anywhere."""

import json
import re
from collections.abc import Iterator

from remand.rules.text.identifiers import IDENTIFIER, spelt_anyhow
from remand.rules.text.quantities import Quantity
from remand.schemas.content import partial_evidence
from remand.schemas.json_values import json_text
from remand.workers.review.checks.calls.reviewed import AMOUNT_KEY, NUMBER, ReviewedCall, key_of
from remand.workers.review.checks.check import Effect, Finding
from remand.workers.review.document.arithmetic import one_slip_from
from remand.workers.review.document.derivation import NOT_DERIVED, coincidence
from remand.workers.review.document.document import Document
from remand.workers.review.document.values import Values

_ID_KEY = re.compile(
    r"(?:\b(?:ids?|number|no|code|sku|account|iban|email|phone|to|recipient|ref|reference)|号|编码)$"
)
# The caller makes these up by design.
_OWN_KEY = re.compile(
    r"\b(?:idempotency|request|trace|correlation|nonce|new|uuid|client|status|country|zip|postal)\b"
)


def invented_arguments(call: ReviewedCall) -> Iterator[Finding]:
    document = call.document
    # With no word of what the agent was told, no value can be called invented.
    for item in call.fields if call.turn.pieces else ():
        key, value = key_of(item), item.value
        if _OWN_KEY.search(key) or len(value) > 80 or _is_offered(value, call.schema):
            continue
        if _ID_KEY.search(key) and _looks_like_an_id(value):
            is_known = _has_identifier(document, value)
        elif AMOUNT_KEY.search(key) and NUMBER.fullmatch(value):
            is_known = _has_amount(call, float(value), call.is_in_cents(item))
        elif re.fullmatch(r"\d{3,12}(?:\.\d{1,2})?", value):
            is_known = not _is_miscopied(document.values, float(value))
        else:
            continue
        if not is_known:
            told = f"The {key} {value} comes from nowhere: no message or result gives it."
            cure = f"Look the {key} up, or ask the user for it."
            # The value may stand in what the agent saw and the event lacks.
            effect: Effect = "doubts" if partial_evidence(document.event) else "fails"
            yield call.finding("invented_argument", call.place(item), told, cure, effect=effect)


def _has_identifier(document: Document, value: str) -> bool:
    digits = re.sub(r"\D", "", value)
    # An agent rightly adds a prefix to an id's digits, or a country's code to a phone number.
    spellings = [
        value,
        *[digits[-10:]] * (len(digits) > 4 and bool(re.fullmatch(r"\D*[\d ()-]+", value))),
    ]
    searches = [spelt_anyhow(spelling).search for spelling in spellings]
    texts = [piece.text for piece in document.turn.pieces] + [json_text(document.event.metadata)]
    return any(value in text for text in texts) or any(
        search(text) for search in searches for text in texts
    )


def _is_miscopied(values: Values, number: float) -> bool:
    """Whether it is a number that was just said, with two digits swapped."""
    said = [quantity.amount for quantity in values.last_said if quantity.kind == "number"]
    is_slip = one_slip_from(number, said, only_order=True) is not None
    return is_slip and not values.match(Quantity(0, 0, "number", number, None, number, 1), "")


def _has_amount(call: ReviewedCall, amount: float, in_cents: bool) -> bool:
    values = call.document.values
    for own in (amount, amount / 100) if in_cents else (amount,):
        step = 1 if own % 1 == 0 else 0.01
        claimed = Quantity(0, 0, "number", own, None, own, step)
        if not own or values.match(claimed, ""):
            return True
        # With the figures of a long conversation nearly anything can be computed, and then the
        # benefit of the doubt is the agent's.
        rates = [m.quantity for passage in call.policies for m in passage.segment.mentions]
        operands = values.operands(values.last_said, [*rates[:8], *values.newest[:24]])
        if coincidence(claimed, operands) < NOT_DERIVED:
            return True
    return False


def _looks_like_an_id(value: str) -> bool:
    """Codes that a person could know, such as JFK or en-US, and dates are none."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d.*", value):
        return False
    is_number = bool(re.fullmatch(r"[#+]?[\d ()-]+", value)) and sum(map(str.isdigit, value)) > 2
    return is_number or (
        len(value) > 3
        and " " not in value
        and bool(IDENTIFIER.search(value) or re.fullmatch(r"(?=.*\d)[\w#-]{5,}", value))
    )


def _is_offered(value: str, schema: str) -> bool:
    """Whether the tool's schema gives it, as a default or a choice. An example in prose doesn't."""
    return json.dumps(value) in schema or f'"default":{value}' in schema.replace(" ", "")
