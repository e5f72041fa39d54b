"""The quantities in the sources, and which of them bears out a claimed one."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from remand.rules.text.quantities import Quantity, date_parts
from remand.workers.review.document.terms import is_content, quantity_term

_AT_LEAST = re.compile(r"(?:over|more than|at least|above|超过|逾|至少) ?$")
_AT_MOST = re.compile(r"(?:under|less than|fewer than|nearly|almost|below|近|不到) ?$")
_ROUGHLY = re.compile(r"(?:about|around|roughly|approximately|some|~|约|大概) ?$")
_SECONDS_A_MONTH = 30.4 * 86400
_MAX_TERMS_SUMMED = 12


class Figure(NamedTuple):
    """A quantity in a source: its term, and the words that it is written in.

    `lasts` marks a time that something holds for, as in "valid for 30 days".
    """

    term: str
    written: str
    lasts: bool


class Mention(NamedTuple):
    """A quantity in a sentence, with the content terms around it."""

    quantity: Quantity
    term: str
    written: str
    around: dict[str, float]

    def fit(self, other: "Mention") -> float:
        """How much of their surroundings two mentions share."""
        return sum(min(near, other.around.get(term, 0)) for term, near in self.around.items())

    def rival(self, others: Iterable["Mention"]) -> "Mention | None":
        """The quantity that this one most likely stands in for."""
        kind = dimension(self.quantity)
        alike = [other for other in others if dimension(other.quantity) == kind]
        best = max(alike, key=self.fit, default=None)
        # Bare numbers count all sorts of things, so only their neighbours can tie them.
        return best if best and (kind != "#number" or self.fit(best) >= 0.5) else None

    def clash(self, rival: "Mention") -> str:
        return f"it says {self.written} where the source says {rival.written}"


def mentions(text: str, words: list[str | Quantity], terms: list[str]) -> list[Mention]:
    found = []
    for n, word in enumerate(words):
        if isinstance(word, Quantity):
            around: dict[str, float] = {}
            for side in (terms[max(n - 12, 0) : n][::-1], terms[n + 1 : n + 13]):
                near = 1.0
                for term in side:
                    if is_content(term) and term[0] != "#":
                        around[term] = max(near, around.get(term, 0))
                    near *= 0.9 if term[0] == "_" else 0.5 if term[0] in ",#" else 0.8
            found.append(Mention(word, terms[n], text[word.start : word.end], around))
    return found


def dimension(quantity: Quantity) -> str:
    """What a quantity measures. Two of one dimension can contradict each other."""
    if not quantity.unit and quantity.end - quantity.start == 4 and 1500 <= quantity.value <= 2100:
        return "#date"
    return "#s" if quantity.unit == "month" else f"#{quantity.unit or quantity.kind}"


class Figures:
    """Add every quantity, then look them up."""

    def __init__(self) -> None:
        self._exact: dict[str, Figure] = {}
        self._vaguer: dict[str, Figure] = {}
        self._by_size: defaultdict[str, list[tuple[float, Figure]]] = defaultdict(list)
        self._sorted = False

    def add(self, quantity: Quantity, text: str) -> None:
        lasts = quantity.unit in ("s", "month") and text.endswith(" for ", 0, quantity.start)
        figure = Figure(quantity_term(quantity), text[quantity.start : quantity.end], lasts)
        if figure.term in self._exact:
            return
        self._exact[figure.term] = figure
        vaguer = []
        if quantity.kind == "date":
            year, month, day = date_parts(quantity)
            vaguer += [f"#{year} number", f"#{day} number", f"#{month * 100} date"]
            vaguer += [f"#{year * 10000 + month * 100} date", f"#{month * 100 + day} date"]
        elif quantity.kind == "number":
            vaguer.append(f"#{abs(quantity.amount):.15g} number")
            self._by_size[dimension(quantity)].append((_size(quantity), figure))
        for term in vaguer:
            self._vaguer.setdefault(term, figure)

    def equal(self, claimed: Quantity) -> Figure | None:
        return self._exact.get(quantity_term(claimed))

    def implying(self, claimed: Quantity, before: str) -> Figure | None:
        """A figure of which the claimed one is a vaguer form. `before` is the text up to it."""
        if figure := self._vaguer.get(quantity_term(claimed)):
            return figure
        if claimed.kind == "date":
            # The year is often given apart from the day.
            year, month, day = date_parts(claimed)
            has_year = f"#{year} number" in self._exact or f"#{year} number" in self._vaguer
            return self._exact.get(f"#{month * 100 + day} date") if has_year else None
        if claimed.kind == "time":
            return None
        return self._exact.get(f"#{claimed.amount:.15g} number") or self._rounded(claimed, before)

    def _rounded(self, claimed: Quantity, before: str) -> Figure | None:
        if not self._sorted:
            for figures in self._by_size.values():
                figures.sort()
            self._sorted = True
        size, before = _size(claimed), before.lower()
        below = above = 0.0
        if _AT_LEAST.search(before):
            above = 0.25
        elif _AT_MOST.search(before):
            below = 0.15
        elif _ROUGHLY.search(before):
            below = above = 0.08
        elif claimed.value and (claimed.step >= 1e5 or claimed.amount % 1):
            below = above = min(claimed.step / 2 / abs(claimed.value), 0.04)
        elif claimed.unit == "month":
            below = above = 0.015
        figures = self._by_size.get(dimension(claimed), [])
        if dimension(claimed) == "#date":
            return None
        first = bisect_left(figures, size * (1 - below), key=lambda entry: entry[0])
        last = bisect_right(figures, size * (1 + above), key=lambda entry: entry[0])
        return figures[first][1] if first < last else None


def is_derived(claimed: Quantity, given: list[Quantity]) -> bool:
    """Whether the claimed amount is the sum, difference or product of two given ones."""
    if claimed.kind != "number" or claimed.amount < 3:
        return False
    numbers = [q for q in given if q.kind == "number"][:_MAX_TERMS_SUMMED]
    for n, first in enumerate(numbers):
        for second in numbers[:n]:
            results = []
            if first.unit == second.unit == claimed.unit:
                results = [first.value + second.value, abs(first.value - second.value)]
            elif claimed.unit and {first.unit, second.unit} == {claimed.unit, None}:
                results = [first.value * second.value]
            if any(abs(result - claimed.value) < 1e-6 for result in results):
                return True
    return False


def _size(quantity: Quantity) -> float:
    return quantity.value * (_SECONDS_A_MONTH if quantity.unit == "month" else 1)
