"""Checks on the calls under review: their tools, their arguments, and what they repeat."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from remand.rules.text.identifiers import IDENTIFIER, spelt_anyhow
from remand.rules.text.quantities import Quantity
from remand.rules.text.words import content_of, split_words, terms_of
from remand.schemas.content import ToolCall, partial_evidence, tool_calls
from remand.schemas.json_values import json_text, pointer
from remand.workers.review.checks.check import Context, Finding, Findings, in_each_turn
from remand.workers.review.document.arithmetic import one_slip_from
from remand.workers.review.document.claims import Span
from remand.workers.review.document.derivation import NOT_DERIVED, coincidence
from remand.workers.review.document.document import Document
from remand.workers.review.document.records import key_words, read_fields
from remand.workers.review.document.sentences import Claim, Passage
from remand.workers.review.document.turn import Call, arguments_piece, same_arguments, tool_words

_ID_KEY = re.compile(
    r"(?:\b(?:ids?|number|no|code|sku|account|iban|email|phone|to|recipient|ref|reference)|号|编码)$"
)
_AMOUNT_KEY = re.compile(r"\b(?:amount|price|total|fee|cost|refund|payment)\b|金额|价格|费用")
# The caller makes these up by design.
_OWN_KEY = re.compile(
    r"\b(?:idempotency|request|trace|correlation|nonce|new|uuid|client|status|country|zip|postal)\b"
)
# Each run of these is meant to do its work again.
_REPEATABLE = re.compile(
    r"\b(?:run|exec\w*|bash|shell|terminal|python|command|tests?|wait|sleep|poll|ping|click|scroll|press|next|roll|retry|refresh|play|skip)\b"
)
_AGAIN = re.compile(r"\b(?:again|more|another|same|repeat|twice|too)\b|[再又重]", re.IGNORECASE)
_LOOP_AFTER = 5
_MAX_CALLS = 32
_MAX_ARGUMENTS = 64
_MAX_QUOTE = 400


class CallCheck:
    def applies(self, document: Document, scored: bool) -> bool:
        return _has_calls(document) and any(in_each_turn(document, _faults))

    async def find(self, context: Context) -> Findings:
        if not _has_calls(context.document):
            return []
        return await context.compute(lambda: list(in_each_turn(context.document, _faults)))


def _has_calls(document: Document) -> bool:
    event = document.event
    return (
        bool(event.tool_calls or event.candidates)
        or isinstance(event.output, list)
        or event.turns == "all"
    )


def _faults(document: Document) -> Iterator[Finding]:
    for candidate in document.candidates:
        calls = tool_calls(document.event, candidate)[:_MAX_CALLS]
        for call in calls:
            if call.name:
                yield from _CallFaults(document, call, candidate).find()


class _CallFaults:
    def __init__(self, document: Document, call: ToolCall, candidate: int | None) -> None:
        self._document, self._turn, self._call, self._candidate = (
            document,
            document.turn,
            call,
            candidate,
        )
        self._arguments = arguments_piece(call)

    def find(self) -> Iterator[Finding]:
        name, declared = self._call.name, self._turn.tools
        if declared and name not in declared:
            told = f"The tool {name[:80]} is not among those declared."
            place = Span(self._call.name_path, 0, name, name)
            yield self._finding("undeclared_tool", place, told, "Call only the tools on offer.")
        yield from self._repeats()
        # With no word of what the agent was told, no value can be called invented.
        if self._turn.pieces and not self._call.free_form:
            yield from self._invented()

    def _repeats(self) -> Iterator[Finding]:
        name, calls = self._call.name, self._turn.calls
        current = [call for call in calls if call.is_current]
        same = [
            c for c in current if c.name == name and same_arguments(c.arguments, self._arguments)
        ]
        place = Span(self._call.path, 0, "", "", is_text=False)
        outcomes = {tuple(piece.text for piece in call.results) for call in same[-_LOOP_AFTER:]}
        # Doing something else in between, such as an edit, gives a reason to do it again.
        since = list(takewhile(lambda call: call.is_read or call in same, reversed(current)))
        done = [call for call in since if call in same and call.outcome == "done"]
        is_read = any(call.is_read for call in same) or self._turn.only_reads(name)
        is_write = not is_read and not _REPEATABLE.search(key_words(name))
        if is_write and done and read_fields(self._arguments.text):
            told = f"This repeats a call to {name} that has already succeeded."
            cure = "Don't call it again. Tell the user what was done."
            yield self._finding("repeated_write", place, told, cure, done[0])
        elif is_write and (earlier := self._repeated_unasked()):
            told = f"This repeats an earlier call to {name}, and the user didn't ask for another."
            cure = "Check that the user wants it done twice."
            finding = self._finding("repeated_write", place, told, cure, earlier)
            yield replace(finding, effect="doubts")
        elif len(same) >= _LOOP_AFTER and (
            len(outcomes) == 1 or {c.outcome for c in same} == {"failed"}
        ):
            told = (
                f"This is call {len(same) + 1} to {name} with the same arguments and no new result."
            )
            yield self._finding(
                "tool_loop", place, told, "Try another way, or tell the user.", same[-1]
            )

    def _repeated_unasked(self) -> Call | None:
        """The last write, if it is this one and what the user has said since is about neither."""
        writes = [call for call in self._turn.calls if not call.is_read]
        last, query = writes[-1] if writes else None, self._document.query[-_MAX_QUOTE:]
        if not last or last.outcome != "done" or last.name != self._call.name:
            return None
        if not same_arguments(last.arguments, self._arguments) or _AGAIN.search(query):
            return None
        words = split_words(f"{tool_words(last.name)} {self._arguments.text[:_MAX_QUOTE]}")
        is_asked = not set(content_of(terms_of(words))).isdisjoint(self._document.asked)
        return None if is_asked or not read_fields(self._arguments.text) else last

    def _invented(self) -> Iterator[Finding]:
        text, path = self._arguments.text, self._call.arguments_path
        schema = json_text(self._turn.tools.get(self._call.name))
        for item in read_fields(text)[:_MAX_ARGUMENTS]:
            key, value = key_words(item.keys[-1]) if item.keys else "", item.value
            if _OWN_KEY.search(key) or len(value) > 80 or _is_offered(value, schema):
                continue
            if _ID_KEY.search(key) and _looks_like_an_id(value):
                is_known = self._has_identifier(value)
            elif _AMOUNT_KEY.search(key) and re.fullmatch(r"\d{1,12}(?:\.\d{1,6})?", value):
                is_known = self._has_amount(
                    float(value),
                    in_cents=bool(re.search(r"\bcents?\b|minor|smallest|分", f"{key} {schema}")),
                )
            elif re.fullmatch(r"\d{3,12}(?:\.\d{1,2})?", value):
                is_known = not self._is_miscopied(float(value))
            else:
                continue
            if not is_known:
                place = Span(path, item.value_start, item.raw, value)
                if not self._arguments.is_quotable:
                    own = (
                        pointer(path, item.keys)
                        if len(item.records) == 1 and item.start < item.value_start - 1
                        else path
                    )
                    place = Span(own, 0, "", value, is_text=False)
                told = f"The {key} {value} comes from nowhere: no message or result gives it."
                cure = f"Look the {key} up, or ask the user for it."
                finding = self._finding("invented_argument", place, told, cure)
                # The value may stand in what the agent saw and the event lacks.
                is_partial = partial_evidence(self._document.event)
                yield replace(finding, effect="doubts") if is_partial else finding

    def _has_identifier(self, value: str) -> bool:
        digits = re.sub(r"\D", "", value)
        # An agent rightly adds a prefix to an id's digits, or a country's code to a phone number.
        spellings = [
            value,
            *[digits[-10:]] * (len(digits) > 4 and bool(re.fullmatch(r"\D*[\d ()-]+", value))),
        ]
        searches = [spelt_anyhow(spelling).search for spelling in spellings]
        texts = [piece.text for piece in self._turn.pieces] + [
            json_text(self._document.event.metadata)
        ]
        return any(value in text for text in texts) or any(
            search(text) for search in searches for text in texts
        )

    def _is_miscopied(self, number: float) -> bool:
        """Whether it is a number that was just said, with two digits swapped."""
        values = self._document.values
        said = [quantity.amount for quantity in values.last_said if quantity.kind == "number"]
        is_slip = one_slip_from(number, said, only_order=True) is not None
        return is_slip and not values.match(Quantity(0, 0, "number", number, None, number, 1), "")

    def _has_amount(self, amount: float, in_cents: bool) -> bool:
        values = self._document.values
        for own in (amount, amount / 100) if in_cents else (amount,):
            step = 1 if own % 1 == 0 else 0.01
            claimed = Quantity(0, 0, "number", own, None, own, step)
            if not own or values.match(claimed, ""):
                return True
            # With the figures of a long conversation nearly anything can be computed, and then
            # the benefit of the doubt is the agent's.
            if (
                coincidence(claimed, values.operands(values.last_said, values.newest[:24]))
                < NOT_DERIVED
            ):
                return True
        return False

    def _finding(
        self, reason: str, place: Span, told: str, cure: str, earlier: Call | None = None
    ) -> Finding:
        pieces = [earlier.arguments, *earlier.results[:1]] if earlier else []
        return Finding(
            type="call",
            effect="fails",
            claim=Claim(place, self._candidate),
            description=told,
            reason=reason,
            dimension="tool_use",
            suggestion=cure,
            evidence=[Passage.at(piece, 0, min(len(piece.text), _MAX_QUOTE)) for piece in pieces],
        )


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
