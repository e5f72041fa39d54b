"""The records of one text by their values, and the totals and counts that follow from them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations

from propcache.api import cached_property

from remand.rules.text.quantities import Quantity
from remand.rules.text.words import content_of, split_words, terms_of
from remand.workers.review.document.records import NAMING_KEY, Field, key_words

Key = tuple[str, ...]
_MAX_VALUE_TERMS = 24
# The group of a record that is in no list, or has shown no field of its own yet.
_ALONE = -1
_MAX_FACTORS = 5


@dataclass(slots=True, eq=False)
class Record:
    """`values` has, under each field's name, the keys of its values and where they are written."""

    start: int
    outer: "Record | None"
    group: int
    values: dict[Key, dict[Key, Field]] = field(default_factory=dict)

    @property
    def is_in_a_list(self) -> bool:
        return self.group != _ALONE

    def lineage(self) -> list["Record"]:
        return [self, *(self.outer.lineage() if self.outer else ())]


class Records:
    """`holders` finds, for the key of a value, each record that has it and under which name."""

    def __init__(self, fields: list[Field]) -> None:
        self.by_start: dict[int, Record] = {}
        self.holders: defaultdict[Key, list[tuple[Record, Key]]] = defaultdict(list)
        self._numbers: defaultdict[int, defaultdict[Key, dict[int, float]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        self._lengths: Counter[tuple[int, Key]] = Counter()
        for item in fields:
            if item.records:
                self._add(item)

    @cached_property
    def starting_with(self) -> dict[str, list[Key]]:
        """The keys of the values, by their first term."""
        found: dict[str, list[Key]] = {}
        for key in self.holders:
            found.setdefault(key[0], []).append(key)
        return found

    @cached_property
    def totals(self) -> list[float]:
        """Each list's sums and means, and its products of two columns such as count and price."""
        found: list[float] = []
        for columns in self._numbers.values():
            for column in columns.values():
                if len(column) > 1:
                    found += [sum(column.values()), sum(column.values()) / len(column)]
            for first, second in combinations(list(columns.values())[:_MAX_FACTORS], 2):
                if any(
                    all(v % 1 == 0 and 0 < v < 100 for v in c.values()) for c in (first, second)
                ):
                    products = [first[row] * second[row] for row in first.keys() & second.keys()]
                    found += [sum(products), *products[:8]]
        return found

    @cached_property
    def counts(self) -> set[int]:
        """The length of each list, and how many of its records do and don't share a value."""
        sizes = Counter(record.group for record in self.by_start.values())
        found = {*sizes.values(), *(length for length in self._lengths.values() if length > 1)}
        for key, holders in self.holders.items():
            if key[0][0] in "#@":
                continue
            for (group, _), count in Counter((r.group, name) for r, name in holders).items():
                found.update((count, sizes[group] - count))
        return found

    def _add(self, item: Field) -> None:
        record = None
        for start in item.records:
            record = self.by_start.setdefault(start, Record(start, record, _ALONE))
        assert record
        record.group = item.group
        self._lengths[record.start, item.name] += 1
        if len(item.raw) > 200 or item.raw.lower() in ("true", "false", "null", "none"):
            return
        words = split_words(item.value)
        quantities = [word for word in words if isinstance(word, Quantity)]
        key = value_keys(words)
        is_figures = len(key) == len(quantities) or (len(quantities) == 1 and len(key) == 2)
        # In a name such as "Fixed 12", the word is no unit.
        if len(key) > len(quantities) and item.name and NAMING_KEY.search(key_words(item.name[-1])):
            is_figures = False
        for own in [(quantity_key(q),) for q in quantities] if is_figures else [key]:
            if 0 < len(own) <= _MAX_VALUE_TERMS:
                record.values.setdefault(item.name, {})[own] = item
                self.holders[own].append((record, item.name))
        if len(key) == len(quantities) == 1 and quantities[0].kind == "number":
            cents = 100 if item.name and "cent" in item.name[-1].lower() else 1
            self._numbers[item.group][item.name][record.start] = quantities[0].amount / cents


def quantity_key(quantity: Quantity) -> str:
    """Fields mostly leave out a unit, and speech a year."""
    if quantity.kind == "number":
        return f"#{abs(quantity.amount):.15g}"
    return f"#{quantity.value % 10000 or quantity.value // 10000:.0f} {quantity.kind}"


def value_keys(words: list[str | Quantity]) -> Key:
    terms = zip(words, terms_of(words), strict=True)
    return tuple(content_of([quantity_key(w) if isinstance(w, Quantity) else t for w, t in terms]))
