"""Looking a value up in the evidence, however either of them spells it."""

import re
from datetime import date
from itertools import islice
from typing import Literal, NamedTuple

from propcache.api import cached_property

from remand.rules.text.identifiers import spelt_anyhow
from remand.rules.text.quantities import Quantity, date_parts
from remand.rules.text.relative_dates import find_relative_days
from remand.rules.text.units import CURRENCIES
from remand.rules.text.words import term_of
from remand.workers.review.document.derivation import Operands
from remand.workers.review.document.figures import Figure
from remand.workers.review.document.index import EvidenceIndex
from remand.workers.review.document.segments import Segmented
from remand.workers.review.document.table import Records
from remand.workers.review.document.turn import Turn, as_date

# Each search for an identifier reads all the evidence.
_MAX_SEARCHES = 24
_NEWEST = 4
FEW_FIGURES = 12
_MAX_SEARCHED = 20_000
_WORKING_DAYS = re.compile(r"(?:working|business).day|工作日", re.IGNORECASE)
_SHORT_DATE = re.compile(r"(?<![\d/-])(?:\d\d-\d\d|\d\d?/\d\d?)(?![\d/-])")


class Match(NamedTuple):
    """`how` is given, or vaguer than what is given, or only said by the user or the agent."""

    how: Literal["given", "vaguer", "said"]
    figure: Figure | None = None


class Values:
    def __init__(self, turn: Turn, index: EvidenceIndex) -> None:
        self._turn, self._index = turn, index
        self._searched: dict[str, bool] = {}

    def match(self, claimed: Quantity, text: str) -> Match | None:
        """`text` is what the quantity was found in."""
        given, said = self._index.figures, self._index.said_figures
        if figure := given.equal(claimed):
            return Match("given", figure)
        if figure := given.implying(claimed, text):
            return Match("vaguer", figure)
        if figure := said.equal(claimed) or said.implying(claimed, text):
            return Match("said", figure)
        if claimed.kind == "date":
            _, month, day = date_parts(claimed)
            if self._has_short_date(month, day):
                return Match("given")
            is_named = any((month, day) == (d.month, d.day) for d in self._named_days)
            return Match("said") if is_named or f"#{day} number" in self._index.said_terms else None
        hour = f"#{claimed.value // 60 % 12 or 12:.0f} number"
        is_hour = claimed.kind == "time" and not claimed.value % 60
        if is_hour and any(
            f"{claimed.value // 60:02.0f}" in d.split("-") for d in self._short_dates
        ):
            # What looks like a short date may be a slot, such as 08-13.
            return Match("vaguer")
        return Match("said") if is_hour and hour in self._index.said_terms else None

    def _has_short_date(self, month: int, day: int) -> bool:
        """A record may write a day as 03-19 or 3/19, which alone could be a range or a ratio."""
        spellings = (f"{month:02}-{day:02}", f"{month:02}/{day:02}", f"{month}/{day}")
        return not self._short_dates.isdisjoint(spellings)

    @cached_property
    def _short_dates(self) -> set[str]:
        texts = (piece.text[:_MAX_SEARCHED] for piece, _ in self._index.texts[-_MAX_SEARCHES:])
        return set(islice((d for text in texts for d in _SHORT_DATE.findall(text)), 400))

    def match_identifier(self, written: str) -> Match | None:
        if (term := term_of(written)) in self._index.terms:
            return Match("given")
        if term in self._index.said_terms:
            return Match("said")
        if written not in self._searched and len(self._searched) < _MAX_SEARCHES:
            search = spelt_anyhow(written).search
            self._searched[written] = any(
                search(segment.text) for _, known in self._index.texts for segment in known.segments
            )
        return Match("vaguer") if self._searched.get(written) else None

    def is_named(self, day: date) -> bool:
        return day in self._named_days

    def day_given(self, day: date) -> Figure | None:
        claimed = Quantity(0, 0, "date", day.month * 100 + day.day)
        return self._index.figures.equal(claimed) or self._index.figures.implying(claimed, "")

    def operands(self, shown: list[Quantity], near: list[Quantity]) -> Operands:
        totals = [total for records in self._records for total in records.totals[:40]]
        counts = [count for records in self._records[:2] for count in records.counts]
        # A computed figure shares no word with its operands, so where they are few, all are near.
        near = [*near, *self.last_said, *self.newest * (len(self.newest) <= FEW_FIGURES)]
        given = self._turn.today, self._asked, self._prices, self._working_days
        return Operands(shown, near, self.newest, totals, counts, *given)

    @cached_property
    def _prices(self) -> list[Quantity]:
        prompts = [known for piece, known in self._index.texts if piece.role == "system"]
        return [q for q in _quantities(prompts, 200) if q.unit in CURRENCIES]

    @cached_property
    def _working_days(self) -> list[int]:
        segments = (segment for _, known in self._index.texts[::-1] for segment in known.segments)
        mentions = islice((m for segment in segments for m in segment.mentions), 1000)
        counts = (m.quantity.amount for m in mentions if _WORKING_DAYS.search(m.written))
        return list(dict.fromkeys(int(count) for count in counts if 0 < count < 400))[:4]

    @cached_property
    def days(self) -> set[date]:
        """The days that the evidence gives by their dates. The year may be left to today's."""
        today, terms = self._turn.today, self._index.terms | self._index.said_terms
        dates = (int(term[1:-5]) for term in terms if term.endswith(" date"))
        found = (
            as_date(n // 10000 or (today.year if today else 0), n // 100 % 100, n % 100)
            for n in dates
        )
        return set(filter(None, found))

    @cached_property
    def _named_days(self) -> list[date]:
        """Today, and the days that the user or a result names by their distance from it."""
        today = self._turn.today
        texts = [p.text[:2000] for p in self._turn.pieces if p.role != "system"][-40:]
        found = (
            day for text in texts for named in find_relative_days(text, today) for day in named.days
        )
        return [today, *found] if today else []

    @cached_property
    def last_said(self) -> list[Quantity]:
        said = [known for piece, known in self._index.texts if piece.role in ("user", "assistant")]
        return _quantities(said[-_NEWEST:][::-1], 16)

    @cached_property
    def _asked(self) -> list[Quantity]:
        said = [known for piece, known in self._index.texts if piece.role == "user"]
        return [q for q in _quantities(said[-2:][::-1], 8) if q.kind == "number" and q.amount < 1e4]

    @cached_property
    def _results(self) -> list[Segmented]:
        return [known for p, known in self._index.texts[::-1] if p.role in ("source", "result")]

    @cached_property
    def newest(self) -> list[Quantity]:
        return _quantities(self._results, 200)

    @cached_property
    def _records(self) -> list[Records]:
        return [known.records for known in self._results[:8] if known.fields]


def _quantities(texts: list[Segmented], most: int) -> list[Quantity]:
    mentions = (m for known in texts for segment in known.segments for m in segment.mentions)
    return list({m.term: m.quantity for m in islice(mentions, 5 * most)}.values())[:most]
