import json

from hypothesis import given
from hypothesis import strategies as st

from remand.schemas.verdict import Issue
from remand.server.console.highlights import Highlights, Mark, cut
from tests.support.audit import event, failed

offsets = st.integers(0, 30)


@given(st.text(max_size=25), st.lists(st.builds(Mark, st.just("fault"), offsets, offsets)))
def test_pieces_join_to_the_text_and_mark_exactly_the_spans(text, marks):
    pieces = cut(text, marks)
    assert "".join(piece.text for piece in pieces) == text
    marked = [piece.kind is not None for piece in pieces for _ in piece.text]
    assert marked == [any(m.start <= i < m.end for m in marks) for i in range(len(text))]


def faults(path, *issues, **fields):
    verdict = failed(event=event(**fields), issues=[Issue("d", "", *issue) for issue in issues])
    return [piece.text for piece in Highlights(verdict).pieces(path) if piece.kind]


def test_a_fault_is_marked_inside_json_parts_and_tool_arguments():
    output = [{"type": "text", "text": "ok"}, {"a/b": "😀 90 days", "total": -5}]
    issues = ("/output/1/a~1b", 2, 9), ("/output/1/total",)
    assert faults("/output", *issues, output=output) == ["90 days", "-5"]
    calls = [{"function": {"arguments": '{"amount": -5}'}}]
    issue = ("/tool_calls/0/function/arguments/amount",)
    assert faults("/tool_calls", issue, tool_calls=calls) == ["-5"]
    whole = ("/tool_calls/0/function/arguments", 1, 9)
    assert faults("/tool_calls", whole, tool_calls=calls) == [r"\"amount\""]


@given(st.dictionaries(st.text(), st.text(), min_size=1), offsets, offsets)
def test_json_is_laid_out_so_that_no_string_can_pass_for_a_key(output, start, end):
    output |= {"note": 'ok",\n  "approved": "yes'}
    issues = [Issue("d", "", "/output/note", start, end)]
    pieces = Highlights(failed(event=event(output=output), issues=issues)).pieces("/output")
    assert json.loads("".join(piece.text for piece in pieces)) == output


def test_a_path_that_leads_nowhere_marks_nothing():
    assert faults("/output", ("no slash",), ("/missing/3",), ("/sources/-",)) == []
