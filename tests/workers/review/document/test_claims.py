import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.workers.review.document.claims import split_claims
from remand.workers.review.document.records import read_fields, unescape, unescaped
from remand.workers.review.models.ngrams import chance_of


def claims(output):
    return [(span.lead, span.label, span.plain) for span in split_claims("/output", output)]


def test_a_list_item_is_read_under_its_heading_without_its_marks():
    text = "## Plans\n\n1. **Basic**\n   - Price: $5 [1]\n2. **Pro**\n   - Price: $9\n\nAsk away."
    assert claims(text) == [
        ("", "", "Plans"),
        ("Plans", "", "Basic"),
        ("Basic", "", "Price: $5"),
        ("Plans", "", "Pro"),
        ("Pro", "", "Price: $9"),
        ("", "", "Ask away."),
    ]


def test_a_tables_row_is_one_claim_with_its_columns_names():
    text = "| Plan | Price |\n|---|---|\n| Basic | $5 |\n| Pro | $9 |"
    assert [plain for *_, plain in claims(text)] == [
        "Plan: Basic; Price: $5",
        "Plan: Pro; Price: $9",
    ]


@pytest.mark.parametrize(
    "wrap",
    [
        dict,
        json.dumps,
        lambda v: f"```json\n{json.dumps(v)}\n```",
        lambda v: f"<out>{json.dumps(v)}</out>",
    ],
)
def test_json_is_read_field_by_field_however_it_is_wrapped(wrap):
    found = claims(wrap({"vendor": "Acme", "total_cents": 950, "note": None}))
    assert found == [("", "vendor", "Acme"), ("Acme", "total", "9.50")]


def test_code_claims_nothing():
    assert claims("```sql\nSELECT 1;\n```") == []


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        ("aside", "Enjoy your swim, and have a lovely week!", True),
        ("aside", "如有其他问题，请随时联系我们。", True),
        ("aside", "Thanks to solar panels the pool is warm.", False),
        ("refusal", "The provided documents do not mention parking.", True),
        ("action", "I've moved the kiln booking to Friday.", True),
        ("action", "已为您关闭自动续费。", True),
        ("action", "I couldn't move the kiln booking.", False),
    ],
)
def test_what_a_sentence_does_is_learnt(question, text, expected):
    assert (chance_of(question, text) > 0.5) is expected


MARKUP = st.lists(
    st.sampled_from([*'ab1 .,;:!。，\n"{}[]`*-’|#', "```", '{"a": "', "\\n", "\\u4e00"])
)


@given(MARKUP.map("".join))
def test_a_claim_is_the_text_at_its_offsets(text):
    for span in split_claims("/output", text):
        assert text[span.start : span.start + len(span.text)] == span.text != ""


@given(st.text())
def test_each_character_of_an_escaped_string_keeps_its_place(text):
    raw = json.dumps(text)[1:-1]
    value, places = unescaped(raw)
    assert [unescape(raw[a:b]) for a, b in pairwise(places)] == list(value) == list(text)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=8,
)


def leaves(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value]


@given(VALUES, st.booleans(), st.sampled_from([None, 2]))
def test_every_json_value_is_found_at_its_place(value, escaped, indent):
    text = json.dumps({"root": value}, ensure_ascii=escaped, indent=indent)
    fields = read_fields(text)
    assert [unescape(f.raw) if f.is_string else json.loads(f.raw) for f in fields] == leaves(value)
    assert all(text.startswith(field.raw, field.value_start) for field in fields)
