"""Whatever the text and its form, a span indexes the event's own string."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remand.rules.engine import load_rules
from remand.rules.matching.fold import fold, fold_text
from remand.rules.matching.strict_json import locate
from remand.rules.matching.view import View
from tests.support.rules import call, check, quotes

TERMS = check("terms", terms=["acme corp", "保证收益"])
PACKS = load_rules([f"builtin:{name}" for name in ("default", "json", "sql", "python", "pii")])
NOISE = st.text('ßﬁİ㍿😀字é\u0301\u200b\u3000 \n\t"\\/ａx1', max_size=12)
SPELLINGS = [
    "acme corp",
    "ＡＣＭＥ\u3000Ｃｏｒｐ",
    "A\u200bcme \n corp",
    "保证收益",
    "保\u00ad证收益",
]
FRAGMENTS = [
    *("```", "```sql\n", "```python\n", "```json\n", "\n", "\r\n", "\r", "  ", "> ", ";", "\f"),
    *("DROP TABLE 表", "SELECT ", "import 名", "def f(", ">>> ", "{", "}", "[", "]", '"', "'"),
    *("\\u4e2d", "\\ud83d", "\\", "😀", "ａ", "jo@example.org", "4111111111111111", ":", "\0"),
]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | NOISE,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NOISE, inner, max_size=3),
)


@given(NOISE, st.sampled_from(SPELLINGS), NOISE)
def test_a_planted_term_is_quoted_exactly_in_every_form(before, term, after):
    text = f"{before} ({term}) {after}"
    for output in (text, {before: [text]}, [{"type": "text", "text": t} for t in (after, text)]):
        assert quotes(TERMS, {"output": output}) == [term]
    escaped = json.dumps(term)[1:-1]
    assert quotes(TERMS, json.dumps({"say": text})) == [escaped]
    assert quotes(TERMS, call({"say": text})) == [escaped]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_no_pack_crashes_or_points_outside_the_text(text):
    assert all(quote in text for quote in quotes(PACKS, text))


@given(NOISE, st.data())
def test_a_folded_span_covers_the_characters_that_it_came_from(text, data):
    folded = fold(View("", text))
    if folded.text:
        start = data.draw(st.integers(0, len(folded.text) - 1))
        first, last = folded.original(start, start + 1)
        assert last == first + 1
        assert folded.text[start] in fold_text(text[first])


@given(st.text("ab-=", max_size=15), st.data())
def test_rewriting_maps_each_span_back(text, data):
    def shrink(match):
        return "" if match[0][0] == "-" else "="

    pattern = re.compile("-+|=+")
    view = View("", text).rewrite(pattern, shrink)
    start = data.draw(st.integers(0, len(view.text)))
    end = data.draw(st.integers(start, len(view.text)))
    first, last = view.original(start, end)
    assert pattern.sub(shrink, text[first:last]) == view.text[start:end]
    assert text[first:last] == text[first:last].strip("-")


@pytest.mark.parametrize("indent", [None, 1])
@given(value=JSON_VALUES, data=st.data())
def test_any_value_is_located_in_its_json(indent, value, data):
    text, steps = json.dumps(value, indent=indent), []
    while isinstance(value, list | dict) and value:
        keys = list(value) if isinstance(value, dict) else range(len(value))
        steps.append(data.draw(st.sampled_from(keys)))
        value = value[steps[-1]]
    start, end = locate(text, steps)
    assert json.loads(text[start:end]) == value
