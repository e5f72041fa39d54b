"""Numbers, amounts, dates and times of day in English and Chinese text."""

import math
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from remand.rules.matching.fold import single_spaced
from remand.rules.matching.view import View
from remand.rules.text.numerals import (
    HAN_SCALES,
    ORDINALS,
    SCALES,
    WORDS,
    read_chinese,
    read_english,
)
from remand.rules.text.units import CURRENCY_SIGNS, UNITS


class Quantity(NamedTuple):
    """A quantity, at `start` to `end` in the text.

    A number's `value` is in the base `unit` (s, month, m, g, l, %, USD and so on), and `amount` is
    what was counted: "2 weeks" has value 1209600, unit s and amount 2. `step` is the value of its
    last significant digit. A date's value is YYYYMMDD with zeros for the parts left out, and a
    time's is the minutes since midnight.
    """

    start: int
    end: int
    kind: Literal["number", "date", "time"]
    value: float
    unit: str | None = None
    amount: float = 0.0
    step: float = 0.0


def _any_of(words: Iterable[str]) -> str:
    return "|".join(re.escape(word) for word in sorted(words, key=lambda w: (-len(w), w)))


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_YEAR = r"[12]\d{3}"
_HAN = "零〇一二两三四五六七八九"
_FEW = rf"(?:\d{{1,2}}|[{_HAN}十]{{1,3}})"
_WORD = rf"(?:{_any_of([*WORDS, *SCALES])})\b"
_MERIDIEM = r"[ap](?:\.m\b\.?|m\b)"
_DAYPART = "morning|afternoon|evening|night"
_SHORT_SCALES = {"k": 1e3, "grand": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_QUARTERS = {"一刻": 15, "半": 30, "三刻": 45}
_FRACTIONS = {"½": 0.5, "¼": 0.25, "¾": 0.75}

# Trying the full pattern only where one of these stands is several times faster than a search.
_START = re.compile(
    rf"[\d$€£¥￥½¼¾半{_HAN}十百凌早上中下晚傍]|(?<![a-z])(?:[-−](?=\d)|an? (?=[dfhmwy])|half|noon"
    rf"|(?:a )?quarter|{_DAYPART}"
    rf"|midnight|usd|eur|gbp|cny|jpy|hkd|rmb|{_any_of(w[:3] for w in {*WORDS, *SCALES, *_MONTHS})})"
)
_QUANTITY = re.compile(
    rf"""
    (?P<y1>{_YEAR})(?P<sep>[-/.])(?P<m1>1[0-2]|0?[1-9])(?P=sep)(?P<d1>{_DAY})(?!\d)
  | (?P<y7>20\d\d)-(?P<m7>1[0-2]|0[1-9])(?![\d-])
  | (?P<m2>{_DAY})[/.](?P<d2>{_DAY})[/.](?P<y2>{_YEAR})(?!\d)
  | (?P<d3>{_DAY})(?:st|nd|rd|th)?\ (?:of\ )?(?P<m3>{_MONTH})(?:\ ?,?\ (?P<y3>{_YEAR})(?!\d))?
  | (?P<m4>{_MONTH})\.?(?=,?\ (?:of\ )?\d)(?:\ (?P<d4>{_DAY})(?:st|nd|rd|th)?\b(?![:%]|[.,]\d))?
        (?:\ ?,?\ (?:of\ )?(?P<y4>{_YEAR})(?!\d))?(?<=[\dtdh])
  | (?:(?P<y5>{_YEAR}|[{_HAN}]{{4}})\ ?年\ ?)?(?P<m5>{_FEW})\ ?月(?:\ ?(?P<d5>{_FEW})\ ?[日号])?
  | (?P<y6>{_YEAR}|[{_HAN}]{{4}})\ ?年
  | (?:(?P<past>half|(?:a\ )?quarter)\ (?P<way>past|to)\ |(?P<daypart>{_DAYPART})\ )
        (?P<told>1[0-2]|0?[1-9])(?::(?P<minutes>[0-5]\d))?(?![\d:])
        (?!\ ?{_MERIDIEM})(?:\ in\ the\ (?P<when>{_DAYPART}))?
  | (?P<told2>1[0-2]|0?[1-9])(?::(?P<minutes2>[0-5]\d))?(?:\ o.?clock)?
        \ (?:in\ the\ (?P<when2>{_DAYPART})|at\ night)
  | (?P<part>凌晨|早上|上午|中午|下午|傍晚|晚上)?\ ?(?P<hour>{_FEW})
        (?: [:：](?P<minute>[0-5]?\d)(?::[0-5]\d)?(?!\d)(?:\ ?(?P<half1>{_MERIDIEM}))?
          | (?:\.(?P<dotted>[0-5]\d))?\ ?(?P<half2>{_MERIDIEM})
          | (?=\ ?(?:-|–|to)\ ?\d\d?(?::\d\d)?\ ?{_MERIDIEM})
          | (?:(?<=between\ \d)|(?<=between\ \d\d))(?=\ and\ \d\d?(?::\d\d)?\ ?{_MERIDIEM})
          | \ o'clock
          | (?(part)|(?:(?<=\d)|(?=点(?:半|[一三]刻|钟))))
            \ ?[点时](?:(?P<quarters>半|[一三]刻)|(?P<fen>{_FEW})分|钟)? )
  | (?P<tenths>[一二两三四五六七八九1-9])
        (?: \.?(?P<discount>[一二三四五六七八九1-9])?折(?![叠扣算合])
          | 成(?![员本功为人年品果绩交熟立长就不])(?P<odd>[一二三四五六七八九](?![个天年]))? )
  | (?P<noon>noon|midnight)\b
  | (?P<percent>百分之)?(?P<minus>(?<![\w)%.°-])[-−])?(?:(?P<sign>{_any_of(CURRENCY_SIGNS)})\ ?)?
    (?: (?:(?P<whole>\d{{1,3}})\ )?(?P<over>[1-7])/(?P<under>[2348])(?![\d/])
      | (?P<before>\d{{0,3}})(?P<vulgar>[½¼¾])
      | (?P<comma>\d{{1,3}}(?:\.\d{{3}}){{0,3}},\d\d?)(?=\ ?[%€])
      | (?P<digits>\d{{1,3}}(?:,\d{{3}}){{1,6}}(?!\d)(?:\.\d{{1,20}})?|\d{{1,30}}(?:\.\d{{1,20}})?)
            (?:(?:st|nd|rd|th)\b)?
      | (?P<words>(?:{_WORD}(?:(?:\ |-|(?<=hundred)\ and\ |(?<=thousand)\ and\ ){_WORD}){{0,12}}))
            (?P<plus>\ and\ a\ half)?
      | (?P<ordinal>{_any_of(ORDINALS)})\b
      | (?P<han>[{_HAN}十][{_HAN}十百千万亿]{{0,20}}(?:点[{_HAN}]{{1,6}})?|(?<=之)百)
            (?P<ban>个半)?
      | (?P<half>half(?:\ an?|(?=[-\ ]))|半)
      | (?P<article>an?(?=\ )) )
    (?P<scale>[\ -]?(?:{_any_of(SCALES)})\b|(?:bn|mn|k)\b|(?(sign)[mb]\b|(?!))
        |\ grand\b(?!\ [a-z]{4})
        |\ ?[多余]?(?:[十百千]?[万亿]亿?|[百千](?![克米瓦分])))?
    """,
    re.VERBOSE,
)
_UNIT = re.compile(rf"[ -]?[多余]?({_any_of(UNITS)})(?:(?<![a-z])|(?![a-z]))")
_COUNTER = re.compile("[个位名人次件种项条家只本张台部倍届层场份片粒颗座所辆章期级类]")
# As in 三十六块五 and 36元5角2分, but not in 五块一斤, where the digit counts something else.
_CHANGE = re.compile(
    r"([1-9一二三四五六七八九两])(?:[毛角](?:([1-9一二三四五六七八九])分?)?|(?![\w.])|(?=[的了钱]))"
)
_RANGE = re.compile(r" ?(?:-|–|—|~|～|to|or|and|至|到) ?")
_CLOSING = re.compile(rf" ?(?:-|–|to|and|until) ?(\d\d?)(?::\d\d)? ?({_MERIDIEM})")
_SPAN_OF_TIME = re.compile(r"\b(?:within|in|for|after|takes?|about|over|than|to|lasts?|is) $")
# The verb in "page 7 may print", and a weekday's digit, though not the count in 每周三次.
_NO_QUANTITY = re.compile(
    r"may(?<=\d may)(?= (?!(?:at|and|to|in|for|or|on)\b)[a-z])"
    r"|(?:周|星期|礼拜)(?<!每周)[一二三四五六](?!次)"
)
_HUGE = {"million", "billion", "trillion", "万", "亿"}


def find_quantities(text: str) -> list[Quantity]:
    """Every quantity in the text, in order. Their spans don't overlap.

    Any run of white space counts as one space, so a line may wrap inside a quantity.
    """
    view = single_spaced(View("", text))
    found = _scan(view.text)
    if view.text != text:
        for n, quantity in enumerate(found):
            start, end = view.original(quantity.start, quantity.end)
            found[n] = quantity._replace(start=start, end=end)
    return found


def _scan(text: str) -> list[Quantity]:
    # İ is the one letter whose lower case is longer. Models write dates with non-breaking hyphens.
    lowered = text.replace("İ", "I").replace("\u2011", "-")
    lowered = _NO_QUANTITY.sub(lambda word: "_" * len(word[0]), lowered).lower()
    found: list[Quantity] = []
    position = 0
    while start := _START.search(lowered, position):
        position = start.end()
        match = _QUANTITY.match(lowered, start.start())
        quantity = match and (_date(match) or _time(match) or _tenths(match) or _number(match))
        if match and quantity:
            if found and (whole := _hours_and_minutes(found[-1], quantity, lowered)):
                found.pop()
                quantity = whole
            elif found and _RANGE.fullmatch(lowered, found[-1].end, quantity.start):
                found[-1] = _range_start(found[-1], quantity, match["scale"] or "")
            found.append(quantity)
            position = quantity.end
        elif match:
            position = match.end()
    return found


def same_quantity(claimed: Quantity, given: Quantity) -> bool:
    """Whether `given` bears out `claimed`, which may be vaguer: a year for a day, or no unit."""
    if claimed.kind == given.kind == "date":
        parts = zip(date_parts(claimed), date_parts(given), strict=True)
        return all(part in (0, other) for part, other in parts)
    if {claimed.kind, given.kind} == {"date", "number"}:
        year, month, _ = date_parts(claimed if claimed.kind == "date" else given)
        number = given if claimed.kind == "date" else claimed
        return year == number.amount > 0 and (claimed.kind == "number" or not month)
    if claimed.kind != given.kind:
        return False
    if claimed.unit == given.unit:
        return math.isclose(claimed.value, given.value, rel_tol=1e-9)
    return None in (claimed.unit, given.unit) and math.isclose(claimed.amount, given.amount)


def date_parts(date: Quantity) -> tuple[int, int, int]:
    """Year, month and day, with zero for what the text leaves out."""
    value = int(date.value)
    return value // 10000, value // 100 % 100, value % 100


def _integer(text: str | None) -> int:
    if not text:
        return 0
    if text[:3] in _MONTHS:
        return _MONTHS.index(text[:3]) + 1
    return int(text) if text.isdecimal() else int(read_chinese(text))


def _date(match: re.Match[str]) -> Quantity | None:
    if not match.lastgroup or not re.fullmatch("[ymd][1-7]", match.lastgroup):
        return None
    form = match.lastgroup[1]
    groups = match.groupdict()
    year, month, day = (_integer(groups.get(part + form)) for part in "ymd")
    if month > 12 or (form == "2" and "." in match[0] and day <= 12):
        month, day = day, month
    if month > 12 or day > 31 or not (year or month) or (form == "4" and not (year or day)):
        return None
    return Quantity(*match.span(), "date", year * 10000 + month * 100 + day)


def _time(match: re.Match[str]) -> Quantity | None:
    if match["noon"]:
        return Quantity(*match.span(), "time", 720 if match["noon"] == "noon" else 0)
    if told := match["told"] or match["told2"]:
        return _time_in_words(match, int(told))
    if not match["hour"]:
        return None
    hour = _integer(match["hour"])
    minute = _integer(match["minute"] or match["dotted"] or match["fen"])
    closing = _CLOSING.match(match.string, match.end())
    shared = closing[2] if closing and not match["half1"] and not match["half2"] else None
    half = (match["half1"] or match["half2"] or shared or " ")[0]
    part = match["part"]
    if hour > 24:
        return Quantity(*match.span("hour"), "number", hour, None, hour, 1)
    if closing and shared and 8 <= hour < 12:
        # "9-5 pm" starts in the morning, and "9-11 pm" doesn't.
        half = "a" if int(closing[1]) % 12 < hour else half
    if half == "p" or part in ("下午", "傍晚", "晚上") or (part == "中午" and hour < 3):
        hour = 0 if (part, hour) == ("晚上", 12) else hour % 12 + 12
    elif half == "a" or part == "凌晨":
        hour %= 12
    return Quantity(
        *match.span(), "time", hour % 24 * 60 + _QUARTERS.get(match["quarters"], minute)
    )


def _time_in_words(match: re.Match[str], hour: int) -> Quantity:
    """As in "quarter to 5" and "6:30 in the evening"."""
    minute = int(match["minutes"] or match["minutes2"] or 0)
    if match["past"]:
        minute = (30 if match["past"] == "half" else 15) * (1 if match["way"] == "past" else -1)
    daypart = match["daypart"] or match["when"] or match["when2"] or (match["told2"] and "night")
    if daypart:
        hour = hour % 12 + 12 * (daypart != "morning")
    return Quantity(*match.span(), "time", (hour * 60 + minute) % 1440)


def _tenths(match: re.Match[str]) -> Quantity | None:
    """三成 is 30%, and 八五折 is 85% of the price."""
    if not match["tenths"]:
        return None
    percent = 10 * _integer(match["tenths"]) + _integer(match["discount"] or match["odd"])
    return Quantity(*match.span(), "number", percent, "%", percent, 1 if percent % 10 else 10)


def _hours_and_minutes(hours: Quantity, rest: Quantity, text: str) -> Quantity | None:
    """As in "2 hours and 15 minutes" and 3小时25分, which are counted in minutes."""
    is_short = rest.kind == "number" and not rest.unit and text.startswith("分", rest.end)
    if (
        (hours.unit, hours.value) != ("s", 3600 * hours.amount)
        or not (is_short or (rest.unit, rest.value) == ("s", 60 * rest.amount))
        or not 0 < rest.amount < 60
        or text[hours.end : rest.start] not in ("", " ", " and ")
    ):
        return None
    minutes = 60 * hours.amount + rest.amount
    return Quantity(hours.start, rest.end + is_short, "number", 60 * minutes, "s", minutes, 60)


def _number(match: re.Match[str]) -> Quantity | None:
    text, (start, end) = match.string, match.span()
    counted = _counted(match)
    if counted is None:
        return None
    amount, step = counted
    scale = _scale(match["scale"] or "")
    unit, factor = None, 1.0
    # "a second" is seldom a time, and "1990s" never.
    if (named := _UNIT.match(text, end)) and not (
        named[1] in ("s", "second") and (match["article"] or match["ordinal"] or amount % 10 == 0)
        and named[0] != " s" and not named[0].startswith("-")
    ):  # fmt: skip
        unit, factor = UNITS[named[1]]
        end = named.end()
        if text.startswith(" and a half", end):
            amount, end = amount + 0.5, end + len(" and a half")
        elif named[1] in ("元", "块") and (change := _CHANGE.match(text, end)):
            tenths, cents = (_integer(digit) for digit in change.groups())
            amount, step, end = amount + tenths / 10 + cents / 100, 0.01, change.end()
    if match["ordinal"] or text[start - 1 : start] == "第":
        unit, factor, end = None, 1.0, match.end()
    if match["sign"]:
        unit, factor = CURRENCY_SIGNS[match["sign"]], 1.0
    elif match["percent"]:
        unit, factor = "%", 1.0
    if unit is None and scale == 1 and _needs_unit(match, amount):
        return None
    before = text[max(start - 9, 0) : start]
    if match["article"] and amount * scale == 1 and not _SPAN_OF_TIME.search(before):
        return None
    amount = float(f"{amount * scale:.15g}") * (-1 if match["minus"] else 1)
    value = float(f"{amount * factor:.15g}")
    return Quantity(start, end, "number", value, unit, amount, step * scale * factor)


def _counted(match: re.Match[str]) -> tuple[float, float] | None:
    """The number before any scale or unit, and the value of its last significant digit."""
    if digits := match["digits"] or (match["comma"] or "").replace(".", "").replace(",", "."):
        whole, _, decimals = digits.replace(",", "").partition(".")
        zeros = len(whole) - len(whole.rstrip("0") or "0")
        return float(digits.replace(",", "")), 10.0 ** (-len(decimals) or zeros)
    if match["over"]:
        return int(match["whole"] or 0) + int(match["over"]) / int(match["under"]), 0
    if match["vulgar"]:
        return int(match["before"] or 0) + _FRACTIONS[match["vulgar"]], 0
    if words := match["words"] or match["ordinal"]:
        amount = read_english(words) + (0.5 if match["plus"] else 0)
        return amount, SCALES.get(words.split()[-1], 1)
    if han := match["han"]:
        return read_chinese(han) + (0.5 if match["ban"] else 0), HAN_SCALES.get(han[-1], 1)
    if match["half"] or match["article"]:
        return (0.5 if match["half"] else 1), 0
    return None


def _scale(written: str) -> float:
    word = written.strip(" -多余")
    if word in SCALES or word in _SHORT_SCALES:
        return SCALES.get(word) or _SHORT_SCALES[word]
    return math.prod(HAN_SCALES[character] for character in word)


def _needs_unit(match: re.Match[str], amount: float) -> bool:
    """Whether the words are, without a unit, more likely an idiom: "one of", 一些, 十分."""
    if han := match["han"]:
        is_compound = len(han) > 1 and any(character in HAN_SCALES for character in han)
        is_counted = amount > 1 and _COUNTER.match(match.string, match.end())
        return not (is_compound or is_counted)
    return bool(match["half"] or match["article"] or match["words"] == "one")


def _range_start(first: Quantity, last: Quantity, scale: str) -> Quantity:
    """The start of a range takes the scale and unit of its end, as in "3 to 5 days"."""
    if first.kind != "number" or last.kind != "number" or not last.amount:
        return first
    times = _scale(scale) if scale.strip(" -") in _HUGE else 1
    if first.amount * times < last.amount and first.unit in (None, last.unit):
        first = first._replace(
            value=first.value * times, amount=first.amount * times, step=first.step * times
        )
    if first.unit is None and last.unit and first.amount < last.amount:
        factor = last.value / last.amount
        return first._replace(value=first.amount * factor, unit=last.unit, step=first.step * factor)
    return first
