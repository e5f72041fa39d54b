"""Timestamps as people and spreadsheets spell them, turned into ISO 8601."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from remand.schemas.config.input import DateOrder
from remand.schemas.errors import BadRecord

_MAX_CHARS = 80
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII)
_EPOCH_NUMBER = re.compile(r"(\d{9,10})(\d{3}|\d{6}|\d{9})?(\.\d+)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_CHINESE = re.compile(r"(\d{4}) ?年(?: ?(\d\d?) ?月(?: ?(\d\d?) ?[日号])?)?")
# Abbreviations with one meaning. CST, IST and BST each stand for several zones.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9}


def iso_timestamp(text: str, order: DateOrder | None, field: str) -> str:
    """The date, or date and time, in ISO 8601. A month or a year alone means its first day."""
    try:
        if _ISO.fullmatch(text):
            datetime.fromisoformat(text)
            return text
        if len(text) > _MAX_CHARS:
            raise ValueError
        return _respell(unicodedata.normalize("NFKC", text).strip(), order)
    except BadRecord as error:
        raise BadRecord(error.cause, f"`{field}`: {error}") from None
    except (ValueError, OverflowError):
        raise BadRecord(
            "invalid_date",
            f"`{field}` is not a date that can be read; write it as 2026-05-01, "
            "or as 2026-05-01T09:30:00+08:00",
        ) from None


@lru_cache(maxsize=1024)
def _respell(text: str, order: DateOrder | None) -> str:
    if re.fullmatch(r"[12]\d{3}", text):
        return f"{text}-01-01"
    if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d([0-5]\d)?", text):
        text = f"{text[:8]}T{text[8:]}"
    elif match := _EPOCH_NUMBER.fullmatch(text):
        fraction = float("0." + (match[2] or "") + (match[3] or ".0")[1:])
        return _write(_EPOCH + timedelta(seconds=int(match[1]) + fraction), timed=True)
    with suppress(ValueError):
        return _write(datetime.fromisoformat(text), timed=len(text) > len("2026-05-01"))
    if re.fullmatch(r"[\d.,]+", text) and text.count(".") != 2:
        raise ValueError  # A spreadsheet's day number, or some other count.
    text = _CHINESE.sub(lambda m: f"{m[1]}-{m[2] or 1}-{m[3] or 1} ", text)
    text = re.sub(r"(\d\d?)[时点](\d\d?)分(?:(\d\d?)秒)?", lambda m: ":".join(m.groups("00")), text)
    text = re.sub(
        r"([上下])午 ?([\d:]+)", lambda m: m[2] + (" AM" if m[1] == "上" else " PM"), text
    )
    # dateutil reads GMT+8 the POSIX way, as eight hours behind. People mean ahead.
    text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)", "", text)
    return _parse(_YEAR_LAST.sub(lambda match: _year_first(match, order), text))


def _year_first(match: re.Match[str], order: DateOrder | None) -> str:
    first, second, year = int(match[1]), int(match[3]), match[4]
    if order is None:
        # Only countries that put the day first write dots.
        if first > 12 or first == second or (match[2] == "." and second <= 12):
            order = "dmy"
        elif second > 12:
            order = "mdy"
        else:
            raise BadRecord(
                "ambiguous_date",
                f"{match[0]} may have the day or the month first; write it as YYYY-MM-DD, "
                "or set `input.date_order` to dmy or mdy",
            )
    day, month = (first, second) if order == "dmy" else (second, first)
    moment = datetime.strptime(f"{year} {month} {day}", "%Y %m %d" if year[2:] else "%y %m %d")
    return moment.date().isoformat()


def _parse(text: str) -> str:
    from dateutil import parser

    # Parsing against two defaults shows which parts the text itself gave.
    one, other = (
        parser.parse(text, default=datetime(year, 1, 1, hour), tzinfos=_zone)
        for year, hour in ((2000, 0), (2004, 1))
    )
    if one.year != other.year:
        raise ValueError
    return _write(one, timed=one.hour == other.hour)


def _zone(name: str | None, offset_s: int | None) -> int | None:
    if offset_s is not None or name is None:
        return offset_s
    if name not in _ZONE_HOURS:
        raise ValueError
    return _ZONE_HOURS[name] * 3600


def _write(moment: datetime, timed: bool) -> str:
    return moment.isoformat().replace("+00:00", "Z") if timed else moment.date().isoformat()
