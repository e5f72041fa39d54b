"""The parsers other than spaCy, against stand-ins, and what happens when a parser is missing."""

import json
import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import pytest

from remand.schemas.errors import ConfigError
from tests.support.judge_server import JudgeServer, Reply
from tests.support.referee import case, review

CLAIM, SOURCE = "Acme was bought by Globex.", "Acme bought Globex."
SWAPPED = case("", CLAIM, [SOURCE])
GRAPH = '(b / buy-01 :ARG0 (x / company :name (n / name :op1 "{}")) :ARG1 (y / company :name (m / name :op1 "{}")))'  # noqa: E501
AMR = {CLAIM: GRAPH.format("Globex", "Acme"), SOURCE: GRAPH.format("Acme", "Globex")}


def chat(server):
    return {"graphs": {"parser": "chat", "base_url": server.url, "model": "writer"}}


def sentence(request):
    return json.loads(request.body["messages"][-1]["content"])


@pytest.mark.parametrize("wrapping", ["{}", "<think>(hm)</think>```\n{}\n```"])
def test_a_chat_model_writes_the_graphs(wrapping, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-server")
    monkeypatch.setenv("OPENAI_ORG_ID", "another")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: another\nAuthorization: another")
    with JudgeServer(lambda request: Reply(wrapping.format(AMR[sentence(request)]))) as server:
        verdict = review(SWAPPED, chat(server))
    assert verdict.issues[0].description.startswith("Who buy whom is swapped")
    assert "amr-chat:writer" in verdict.models
    assert "another" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("reply", "degraded"),
    [
        (Reply("I can't."), None),
        (Reply(AMR[CLAIM][:50], finish_reason="length"), None),
        (Reply(status=400), "parser_unavailable"),
        (Reply(body={}), "parser_unavailable"),
    ],
)
def test_a_parsers_fault_is_told_and_rules_on_nothing(reply, degraded):
    with JudgeServer(lambda request: reply) as server:
        verdict = review(SWAPPED, chat(server))
    assert (verdict.risk, verdict.degraded) == (review(SWAPPED).risk, degraded)
    assert any(step.startswith("Graph alignment") for step in verdict.reasoning_trace)


def test_amrlib_is_loaded_once(tmp_path, monkeypatch):
    loads = []

    def load_stog_model(model_dir):
        loads.append(model_dir)
        return SimpleNamespace(parse_sents=lambda sents, add_metadata: [AMR[s] for s in sents])

    module = SimpleNamespace(load_stog_model=load_stog_model, __spec__=ModuleSpec("amrlib", None))
    monkeypatch.setitem(sys.modules, "amrlib", module)
    referee = {"graphs": {"parser": "amrlib", "model_dir": str(tmp_path)}}
    assert [review(SWAPPED, referee).verdict for _ in range(2)] == ["FAIL", "FAIL"]
    assert loads == [str(tmp_path)]
    monkeypatch.delitem(sys.modules, "amrlib")
    assert review(SWAPPED, referee).verdict == "FAIL", "a loaded parser is not looked for again"


def test_a_missing_default_parser_is_named_in_the_trace(tmp_path):
    verdict = review(SWAPPED, {"graphs": {"parser": "auto", "model_dir": str(tmp_path)}})
    assert any(s.startswith("Graph alignment did not run") for s in verdict.reasoning_trace)


@pytest.mark.parametrize("parser", ["spacy", "amrlib", "chat"])
def test_a_parser_given_by_name_must_be_there(parser, tmp_path):
    with pytest.raises(ConfigError, match=f"(is|the) {parser}"):
        review(SWAPPED, {"graphs": {"parser": parser, "model_dir": str(tmp_path)}})
