"""Reading a chat model's reply: tolerant of its wrapping, strict about what it decides."""

import json
import re
from typing import Any

import msgspec
from msgspec import Struct, field

from remand.workers.review.judges.faults import MALFORMED, Fault

_LANDMARK = re.compile(r'\{\s*"|</?(?:think|thinking|reasoning)>')
# Each false start costs a scan of the rest, and no honest reply has this many.
_MAX_FALSE_STARTS = 200


class ReportedIssue(Struct):
    """A fault as the judge put it. Its quotes have yet to be checked."""

    dimension: str
    description: str
    quote: str | None = None
    source_quote: str | None = None


class Reply(Struct):
    """Only the decision and the scores have no default: nothing may stand in for them."""

    passed: bool = field(name="pass")
    scores: dict[str, float]
    reasoning: str | None = None
    conflict: str | None = None
    claims: dict[str, str | None] | tuple[()] | None = None
    issues: list[ReportedIssue] | None = None
    suggestion: str | None = None


def find_result(text: str) -> tuple[dict[str, Any], str]:
    """The one object with a decision that follows any reasoning, and its spelling.

    Tags count only outside JSON, so a reply may mention them. A draft inside the reasoning is no
    result, and neither are two objects that differ.
    """
    found: list[tuple[dict[str, Any], str]] = []
    thinking = False
    position = false_starts = 0
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark[0].startswith("</"):
            found, thinking = [], False
        elif landmark[0].startswith("<"):
            thinking = True
        else:
            try:
                value, position = _DECODER.raw_decode(text, landmark.start())
            except (ValueError, RecursionError):
                false_starts += 1
                if false_starts > _MAX_FALSE_STARTS:
                    raise Fault(MALFORMED, "the reply is not JSON") from None
                continue
            if "pass" in value and not thinking:
                found.append((value, text[landmark.start() : position]))
    if not found:
        raise Fault(MALFORMED, "the reply holds no JSON object with a `pass` decision")
    if any(value != found[0][0] for value, _ in found):
        raise Fault(MALFORMED, "the reply holds rulings that differ")
    return found[0]


def as_reply(result: dict[str, Any]) -> Reply:
    try:
        # Not strict, since servers without schemas write "4" and "true".
        return msgspec.convert(result, Reply, strict=False)
    except msgspec.ValidationError:
        raise Fault(MALFORMED, "the reply does not have the form that was asked for") from None


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if any(fields[name] != value for name, value in pairs):
        raise ValueError("a key has two values")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_unambiguous, strict=False)
