"""Calculations that a sentence spells out, and figures that are one slip from another."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from remand.rules.text.quantities import Quantity

# An operand may be followed by a word or two, or by a remark in brackets.
_LABEL = r"(?:[ /]?[^\W\d_]{1,14}){0,3}?(?: ?[(（][^()（）\d]{1,40}[)）])?"
_STEP = re.compile(rf"{_LABEL} ?(?P<sign>[+＋×*÷=＝−]|(?<= )[-–x/](?= )) ?[-−+]?")
_GOES_ON = re.compile(r"[\d)）][^\W\d_]{0,14} ?[-–−+＋×*x÷/^] ?[(（]?\W?$")
_SIGNS = {"＋": "+", "−": "-", "–": "-", "×": "*", "x": "*", "÷": "/", "＝": "="}
_MAX_OPERANDS = 8


class Equation(NamedTuple):
    """`stated` is what the sentence gives as the result, and `result` what it should give."""

    stated: Quantity
    result: float

    @property
    def holds(self) -> bool:
        """Signs are left out, since a difference is given as a refund or as a charge."""
        stated = abs(self.stated.amount)
        scales = (1, 100) if self.stated.unit == "%" else (1,)
        step = min(self.stated.step * stated / abs(self.stated.value), 1) or 0.01
        # A result may be rounded either way, but one that is a whole step off is wrong.
        slack = 0.99 * step
        return any(abs(abs(self.result) * scale - stated) < slack for scale in scales)


def equations(text: str, quantities: Sequence[Quantity]) -> Iterator[Equation]:
    """Only plain ones: with no brackets round operands, and no unit that has to be converted."""
    operands, signs = list(quantities[:1]), list[str]()
    for left, right in pairwise(quantities):
        step = _STEP.fullmatch(text, left.end, right.start)
        sign = _SIGNS.get(step["sign"], step["sign"]) if step else ""
        is_last = not re.match(
            r"[^\W\d_]{0,14} ?[-–−+＋×*x÷/] ?\W?\d", text[right.end : right.end + 20]
        )
        if sign == "=" and signs and is_last and _is_plain(text, [*operands, right], signs):
            yield Equation(right, _evaluate(operands, signs))
        if sign in ("", "="):
            operands, signs = [right], []
        else:
            operands, signs = [*operands, right], [*signs, sign]


def _is_plain(text: str, quantities: list[Quantity], signs: list[str]) -> bool:
    first, stated = quantities[0], quantities[-1]
    multiples = {(q.unit, q.value / q.amount) for q in quantities if q.unit and q.amount}
    adds_a_share = any(
        sign in "+-" and q.unit == "%" != stated.unit
        for sign, q in zip(signs, quantities[1:], strict=False)
    )
    return (
        all(q.kind == "number" and q.amount for q in quantities)
        and len(multiples) == len({unit for unit, _ in multiples})
        and not adds_a_share
        and not _GOES_ON.search(text[: first.start][-20:])
    )


def _evaluate(operands: list[Quantity], signs: list[str]) -> float:
    is_of_shares = all(q.unit == "%" for q in operands)
    amounts = [q.amount / (100 if q.unit == "%" and not is_of_shares else 1) for q in operands]
    terms = amounts[:1]
    for sign, amount in zip(signs, amounts[1:], strict=True):
        if sign in "+-":
            terms.append(amount if sign == "+" else -abs(amount))
        else:
            terms[-1] *= amount if sign == "*" else 1 / amount
    return math.fsum(terms)


def plain_results(quantities: Sequence[Quantity]) -> set[float]:
    """What a sentence's own figures give in one step, or as a product and one more amount."""
    own = [q for q in quantities if q.kind == "number" and q.amount][:_MAX_OPERANDS]
    amounts = [abs(q.amount) / (100 if q.unit == "%" else 1) for q in own]
    found = {sum(amounts)} if len(amounts) > 2 else set()
    for (m, a), (n, b) in combinations(enumerate(amounts), 2):
        found.update((a + b, abs(a - b), a * b, a / b, b / a, 100 * a / b, 100 * b / a))
        rest = [c for k, c in enumerate(amounts) if k not in (m, n)]
        found.update(a * b + sign * c for c in rest[:2] for sign in (1, -1))
    return found


def one_slip_from(
    claimed: float, others: Iterable[float], only_order: bool = False
) -> float | None:
    """An amount that differs in one digit, or in the order of two. It must have three or more."""
    written = _digits(claimed)
    for other in sorted(others):
        own = _digits(other)
        if (
            len(own) != len(written)
            or len(own.lstrip("0")) < 5
            or abs(other - round(other, 2)) > 1e-6
        ):
            continue
        wrong = [n for n, digit in enumerate(own) if digit != written[n]]
        is_swap = len(wrong) == 2 and wrong[1] == wrong[0] + 1 and sorted(own) == sorted(written)
        # Two round figures differ in one digit by chance.
        if (is_swap or (len(wrong) == 1 and not only_order)) and len(own.strip("0")) > 1:
            return other
    return None


def _digits(amount: float) -> str:
    return str(round(abs(amount) * 100))
