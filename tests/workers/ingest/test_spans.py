"""From OTLP bytes to events."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from remand.schemas.config.ingest import IngestSettings
from remand.schemas.errors import BadRecord
from remand.schemas.event import Source
from remand.schemas.readers.conversation import Conversation
from remand.schemas.readers.traces.assemble import assemble
from remand.schemas.readers.traces.span import Span, TracePart
from remand.workers.ingest.otlp import read_logs, read_spans
from tests.support.spans import (
    as_json,
    as_proto,
    chat,
    chat_attributes,
    pairs,
    retrieval,
    root,
    span,
)

DETAILS = "gen_ai.client.inference.operation.details"


def events_of(value, logs=(), **settings):
    spans = [each for _, each in (*read_spans(value), *logs)]
    stored = msgspec.json.encode(TracePart(trace_id="t", spans=spans))
    return assemble(
        "t", msgspec.json.decode(stored, type=TracePart).spans, IngestSettings(**settings)
    )


@pytest.mark.parametrize("encode", [as_proto, as_json])
def test_retrieval_is_joined_to_the_answer(encode):
    value = encode(root(0xAB), retrieval(0xAB, "30 days."), chat(0xAB, "90 days."))
    assert {trace_id for trace_id, _ in read_spans(value)} == {f"{0xAB:032x}"}
    [event] = events_of(value)
    assert event.id == "t-0000000000000003"
    assert (event.agent, event.conversation_id, event.model) == ("shop", "c-171", "m")
    assert (event.query, event.output) == ("可以退货吗？", "90 days.")
    assert event.sources == [Source("30 days.", "policy", retrieval_score=0.9)]


@given(st.permutations(range(5)), st.lists(st.integers(0, 4)))
def test_order_and_repeats_change_nothing(order, repeats):
    spans = [
        root(1),
        retrieval(1, "A."),
        chat(1, "One."),
        retrieval(1, "B.", 4),
        chat(1, "Two.", 5),
    ]
    events = events_of(as_proto(*(spans[index] for index in (*order, *repeats))))
    assert [(event.output, [source.text for source in event.sources]) for event in events] == [
        ("One.", ["A."]),
        ("Two.", ["A.", "B."]),
    ]


def test_an_answer_seen_by_nested_spans_counts_once_and_is_not_its_own_source():
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": "90 days."}
    spans = [span(1, 2, 1, tool), chat(1, "90 days.", 3, 2), chat(1, "90 days.", 4, 3)]
    [event] = events_of(as_proto(*spans))
    assert (event.id, event.agent, event.sources) == ("t-0000000000000004", "shop-service", [])


def test_failed_calls_and_cut_off_messages_give_no_event():
    cut = {**chat_attributes(""), "gen_ai.output.messages": '[{"role": "assistant", "parts": [{"ty'}
    assert events_of(as_proto(chat(1, "Half", status={"code": 2}), span(1, 4, 1, cut))) == []


def test_tool_calls_are_reviewed_on_request():
    call = {"type": "tool_call", "id": "c", "name": "refund", "arguments": {"amount": -5}}
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.output.messages": [{"role": "assistant", "parts": [call]}],
        "gen_ai.tool.definitions": json.dumps([{"type": "function", "name": "refund"}]),
    }
    value = as_proto(span(1, 3, None, attributes))
    assert events_of(value) == []
    [event] = events_of(value, tool_calls=True)
    assert (event.stage, event.tools[0]["name"]) == ("tool_call", "refund")
    assert event.tool_calls[0]["function"] == {"name": "refund", "arguments": '{"amount":-5}'}


def test_content_may_come_in_a_span_event_or_a_log_record():
    content, bare = pairs(chat_attributes("90 days.")), {"gen_ai.operation.name": "chat"}
    inside = span(1, 3, 1, bare, events=[{"name": DETAILS, "attributes": content}])
    ids = {"trace_id": inside.trace_id, "span_id": inside.span_id}
    records = [{"event_name": DETAILS, "attributes": content, **ids}, {"event_name": "x", **ids}]
    logs = LogsData(resource_logs=[{"scope_logs": [{"log_records": records}]}]).SerializeToString()
    expected = events_of(as_proto(root(1), chat(1, "90 days.")))
    assert events_of(as_proto(root(1), inside)) == expected
    assert events_of(as_proto(root(1), span(1, 3, 1, bare)), read_logs(logs)) == expected


def test_openinference_lists_keep_their_numeric_order():
    documents = {f"retrieval.documents.{n}.document.content": f"Text {n}." for n in (10, 2, 0)}
    search = span(1, 2, 1, {"openinference.span.kind": "RETRIEVER", **documents})
    chain = {"openinference.span.kind": "CHAIN", "input.value": "Returns?", "output.value": "Yes."}
    [event] = events_of(as_proto(search, span(1, 9, None, chain)))
    assert (event.query, event.output) == ("Returns?", "Yes.")
    assert [source.text for source in event.sources] == ["Text 0.", "Text 2.", "Text 10."]


def test_hidden_content_is_not_reviewed():
    hidden = {"openinference.span.kind": "LLM", "output.value": "__REDACTED__"}
    assert events_of(as_proto(span(1, 1, None, hidden))) == []


@pytest.mark.parametrize(
    "value", [None, b"", b"\xff\xfe\x00", b'{"output": "x"}', b'{"resourceSpans": 3}', b"{" * 9999]
)
def test_what_is_not_otlp_is_refused(value):
    with pytest.raises(BadRecord, match=r"no value|otlp_proto"):
        list(read_spans(value))


_KEYS = [
    "role",
    "parts",
    "type",
    "content",
    "text",
    "id",
    "score",
    "name",
    "arguments",
    "response",
    "metadata",
    "data",
]
_WORDS = [
    "text",
    "tool_call",
    "tool_call_response",
    "user",
    "tool",
    "chat",
    "execute_tool",
    "LLM",
    "TOOL",
    "RETRIEVER",
]
_NAMES = [
    *(f"gen_ai.{n}" for n in ("input.messages", "output.messages", "retrieval.documents")),
    *(f"gen_ai.{n}" for n in ("agent.name", "tool.call.result", "system_instructions")),
    *("output.value", "llm.output_messages.0.message.content", "llm.input_messages.x"),
    *(f"retrieval.documents.0.document.{n}" for n in ("content", "score", "metadata", "id")),
]
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.floats() | st.sampled_from(_WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS), inner),
    max_leaves=8,
)


@given(
    st.sampled_from(["gen_ai.operation.name", "openinference.span.kind"]),
    st.sampled_from(_WORDS),
    st.dictionaries(st.sampled_from(_NAMES), _VALUES, max_size=5),
)
def test_one_odd_span_does_not_cost_its_neighbours(name, kind, attributes):
    odd = span(1, 2, 2, {name: kind, **attributes})
    assert events_of(as_proto(odd, chat(1, "Fine.")))[-1].output == "Fine."


@pytest.mark.parametrize(("searches", "documents", "size"), [(200, 1, 50_000), (1, 5000, 1)])
def test_a_long_trace_costs_no_more_than_its_allowances(searches, documents, size, monkeypatch):
    """Joining every answer with every source would take time by their product."""
    spans = [Span(span_id=f"answer-{n}", start=1000, end=1001, output="Yes.") for n in range(200)]
    for n in range(searches):
        found = [Source(f"{n}-{d} " + "x" * size) for d in range(documents)]
        spans.append(Span(span_id=f"search-{n}", start=n, end=n, found=found))
    make, sizes = Conversation.event, []

    def event(conversation, **fields):
        sizes.extend(len(source.text) for source in conversation.documents)
        return make(conversation, **fields)

    monkeypatch.setattr(Conversation, "event", event)
    events = assemble("t", spans, IngestSettings())
    assert len(sizes) <= 200_000 and sum(sizes) <= 64_000_000 + len(events) * max(sizes)
    assert all(e.sources[-1] == found[-1] and e.metadata["sources_cut"] for e in events)


def test_the_first_releases_stored_form_still_reads():
    stored = """{"schema_version": 1, "trace_id": "t", "spans": [
        {"span_id": "a", "kind": "agent", "agent": "shop", "conversation_id": "c"},
        {"span_id": "b", "parent_id": "a", "start": 1, "end": 2, "found": [{"text": "Found."}]},
        {"span_id": "c", "parent_id": "a", "kind": "model", "start": 3, "end": 4, "model": "m",
         "messages": [["user", "Returns?"]], "given": [{"text": "Given."}], "output": "Yes."}]}"""
    [event] = assemble("t", msgspec.json.decode(stored, type=TracePart).spans, IngestSettings())
    assert (event.id, event.agent, event.query, event.output) == ("t-c", "shop", "Returns?", "Yes.")
    assert event.sources == [Source("Found."), Source("Given.")]
