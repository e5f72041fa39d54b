"""Split a batch of spans into one record for each trace."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from remand.schemas.readers.traces.span import Span, TracePart
from remand.streams.handler import Output


def split_by_trace(topic: str, spans: Iterable[tuple[str, Span]]) -> list[Output]:
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for trace_id, span in spans:
        traces[trace_id].append(span)
    parts = (TracePart(trace_id=trace_id, spans=spans) for trace_id, spans in traces.items())
    return [Output(topic, part.trace_id.encode(), msgspec.json.encode(part)) for part in parts]
