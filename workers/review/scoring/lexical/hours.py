"""Claims about opening hours, against a source that lists them by weekday."""

import re
from typing import NamedTuple

from remand.rules.text.quantities import find_quantities
from remand.workers.review.document.records import Field
from remand.workers.review.document.segments import Segment
from remand.workers.review.document.sentences import Passage
from remand.workers.review.document.turn import Piece

_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = (
    r"(?:\b(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|satur|sun(?=day))(?:days?)?\b"
    r"|(?:周|星期)[一二三四五六日天])"
)
_KEY = re.compile(rf"{_DAY}|sat|sun", re.IGNORECASE)
_DAYS = re.compile(
    rf"(?P<first>{_DAY})(?: ?(?:-|–|to|through|thru|until|至|到) ?(?P<last>{_DAY}))?"
    r"|(?P<weekdays>weekdays?|工作日)|(?P<weekend>weekends?|周末)"
    r"|(?P<all>daily|every ?day|(?:seven|7) days|all week|每天)"
    r"|(?P<closed>closed|except|休息|不营业)"
)
_ABOUT_OPENING = re.compile(r"open|operat|hours|close|营业|开放|开门|休息")
_CLOSING = re.compile(r"(?:until|till|clos\w+(?: \w+)? at|to|到|至) ?$")
Hours = tuple[float | None, float | None]


class HoursCheck(NamedTuple):
    """How many days the claim gets right, gives wrong times for, or wrongly has open or shut."""

    right: int = 0
    wrong_times: int = 0
    wrong_days: int = 0


class Timetable:
    """The first weekly timetable found. With several, a claim can't be tied to one."""

    def __init__(self) -> None:
        self.passage: Passage | None = None
        self._days: dict[int, Hours] = {}
        self._owners: set[tuple[str, int]] = set()

    def add(self, piece: Piece, fields: list[Field]) -> None:
        for item in fields:
            if not item.keys or len(item.raw) > 60 or not _KEY.fullmatch(item.keys[-1]):
                continue
            times = [q.value for q in find_quantities(item.raw) if q.kind == "time"]
            if len(times) >= 2:
                self._owners.add((piece.path, item.owner))
                self._days[_weekday(item.keys[-1].lower())] = (times[0], times[-1])
                start = self.passage.segment.start if self.passage else item.start
                self.passage = Passage(piece, Segment(start, item.end, "hours", True))

    def check(self, claim: str) -> HoursCheck:
        claim = claim.lower()
        if len(self._owners) != 1 or not _ABOUT_OPENING.search(claim):
            return HoursCheck()
        right = wrong_times = wrong_days = 0
        for day, hours in _claimed_week(claim).items():
            listed = self._days.get(day)
            if (hours is None) != (listed is None):
                # Equal opening and closing times may mean all day or not at all.
                wrong_days += listed is None or listed[0] != listed[1]
            elif (
                hours
                and listed
                and any(h not in (None, x) for h, x in zip(hours, listed, strict=True))
            ):
                wrong_times += 1
            else:
                right += 1
        return HoursCheck(right, wrong_times, wrong_days)


def _weekday(name: str) -> int:
    return _NAMES.index(name[:3]) if name.isascii() else min("一二三四五六日天".index(name[-1]), 6)


def _day_set(match: re.Match[str]) -> set[int]:
    if match["first"]:
        first = _weekday(match["first"])
        count = (_weekday(match["last"] or match["first"]) - first) % 7 + 1
        return {(first + n) % 7 for n in range(count)}
    return set(range(5) if match["weekdays"] else range(5, 7) if match["weekend"] else range(7))


def _claimed_week(claim: str) -> dict[int, Hours | None]:
    """The hours claimed for each day named: None if shut, and (None, None) if merely open."""
    marks: list[tuple[int, set[int] | float | None]] = [
        (match.start(), None if match["closed"] else _day_set(match))
        for match in _DAYS.finditer(claim)
    ]
    marks += [(q.start, q.value) for q in find_quantities(claim) if q.kind == "time"]
    # Runs of days alternate with what is said of them, in either order.
    runs: list[set[int] | list[float | None]] = []
    here = 0
    for start, mark in sorted(marks, key=lambda entry: entry[0]):
        last, previous, here = runs[-1] if runs else None, here, start
        if isinstance(mark, set):
            if isinstance(last, set) and len(last) < 7 and start - previous < 32:
                last |= mark
            else:
                runs.append(mark)
        elif mark is None:
            runs.append([])
        elif isinstance(last, list) and len(last) == 1:
            last.append(mark)
        else:
            runs.append([None, mark] if _CLOSING.search(claim[:start][-24:]) else [mark])
    said_of: list[tuple[set[int], Hours | None]] = []
    taken: set[int] = set()
    for n, run in enumerate(runs):
        if not isinstance(run, set):
            continue
        beside = [m for m in (n - 1, n + 1) if 0 <= m < len(runs) and m not in taken]
        said = [
            m for m in beside if isinstance(runs[m], list) and (runs[m] or m < n or len(run) < 3)
        ]
        # In "except Friday, when it closes at 4" the exception is the time, not a closure.
        chosen = next((m for m in said if runs[m]), said[0] if said else None)
        hours: Hours | None = (None, None)
        if chosen is not None:
            taken.add(chosen)
            times = [*runs[chosen], None]
            hours = (times[0], times[1]) if len(times) > 1 else None
        said_of.append((run, hours))
    # What is said of fewer days overrides what is said of more.
    said_of.sort(key=lambda entry: -len(entry[0]))
    return {day: hours for days, hours in said_of for day in days}
