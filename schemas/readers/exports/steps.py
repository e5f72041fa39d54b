"""A step of a trace in a tool's export."""

from typing import Any, NamedTuple

from remand.schemas.readers.dates import iso_timestamp
from remand.schemas.readers.messages import name_of
from remand.schemas.readers.traces.span import Span
from remand.schemas.times import parse_time


class Step(NamedTuple):
    """`children` are the ids of the steps inside it, which the file may lack."""

    trace_id: str
    span: Span
    label: Any
    children: list[str]


def nanoseconds(value: Any, field: str) -> int:
    text = name_of(value)
    return round(parse_time(iso_timestamp(text, None, field)) * 1e6) * 1000 if text else 0
