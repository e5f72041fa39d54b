from hypothesis import given
from hypothesis import strategies as st

from remand.rules.text.sentences import split_sentences
from remand.schemas.event import Event, Source
from remand.schemas.verdict import EvidenceSpan
from remand.workers.review.evidence import widen


def quote(start, end, source_index=0):
    return EvidenceSpan(source_index=source_index, text="***", start=start, end=end)


def test_a_quote_grows_to_its_sentences():
    event = Event(
        sources=[Source("运费是3.5元。周日能送吗？不能！", "faq", "4.2", retrieval_score=0.9)]
    )
    (span,) = widen(event, [quote(10, 15), quote(9, 16)])
    assert (span.text, span.source_id, span.chunk_id) == ("周日能送吗？不能！", "faq", "4.2")
    assert span.retrieval_score == 0.9


def test_a_field_of_data_is_left_as_it_is():
    (span,) = widen(Event(sources=[Source('{"wifi": false, "stars": 4}')]), [quote(1, 14)])
    assert span.text == '"wifi": false'


def test_prose_between_brackets_is_no_data():
    (span,) = widen(Event(sources=[Source("[1] We ship. Returns are free. [2]")]), [quote(13, 20)])
    assert span.text == "Returns are free."


def test_a_span_that_lies_in_no_source_is_dropped():
    spans = [quote(0, 99), quote(2, 2), quote(0, 2, source_index=1), quote(0, 2, source_index=None)]
    assert widen(Event(sources=[Source("Short.")]), spans) == []


@given(st.text("aB .。\n😀", min_size=1), st.data())
def test_it_never_cuts_a_sentence_or_misquotes(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    (span,) = widen(Event(sources=[Source(text)]), [quote(start, end)])
    assert span.text == text[span.start : span.end]
    assert span.start <= start and end <= span.end
    assert not any(
        a < edge < b for a, b in split_sentences(text) for edge in (span.start, span.end)
    )
