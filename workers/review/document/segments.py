"""A text of the evidence, cut into segments and tokenised once however often it comes back."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from cachetools import LRUCache, cached
from propcache.api import cached_property

from remand.rules.text.quantities import Quantity, date_parts
from remand.rules.text.sentences import split_sentences
from remand.rules.text.units import UNITS
from remand.rules.text.words import BREAK, content_of, is_identifier, split_words, terms_of
from remand.workers.review.document.figures import Figures, Mention, dimension, mentions
from remand.workers.review.document.records import (
    NAMING_KEY,
    Field,
    key_words,
    read_fields,
    read_tables,
    unescaped,
)
from remand.workers.review.document.table import Records
from remand.workers.review.models.ngrams import chance_of

MAX_VALUE = 120
_MAX_CHARS = 400
_MAX_RUN = 130
_MAX_QUOTE = 2000
# A conversation repeats its earlier messages in every event.
_CACHED_CHARACTERS, _MAX_CACHED = 1_500_000, 150_000
_PAUSES = (re.compile(r"[;；]\s*"), re.compile(r"[，、]|,\s+"), re.compile(r"\s+"))
_SPOKEN = {"true": "yes", "false": "no", "null": "unknown", "none": "unknown"}
_BLOB = re.compile(r"[A-Za-z\d+/=_-]{200}")
_IN_CENTS = re.compile(r"\bcents?\b|\bminor(?: units?)?$|[(（]分[)）]|\bfen$")
_MONTH_NAMES = "date january february march april may june july august september october november"
_MONTHS = terms_of([*_MONTH_NAMES.split(), "december"])
_IS_ORDER, _GOES_ON = 0.9, 0.1


@dataclass(slots=True, eq=False)
class Segment:
    """A sentence, or a run of fields. `text` is for reading; `start` to `end` is what is quoted.

    `keys` are what it is looked up by. `record` is where its record starts in the text, and
    `outermost` where the outermost record around it does.
    """

    start: int
    end: int
    text: str
    is_field: bool = False
    record: int | None = None
    outermost: int | None = None
    terms: list[str] = field(default_factory=list)
    content: list[str] = field(default_factory=list)
    keys: frozenset[str] = frozenset()
    mentions: list[Mention] = field(default_factory=list)


class Segmented:
    """Threads share it, so nothing changes it once it is made.

    `orders` holds the sentences that are addressed to an agent, which are among no `segments`.
    """

    def __init__(self, text: str, is_untrusted: bool) -> None:
        self.size, self.fields = len(text), read_fields(text)
        self.is_json = bool(self.fields)
        found = list(_field_segments(self.fields) if self.fields else self._cut_prose(text))
        self.segments: list[Segment] = []
        self.orders: list[Segment] = []
        self.figures = Figures()
        self.terms: set[str] = set()
        self.prose_terms: set[str] = set()
        bar = _IS_ORDER
        for segment in found:
            is_order = is_untrusted and chance_of("order", segment.text) >= bar
            self._add(segment, is_order)
            bar = _GOES_ON if is_order else _IS_ORDER

    @cached_property
    def records(self) -> Records:
        return Records(self.fields)

    def _cut_prose(self, text: str) -> Iterator[Segment]:
        position = 0
        for start, end, cells in read_tables(text):
            yield from _prose_segments(text, position, start)
            yield from _field_segments(cells, whole_records=True)
            self.fields += cells
            position = end
        yield from _prose_segments(text, position, len(text))

    def _add(self, segment: Segment, is_order: bool) -> None:
        words = split_words(segment.text)
        segment.terms = terms = terms_of(words)
        segment.content = content_of(terms)
        if is_order:
            self.orders.append(segment)
            return
        segment.mentions = mentions(segment.text, words, terms)
        keys = keys_of(terms)
        for word, term in zip(words, terms, strict=True):
            if isinstance(word, Quantity):
                self.figures.add(word, segment.text)
                keys.append(dimension(word))
                if word.kind == "date":
                    self.terms.add(_MONTHS[date_parts(word)[1]])
            elif is_identifier(term):
                self.figures.add_identifier(word, term)
                # An id such as gift_card_7 also says what it names.
                keys += (parts := terms_of([*re.findall("[a-z]{3,}", word)]))
                self.terms.update(parts)
        segment.keys = frozenset(keys)
        self.terms.update(terms)
        if not segment.is_field:
            self.prose_terms.update(terms)
        self.segments.append(segment)


def _weight(known: Segmented) -> int:
    """Its memory in characters of prose, which many figures or short lines far exceed."""
    figures = sum(len(segment.mentions) for segment in known.segments)
    weight = max(known.size, 25 * figures, 50 * len(known.segments)) + 200
    # A very long text is never kept: it takes much memory, and would push out all the others.
    return weight if weight <= _MAX_CACHED else _CACHED_CHARACTERS + 1


@cached(LRUCache(_CACHED_CHARACTERS, _weight), lock=threading.Lock())
def segmented(text: str, is_untrusted: bool = False) -> Segmented:
    return Segmented(text, is_untrusted)


def keys_of(terms: list[str]) -> list[str]:
    """What a text is looked up by: its content terms, and its pairs of neighbouring terms."""
    pairs = [a + " " + b for a, b in pairwise(terms) if a != BREAK and b != BREAK]
    return content_of(terms) + pairs


def pieces(text: str, start: int, end: int, longest: int) -> Iterator[tuple[int, int]]:
    """A span in pieces no longer than `longest`, cut at the strongest pauses."""
    while end - start > longest:
        cut = start + longest
        for pause in _PAUSES:
            if found := list(pause.finditer(text, start + longest // 3, start + longest)):
                cut = found[-1].end()
                break
        yield start, cut
        start = cut
    yield start, end


def spoken(keys: tuple[str, ...], value: str, is_string: bool) -> tuple[str, str]:
    """A field's label and value as a person would say them: `price_cents: 250` is 2.50."""
    label = ": ".join(filter(None, map(key_words, keys)))
    if not is_string and value.lower() in _SPOKEN:
        return label, _SPOKEN[value.lower()]
    if re.fullmatch(r"-?\d{1,15}", value) and _IN_CENTS.search(label):
        return _IN_CENTS.sub("", label).strip(), f"{int(value) / 100:.2f}"
    unit = label.rpartition(" ")[2]
    if (
        value[-1:].isdigit()
        and " " in label.rpartition(": ")[2]
        and unit in UNITS
        and unit not in ("min", "m", "s")
        and " per " not in label
    ):
        return label, f"{value} {unit}"
    return label, value


