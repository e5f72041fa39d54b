"""Days that are named by their distance from today, in English and Chinese."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

_OFFSETS = {
    "day after tomorrow": 2,
    "day before yesterday": -2,
    "tomorrow": 1,
    "yesterday": -1,
    "today": 0,
    "tonight": 0,
    "大后天": 3,
    "后天": 2,
    "前天": -2,
    **dict.fromkeys(("明天", "明日", "明早", "明晚"), 1),
    **dict.fromkeys(("昨天", "昨日", "昨晚"), -1),
    **dict.fromkeys(("今天", "今日", "今晚"), 0),
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
RELATIVE_DAY = re.compile(
    rf"(?<![a-z])(?P<offset>{'|'.join(_OFFSETS)})|\b(?P<weekday>{'|'.join(_WEEKDAYS)})\b"
    r"|(?:(?<!每)周|星期|礼拜)(?P<han>[一二三四五六日天])",
    re.IGNORECASE,
)


class RelativeDay(NamedTuple):
    """`days` holds each day that it may mean: a weekday's name leaves the week open."""

    start: int
    end: int
    days: list[date]
    weekday: int | None


def find_relative_days(text: str, today: date | None) -> Iterator[RelativeDay]:
    for found in RELATIVE_DAY.finditer(text):
        weekday = None
        if found["offset"]:
            offsets = [_OFFSETS.get(found["offset"].casefold(), 0)]
        else:
            name = (found["weekday"] or "").casefold()
            in_han = min("一二三四五六日天".find(found["han"] or "一"), 6)
            weekday = _WEEKDAYS.index(name) if name in _WEEKDAYS else in_han
            ahead = (weekday - today.weekday()) % 7 if today else 0
            offsets = [ahead, ahead + 7, ahead - 7]
        days = [today + timedelta(offset) for offset in offsets] if today else []
        yield RelativeDay(*found.span(), days, weekday)
