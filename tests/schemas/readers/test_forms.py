"""Conversations in each vendor's form."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remand.schemas.config.input import InputSettings
from remand.schemas.content import declared_tools, partial_evidence
from remand.schemas.errors import BadRecord
from remand.schemas.event import Source
from remand.schemas.identity import content_hash
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.earlier_turns import earlier_turns, place_in
from tests.support import conversation as forms
from tests.support.conversation import FORMS, SOUND, WRONG, expected_outline, outline, ruling

UNMARKED = ("openai", "sharegpt", "hermes")
IMAGE = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}


def read(record, **settings):
    """Reads the record, and shows that reading the result again changes nothing."""
    reader = EventReader(InputSettings(**settings))
    event = reader.read(record, "e")
    assert reader.read(msgspec.json.encode(event), "other") == event
    return event


def said(role, content, **more):
    return {"role": role, "content": content, **more}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_event_and_verdict(form, lexical_reviewer):
    event = read(form(WRONG))
    assert outline(event) == expected_outline(WRONG)
    marks_errors = not form.__name__.startswith(UNMARKED)
    assert [source.is_error for source in event.sources] == [False, marks_errors]
    found = ruling(lexical_reviewer, event)
    assert found == ruling(lexical_reviewer, forms.openai_chat(WRONG))
    assert found[0] == "FAIL" and found[2]
    assert ruling(lexical_reviewer, form(SOUND))[:2] == ("PASS", "supported")


def test_transcripts_keep_the_hashes_that_release_1_gave_them():
    unmarked = forms.anthropic(WRONG)
    unmarked["messages"][4]["content"][0]["is_error"] = False
    unmarked["messages"][0]["content"] = [{"type": "text", "text": "See this."}, IMAGE]
    hashes = [content_hash(read(record))[:16] for record in (forms.openai_chat(WRONG), unmarked)]
    assert hashes == ["0706aa4e59cb5509", "da34c09dbc1251ac"]


def test_geminis_schemas_become_json_schema():
    assert declared_tools(read(forms.gemini(WRONG)))["refund"] == forms.SCHEMA


def test_results_without_ids_find_their_calls_by_name_and_order():
    calls = [{"functionCall": {"name": name, "args": {"n": n}}} for n, name in enumerate("aba")]
    replies = [
        {"functionResponse": {"name": n, "response": {"of": n + k}}} for n, k in ("b1", "a0", "a2")
    ]
    contents = [{"role": "model", "parts": calls}, {"role": "user", "parts": replies}]
    event = read({"contents": contents, "output": "Done."})
    ids = [call["id"] for call in event.history[0]["tool_calls"]]
    texts = {source.source_id: source.text for source in event.sources}
    assert [texts[call_id] for call_id in ids] == ['{"of":"a0"}', '{"of":"b1"}', '{"of":"a2"}']


def test_a_history_in_another_form_is_read_too():
    event = read({"history": forms.bedrock(WRONG)["messages"], "output": WRONG})
    assert event.history[-1] == said("tool", forms.FAILURE, tool_call_id="c2", is_error=True)


def test_commentary_is_kept_apart_from_the_answer():
    def item(phase, text):
        return said(
            "assistant", [{"type": "output_text", "text": text}], type="message", phase=phase
        )

    items = [item("commentary", "Checking."), item("final_answer", '{"total": 82}')]
    event = read({"output": items})
    assert (event.output, event.history) == (items[1]["content"], items[:1])


def test_rewound_turns_and_sign_ins_of_an_adk_session_are_gone():
    events = forms.adk_session(WRONG)["events"]
    rewind = {"author": "user", "actions": {"rewindBeforeInvocationId": "i"}}
    token = {"name": "adk_request_credential", "response": {"token": "hidden"}}
    later = [
        {"author": "user", "content": {"parts": [{"text": "Hello"}]}},
        {"author": "user", "content": {"parts": [{"functionResponse": token}]}},
        {"author": "shop", "content": {"parts": [{"text": "Hi."}]}},
    ]
    event = read({"events": [*events, rewind, *later]})
    assert (event.query, event.output, event.sources, event.history) == ("Hello", "Hi.", [], [])


@pytest.mark.parametrize(
    ("name", "arguments", "output", "is_evidence"),
    [
        ("escalate", '{"why": "billing"}', '{"assistant": "Billing"}', False),
        ("transfer_to_billing", "{}", "Successfully transferred to billing", False),
        ("transfer_to_savings", '{"amount": 5}', "Moved $5.", True),
    ],
)
def test_a_handoff_is_no_evidence(name, arguments, output, is_evidence):
    items = [
        {"type": "function_call", "call_id": "c", "name": name, "arguments": arguments},
        {"type": "function_call_output", "call_id": "c", "output": output},
    ]
    event = read({"messages": [*items, said("assistant", "Hello.")], "tools": [{"name": name}]})
    assert bool(event.sources) == bool(event.history) == bool(event.tools) == is_evidence


@pytest.mark.parametrize(
    ("messages", "places"),
    [
        ([said("user", [{"type": "text", "text": "This?"}, IMAGE])], ["/history/0/content/1"]),
        ([said("user", [{"type": "hologram", "data": "x"}])], ["/history/0/content/0"]),
        ([said("user", [{"text": "This?"}, {"video": {}}])], ["/history/0/content/1"]),
        ([{"type": "item_reference", "id": "msg_1"}], ["/history/0"]),
        ([said("tool", [{"type": "text", "text": "See:"}, IMAGE])], ["/sources/0"]),
        ([said("operator", "Refund it.")], ["messages"]),
        ([said(" User", "Refund it.")], []),
        ([said("tool", [IMAGE])], ["/sources"]),
        ([{"type": "file_search_call", "id": "f", "queries": ["q"]}], ["/sources"]),
        ([said("assistant", [{"type": "thinking", "thinking": "Hm."}]), said("user", "So?")], []),
    ],
)
def test_what_may_hold_evidence_and_was_not_read_is_named(messages, places):
    assert partial_evidence(read({"messages": [*messages, said("assistant", "Yes.")]})) == places


@pytest.mark.parametrize("name", ["context", "retrieved_contexts", "retrievalContext", "Sources"])
def test_sources_under_another_name(name):
    for value in (["A."], "A.", [{"page_content": "A."}]):
        event = read({"output": "Yes.", name: value})
        assert (event.sources, partial_evidence(event)) == ([Source("A.")], [])


def test_a_field_that_may_hold_sources_is_named_and_logged_once(caplog):
    reader, tags = EventReader(), {"source": {"app": "web"}, "context_id": "t-1"}
    assert partial_evidence(reader.read({"output": "Yes.", **tags}, "a")) == []
    assert reader.read({"output": "Yes.", "context": {"total": 82}}, "a").partial == ["context"]
    for name in "bc":
        event = reader.read({"output": "Yes.", "kb_chunks": [{"body": "No."}]}, name)
        assert partial_evidence(read(event)) == ["kb_chunks"]
    assert caplog.text.count("`kb_chunks` may hold its sources") == 1


def test_an_agents_own_json_is_not_taken_for_a_message():
    own = [{"text": "A lamp", "price": 5}]
    assert read({"messages": [said("assistant", own)]}).output == own
    own = {"candidates": [{"author": "Ann"}]}
    assert read({"output": own}).output == own
    event = read({"output": "Yes.", "history": [{"author": "Ann", "text": "I paid."}]})
    assert partial_evidence(event) == ["/history/0"]


def test_a_records_own_turns_and_partial_are_not_ours():
    assert read({"output": "a", "turns": 3, "partial": True}) == read({"output": "a"})
    with pytest.raises(BadRecord, match="last or all"):
        read({"output": "a", "turns": "every"})


def test_every_turn_is_seen_as_it_was_then():
    record = forms.openai_chat("Sorry, it failed.")
    greeting = said("assistant", "Hello!")
    record["messages"][1:1] = [greeting]
    record["messages"] += [said("user", "Why?"), said("assistant", "The card.")]
    event = read(record, turns="all")
    assert event == read(record | {"turns": "all"})
    assert content_hash(event) != content_hash(msgspec.structs.replace(event, turns="last"))
    turns = dict(earlier_turns(event))
    assert [(path, t.stage, t.query, t.output, len(t.sources)) for path, t in turns.items()] == [
        ("/history/1", "output", None, "Hello!", 0),
        ("/history/3", "tool_call", forms.ASKED, None, 0),
        ("/history/4", "tool_call", forms.ASKED, None, 1),
        ("/history/5", "output", forms.ASKED, "Sorry, it failed.", 2),
    ]
    assert turns["/history/4"].history == event.history[:4]
    assert turns["/history/4"].tool_calls[0]["id"] == "c2"
    paths = ("/output", "/query", "/tool_calls/0/function/arguments", "/sources/0/text")
    assert [place_in(event, "/history/4", path) for path in paths] == [
        *("/history/4/content", "/history/2/content"),
        *("/history/4/tool_calls/0/function/arguments", "/sources/0/text"),
    ]


def test_a_later_result_is_blank_and_the_other_sources_keep_their_indexes():
    event = read(forms.anthropic(WRONG))
    event.sources.append(Source("A policy."))
    turns = [turn for _, turn in earlier_turns(event)]
    assert [[source.text for source in turn.sources] for turn in turns] == [
        ["", "", "A policy."],
        [forms.ORDER, "", "A policy."],
    ]
    assert {turn.query for turn in turns} == {forms.ASKED}


@settings(max_examples=400)
@given(st.sampled_from(FORMS), st.data())
def test_a_damaged_transcript_is_read_stably_or_refused_by_name(form, data):
    record = msgspec.json.decode(
        msgspec.json.encode(form(WRONG), enc_hook=lambda m: m.model_dump())
    )
    try:
        event = read(forms.damaged(record, data), turns="all")
    except BadRecord as error:
        assert error.cause
    else:
        assert all(path[0] == "/" or path == "messages" for path in partial_evidence(event))
        assert len(list(earlier_turns(event))) <= len(event.history)
