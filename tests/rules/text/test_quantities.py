import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.rules.text.quantities import find_quantities, same_quantity


def one(text):
    [quantity] = find_quantities(text)
    return quantity


@pytest.mark.parametrize(
    "spellings",
    [
        ["$1.5 million", "$1,500,000", "$1.5m", "USD 1500000", "150万美元", "一百五十万美元"],
        ["two weeks", "14 days", "a 14-day trial", "两周", "十四天", "１４天"],
        ["90 minutes", "1.5 hours", "一个半小时", "one and a half hours", "an hour and a half"],
        ["20%", "twenty percent", "20 per cent", "百分之二十"],
        ["500mg", "0.5 g", "500毫克"],
        ["2 years", "24 months", "两年"],
        ["15000", "一万五", "15k", "fifteen thousand", "1.5万"],
        ["May 1, 2026", "1st of May 2026", "2026-05-01", "2026年5月1日", "二〇二六年五月一日"],
        ["3:30 pm", "15:30", "3.30 p.m.", "下午三点半", "15点30分"],
        ["two hundred and five", "205", "二百零五"],
        ["205 minutes", "3 hours and 25 minutes", "3 h 25 min", "3小时25分", "三小时二十五分钟"],
        ["85%", "八五折", "8.5折", "八成五"],
        ["10:15", "十点一刻"],
        ["12 hours", "half a day", "half day"],
        ["December 2025", "2025-12", "2025年12月"],
    ],
)
def test_spellings_of_one_quantity_are_equal(spellings):
    assert len({(q.kind, q.value, q.unit) for q in map(one, spellings)}) == 1


@pytest.mark.parametrize(
    ("claimed", "source", "borne_out"),
    [
        ("500 g", "500 mg", False),
        ("$60", "€60", False),
        ("-5 °C", "5 °C", False),
        ("9 am", "9 pm", False),
        ("May 2026", "2026-05-01", True),
        ("2026-05-01", "May 2026", False),
        ("2026", "1 May 2026", True),
        ("30", "30 days", True),
    ],
)
def test_a_claim_may_be_vaguer_than_its_source_but_not_different(claimed, source, borne_out):
    assert same_quantity(one(claimed), one(source)) is borne_out


@pytest.mark.parametrize("gap", ["\u00a0", "\u202f", "  ", "\t", "\r\n    "])
@pytest.mark.parametrize("written", ["30 days", "$5 million", "March 3, 2024", "9:30 pm", "8 元"])
def test_any_white_space_may_stand_inside_a_quantity(written, gap):
    text = f"It is {written} now".replace(" ", gap)
    quantity = one(text)
    assert text[quantity.start : quantity.end] == written.replace(" ", gap)
    assert (quantity.value, quantity.unit) == (one(written).value, one(written).unit)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("周六只有两间", []),
        ("周六一天", ["一天"]),
        ("每周三次", ["三"]),
        ("Page 7 may print badly", ["7"]),
        ("It opens on 7 may at noon", ["7 may", "noon"]),
        ("有三成员工", []),
    ],
)
def test_a_word_that_only_looks_like_part_of_a_quantity_is_left_out(text, written):
    assert [text[q.start : q.end] for q in find_quantities(text)] == written


def test_a_range_shares_its_unit_and_scale():
    assert [q.value for q in find_quantities("3-5 minutes")] == [180, 300]
    assert [q.value for q in find_quantities("2 to 3 million")] == [2e6, 3e6]
    assert [q.value / 60 for q in find_quantities("9-5 pm")] == [9, 17]


@pytest.mark.parametrize(
    "text", ["one of them", "wait a second", "it may be", "一些人十分高兴", "万一"]
)
def test_idioms_are_not_quantities(text):
    assert find_quantities(text) == []


PIECES = [
    *"0129٣ \u00a0\n,.-:/$%年月点半十万亿两零İ½",
    "may ",
    "pm",
    "one ",
    "million",
    "百分之",
    "下午",
    " days",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text())
def test_any_text_gives_finite_values_at_ordered_spans(text):
    position = 0
    for quantity in find_quantities(text):
        assert position <= quantity.start < quantity.end <= len(text)
        assert math.isfinite(quantity.value)
        position = quantity.end
