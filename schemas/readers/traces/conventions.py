"""Read a span by whichever convention its attributes follow."""

from remand.schemas.readers.traces.attributes import RawSpan
from remand.schemas.readers.traces.genai import read_genai
from remand.schemas.readers.traces.openinference import kind_of, read_openinference
from remand.schemas.readers.traces.openllmetry import read_openllmetry
from remand.schemas.readers.traces.span import Span
from remand.schemas.readers.traces.vercel import read_vercel

DETAILS_EVENT = "gen_ai.client.inference.operation.details"


def read_span(raw: RawSpan) -> Span:
    """A span with nothing to review still ties the others together."""
    span = Span(
        span_id=raw.span_id,
        parent_id=raw.parent_id,
        start=raw.start,
        end=raw.end,
        failed=raw.error is not None,
    )
    for name, details in raw.events:
        if name == DETAILS_EVENT:
            raw.attributes.update(details)
    if kind_of(raw.attributes):
        read_openinference(span, raw)
    elif any(key.startswith("ai.") for key in raw.attributes):
        read_vercel(span, raw)
    else:
        read_genai(span, raw.attributes, raw.error)
        read_openllmetry(span, raw)
    holds_evidence = span.kind == "model" or span.step or span.found or span.textless_documents
    span.is_partial |= bool(raw.dropped_attributes and holds_evidence)
    if span.kind != "other":
        span.service = raw.service
    return span
