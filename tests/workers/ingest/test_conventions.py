"""OpenLLMetry's and the AI SDK's attributes, and spans that lost some of theirs."""

import json

import pytest

from remand.schemas.content import partial_evidence
from tests.support import conversation as forms
from tests.support.conversation import ARGS, NAMES, SCHEMA, SOUND, STEPS, WRONG, outline, ruling
from tests.support.spans import as_json, as_proto, chat, chat_attributes, recorder, root, span
from tests.workers.ingest.test_spans import events_of


def openllmetry(answer):
    fields = {"llm.request.type": "chat", "traceloop.association.properties.session_id": "chat-7"}
    for n, message in enumerate(forms.openai_chat(answer)["messages"]):
        prefix = "gen_ai.completion.0" if message["content"] == answer else f"gen_ai.prompt.{n}"
        for call in message.pop("tool_calls", ()):
            made = {"id": call["id"], **call["function"]}
            message |= {f"tool_calls.0.{key}": value for key, value in made.items()}
        fields |= {f"{prefix}.{key}": value for key, value in message.items() if value}
    for n, name in enumerate(NAMES):
        fields[f"llm.request.functions.{n}.name"] = name
        fields[f"llm.request.functions.{n}.parameters"] = json.dumps(SCHEMA)
    tool = {"traceloop.span.kind": "tool", "traceloop.entity.name": "get_order"}
    tool |= {"traceloop.entity.input": json.dumps({"args": [], "kwargs": ARGS})}
    return [
        span(1, 2, 1, tool | {"traceloop.entity.output": json.dumps(forms.ORDER)}),
        span(1, 5, 1, fields),
    ]


def vercel(answer):
    messages = [
        {"role": "system", "content": forms.SYSTEM},
        *forms.vercel_model("")["messages"][:-1],
    ]
    outer = {"ai.operationId": "ai.generateText", "ai.response.text": answer}
    outer |= {
        "ai.telemetry.metadata.sessionId": "chat-7",
        "ai.prompt": json.dumps({"prompt": forms.ASKED}),
    }
    inner = {
        "ai.operationId": "ai.generateText.doGenerate",
        "ai.prompt.messages": json.dumps(messages),
        "ai.prompt.tools": [
            json.dumps({"type": "function", "name": n, "inputSchema": SCHEMA}) for n in NAMES
        ],
        "ai.response.text": answer,
    }
    spans = [span(1, 1, None, outer), span(1, 5, 1, inner)]
    for n, (call_id, name, text, failed) in enumerate(STEPS):
        made = {"name": name, "id": call_id, "args": json.dumps(ARGS)}
        made |= {} if failed else {"result": json.dumps(text)}
        attributes = {f"ai.toolCall.{key}": value for key, value in made.items()}
        spans.append(
            span(1, 2 + n, 1, attributes, status={"code": 2 * failed, "message": text * failed})
        )
    return spans


def genai(answer):
    messages = [{"role": "user", "parts": [{"type": "text", "content": forms.ASKED}]}]
    spans = []
    for n, (call_id, name, text, failed) in enumerate(STEPS):
        made = {
            "name": name,
            "call.id": call_id,
            "call.arguments": json.dumps(ARGS),
            "call.result": text,
        }
        attributes = {f"gen_ai.tool.{key}": value for key, value in made.items()}
        attributes["gen_ai.operation.name"] = "execute_tool"
        spans.append(span(1, 2 + n, 1, attributes, status={"code": 2 * failed}))
    fields = {
        "gen_ai.conversation.id": "chat-7",
        "gen_ai.system_instructions": [{"type": "text", "content": forms.SYSTEM}],
        "gen_ai.input.messages": messages,
        "gen_ai.tool.definitions": [{"type": "function", "name": name} for name in NAMES],
    }
    return [*spans, span(1, 5, 1, chat_attributes(answer) | fields)]


@pytest.mark.parametrize("encode", [as_proto, as_json])
@pytest.mark.parametrize("convention", [openllmetry, vercel, genai])
def test_every_convention_gives_the_same_event_and_verdict(convention, encode, lexical_reviewer):
    [event] = events_of(encode(*convention(WRONG)))
    assert (outline(event), event.conversation_id) == (forms.expected_outline(WRONG), "chat-7")
    assert ruling(lexical_reviewer, event) == ruling(lexical_reviewer, forms.openai_chat(WRONG))
    [sound] = events_of(encode(*convention(SOUND)))
    assert ruling(lexical_reviewer, sound)[:2] == ("PASS", "supported")


def test_documents_past_the_sdks_limit_on_attributes_make_the_evidence_partial():
    provider, record = recorder()
    tracer = provider.get_tracer("test")
    with tracer.start_as_current_span("run"):
        with tracer.start_as_current_span("search") as search:
            search.set_attribute("openinference.span.kind", "RETRIEVER")
            for n in range(50):
                fields = {"id": str(n), "content": f"Text {n}.", "score": 0.5}
                search.set_attributes(
                    {f"retrieval.documents.{n}.document.{k}": v for k, v in fields.items()}
                )
        chat = {"gen_ai.prompt.0.content": "Which?", "gen_ai.completion.0.content": "Text 0."}
        tracer.start_span("chat", attributes=chat).end()
    [event] = events_of(record())
    assert 40 < len(event.sources) < 50
    assert partial_evidence(event) == ["/sources"]


def test_a_prompt_that_was_cut_off_makes_the_evidence_partial():
    cut = chat_attributes("Yes.") | {"gen_ai.input.messages": '[{"role": "user", "par'}
    [event] = events_of(as_proto(span(1, 3, None, cut)))
    assert partial_evidence(event) == ["/history"]


def test_attributes_that_an_unrelated_span_dropped_change_nothing():
    [event] = events_of(
        as_proto(root(1), span(1, 2, 1, dropped_attributes_count=9), chat(1, "Yes."))
    )
    assert partial_evidence(event) == []