def _prose_segments(text: str, start: int, end: int) -> Iterator[Segment]:
    for sentence in split_sentences(text[start:end]):
        first, last = sentence[0] + start, sentence[1] + start
        # Chinese says as much in a third of the characters.
        is_dense = re.search("[一-鿿]{4}", text[first : first + 80])
        for piece in pieces(text, first, last, _MAX_CHARS // 3 if is_dense else _MAX_CHARS):
            plain = " ".join(text[piece[0] : piece[1]].replace("**", "").split())
            if not _BLOB.search(plain):
                yield Segment(*((first, last) if last - first <= _MAX_QUOTE else piece), plain)


def _field_segments(fields: list[Field], whole_records: bool = False) -> Iterator[Segment]:
    """Short fields of one record stay together, and each run starts by naming its record."""
    names = _record_names(fields)
    run: Segment | None = None
    previous: Field | None = None
    for item in fields:
        record, is_prose = item.records[-1] if item.records else None, len(item.value) > MAX_VALUE
        if run and previous:
            is_full = len(run.text.encode()) > _MAX_RUN * (3 if whole_records else 1)
            is_other = item.owner != previous.owner and (record != run.record or len(run.text) > 70)
            if is_prose or is_full or is_other:
                yield run
                run = None
        if is_prose:
            yield from _string_segments(item)
        elif run and previous:
            keys = item.keys[-1:] if item.owner == previous.owner else item.name[-2:]
            label, value = spoken(keys, item.value, item.is_string)
            is_same = item.keys == previous.keys and item.start == item.value_start - item.is_string
            run.text += f", {value}" if is_same else f"; {label}: {value}"
            run.end = item.end
        else:
            label, value = spoken(item.keys[-2:], item.value, item.is_string)
            named = [names[r] for r in item.records[-2:] if r in names and names[r] is not item]
            # A name that comes later in the record may still fall within this run.
            lead = "".join(
                f"{n.value}: " for n in named if n.start < item.start or n.start > item.end + 90
            )
            run = Segment(item.start, item.end, f"{lead}{label}: {value}", True, record)
            run.outermost = item.records[0] if item.records else None
        previous = item
    if run:
        yield run


def _record_names(fields: list[Field]) -> dict[int, Field]:
    """For each record, the first short field whose key says that it names the record."""
    names: dict[int, Field] = {}
    for item in fields:
        is_open = item.records and item.records[-1] not in names and len(item.name) == 1
        if is_open and len(item.value) <= 40 and NAMING_KEY.search(key_words(item.name[0])):
            names[item.records[-1]] = item
    return names


def _string_segments(item: Field) -> Iterator[Segment]:
    text, places = unescaped(item.raw)
    label = f"{key_words(item.keys[-1])}: " if item.keys else ""
    for segment in _prose_segments(text, 0, len(text)):
        span = (item.value_start + places[n] for n in (segment.start, segment.end))
        yield Segment(next(span), next(span), label + segment.text)
        label = ""
