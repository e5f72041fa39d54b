"""Whether a figure can be computed from others, and how likely that is to be a coincidence."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from remand.rules.text.quantities import Quantity, date_parts
from remand.rules.text.units import CURRENCIES
from remand.workers.review.document.turn import as_date

Numbers = NDArray[np.float64]
NOT_DERIVED = 1.0
_NEIGHBOURS = np.array([-7, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 7])
_MAX_SHOWN, _MAX_NEAR, _MAX_FAR = 16, 32, 90
_MAX_FACTOR = 60
_FEW = 8
_DAY_S = 86400


class Operands(NamedTuple):
    """What a figure may be computed from, by how plainly the answer rests on it.

    `shown` are the answer's other figures, `near` those of its evidence and of the last things
    said, and `far` those of the newest results. `totals` and `counts` are over their lists.
    `asked` are the user's latest figures, and `prices` the system prompt's sums of money.
    `working_days` are the spans that leave out weekends.
    """

    shown: Sequence[Quantity]
    near: Sequence[Quantity]
    far: Sequence[Quantity]
    totals: Sequence[float]
    counts: Sequence[int]
    today: date | None = None
    asked: Sequence[Quantity] = ()
    prices: Sequence[Quantity] = ()
    working_days: Sequence[int] = ()


def coincidence(claimed: Quantity, operands: Operands, is_rough: bool = False) -> float:
    """0 if the figure can be computed and none near it can, up to 1 if it can't or they all can.

    With enough operands any figure is a sum or a difference, which then proves nothing.
    """
    target, step = _scale(claimed)
    is_rounded = is_rough or step >= 1000
    stride = max(step, 0.06 * target * is_rough) if is_rounded else min(step, 1)
    # A whole number that is stated plainly is meant exactly, unless it is a share.
    slack = stride / 2 if is_rounded or step < 1 or claimed.unit == "%" else 1e-4
    # The figure itself, its neighbours by its last digit that isn't zero, and those by its last.
    targets = abs(
        target + np.array([0, *(max(step, stride) * _NEIGHBOURS), *(stride * _NEIGHBOURS)])
    )
    reached = np.zeros(len(targets), bool)
    # A figure doesn't follow from itself, as (a + b) - a would have it.
    shown, near, far = ([q for q in own if q.amount != claimed.amount] for own in operands[:3])
    operands = operands._replace(shown=shown, near=near, far=far) if claimed.amount else operands
    for depth, results in enumerate(_results(claimed, operands)):
        results = np.sort(abs(results[np.isfinite(results)]))
        first = np.searchsorted(results, targets - slack + 1e-9)
        reached |= first < np.searchsorted(results, targets + slack + 1e-9)
        if reached[0]:
            share = reached[1:].reshape(2, -1).mean(axis=1).max()
            return round(min(0.02 * depth + float(share), 0.95), 3)
    return NOT_DERIVED


def _scale(claimed: Quantity) -> tuple[float, float]:
    """The figure on a line, with the step of its last digit. Dates are in days, or months."""
    if claimed.kind == "date":
        year, month, day = date_parts(claimed)
        return float(_day_of_year(claimed) or -1) if day else 12 * year + month, 1
    if claimed.kind == "time":
        return claimed.value, 1 if claimed.value % 5 else 5
    if claimed.unit == "USD":
        return abs(claimed.value), claimed.step or 0.01
    step = claimed.step * claimed.amount / claimed.value if claimed.value else 1
    return abs(claimed.amount), abs(step) or 0.01


def _results(claimed: Quantity, operands: Operands) -> Iterator[Numbers]:
    """What can be computed, from the plainest ways to the most far-fetched."""
    near = [*operands.shown, *operands.near]
    if claimed.kind == "date" and not date_parts(claimed)[2]:
        yield _months([*near, *operands.far], operands.today)
        return
    if claimed.kind != "number":
        if claimed.kind == "date" and operands.working_days:
            yield _working_days_on(_days(near, operands.today)[:3], operands.working_days)
        yield _moments(claimed.kind, near, operands.today)
        yield _moments(claimed.kind, [*near, *operands.far], operands.today)
        return
    totals = np.array(operands.totals[:_MAX_FAR], float)
    if claimed.unit == "s":
        unit_s = claimed.value / (claimed.amount or 1)
        yield _spans(near, operands.today, unit_s)
        yield _spans([*near, *operands.far], operands.today, unit_s)
    elif claimed.unit == "month":
        yield _spans(
            near, operands.today, 30.44 * _DAY_S * claimed.value / (claimed.amount or 1)
        ).round()
    elif not claimed.unit:
        yield np.array(operands.counts, float)
    if claimed.unit != "%":
        yield totals
    shown = _amounts(claimed, operands.shown, _MAX_SHOWN)
    factors = _amounts(None, near, _MAX_NEAR)
    # A list's length multiplies too, and "both" or "there and back" doubles a price.
    implied = [*operands.counts[:3], *[2] * (claimed.unit != "s" and len(near) > 1)]
    factors = np.concatenate([factors[(factors > 1) & (factors <= _MAX_FACTOR)][:8], implied])
    factors = np.unique(factors[factors > 1])
    rates = [q.amount / 100 for q in near if q.unit == "%"][:6]
    rates += [q.amount for q in near if not q.unit and 0 < q.amount < 1][:4]
    if claimed.unit == "s" or any(q.unit == "month" for q in near):
        factors = np.union1d(factors, [12, 24, 60, 7])
    wider = np.union1d(_amounts(claimed, near, _MAX_NEAR), totals[:12])
    yield np.concatenate([_pairs(shown), _runs(shown)])
    if claimed.unit == "%":
        yield 100 - _amounts(claimed, [q for q in near if q.unit], _FEW)
        yield _shares(_amounts(None, operands.shown, _MAX_SHOWN))
        yield _shares(_amounts(None, operands.near, 4))
        yield _shares(
            np.union1d(_amounts(None, near, _MAX_NEAR), [*totals[:12], *operands.counts[:8]])
        )
    yield _scaled(shown, factors, rates)
    # A quote is the user's quantity at the rate of the nearest record, perhaps with its fee.
    record = _amounts(None, operands.near, 6)
    quotes = np.outer(record, _amounts(None, operands.asked, 3)).ravel()
    prices = _amounts(claimed, operands.prices if claimed.unit in CURRENCIES else (), _FEW)
    priced = np.outer(prices, _amounts(None, [*operands.shown[-3:], *operands.asked], 5)).ravel()
    yield np.concatenate([quotes, np.add.outer(quotes, record).ravel(), priced])
    yield np.concatenate([_pairs(wider), _converted(claimed, near)])
    if not claimed.unit:
        yield _spans(near, operands.today, _DAY_S)
    yield np.concatenate([_scaled(wider, factors, rates), _products(wider)])
    yield _scaled(np.concatenate([_pairs(shown), _runs(shown)]), factors, rates)
    yield _scaled(_pairs(wider[:12]), factors, rates)
    yield _offset(_scaled(wider[:20], factors, rates), wider[:20])
    yield _offset(_pairs(wider[:20]), wider[:20])
    if len(wider) <= _FEW:
        # Few figures can be combined in more ways before that proves nothing.
        own = np.union1d(_amounts(None, near, 2 * _FEW), _spans(near, operands.today, _DAY_S)[:3])
        own = own[own > 0]
        # One factor must be of the figure's own sort: no sum of money follows from dates alone.
        products = np.outer(wider if claimed.unit in CURRENCIES else own, own).ravel()
        yield np.concatenate([products, np.outer(wider, 1 / own).ravel(), _runs(wider)])
        yield _scaled(products, np.array([]), rates)
        yield _offset(products, wider if claimed.unit in CURRENCIES else own)
        yield _offset(products, products)
    far = np.union1d(_amounts(claimed, [*near, *operands.far], _MAX_FAR), totals)
    yield np.concatenate([_pairs(far), _scaled(far, factors, rates)])
    if claimed.unit == "%":
        yield _shares(far)


def _amounts(like: Quantity | None, quantities: Iterable[Quantity], most: int) -> Numbers:
    """The amounts that could be added up to one `like` this, in order."""
    fitting = (
        abs(q.value if q.unit == "USD" else q.amount)
        for q in quantities
        if q.kind == "number"
        and q.amount
        and (not like or not like.unit or q.unit in (like.unit, None))
    )
    return np.array(list(islice(fitting, most)), float)


def _pairs(amounts: Numbers) -> Numbers:
    first, second = (amounts[n] for n in np.triu_indices(len(amounts), 1))
    return np.concatenate([first + second, abs(first - second)])


def _runs(amounts: Numbers) -> Numbers:
    """The sums of neighbours, and of every other amount, as in a list of items."""
    sums = [np.cumsum([0, *run]) for run in (amounts, amounts[::2], amounts[1::2])]
    return np.concatenate(
        [np.subtract.outer(own, own)[np.tril_indices(len(own), -2)] for own in sums]
    )


def _scaled(amounts: Numbers, factors: Numbers, rates: list[float]) -> Numbers:
    by = [*factors, *(1 / factors), *rates, *(1 - r for r in rates), *(1 + r for r in rates)]
    return np.outer(amounts, by).ravel()


def _products(amounts: Numbers) -> Numbers:
    """Only those with a fraction in them, as of a price or a rate: whole ones would be too many."""
    return np.outer(amounts[amounts % 1 > 0], amounts).ravel()


def _converted(claimed: Quantity, quantities: Sequence[Quantity]) -> Numbers:
    """Sums and differences of figures in other multiples of its unit, or on another scale."""
    if claimed.unit in ("°C", "°F"):
        others = np.array([q.amount for q in quantities if q.unit != claimed.unit][:_MAX_NEAR])
        degrees: Numbers = others * 1.8 + 32 if claimed.unit == "°F" else (others - 32) / 1.8
        return degrees.round()
    values = np.array([q.value for q in quantities if q.unit and q.unit == claimed.unit][:_FEW])
    return _pairs(values) * (claimed.amount / claimed.value if claimed.value else 1)


def _offset(results: Numbers, amounts: Numbers) -> Numbers:
    return np.ravel(results[:, None] + np.concatenate([amounts, -amounts]))


def _shares(amounts: Numbers) -> Numbers:
    ratios = np.divide.outer(amounts, amounts[amounts > 0]).ravel()
    return np.concatenate([100 * ratios, 100 * (ratios - 1)])


def _day_of_year(quantity: Quantity) -> int | None:
    year, month, day = date_parts(quantity)
    found = as_date(year or 2001, month, day) or as_date(2004, month, day)
    return _ordinal(found) if found else None


def _ordinal(day: date) -> int:
    """Counted in a leap year, since a claim mostly leaves the year out."""
    return day.replace(year=2004).timetuple().tm_yday


def _days(quantities: Iterable[Quantity], today: date | None) -> list[date]:
    parts = (date_parts(q) for q in quantities if q.kind == "date")
    days = (
        as_date(year or (today.year if today else 2001), month, day) for year, month, day in parts
    )
    return list(dict.fromkeys(filter(None, [today, *days])))[:12]


def _moments(kind: str, quantities: Sequence[Quantity], today: date | None) -> Numbers:
    """Each date or time of day, moved by each span of time."""
    if kind == "time":
        spans = [q.value / 60 for q in quantities if q.unit == "s" and q.value < _DAY_S]
        spans += [
            q.amount for q in quantities if q.kind == "number" and not q.unit and q.amount < 300
        ]
        times = np.array([q.value for q in quantities if q.kind == "time"][:12], float)
        moved = _offset(times, np.array(spans[:12], float))
        return np.concatenate([moved % 1440, moved % 720])
    counts = [q.value / _DAY_S for q in quantities if q.unit == "s" and q.value >= _DAY_S]
    counts += [q.amount for q in quantities if q.kind == "number" and not q.unit]
    counts = [n for n in dict.fromkeys(counts) if 0 < n < 400][:12]
    months = [int(q.value) for q in quantities if q.unit == "month" and q.value < 600][:4]
    found: list[date | None] = []
    for day in _days(quantities, today):
        found += [day + timedelta(sign * count) for count in counts for sign in (1, -1)]
        found += [as_date(2004, (day.month + n - 1) % 12 + 1, day.day) for n in months]
    return np.array([_ordinal(day) for day in found if day], float)


def _working_days_on(days: list[date], counts: Sequence[int]) -> Numbers:
    moved = (np.busday_offset(day, count, "backward") for day in days for count in counts)
    return np.array([_ordinal(date.fromisoformat(str(day))) for day in moved], float)


def _months(quantities: Sequence[Quantity], today: date | None) -> Numbers:
    """Each date's month, moved by one or two spans of months or years."""
    dates = (date_parts(q) for q in quantities if q.kind == "date")
    starts = [12 * year + month for year, month, _ in dates if year][:12]
    starts += [12 * today.year + today.month] if today else []
    spans = [q.value for q in quantities if q.unit == "month"]
    spans += [n * q.amount for q in quantities if not q.unit and 0 < q.amount < 60 for n in (1, 12)]
    own = np.array(list(dict.fromkeys(spans))[:_FEW], float)
    return _offset(np.array(starts, float), np.concatenate([own, _pairs(own[:3])]))


def _spans(quantities: Sequence[Quantity], today: date | None, unit_s: float) -> Numbers:
    """The time between two dates or two times of day, in the unit."""
    if unit_s >= _DAY_S:
        days = np.array([day.toordinal() for day in _days(quantities, today)], float)
        return _pairs(days)[len(days) * (len(days) - 1) // 2 :] * _DAY_S / unit_s
    times = np.array([q.value for q in quantities if q.kind == "time"][:8], float)
    minutes = abs(np.subtract.outer(times, times)).ravel()
    spans = np.concatenate([minutes, 1440 - minutes]) * 60 / unit_s
    # A few minutes are left out of a count of hours.
    return np.concatenate([spans, spans[abs(spans - spans.round()) < 0.15].round()])
