import base64
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remand.schemas.config.input import InputSettings, Limits
from remand.schemas.content import reviewed_texts, tool_calls, unreviewed_parts
from remand.schemas.errors import BadRecord
from remand.schemas.event import Candidate, Event, Source
from remand.schemas.readers.decode import EventReader

CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
USE = {"type": "tool_use", "id": "c1", "name": "find", "input": {}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


def read(record, headers=(), **settings):
    """Reads the record, and shows that reading the result again changes nothing."""
    reader = EventReader(InputSettings(**settings))
    event = reader.read(record, "default", headers)
    assert reader.read(msgspec.json.encode(event), "other") == event
    assert reader.read(event, "other") == event
    return event


def text_part(text):
    return {"type": "text", "text": text}


@pytest.mark.parametrize(
    ("record", "cause", "named"),
    [
        (None, "null_value", "no value"),
        (b"null", "null_value", "null"),
        (b"\xff\xfe\x00", "not_utf8", "UTF-8"),
        (b"", "invalid_json", "not JSON"),
        (b'{"output": "private', "invalid_json", "not JSON"),
        (b'["private"]', "not_an_object", "object"),
        ({"output": "x" * 5_000_000}, "oversized", "limits.event_bytes"),
        ({"output": {"private" * 10_000: [0] * 10_000}}, "oversized", "shorten its keys"),
        (b'{"output":' + b"[" * 100_000, "too_deep", "limits.nesting"),
        (b'{"output":"a","x":' + b"[" * 64 + b"]" * 64 + b"}", "too_deep", "65 levels"),
        ({"candidates": ["a"] * 33}, "too_many_candidates", "limits.candidates"),
        ({"output": "a", "sources": ["s"] * 1001}, "too_many_sources", "limits.sources"),
        ({"query": "private"}, "nothing_to_review", "stage: input"),
        ({"stage": "input"}, "nothing_to_review", "query"),
        ({"candidates": [{"answer": "private"}]}, "nothing_to_review", "candidates[0]"),
        ({"messages": [{"role": "user", "content": "private"}]}, "nothing_to_review", "messages"),
        ({"output": "a", "agent": ["private"]}, "invalid_field", "`agent`"),
        ({"output": "a", "stage": "private"}, "invalid_field", "`stage`"),
        ({"output": "a", "sources": [{"url": "private"}]}, "invalid_field", "sources[0]"),
        ({"output": "a", "id": "private" * 200}, "invalid_field", "`id`"),
        ({"output": "a", "attempt": -1}, "invalid_field", "`attempt`"),
        ({"output": object()}, "invalid_field", "object"),
        ({"output": "a", "timestamp": "private"}, "invalid_date", "`timestamp`"),
        ({"output": "a", "timestamp": "01/02/2026"}, "ambiguous_date", "input.date_order"),
        ({"schema_version": 2, "sources": 7}, "unsupported_version", "upgrade"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_refusal_names_its_cause_and_quotes_no_text(record, cause, named):
    with pytest.raises(BadRecord) as error:
        read(record)
    assert error.value.cause == cause
    assert named in str(error.value)
    assert "private" not in str(error.value)


def test_an_event_at_every_limit_is_read():
    record = json.dumps({"candidates": ["a", "b"], "sources": ["s"], "metadata": {"a": []}})
    limits = Limits(event_bytes=len(record), nesting=3, candidates=2, sources=1)
    assert len(EventReader(limits=limits).read(record.encode(), "id").candidates) == 2


@pytest.mark.parametrize("record", [{"output": ""}, {"output": None}, Event(), Event(output="")])
def test_an_explicitly_empty_output_survives_being_written_out(record):
    assert read(record).output == ""


def test_aliases_and_loose_types():
    record = {
        "id": 7,
        "agent": None,
        "stage": "Output",
        "attempt": "2",
        "tools": None,
        "unknown": {"is": "ignored"},
        "user_query": [text_part("Why?")],
        "source_contexts": ["bare", None, {"text": {"open": True}, "chunk_id": 4.2}],
        "candidate_responses": [
            {"model_name": "m", "response_text": "So."},
            "No.",
            {"output": None},
        ],
    }
    assert read(record) == Event(
        id="7",
        attempt=2,
        query="Why?",
        sources=[Source("bare"), Source('{"open":true}', chunk_id="4.2")],
        candidates=[
            Candidate(model="m", output="So."),
            Candidate(output="No."),
            Candidate(output=""),
        ],
    )


def test_a_source_without_a_score_or_a_text():
    record = {"output": "a", "sources": [{"text": None, "retrieval_score": float("nan")}]}
    assert read(json.dumps(record).encode()).sources == [Source("")]


def test_marks_framing_and_half_characters_are_tolerated():
    for prefix in (b"\xef\xbb\xbf", b"\0\0\0\0\x07"):
        assert read(prefix + b'{"output": "a"}').output == "a"
    assert read(rb'{"output": "\ud83d\ude00 \ud83d \\ud83d"}').output == "😀 \ufffd \\ud83d"
    assert read({"output": "cut \ud83d"}).output == "cut \ufffd"


@pytest.mark.parametrize(
    ("given", "iso"),
    [
        *(
            (spelling, "2026-05-13")
            for spelling in (
                *("2026-05-13", "2026/5/13", "13/05/2026", "5/13/26", "13.05.2026", 20260513),
                *("May 13, 2026", "13-May-26", "Wednesday, 13th May 2026", "2026年5月13日"),
            )
        ),
        ("01.02.2026", "2026-02-01"),
        ("2026-05", "2026-05-01"),
        (2026, "2026-01-01"),
        ("2026-05-13 09:30", "2026-05-13T09:30:00"),
        ("5/13/2026 9:30 PM", "2026-05-13T21:30:00"),
        ("2026年5月13日 下午3:05", "2026-05-13T15:05:00"),
        ("Wed, 13 May 2026 09:30:00 GMT", "2026-05-13T09:30:00Z"),
        ("13 May 2026 09:30 GMT+8", "2026-05-13T09:30:00+08:00"),
        (1778664600, "2026-05-13T09:30:00Z"),
        (1778664600500, "2026-05-13T09:30:00.500000Z"),
        (" ", None),
    ],
)
def test_dates_become_iso(given, iso):
    event = read(
        {"output": "a", "timestamp": given, "sources": [{"text": "s", "timestamp": given}]}
    )
    assert event.timestamp == event.sources[0].timestamp == iso


@pytest.mark.parametrize("given", ["2026-02-30", "May 13", "46155", "13 May 2026 09:30 CST"])
def test_a_date_is_never_guessed(given):
    with pytest.raises(BadRecord, match="not a date"):
        read({"output": "a", "timestamp": given})


def test_the_date_order_setting():
    record = {"output": "a", "timestamp": "01/02/2026"}
    assert read(record, date_order="dmy").timestamp == "2026-02-01"
    assert read(record, date_order="mdy").timestamp == "2026-01-02"


def test_an_openai_transcript():
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Where is it?"},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "In Leeds."},
        {"role": "assistant", "content": "It is in Leeds."},
        {"role": "user", "content": "Thanks"},
    ]
    event = read({"messages": messages})
    assert (event.query, event.output) == ("Where is it?", "It is in Leeds.")
    assert event.sources == [Source("In Leeds.", "c1")]
    assert event.history == [messages[0], messages[2]]
    calling = read({"messages": messages[:3]})
    assert (calling.output, calling.tool_calls) == (None, [CALL])
    assert read({"messages": messages, "stage": "input"}).query == "Thanks"
    assert read({"messages": messages, "stage": "tool_result"}).output == "In Leeds."
    assert read({"messages": messages[:2], "output": "Gone."}).query == "Where is it?"


def test_an_anthropic_transcript():
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [text_part("In Leeds.")]}
    messages = [
        {"role": "user", "content": [text_part("Where is it?")]},
        {"role": "assistant", "content": [USE]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": [text_part("In Leeds."), USE]},
    ]
    event = read({"system": "Be brief.", "messages": messages})
    assert (event.query, event.sources) == ("Where is it?", [Source("In Leeds.", "c1")])
    assert event.history[0] == {"role": "system", "content": "Be brief."}
    assert reviewed_texts(event) == [("/output/0/text", "In Leeds.")]
    assert [call.arguments_path for call in tool_calls(event)] == ["/output/1/input"]


def test_a_whole_response_from_the_openai_sdk():
    from openai.types.chat import ChatCompletion

    message = {"role": "assistant", "content": None, "tool_calls": [CALL]}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    body = {"id": "r", "created": 1, "model": "m", "object": "chat.completion", "choices": [choice]}
    for record in (body, {"output": ChatCompletion.model_validate(body)}):
        event = read(record)
        assert (event.model, event.output, event.tool_calls) == ("m", None, [CALL])
    assert len(read(body | {"choices": [choice, choice]}).candidates) == 2


def test_parts_that_are_not_text_are_reported_and_own_json_is_not_parts():
    message = {"type": "message", "role": "assistant", "content": [text_part("Hi"), IMAGE]}
    event = read(
        {"output": [{"type": "new_kind"}, message, USE], "candidates": [{"output": [IMAGE]}]}
    )
    assert reviewed_texts(event) == [("/output/1/content/0/text", "Hi")]
    assert unreviewed_parts(event) == ["/output/0", "/output/1/content/1", "/candidates/0/output/0"]
    form = read({"output": [{"type": "text", "name": "city"}]})
    assert (reviewed_texts(form)[1], unreviewed_parts(form)) == (("/output/0/name", "city"), [])


def test_cloudevents_in_both_modes():
    attributes = {"specversion": "1.0", "id": "e1", "source": "bot", "time": "2026-05-13T09:30:00Z"}
    expected = Event(id="e1", agent="bot", output="Hi", timestamp="2026-05-13T09:30:00Z")
    data = b'{"output": "Hi"}'
    headers = [(f"ce_{name}", value.encode()) for name, value in attributes.items()]
    assert read(data, headers) == expected
    assert read(b"Hi", [*headers, ("Content-Type", b"text/plain; charset=utf-8")]) == expected
    assert read(attributes | {"data": {"output": "Hi"}}) == expected
    assert read(attributes | {"data_base64": base64.b64encode(data).decode()}) == expected
    assert read(attributes | {"data": {"output": "Hi", "agent": "own"}}).agent == "own"


def test_a_field_mapping():
    fields = {
        "agent": "/meta/bot",
        "query": "output",
        "output": "reply.turns.-1",
        "sources": "docs.*.body",
        "metadata.tier": "meta.tier",
    }
    record = {
        "meta": {"bot": "shop", "tier": 2},
        "output": "Asked",
        "reply": {"turns": ["First", "Last"]},
        "docs": [{"body": "Doc"}, {}],
    }
    assert read(record, fields=fields) == Event(
        id="default",
        agent="shop",
        query="Asked",
        output="Last",
        sources=[Source("Doc")],
        metadata={"tier": 2},
    )
    with pytest.raises(ValueError, match="`answer` is not an event field"):
        InputSettings(fields={"answer": "a"})


KEYS = st.sampled_from(
    [
        *Event.__struct_fields__,
        *("messages", "role", "content", "type", "text", "choices", "message", "system", "data"),
        *("specversion", "data_base64", "user_query", "response_text", "tool_use_id", "function"),
    ]
)
WORDS = ["", "a", "assistant", "user", "tool", "text", "input", "tool_result", "1/2/3", "1e9", "2"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2**70) | st.sampled_from([*WORDS, IMAGE, USE]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=500)
@given(
    st.dictionaries(KEYS, VALUES, max_size=3), st.sampled_from(["output", "messages", "x"]), VALUES
)
def test_any_record_is_read_stably_or_refused_by_name(record, key, value):
    try:
        first = EventReader().read(record | {key: value}, "default")
    except BadRecord as error:
        assert error.cause
    else:
        assert read(first) == first
