"""Mask personal data and secrets in a record, keeping every length and so every offset."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import msgspec
from ahocorasick_rs import AhoCorasick
from jsonpointer import resolve_pointer
from msgspec import Struct

from remand.rules.matching.pii import REGIONS, find_pii
from remand.rules.matching.secrets import find_secrets
from remand.rules.matching.strict_json import readings
from remand.rules.matching.view import Span, View
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.schemas.verdict import EvidenceSpan

T = TypeVar("T")

MASK = "*"
# Fields of our own structs that records are joined, routed or dated by.
_KEPT_FIELDS = frozenset(
    {"id", "agent", "model", "models", "policy", "policy_name", "timestamp", "origin", "reviewer"}
    | {"triggered_rules", "judge_calls", "cost", "sampling"}
)
_KEPT_ENDINGS = ("_id", "_hash", "_version", "_at")
_SHORTEST = 6
# Masking too much costs a judge little, so more countries' layouts are tried than a rule would.
_REGIONS = (*REGIONS, "GB", "DE", "FR", "IN", "SA", "EG")


def redact(value: T) -> T:
    """A copy with e-mail addresses, phone, card, IBAN and ID numbers, keys and tokens masked.

    What is recognised in one place is masked in all, as a quote may have lost the words that gave
    it away. A number in JSON that is masked becomes a string.
    """
    spans_in = cache(_sensitive_spans)
    found: set[str] = set()

    def collect(text: str) -> str:
        found.update(text[start:end] for start, end in spans_in(text))
        return text

    _rebuild(value, collect)
    if not found:
        return value
    known = AhoCorasick(list(found))

    def mask(text: str) -> str:
        matches = known.find_matches_as_indexes(text, overlapping=True)
        return _masked(text, ((start, end) for _, start, end in matches))

    masked: T = _rebuild(value, mask)
    return masked


def _sensitive_spans(text: str) -> list[Span]:
    if len(text) < _SHORTEST:
        return []
    return [
        view.original(start, end)
        for view in readings(View("", text))
        for _, start, end in chain(find_secrets(view.text), find_pii(view.text, regions=_REGIONS))
    ]


def _masked(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans):
        if end > position:
            start = max(start, position)
            pieces += [text[position:start], MASK * (end - start)]
            position = end
    return "".join([*pieces, text[position:]])


def _rebuild(value: Any, change: Callable[[str], str], event: Any = None) -> Any:
    """`event` is the nearest enclosing record's event, already changed, as JSON."""
    if isinstance(value, str):
        return change(value)
    if type(value) is int:
        text = change(str(value))
        return text if MASK in text else value
    if isinstance(value, dict):
        changed: dict[Any, Any] = {}
        for index, (key, item) in enumerate(value.items()):
            name = change(key) if isinstance(key, str) else key
            if name in changed:  # Two masked keys of one length would swallow each other.
                name = name[: -len(str(index))] + str(index)
            if type(item) in (str, int) and str(item).isdigit():
                # Only its key can tell a phone number from any other.
                digits = change(f"{key}: {item}")[-len(str(item)) :]
                changed[name] = digits if MASK in digits else item
            else:
                changed[name] = _rebuild(item, change, event)
        return changed
    if isinstance(value, list | tuple):
        items = [_rebuild(item, change, event) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return _rebuild_struct(value, change, event) if isinstance(value, Struct) else value


def _rebuild_struct(record: Struct, change: Callable[[str], str], event: Any) -> Struct:
    changes = {}
    if isinstance(own_event := getattr(record, "event", None), Event):
        changes["event"] = _rebuild(own_event, change)
        event = msgspec.to_builtins(changes["event"])
    for name in record.__struct_fields__:
        value = getattr(record, name)
        kept = name in changes or name in _KEPT_FIELDS or name.endswith(_KEPT_ENDINGS)
        if not kept and not isinstance(value, int):
            changes[name] = _rebuild(value, change, event)
    # A quote may hold only part of a masked value, so it is cut again from the masked event.
    if event and isinstance(record, ScoredClaim | EvidenceSpan):
        path = record.path if isinstance(record, ScoredClaim) else record.place or ""
        whole = resolve_pointer(event, path, None)
        if isinstance(whole, str) and len(whole[record.start : record.end]) == len(record.text):
            changes["text"] = whole[record.start : record.end]
    return msgspec.structs.replace(record, **changes)
