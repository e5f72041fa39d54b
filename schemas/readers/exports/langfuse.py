"""Langfuse's traces and observations, from its API, its tables and its blob storage."""

from remand.schemas.readers.exports.steps import Step, nanoseconds
from remand.schemas.readers.messages import (
    Fields,
    decoded,
    either_case,
    mapping,
    name_of,
    objects,
    parsed,
    text_of,
)
from remand.schemas.readers.traces.span import Span
from remand.schemas.readers.traces.values import is_search, read_step

COLUMNS = (
    *("type", "name", "level", "status_message", "parent_observation_id", "start_time", "end_time"),
    *("session_id", "project_id", "trace_name", "provided_model_name"),
    *("observations", "bookmarked"),
)
_KINDS = {"GENERATION": "model", "TOOL": "tool", "RETRIEVER": "retriever"}
_TYPES = (*_KINDS, "SPAN", "EVENT", "AGENT", "CHAIN", "EVALUATOR", "EMBEDDING", "GUARDRAIL")
_TRACE_KEYS = ("observations", "htmlPath", "bookmarked", "projectId", "project_id")


def steps_of(record: Fields) -> list[Step] | None:
    if either_case(record, "trace_id") and record.get("type") in _TYPES:
        return [_observation(record, None)]
    # A trace that is downloaded from its page has its observations beside it.
    trace = mapping(record.get("trace")) if "observations" in record else {}
    trace = trace or record
    trace_id = name_of(trace.get("id"))
    if not trace_id or "timestamp" not in trace or record.keys().isdisjoint(_TRACE_KEYS):
        return None
    moment = nanoseconds(trace["timestamp"], "timestamp")
    span = Span(
        span_id="trace",
        start=moment,
        end=moment,
        agent=name_of(trace.get("name")),
        conversation_id=name_of(either_case(trace, "session_id")),
    )
    read_step(span, "trace", "", decoded(trace.get("input")), decoded(trace.get("output")))
    listed = parsed(record.get("observations"))
    inner = [_observation(one, trace_id) for one in objects(listed)]
    # A list of traces gives only the ids of their observations.
    children = [one for one in listed if isinstance(one, str)] if isinstance(listed, list) else []
    return [Step(trace_id, span, _label(trace), children), *inner]


def _observation(record: Fields, trace_id: str | None) -> Step:
    parent_id = name_of(either_case(record, "parent_observation_id"))
    start = nanoseconds(either_case(record, "start_time"), "start_time")
    span = Span(
        span_id=name_of(record.get("id")) or f"at-{start}",
        parent_id=parent_id,
        start=start,
        end=nanoseconds(either_case(record, "end_time"), "end_time") or start,
        failed=record.get("level") == "ERROR",
        service=name_of(either_case(record, "trace_name")),
        conversation_id=name_of(either_case(record, "session_id")),
        model=name_of(record.get("model") or either_case(record, "provided_model_name")),
    )
    kind, name = _KINDS.get(text_of(record.get("type")), "other"), text_of(record.get("name"))
    returned = decoded(record.get("output"))
    if returned is None and span.failed:
        returned = either_case(record, "status_message")
    # A search may hang straight from the trace, and is then no root with an answer.
    if parent_id is None and kind == "other" and is_search(name) and isinstance(returned, list):
        kind = "retriever"
    read_step(span, kind, name, decoded(record.get("input")), returned)
    span.parent_id = parent_id or "trace"
    return Step(trace_id or str(either_case(record, "trace_id")), span, _label(record), [])


def _label(record: Fields) -> object:
    """A `label` field, or a categorical score of that name."""
    scores = (one for one in objects(record.get("scores")) if one.get("name") == "label")
    return record.get("label") or next((either_case(one, "string_value") for one in scores), None)
