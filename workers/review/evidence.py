"""Evidence that is true to its source: whole sentences, cut from the text at their offsets."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import itemgetter

from remand.rules.text.sentences import split_sentences
from remand.schemas.event import Event
from remand.schemas.verdict import EvidenceSpan
from remand.workers.review.document.sentences import Passage

_MAX_QUOTE = 2000
_LABELLED = re.compile(r'\[[^][{"]*\][ \t:]*\w')


def cite(event: Event, source_index: int, start: int, end: int) -> EvidenceSpan:
    source = event.sources[source_index]
    return EvidenceSpan(
        source_id=source.source_id,
        chunk_id=source.chunk_id,
        source_index=source_index,
        text=source.text[start:end],
        start=start,
        end=end,
        retrieval_score=source.retrieval_score,
    )


def quote(event: Event, passage: Passage) -> EvidenceSpan:
    """A passage of any piece of the evidence. One that the event holds as a value has no text."""
    piece, start = passage.piece, passage.segment.start
    end = min(passage.segment.end, start + _MAX_QUOTE)
    if piece.source is not None:
        return cite(event, piece.source, start, end)
    if not piece.is_quotable:
        return EvidenceSpan(
            source_id=piece.tool or piece.role, path=piece.path, text="", start=0, end=0
        )
    name, text = piece.tool or piece.role, piece.text[start:end]
    return EvidenceSpan(source_id=name, path=piece.path, text=text, start=start, end=end)


def widen(event: Event, spans: Iterable[EvidenceSpan]) -> list[EvidenceSpan]:
    """The sentences that the spans touch. A span that lies in no source is dropped."""
    sentences: dict[int, list[tuple[int, int]]] = {}
    widened = []
    for span in spans:
        index = span.source_index
        if index is None or not 0 <= index < len(event.sources):
            continue
        text = event.sources[index].text
        if not 0 <= span.start < span.end <= len(text):
            continue
        if index not in sentences:
            sentences[index] = [] if is_json(text) else split_sentences(text)
        first = bisect_right(sentences[index], span.start, key=itemgetter(1))
        last = bisect_left(sentences[index], span.end, key=itemgetter(0))
        touched = sentences[index][first:last]
        start = min([span.start, *(s[0] for s in touched)])
        end = max([span.end, *(s[1] for s in touched)])
        widened.append(cite(event, index, start, end))
    return distinct(widened)


def distinct(spans: Iterable[EvidenceSpan]) -> list[EvidenceSpan]:
    return list({(span.place, span.start, span.end): span for span in spans}.values())


def is_json(text: str) -> bool:
    """Whether a source is data, which has fields where prose has sentences.

    Prose may stand between brackets too, as in "[1] Returns take 30 days [2]".
    """
    text = text.strip()
    return text[:1] + text[-1:] in ("{}", "[]") and not _LABELLED.match(text)
