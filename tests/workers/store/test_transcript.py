import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonpointer import resolve_pointer

from remand.schemas.event import Event, Source
from remand.schemas.verdict import EvidenceSpan, Issue
from remand.workers.store.causes import causes_of
from remand.workers.store.transcript import answer_parts, context_parts
from tests.support.audit import event, failed
from tests.support.traffic import call, conversation

OPENAI = [
    {"role": "assistant", "tool_calls": [call("c1", "refund", order=1)]},
    {"role": "tool", "tool_call_id": "c1", "content": "No."},
]
ANTHROPIC = [
    {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c1", "name": "refund", "input": {}}],
    },
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "No."}]},
]
RESPONSES = [
    {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "c1", "output": "No."},
]


@pytest.mark.parametrize(
    ("history", "sources"),
    [(OPENAI, []), (ANTHROPIC, []), (RESPONSES, []), (OPENAI[:1], [Source("No.", "c1")])],
)
@pytest.mark.parametrize("asked", [[], [{"role": "user", "content": "Refund it."}]])
def test_each_form_gives_the_same_parts_in_order(history, sources, asked):
    earlier = [{"role": "system", "content": "Be brief."}, {"role": "assistant", "content": "Hi."}]
    turn = Event(query="Refund it.", history=[*earlier, *asked, *history], sources=sources)
    parts = context_parts(turn)
    assert [part.kind for part in parts] == ["system", "assistant", "user", "call", "result"]
    assert [part.tool for part in parts[-2:]] == ["refund"] * 2 and parts[-1].value == "No."


keys = st.sampled_from(["role", "content", "type", "text", "tool_calls", "function", "name", "id"])
leaves = st.sampled_from(["user", "assistant", "tool", "text", "tool_use", "tool_result", 1, None])
values = st.recursive(leaves, lambda v: st.lists(v) | st.dictionaries(keys, v), max_leaves=12)


@given(st.lists(values, max_size=3), values)
def test_any_history_is_read_and_each_text_is_where_its_path_says(history, output):
    turn = Event(history=history, output=output)
    for part in (*context_parts(turn), *answer_parts(turn)):
        if part.value is not None:
            assert resolve_pointer(msgspec.to_builtins(turn), part.path) == part.value


def test_a_failure_is_counted_under_its_tool_and_not_under_the_calls_id():
    causes = dict(causes_of(conversation()[1]))
    assert (causes["tool"], causes["model"], causes["reason"]) == (
        "refund",
        "shop-model-2",
        "false_success",
    )
    assert "source" not in causes


def test_no_reviewed_text_becomes_a_cause():
    calls = [call("c1", "Ann lives at 9 Elm Road"), call("c2", "pay", amount=5)]
    paths = ["/tool_calls/0/function/name", "/tool_calls/1/function/arguments/amount"]
    verdict = failed(
        event=event(tool_calls=calls),
        issues=[Issue("d", "Ann", path) for path in paths],
        evidence_spans=[EvidenceSpan(path="/query", text="Can I", start=0, end=5)],
    )
    assert {name for _, name in causes_of(verdict)} == {"default v1", "contradicted", "pay"}
