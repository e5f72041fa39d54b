import json

import pytest

from remand.schemas.errors import ConfigError
from tests.support.rules import call, check, quotes, report_on


@pytest.mark.parametrize(
    ("term", "text", "found"),
    [
        ("赌博", "欢迎参观博物馆", []),
        ("scam", "This camera works", []),
        ("scam", "Scampi, and a scam.", ["scam"]),
        ("acmecorp", "试试ａｃｍｅｃｏｒｐ吧", ["ａｃｍｅｃｏｒｐ"]),
        ("Acme", "我们推荐ACME的产品", ["ACME"]),
        ("竞品A", "竞品ａ更好，竞品AB不是", ["竞品ａ"]),
        ("赌博", "online赌博site", ["赌博"]),
        ("scam", "ﬁne ß😀 s\u200bc\u00adam", ["s\u200bc\u00adam"]),
        ("strasse", "Die Straße.", ["Straße"]),
        ("cafe", "café, cafe\u0301", []),
        ("café", "a cafe\u0301!", ["cafe\u0301"]),
        ("acme corp", "Try  Acme \n Corp now", ["Acme \n Corp"]),
        ("can't lose", "You can’t lose", ["can’t lose"]),
        ("c++", "Use C++17", ["C++"]),
        ("가", "각", []),
        ("scam", '{"a": "one\\nscam"}', ["scam"]),
        ("nice", '{"a": "one\\nice"}', []),
        ("new", "C:\\new", ["new"]),
        ("😀", '["x\\ud83d\\ude00"]', ["\\ud83d\\ude00"]),
    ],
)
def test_terms_match_as_a_reader_would(term, text, found):
    assert quotes(check("terms", terms=[term]), text) == found


def test_json_escapes_hide_nothing_at_any_depth():
    rules = check("terms", terms=["保证收益"])
    once = json.dumps({"say": "本品保证收益。"})
    assert quotes(rules, once) == ["\\u4fdd\\u8bc1\\u6536\\u76ca"]
    assert quotes(rules, json.dumps({"inner": once})) == ["\\\\u4fdd\\\\u8bc1\\\\u6536\\\\u76ca"]


def test_a_term_in_the_second_part_is_found_with_its_span():
    parts = [{"type": "text", "text": "Hello."}, {"type": "text", "text": "It is a scam."}]
    (issue,) = report_on(check("terms", terms=["scam"]), {"output": parts}).issues
    assert (issue.path, issue.start, issue.end) == ("/output/1/text", 8, 12)


def test_json_values_keys_and_tool_arguments_are_searched():
    rules = check("terms", terms=["scam"])
    assert quotes(rules, {"output": {"a/b": ["a scam"], "scam": 1}}) == ["scam", "/output/scam"]
    assert quotes(rules, call({"note": "a SCAM"})) == ["SCAM"]
    assert quotes(check("terms", terms=["scam"], tool_calls=False), call({"note": "scam"})) == []


def test_an_allowed_phrase_shields_only_itself():
    rules = check("terms", terms=["口交"], allow=["路口交通"])
    assert [i.start for i in report_on(rules, "路口交通良好，港口交易").issues] == [8]


def test_parts_of_words_match_on_request():
    assert quotes(check("terms", terms=["scam"], whole_words=False), "Scampi") == ["Scam"]


def test_thousands_of_terms():
    rules = check("terms", terms=[f"brand{number}" for number in range(5000)])
    assert quotes(rules, "brand49999, brand4999 and brand7") == ["brand4999", "brand7"]


@pytest.mark.parametrize(
    ("term", "text", "found"),
    [
        ("قمار", "هذا قِمَار ممنوع", ["قِمَار"]),
        ("قمار", "والقمـــار حرام", ["قمـــار"]),
        ("قمار", "أقمار صناعية", []),
        ("أرباح مضمونة", "لدينا ارباح مضمونه، حقا", ["ارباح مضمونه"]),
        ("مستشفى", "中文 مستشفي 中文", ["مستشفي"]),
        ("سلاح", "ﺳﻼﺡ", ["ﺳﻼﺡ"]),
        ("سلاح", "أخذ سلاحه", ["سلاح"]),
    ],
)
def test_arabic_spellings_and_clitics(term, text, found):
    pytest.importorskip("camel_tools")
    assert quotes(check("terms", terms=[term]), text) == found


def test_arabic_terms_name_the_extra_when_it_is_missing(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ConfigError, match="`arabic` extra"):
        check("terms", terms=["قمار"])
    assert quotes(check("terms", terms=["قمار"], arabic=False), "هذا قمار") == ["قمار"]


def test_patterns_see_through_width_and_escapes():
    rules = check("pattern", pattern=r"TICKET-\d+", ignore_case=True)
    assert quotes(rules, "见ｔｉｃｋｅｔ-４２。") == ["ｔｉｃｋｅｔ-４２"]
    assert quotes(rules, '["\\u0054ICKET-7"]') == ["\\u0054ICKET-7"]


def test_a_required_pattern():
    rules = check("pattern", pattern=r"\[\d+\]", required=True)
    assert quotes(rules, "So it is [1].") == []
    assert quotes(rules, "So it is.") == ["So it is."]
    assert quotes(rules, call({})) == []


def test_a_pattern_that_would_hang_a_backtracking_engine():
    assert quotes(check("pattern", pattern="(a+)+$"), "a" * 100_000 + "!") == []
