"""Calculations that a reply spells out."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remand.rules.text.quantities import find_quantities
from remand.workers.review.document.arithmetic import equations, one_slip_from


def held(text):
    return [equation.holds for equation in equations(text, find_quantities(text))]


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("$120 (crate) + $30 (straps) = $150", [True]),
        ("$120 (crate) + $30 (straps) = $160", [False]),
        ("4 nights × $85 + $20 = $360", [True]),
        ("12袋×35元+40元=470元", [False]),
        ("$80 - $95.50 = $15.50 to pay", [True]),
        ("$200 × 15% = $30", [True]),
        ("18 / 24 = 75%", [True]),
        ("$100 / 3 = $33.33", [True]),
        ("$100 / 3 = $33", [True]),
        ("20 + 22 = 43", [False]),
        ("10 + 5 = 15 × 2 = 30", [True]),
    ],
)
def test_an_equation_is_worked_out(text, holds):
    assert held(text) == holds


@pytest.mark.parametrize(
    "text",
    [
        "($40 + $10) × 3 = $150",
        "3 × ($40 + $10) = $150",
        "$200 + 10% = $220",
        "1 kg + 500 g = 1.5 kg",
        "2 hours + 30 minutes = 150 minutes",
        "9:00 + 2 hours = 11:00",
        "1 GBP = 1.15 EUR",
        "Sizes 2-4 = 30 cm",
        "2^3 + 1 = 9",
    ],
)
def test_what_takes_more_than_its_figures_is_never_called_wrong(text):
    assert False not in held(text)


@settings(derandomize=True)
@given(st.integers(1, 99), st.integers(1, 99_999), st.integers(1, 9999), st.integers(2, 900))
def test_a_right_total_holds_and_any_other_does_not(count, price, fee, error):
    def line(cents):
        return f"{count} × ${price / 100:,.2f} + ${fee / 100:.2f} = ${cents / 100:,.2f}"

    assert held(line(count * price + fee)) == [True]
    assert held(line(count * price + fee + error)) == [False]


@pytest.mark.parametrize(
    ("claimed", "meant"), [(186, 168), (1268, 1368), (169.5, None), (500, None), (21, None)]
)
def test_a_slip_is_one_digit_or_the_order_of_two(claimed, meant):
    assert one_slip_from(claimed, [168, 1368, 400, 12]) == meant
