"""Wherever a record keeps the agent's evidence, it is read or else named on the verdict."""

import json

import pytest

from remand.schemas.content import partial_evidence
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_events
from tests.schemas.readers.test_forms import read, said
from tests.support import spans

ASKED = "How long do I have to return it?"
POLICY, WRONG = "Returns are taken for 30 days.", "Returns are taken for 90 days."
USER = said("user", ASKED)
CALL = {"id": "c", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
STEP = [said("assistant", None, tool_calls=[CALL]), said("tool", POLICY, tool_call_id="c")]
AZURE = {"context": {"citations": [{"content": POLICY, "title": "faq"}], "intent": "[]"}}
USE = {"id": "c", "name": "look_up", "input": {}}


def text(words):
    return {"type": "text", "text": words}


def completion(answer, **more):
    return {"choices": [{"index": 0, "message": said("assistant", answer, **more)}]}


def gemini(answer, **more):
    return {"content": {"role": "model", "parts": [{"text": answer}]}, **more}


def trace(*steps):
    made = (spans.span(1, n, 1 if n > 1 else None, step) for n, step in enumerate(steps, 1))
    return json.loads(spans.as_json(*made))


def agent_span(answer, operation="invoke_agent"):
    return spans.chat_attributes(answer) | {"gen_ai.operation.name": operation}


def readable(answer):
    reply, plain = said("assistant", answer), {"query": ASKED, "output": answer}
    document = {"type": "document", "source": {"type": "text", "data": POLICY}}
    found = {"type": "search_result", "source": "faq", "title": "FAQ", "content": [text(POLICY)]}
    returned = {"type": "tool_result", "tool_use_id": "c", "content": [text("1 hit."), found]}
    hosted = [
        {"type": "mcp_tool_use", **USE},
        {"type": "mcp_tool_result", "tool_use_id": "c", "content": [text(POLICY)]},
        text(answer),
    ]
    items = [
        {"type": "function_call", "call_id": "c", "name": "look_up", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": POLICY},
    ]
    nulls = {"text": None, "toolResult": {"toolUseId": "c", "content": [{"text": POLICY}]}}
    mcp = [{"name": "look_up", "args": {}, "result": {"content": [text(POLICY)], "meta": None}}]
    generation = {"id": "g", "traceId": "t", "type": "GENERATION"}
    state = json.dumps({"messages": [USER, *STEP, reply]})
    return {
        "Azure's context": {"messages": [USER, reply | AZURE]},
        "Azure's response": {"messages": [USER], "output": completion(answer, **AZURE)},
        "Anthropic's document": {"messages": [said("user", [document, text(ASKED)]), reply]},
        "Anthropic's search result": {
            "messages": [
                *(USER, said("assistant", [{"type": "tool_use", **USE}])),
                *(said("user", [returned]), reply),
            ]
        },
        "Anthropic's server tool": {"messages": [USER, said("assistant", hosted)]},
        "a server tool among the parts": plain | {"output": hosted},
        "Responses items as output": plain | {"output": [*items, reply]},
        "a run as output": plain | {"output": [*STEP, reply]},
        "a graph's state as output": {"output": {"messages": [USER, *STEP, reply]}},
        "instructions": {"input": ASKED, "instructions": POLICY, "output": answer},
        "system_prompt": {"system_prompt": POLICY, "messages": [USER, reply]},
        "Gemini's text": {"contents": ASKED, "config": {"system_instruction": POLICY}} | plain,
        "chat_history": plain | {"chat_history": [USER, *STEP]},
        "a request": {"request": {"messages": [USER, *STEP]}, "response": completion(answer)},
        "an object as input": {"input": {"question": ASKED, "context": POLICY}, "output": answer},
        "two fields": plain | {"context": "She is a gold member.", "documents": [POLICY]},
        "a result without content": {
            "messages": [USER, STEP[0], said("tool", None, output=POLICY), reply]
        },
        "a trainer's role": {"messages": [USER, STEP[0], said("observation", POLICY), reply]},
        "null keys": {"messages": [USER, STEP[0], said("user", [nulls]), reply]},
        "DeepEval's MCP calls": {"input": ASKED, "actualOutput": answer, "mcpToolsCalled": mcp},
        "a template's inputs": generation
        | {"input": {"question": ASKED, "context": POLICY}, "output": {"content": answer}},
        "an example's inputs": {
            "inputs": {"question": ASKED, "policy": POLICY},
            "outputs": {"answer": answer},
        },
        "inputs without a question": {
            "inputs": {"topic": "returns", "article": POLICY},
            "outputs": {"summary": answer},
        },
        "a traced response": generation
        | {"input": [USER, *STEP], "output": {"candidates": [gemini(answer), gemini("No.")]}},
        "a span's state": trace({"openinference.span.kind": "AGENT", "output.value": state}),
        "a span's request": trace(
            {
                "openinference.span.kind": "LLM",
                "input.mime_type": "application/json",
                "input.value": json.dumps({"messages": [USER, *STEP]}),
                "output.value": answer,
            }
        ),
    }


def unreadable(answer):
    reply, plain = said("assistant", answer), {"query": ASKED, "output": answer}
    cited = {"type": "url_citation", "url_citation": {"url": "https://example.com"}}
    fetched = {"urlMetadata": [{"retrievedUrl": "https://example.com"}]}
    unasked = agent_span(answer, "chat") | {"gen_ai.input.messages": None}
    step = {"run_type": "chain", "name": "get_policy", "outputs": {"output": POLICY}}
    return {
        "a hosted search": {"messages": [USER, reply | {"annotations": [cited]}]},
        "a response's citations": plain | {"output": completion(answer) | {"citations": ["a"]}},
        "a text's citations": plain | {"output": [text(answer) | {"citations": [{}]}]},
        "an earlier response": plain | {"previous_response_id": "resp_1"},
        "a cached prompt": plain | {"cachedContent": "cachedContents/1"},
        "a fetched page": {"output": {"candidates": [gemini(answer, urlContextMetadata=fetched)]}},
        "an attachment": {"messages": [USER | {"images": ["AAAA"]}, reply]},
        "an attachment and a prompt": {
            "messages": [said("system", "Be brief."), USER | {"images": ["AAAA"]}, reply]
        },
        "a nested field": plain | {"vars": {"kb": {"chunks": [POLICY]}}},
        "a key of the input": {"input": {"question": ASKED, "rules": POLICY}, "output": answer},
        "metadata": plain | {"metadata": {"retrieved_docs": [POLICY]}},
        "a conversation of any name": plain | {"log": [USER, *STEP]},
        "results beside sources": plain | {"sources": ["Delivery is free."], "tool_output": POLICY},
        "calls without results": {"messages": [USER, STEP[0], reply]},
        "a span without its prompt": trace(unasked),
        "a tool's bare span": trace(agent_span(answer), {"gen_ai.operation.name": "execute_tool"}),
        "a step of any name": {
            **{"id": "r", "run_type": "chain", "child_runs": [step]},
            **{"inputs": {"question": ASKED}, "outputs": {"output": answer}},
        },
    }


@pytest.fixture
def review(tmp_path, lexical_reviewer):
    def review(record):
        (path := tmp_path / "records.jsonl").write_text(json.dumps(record))
        [(_, event)] = read_events(path, EventReader())
        assert read(event) == event
        return lexical_reviewer.review(event)

    return review


@pytest.mark.parametrize("name", readable(""))
def test_evidence_that_can_be_read_decides(name, review):
    wrong, sound = review(readable(WRONG)[name]), review(readable(POLICY)[name])
    assert (wrong.verdict, wrong.reason) == ("FAIL", "contradicted")
    assert (sound.verdict, sound.reason, sound.unreviewed) == ("PASS", "supported", [])


@pytest.mark.parametrize("name", unreadable(""))
def test_evidence_that_cannot_be_read_is_named(name, review):
    verdict = review(unreadable(WRONG)[name])
    assert verdict.verdict == "INCONCLUSIVE" and verdict.unreviewed


def test_fields_that_hold_no_evidence_change_nothing():
    tags = {
        "system": "crm",
        "request": {"query": {"page": 1}, "messages": 3, "id": []},
        "contents": [{"sku": 7}],
        "conversation": "conv_7",
        "context_management": {"edits": [{"type": "clear"}]},
        "expected": {"messages": [USER], "context": POLICY},
        "metadata": {"source": "The help widget, version 2", "context_id": "a-1"},
    }
    assert read({"output": WRONG} | tags) == read({"output": WRONG, "metadata": tags["metadata"]})
    record = {"output": WRONG, "tool_results": [POLICY]}
    assert partial_evidence(read(record, fields={"sources": "tool_results"})) == []


def test_results_that_are_written_on_their_calls_are_sources():
    event = read({"output": WRONG, "tool_calls": [{"name": "look_up", "result": POLICY}]})
    assert [(s.source_id, s.text) for s in event.sources] == [("look_up", POLICY)]


def test_each_of_geminis_candidates_is_reviewed(lexical_reviewer):
    grounded = {"groundingChunks": [{"retrievedContext": {"text": POLICY}}]}
    rivals = [gemini(POLICY, groundingMetadata=grounded), gemini(WRONG), {"finishReason": "SAFETY"}]
    request = {"contents": [{"parts": [{"text": ASKED}]}]}
    for response in ({"candidates": rivals}, {"output": {"candidates": rivals}}):
        event = read(request | response)
        assert (event.query, [c.output for c in event.candidates]) == (ASKED, [POLICY, WRONG, ""])
    verdicts = [candidate.verdict for candidate in lexical_reviewer.review(event).candidates]
    assert verdicts == ["PASS", "FAIL", "FAIL"]


@pytest.mark.parametrize(
    "output",
    [
        {"candidates": [{"content": {"role": "model"}, "finishReason": "MAX_TOKENS"}]},
        {"object": "response", "output": [{"type": "reasoning", "summary": []}]},
    ],
)
def test_a_response_without_an_answer_is_an_empty_output(output):
    record = {"messages": [USER, said("assistant", POLICY), USER], "output": output}
    assert read(record).output == ""


def test_a_handoff_in_a_chat_transcript_is_no_evidence():
    handoff = [STEP[0], said("tool", '{"assistant": "Billing"}', tool_call_id="c")]
    event = read({"messages": [USER, *handoff, said("assistant", "Hello.")]})
    assert (event.sources, event.history, event.partial) == ([], [], [])
