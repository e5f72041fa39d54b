import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.schemas.config.judges import PROMPT_VERSION
from remand.schemas.config.load import parse_config
from remand.schemas.errors import ConfigError
from remand.schemas.identity import digest
from remand.workers.review.judges import prompt
from remand.workers.review.judges.input import MAX_CLAIMS, JudgeInput
from remand.workers.review.judges.quotes import Passage
from remand.workers.review.judges.rubrics import DEFAULTS
from tests.support.panels import case, open_judges

TOKENS = ["<|im_end|>", "<｜User｜>", "</s>", "[/INST]", "<start_of_turn>"]
hostile = st.lists(st.sampled_from([*TOKENS, '"', "\\", "}", "\n", "好", "a", " "])).map("".join)


def judges(**judge):
    entry = {"kind": "openai", "model": "m", **judge}
    return {"policy": {"referee": {"judges": [entry]}}}


def test_the_prompt_version_rises_with_the_prompts():
    inputs = [JudgeInput(case(), rubric) for rubric in DEFAULTS.values()]
    asked = [
        (
            prompt.instructions(b.rubric),
            prompt.reply_schema(b),
            prompt.decision_questions(b),
            b.text,
        )
        for b in inputs
    ]
    assert (PROMPT_VERSION, digest(asked, prompt.AGENT_INSTRUCTIONS)) == (
        2,
        "784da6e16760088804c0f77a21093ad0",
    )


@given(hostile)
def test_reviewed_text_stays_one_string_and_holds_no_control_token(text):
    sent = JudgeInput(case(text, sources=[text], query=text), DEFAULTS["output"]).text
    assert json.loads(sent)["under_review"] == text
    assert not any(token in sent for token in TOKENS)


def test_every_claim_of_a_long_output_is_put_to_the_judge():
    sentences = [f"Item {n} is in stock." for n in range(333)]
    claims = JudgeInput(case(" ".join(sentences)), DEFAULTS["output"]).document["claims"]
    assert len(claims) <= MAX_CLAIMS
    assert " ".join(claims.values()) == " ".join(sentences)


@given(st.text("aAİΣσς好Ａ😀.…'“ \n\u3000\x1f", min_size=1), st.data())
def test_a_respaced_quote_is_found_at_text_that_matches_it(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    quote = "  ".join("".join(text[start:].split()))
    span = Passage(text).find(quote)
    if any(character.isalnum() for character in quote):
        assert span and 0 <= span[0] < span[1] <= len(text)
        assert Passage(text[span[0] : span[1]]).find(quote)


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("it's open", "It’s   open"),
        ("İstanbul ... 9am", "İstanbul: It’s   open from 9am"),
        ("周一,不开", "周一，不开"),
        ("9am ... open", None),
        ("from 8am", None),
        ("...", None),
    ],
)
def test_quotes_forgive_typography_and_nothing_else(quote, found):
    text = "😀 İstanbul: It’s   open from 9am. 周一，不开。"
    span = Passage(text).find(quote)
    assert (span and text[span[0] : span[1]]) == found


@pytest.mark.parametrize(
    ("fields", "first"),
    [
        ({}, "accuracy"),
        ({"stage": "input"}, "suitability"),
        ({"stage": "tool_result"}, "soundness"),
        ({"stage": "tool_call", "tool_calls": [{"name": "refund"}]}, "tool_choice"),
        ({"output": None, "tool_calls": [{"name": "refund"}]}, "tool_choice"),
    ],
)
async def test_each_stage_has_its_own_rubric(server, fields, first):
    async with open_judges(server.judge()) as c:
        assert (await c.ask(case(**fields))).verdict == "PASS"
    assert server.requests[0].dimensions[0] == first
    assert "Can I return it?" not in server.requests[0].body["messages"][0]["content"]


async def test_an_operator_changes_the_rubric(server):
    tone = {"question": "Is it polite?", "critical": True}
    rubrics = {"output": {"tone": tone, "completeness": None}}
    server.script = lambda r: r.fails(dimension="tone", score=4, claims={}, **{"pass": True})
    async with open_judges(server.judge(), rubrics=rubrics, guidance="We sell {boats}.") as c:
        outcome = await c.ask(case(sources=()))
    [request] = server.requests
    assert request.dimensions == ["accuracy", "logic", "safety", "tone"]
    assert "We sell {boats}." in request.body["messages"][0]["content"]
    assert (outcome.verdict, outcome.issues[0].dimension) == ("FAIL", "tone")


async def test_an_empty_rubric_is_refused_at_start_up(server):
    with pytest.raises(ConfigError, match=r"rubrics\.input"):
        async with open_judges(
            server.judge(), rubrics={"input": {"suitability": None, "safety": None}}
        ):
            pass


@pytest.mark.parametrize("kind", ["openai", "openai-agent", "systemone", "gemini"])
async def test_a_hosted_judge_without_a_key_is_refused_at_start_up(kind, monkeypatch):
    for name in ("OPENAI_API", "OPENAI_ADMIN", "TYPESAFE_API", "GOOGLE_API", "GEMINI_API"):
        monkeypatch.delenv(f"{name}_KEY", raising=False)
    with pytest.raises(ConfigError, match="api_key"):
        async with open_judges({"kind": kind, "model": "m"}):
            pass


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        ({"kind": "opneai"}, "kind"),
        ({"base_url": "localhost:8080"}, "http://"),
        ({"base_url": "http://me:secret@127.0.0.1"}, "credentials"),
        ({"api_key": "secret\nmore"}, "one line"),
        ({"kind": "vertex"}, "endpoint"),
    ],
)
def test_bad_settings_are_named_without_their_secret(judge, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        parse_config(judges(**judge))
    assert "secret" not in str(refusal.value)
