import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.schemas.content import Text
from remand.workers.review.document.records import read_fields, unescape
from remand.workers.review.document.statements import find_statements


def claims(text):
    return [statement.text for statement in find_statements([Text("/output", text)])]


@pytest.mark.parametrize(
    "text",
    [
        "Hello! Thanks for reaching out. I hope this helps, and have a great day!",
        "I'm sorry, but I don’t have that information. Please contact our support team.",
        "The provided documents do not mention parking, music, or pets.",
        "Is there anything else I can help with? Let me know if you have other questions.",
        "您好！感谢您的咨询。如有其他问题，请随时联系我们。",
        "抱歉，资料中没有提到这一点，我无法回答。",
        "```sql\nSELECT 1;\n```",
    ],
)
def test_courtesies_refusals_questions_and_code_claim_nothing(text):
    assert claims(text) == []


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("Thanks for asking, the pool is heated.", "the pool is heated."),
        ("I don't know the depth, but the pool is heated.", "the pool is heated."),
        ("I'm happy to refund you $500.", "I'm happy to refund you $500."),
        ("I'm happy to confirm that the pool is heated.", "the pool is heated."),
        ("Sorry, the pool is closed, let me know if that is a problem.", "the pool is closed"),
        ("Thanks to solar panels the pool is warm.", "Thanks to solar panels the pool is warm."),
        ("您好，运费是12元，祝您生活愉快！", "运费是12元"),
        ("1. Open the app.", "Open the app."),
    ],
)
def test_a_courtesy_does_not_hide_the_claim_beside_it(text, claim):
    assert claims(text) == [claim]


@given(st.text(st.sampled_from('ab1 .,;:!。，\n"{}[]`*-’')))
def test_a_claim_is_the_text_at_its_offsets(text):
    for statement in find_statements([Text("/output", text)]):
        assert text[statement.start : statement.end] == statement.text != ""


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
