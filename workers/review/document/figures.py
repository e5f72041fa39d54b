"""The quantities in the sources, and which of them bears out a claimed one."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from remand.rules.text.quantities import Quantity, date_parts
from remand.rules.text.words import is_content, quantity_term

_AT_LEAST = re.compile(r"(?:over|more than|at least|above|超过|逾|至少) ?$")
_AT_MOST = re.compile(r"(?:under|less than|fewer than|nearly|almost|below|近|不到) ?$")
# A small count of one of these is often rounded without a word, as 3.1 ms is to 3 ms.
_MEASURES, _FEW_UNITS = ("s", "m", "g", "l", "byte", "W"), 10
_ROUGH_MINUTES = 10
_ROUGHLY = re.compile(
    r"(?:about|around|roughly|approximately|some|~|≈|约|大概|快|将近"
    r"|(?:just|shortly|little|bit) (?:before|after|over|under)|刚过) ?$"
)
_OR_SO = re.compile(r" or so\b| ?(?:左右|前后|上下|刚过|出头)")
_BEFORE_AN_HOUR = re.compile(r"\b(?:at|by|until|till|from|before|after|between) $")
_TO = re.compile(r" ?(?:[-–—~～至到]|to|until|till) ?")
_SECONDS_A_MONTH = 30.4 * 86400
_TWELVE_HOUR = re.compile(
    r"(?:[1-9]|1[0-2]|[一二两三四五六七八九十]+)(?::\d\d|点.{0,3}| o'clock)"
    r"|(?:half|quarter) \w+ \d+"
)
# A field may give a span of time in any of these, and not say in which.
_SECONDS = (1, 60, 3600, 86400)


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

    def repeats(self, other: "Mention") -> bool:
        """Whether it stands among the very words of the other."""
        return len(self.around) > 1 and self.around.keys() == other.around.keys()

    def counterpart(self, others: Iterable["Mention"]) -> "Mention | None":
        """The quantity that this one most likely stands in for."""
        kind = dimension(self.quantity)
        alike = [other for other in others if dimension(other.quantity) == kind]
        best = max(alike, key=self.fit, default=None)
        # Bare numbers count all sorts of things, so only their neighbours can tie them.
        return best if best and (kind != "#number" or self.fit(best) >= 0.5) else None

    def difference(self, other: "Mention") -> str:
        return f"it says {self.written} where the source says {other.written}"


def mentions(text: str, words: list[str | Quantity], terms: list[str]) -> list[Mention]:
    found: list[Mention] = []
    for n, word in enumerate(words):
        if isinstance(word, Quantity):
            around: dict[str, float] = {}
            for side in (terms[max(n - 12, 0) : n][::-1], terms[n + 1 : n + 13]):
                near = 1.0
                for term in side:
                    if is_content(term) and term[0] != "#":
                        around[term] = max(near, around.get(term, 0))
                    near *= 0.9 if term[0] == "_" else 0.5 if term[0] in ",#" else 0.8
            if found and _is_a_range(text, found[-1].quantity, word):
                # What is said before or after a range is said of both its ends.
                first = found[-1].around
                around = {t: max(first.get(t, 0), around.get(t, 0)) for t in first | around}
                found[-1] = found[-1]._replace(around=around)
            found.append(Mention(word, terms[n], text[word.start : word.end], around))
    return found


def _is_a_range(text: str, first: Quantity, second: Quantity) -> bool:
    return first.kind == second.kind == "time" and bool(
        _TO.fullmatch(text, first.end, second.start)
    )


def dimension(quantity: Quantity) -> str:
    """What a quantity measures. Two of one dimension can contradict each other."""
    if not quantity.unit and quantity.end - quantity.start == 4 and 1500 <= quantity.value <= 2100:
        return "#date"
    return "#s" if quantity.unit == "month" else f"#{quantity.unit or quantity.kind}"


class Figures:
    """Add every quantity, or every other text's figures, and then look them up."""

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
            if quantity.unit:
                vaguer.append(f"#{abs(quantity.value):.15g} {quantity.unit}")
            elif 0 < quantity.amount < 1:
                vaguer.append(f"#{quantity.amount * 100:.10g} %")
            elif figure.written.isdigit() and len(figure.written) > 6:
                vaguer.append(f"#{int(figure.written[-4:])} number")
            self._by_size[dimension(quantity)].append((_size(quantity), figure))
        elif _lacks_half_of_day(figure.written):
            vaguer.append(f"#{(quantity.value + 720) % 1440:.15g} time")
        for term in vaguer:
            self._vaguer.setdefault(term, figure)

    def add_identifier(self, written: str, term: str) -> None:
        """People name an identifier by its digits, or by the last few."""
        for digits in re.findall(r"\d{2,15}", written):
            for part in (digits, digits[-4:]):
                self._vaguer.setdefault(f"#{int(part)} number", Figure(term, written, False))

    def add_all(self, other: "Figures") -> None:
        self._exact.update(other._exact)
        self._vaguer.update(other._vaguer)
        for kind, figures in other._by_size.items():
            self._by_size[kind] += figures

    def equal(self, claimed: Quantity) -> Figure | None:
        return self._exact.get(quantity_term(claimed))

    def implying(self, claimed: Quantity, text: str) -> Figure | None:
        """A figure of which the one claimed in `text` is a vaguer or rounded form."""
        if figure := self._vaguer.get(quantity_term(claimed)):
            return figure
        if claimed.kind == "date":
            # The year is often given apart from the day.
            year, month, day = date_parts(claimed)
            has_year = f"#{year} number" in self._exact or f"#{year} number" in self._vaguer
            return self._exact.get(f"#{month * 100 + day} date") if has_year else None
        if claimed.kind == "time":
            is_open = _lacks_half_of_day(text[claimed.start : claimed.end])
            reach = _ROUGH_MINUTES if is_rough(claimed, text) else 0
            offsets = sorted(range(-reach, reach + 1), key=abs)
            times = (claimed.value + half + n for n in offsets for half in (0, 720)[: 1 + is_open])
            return next(
                filter(None, (self._exact.get(f"#{t % 1440:.15g} time") for t in times)), None
            )
        before = text[: claimed.start][-16:].lower()
        finer = [claimed.value / unit for unit in (_SECONDS if claimed.unit == "s" else (1,))]
        amounts = (
            claimed.amount,
            -claimed.amount,
            *(n for n in finer if n > max(claimed.amount, 12)),
        )
        amounts += (claimed.value,) * (claimed.unit == "USD")
        terms = [f"#{amount:.15g} number" for amount in amounts]
        if not claimed.unit and claimed.amount in range(1, 13) and _BEFORE_AN_HOUR.search(before):
            terms += [f"#{claimed.amount % 12 * 60 + half:.0f} time" for half in (0, 720)]
        return next(filter(None, map(self._exact.get, terms)), None) or self._rounded(
            claimed, before, is_rough(claimed, text)
        )

    def _rounded(self, claimed: Quantity, before: str, rough: bool) -> Figure | None:
        if not self._sorted:
            for figures in self._by_size.values():
                figures.sort()
            self._sorted = True
        below = above = 0.0
        if _AT_LEAST.search(before):
            above = 0.25
        elif _AT_MOST.search(before):
            below = 0.15
        elif rough:
            below = above = 0.08
        elif claimed.value and (claimed.step >= 1000 or claimed.amount % 1):
            below = above = min(claimed.step / 2 / abs(claimed.value), 0.04)
        elif claimed.unit == "month":
            below = above = 0.015
        elif claimed.step == 1 and claimed.value > 9 and claimed.unit in ("%", "°C", "°F"):
            below = above = 0.5 / claimed.value
        elif claimed.amount and claimed.unit in _MEASURES:
            below = above = min(0.5 / abs(claimed.amount), 0.04) * (claimed.amount < _FEW_UNITS)
        if dimension(claimed) == "#date":
            return None
        for kind, size in ((dimension(claimed), _size(claimed)), ("#number", claimed.amount)):
            figures = self._by_size.get(kind, [])
            first = bisect_left(figures, size * (1 - below), key=itemgetter(0))
            if first < bisect_right(figures, size * (1 + above), key=itemgetter(0)):
                return figures[first][1]
        return None


def is_rough(quantity: Quantity, text: str) -> bool:
    """Whether the words beside a quantity say that it is approximate."""
    before = text[max(quantity.start - 16, 0) : quantity.start].lower()
    return bool(_ROUGHLY.search(before) or _OR_SO.match(text, quantity.end))


def _lacks_half_of_day(written: str) -> bool:
    return bool(_TWELVE_HOUR.fullmatch(written))


def _size(quantity: Quantity) -> float:
    return quantity.value * (_SECONDS_A_MONTH if quantity.unit == "month" else 1)
