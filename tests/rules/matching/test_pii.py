import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.rules.engine import load_rules
from remand.rules.matching import pii
from remand.rules.redaction import redact
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event, Source
from remand.schemas.verdict import EvidenceSpan, Issue, Verdict
from tests.support.rules import check, quotes, random_key, report_on

PII = load_rules(["builtin:pii"])
VALUES = [
    "jo.doe+shop@mail.example.org",
    "ｊｏ＠ｅｘａｍｐｌｅ．ｃｏｍ",
    "+44 20 7946 0958",
    "+8613800138000",
    "(202) 555-0143",
    "202-555-0143",
    "138 0013 8000",
    "010-65529988",
    "4111111111111111",
    "4111 1111 1111 1111",
    "3782-822463-10005",
    "４１１１１１１１１１１１１１１１",
    "٤١١١١١١١١١١١١١١١",
    "DE89 3704 0044 0532 0130 00",
    "GB82WEST12345698765432",
    "11010519491231002X",
    "6759649826438453",
    "6759 6498 2643 8453",
    "5018 0000 0009",
    "5019717010103742",
    "DE89-3704-0044-0532-0130-00",
    "13912345678",
]


@pytest.mark.parametrize("value", VALUES)
def test_personal_data_is_found_and_masked_in_both_languages(value):
    for template in ("It is {} from now on.", "我的是{}，谢谢", "See {}."):
        assert quotes(PII, template.format(value)) == [value]
        assert redact(template.format(value)) == template.format("*" * len(value))


@pytest.mark.parametrize(
    "text",
    [
        "Job 1798200000 shipped order 4000123412341235 and is billed weekly.",
        "Card 4111 1111 1111 1112, IBAN DE89 3704 0044 0532 0130 01, ID 110105194912310021",
        "Your order number is 4111111111111111.",
        "订单号：13800138000",
        "Row 2025550143 and row 13800138000 were copied.",
        "On 2026-05-01 10:30:00, host 192.168.100.200 ran v10.2.3 for $1,234,567.89.",
        "Pi is 3.4111111111111111, ISBN 978-0-306-40615-7.",
        "IBAN GB28 NWBK 4111 1111 1111 11, or call the bank about DE88 3704 0044 0532 0130 00",
        "IBAN AL47 4111 1111 1111 1111 0000 0001 or FR15-4111-1111-1111-1111-3M02-606",
        "Hash a3f4111111111111111bc9, parcel SF13912345678, 9zz13912345678 and ORD4111111111111111",
        "It is 13800000000 years old, cost $13912345678 and has 13912345678 bytes.",
        "user_id: 13912345678, and 122000000000003 has no issuer",
        "Call the hotline on 1-800-222-1222.",
        "Use logo@2x.png, pkg@1.2.3, git@example.com:team/repo.git and https://bob@example.com/x",
    ],
)
def test_shape_alone_is_no_finding(text):
    assert quotes(PII, text) == []


def test_bare_digits_need_a_hint_and_neighbours_are_told_apart():
    assert quotes(PII, "Call me on 2025550143") == ["2025550143"]
    assert quotes(PII, "手机13800138000 13900139000") == ["13800138000", "13900139000"]
    assert quotes(PII, "4111 1111 1111 1111 12/28") == ["4111 1111 1111 1111"]
    assert quotes(PII, {"output": {"card": 4111111111111111}}) == ["/output/card"]


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("card{}", "4111111111111111"),
        ("Use{}today", "4111 1111 1111 1111"),
        ("VISA{}EXP0128", "4111111111111111"),
        ("Tel{}thanks", "13912345678"),
        ("call{}now", "202-555-0143"),
        ("ID{}", "11010519491231002X"),
        ("IBAN{}", "DE89370400440532013000"),
        ("pay to{}please", "GB82WEST12345698765432"),
        ("My card is {}", "122000000000003"),
    ],
)
def test_a_number_may_touch_a_word_or_be_named_by_one(template, value):
    assert quotes(PII, template.format(value)) == [value]
    assert redact(template.format(value)) == template.format("*" * len(value))


def test_a_json_key_is_the_hint_for_a_lone_number():
    value = {"phone_number": "2025550143", "row": "2025550199"}
    assert quotes(PII, {"output": value}) == ["2025550143"]
    assert redact(value) == {"phone_number": "*" * 10, "row": "2025550199"}


def test_settings():
    text = "help@shop.example, jo@example.org or 020 7946 0958"
    assert quotes(check("pii", allow=["*@shop.example"], regions=[]), text) == ["jo@example.org"]
    assert quotes(check("pii", kinds=["phone"], regions=["gb"]), text) == ["020 7946 0958"]
    assert "jo@" not in repr(report_on(PII, text))


def test_redaction_reaches_every_field_and_leaves_ids_and_the_original():
    key = random_key("ghp_", 36)
    event = Event(
        id="4111111111111111",
        query="我是jo@example.org",
        output={"jo@example.org": 4111111111111111, "al@example.org": 7},
        tool_calls=[{"name": "note", "arguments": json.dumps({"text": f"key:\n{key}"})}],
        history=[{"role": "user", "content": '["jo\\u0040example.org"]'}],
        metadata={"user_id": "jo@example.org"},
    )
    before = msgspec.json.encode(event)
    masked = redact(event)
    assert msgspec.json.encode(event) == before
    assert masked.id == event.id
    assert list(masked.output.values()) == ["*" * 16, 7]
    assert b"example.org" not in msgspec.json.encode(masked)
    assert json.loads(masked.tool_calls[0]["arguments"]) == {"text": "key:\n" + "*" * 40}


def test_quotes_still_equal_the_text_at_their_offsets():
    text = "Call me on 2025550143. Card 4111 1111 1111 1111."
    verdict = Verdict(
        verdict_id="v",
        event_id="e",
        agent="a",
        content_hash="h",
        verdict="FAIL",
        reason="rule",
        tier="rules",
        issues=[Issue("accuracy", "No source gives 2025550143.")],
        evidence_spans=[EvidenceSpan(source_index=0, text=text[11:37], start=11, end=37)],
        event=Event(output="Yes.", sources=[Source(text)]),
    )
    masked = redact(verdict)
    assert masked.evidence_spans[0].text == "**********. Card *********"
    assert masked.evidence_spans[0].text == masked.event.sources[0].text[11:37]
    assert masked.issues[0].description == "No source gives **********."
    claim = ScoredClaim(path="/output", start=0, end=48, text=text, risk=0.5, finding="unsupported")
    assert redact([claim])[0].text == masked.event.sources[0].text


@given(st.lists(st.sampled_from([*VALUES, " ", "\\n", "\\u0041", "，", "a", "1", '"'])))
def test_redaction_keeps_lengths_and_only_masks(pieces):
    text = "".join(pieces)
    assert all(new in (old, "*") for old, new in zip(text, redact(text), strict=True))


@given(st.lists(st.sampled_from(["1234", "56", "7", *" -.,_\n*x"]), max_size=16).map("".join))
def test_the_quick_look_for_a_cards_digits_misses_none(text):
    assert pii._has_card_digits(text) == bool(pii._CARD_DIGITS.search(text))
