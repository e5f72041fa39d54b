"""Mask secrets and personal data in a record, keeping every length and so every offset."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

import msgspec
from jsonpointer import resolve_pointer
from msgspec import Struct

from remand.rules.matching.known_values import KnownValues
from remand.rules.matching.pii import KINDS, REGIONS, find_pii
from remand.rules.matching.secrets import find_secrets
from remand.rules.matching.strict_json import readings
from remand.rules.matching.view import Span, View
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.schemas.verdict import EvidenceSpan

T = TypeVar("T")

MASK = "*"
# Fields of our own structs that hold codes, or that records are joined, routed or dated by.
_KEPT_FIELDS = frozenset(
    {"id", "agent", "model", "models", "policy", "policy_name", "timestamp", "origin", "reviewer"}
    | {"triggered_rules", "crashed_rules", "judge_calls", "cost", "sampling", "metadata_hashes"}
    | {"verdict", "reason", "tier", "stage", "status", "degraded", "dimension", "type", "finding"}
    | {"label", "queue", "gate"}
)
_KEPT_ENDINGS = ("_id", "_hash", "_version", "_at")
# These are often a URL, which can hold a token.
_SOURCE_IDS = ("source_id", "chunk_id")
# Fields in which Remand or a judge may quote a part of a value.
_EXPLANATIONS = frozenset({"description", "suggestion", "resolution", "reasoning_trace"})
# Masking too much costs little, so more countries' layouts are tried than a rule would.
_REGIONS = (*REGIONS, "GB", "DE", "FR", "IN", "SA", "EG")
# Longer than any cue reaches, so that many texts can be searched as one.
_BETWEEN_TEXTS = "\n" + "\0" * 40 + "\n"
# With no key beside it, a shorter number can't be told for a card, a phone or an id.
_LEAST_SENSITIVE = 10**7
_LAST_FOUR = re.compile(r"(?:\D?\d){4}$")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")
_KEY_LIKE = re.compile(rb"[\w+/-]{16}|\d{4}(?:[ -]?\d){8}|://[^/]{1,64}@")
_UNDECODED = re.compile("[\udc80-\udcff]")


class Masker:
    """Masks, in whatever it is given, the values that were found in `found_in` or `caught`.

    Secrets and card numbers are always looked for, and with `personal` all personal data. What is
    recognised in one place is masked in all, as a quote may have lost the words that gave it away.
    With `card_endings`, a card's last four digits stay, by which an answer may name it.
    """

    def __init__(
        self,
        found_in: object,
        *,
        personal: bool,
        caught: Iterable[str] = (),
        card_endings: bool = False,
    ) -> None:
        values = {value for value in caught if value.strip(MASK)}
        for kind, value in _sensitive(found_in, personal):
            shown = kind == "card" and card_endings and not personal
            values.add(_LAST_FOUR.sub("", value) if shown else value)
        self._known = KnownValues(values) if values else None

    def __call__(self, value: T, event: Event | None = None) -> T:
        """A masked copy, in which a masked number in JSON is a string.

        `event` is the one that the value's quotes are cut from, if it doesn't hold that itself.
        """
        if self._known is None:
            return value
        masked: T = _Copier(self._known).copy(value, event and msgspec.to_builtins(event))
        return masked


def redact(value: T, *, personal: bool = True) -> T:
    """A copy with secrets and card numbers masked, and unless told not to, all personal data."""
    return Masker(value, personal=personal)(value)


def redact_letter(letter: DeadLetter, *, personal: bool) -> DeadLetter:
    """The letter, with as many bytes in its record as before."""
    headers = [{name: _readable(value)} for name, value in letter.headers]
    texts = [letter.detail, _readable(letter.key), _readable(letter.record), headers]
    mask = Masker(texts, personal=personal)

    def mask_bytes(data: bytes | None) -> bytes | None:
        text = _readable(data)
        if data is None or (masked := mask(text)) == text:
            return data
        old = data.decode(errors="surrogateescape")
        runs = [run.span() for run in re.finditer(r"\*+", masked)]
        pieces, position = [], 0
        for start, end in runs:
            size = len(old[start:end].encode(errors="surrogateescape"))
            pieces += [old[position:start], MASK * size]
            position = end
        return "".join([*pieces, old[position:]]).encode(errors="surrogateescape")

    record = mask_bytes(letter.record)
    # In Avro or Protobuf a length can look like a key's first letter, and UTF-16 has zero bytes.
    is_binary = record is not None and _CONTROL.search(record) is not None
    unmaskable = is_binary and _KEY_LIKE.search((record or b"").replace(b"\0", b"")) is not None
    masked = msgspec.structs.replace(
        letter,
        key=mask_bytes(letter.key),
        headers=[(name, mask_bytes(value)) for name, value in letter.headers],
        record=None if unmaskable else record,
        truncated=letter.truncated or unmaskable,
    )
    masked.masked = letter.masked or masked != letter
    masked.detail = mask(letter.detail)
    return masked


def _readable(data: bytes | None) -> str:
    """One character for each that `surrogateescape` gives."""
    return _UNDECODED.sub("\ufffd", (data or b"").decode(errors="surrogateescape"))


def _sensitive(value: object, personal: bool) -> Iterator[tuple[str, str]]:
    texts: list[str] = []
    _collect(value, texts)
    plain = _BETWEEN_TEXTS.join([text for text in texts if "\\" not in text])
    escaped = _BETWEEN_TEXTS.join([text for text in texts if "\\" in text])
    searched = [plain, *(view.text for view in readings(View("", escaped)) if escaped)]
    for text in searched:
        for kind, start, end in find_secrets(text, doubtful=True):
            yield kind, text[start:end]
        for kind, start, end in find_pii(text, KINDS if personal else ("card",), _REGIONS):
            yield kind, text[start:end]


def _collect(value: Any, texts: list[str]) -> None:
    """A value under a key comes with that key, which may be all that tells what it is."""
    if isinstance(value, str):
        texts.append(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) or type(item) is int:
                texts.append(f'{key}: "{item}"')
            else:
                texts.append(str(key))
                _collect(item, texts)
    elif isinstance(value, (list, tuple)):
        for item in value:
            _collect(item, texts)
    elif isinstance(value, Struct):
        for name in _open_fields(type(value)):
            if (item := getattr(value, name)) and (name == "output" or not isinstance(item, int)):
                _collect(item, texts)
    elif type(value) is int and abs(value) >= _LEAST_SENSITIVE:
        texts.append(str(value))


@cache
def _open_fields(kind: type[Struct]) -> list[str]:
    return [
        name
        for name in kind.__struct_fields__
        if name in _SOURCE_IDS or not (name in _KEPT_FIELDS or name.endswith(_KEPT_ENDINGS))
    ]


class _Copier:
    def __init__(self, known: KnownValues) -> None:
        self._known = known
        self._mask = cache(lambda text: _masked(text, known.find(text)))

    def copy(self, value: Any, event: Any) -> Any:
        """`event` is the nearest enclosing record's event, as JSON."""
        if isinstance(value, str):
            return self._mask(value)
        if type(value) is int:
            text = self._mask(str(value))
            return text if MASK in text else value
        if isinstance(value, dict):
            changed: dict[Any, Any] = {}
            for index, (key, item) in enumerate(value.items()):
                name = self._mask(key) if isinstance(key, str) else key
                if name in changed:  # Two masked keys of one length would swallow each other.
                    name = name[: -len(str(index))] + str(index)
                changed[name] = self.copy(item, event)
            return changed
        if isinstance(value, list | tuple):
            items = [self.copy(item, event) for item in value]
            return value._make(items) if hasattr(value, "_make") else type(value)(items)
        return self._copy_struct(value, event) if isinstance(value, Struct) else value

    def _copy_struct(self, record: Struct, event: Any) -> Struct:
        if isinstance(own_event := getattr(record, "event", None), Event):
            event = msgspec.to_builtins(own_event)
        changes = {}
        for name in _open_fields(type(record)):
            value = getattr(record, name)
            if name == "output" or not isinstance(value, int):
                changes[name] = self.copy(value, event)
            if name in _EXPLANATIONS:
                changes[name] = self._mask_pieces(changes[name])
        # A quote may hold only part of a masked value, so it is cut again from the masked text.
        if event and isinstance(record, ScoredClaim | EvidenceSpan):
            path = record.path if isinstance(record, ScoredClaim) else record.place or ""
            whole = resolve_pointer(event, path, None)
            if isinstance(whole, str) and len(whole[record.start : record.end]) == len(record.text):
                changes["text"] = self._mask(whole)[record.start : record.end]
        return msgspec.structs.replace(record, **changes)

    def _mask_pieces(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._mask_pieces(item) for item in value]
        return value and _masked(value, self._known.find_pieces(value))


def _masked(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans):
        if end > position:
            start = max(start, position)
            pieces += [text[position:start], MASK * (end - start)]
            position = end
    return "".join([*pieces, text[position:]])
