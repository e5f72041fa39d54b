"""From a file's records to events' records: one may hold many, and a trace may lie in several."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from remand.schemas.config.ingest import IngestSettings
from remand.schemas.errors import BadRecord
from remand.schemas.json_values import encode_loosely
from remand.schemas.readers.exports import deepeval, langfuse, langsmith, tau_bench
from remand.schemas.readers.exports.steps import Step
from remand.schemas.readers.messages import Fields
from remand.schemas.readers.traces import otlp_json
from remand.schemas.readers.traces.assemble import assemble

Placed = tuple[str, bytes | BadRecord]

# What an API's page, or a script's own file, calls its list.
_LIST_KEYS = (
    *("data", "results", "runs", "traces", "examples"),
    *("samples", "items", "records", "rows"),
)
# A record with none of these keys is passed on without being parsed here.
_MAY_BE_EXPORT = re.compile(
    rf'"(?:{"|".join(_LIST_KEYS)}|(?:conversational_?)?test_?cases|simulations|traj|batches|'
    r"resource_?spans|trace_?id|project_?id|observations|htmlPath|bookmarked|run_type|outputs|"
    r'output[_ ]\w+|user_input|contexts|actual_output)"\s*:'.encode(),
    re.IGNORECASE,
)
_OWN_KEYS = ("sources", "query", "messages", "candidates", "specversion")


def unpack(records: Iterable[Placed], mapped_keys: Iterable[str]) -> Iterator[Placed]:
    """Each event's record, with its place. Those of traces come when the file has ended.

    A record that `input.fields` maps is left as it is.
    """
    own_keys = {*_OWN_KEYS, *mapped_keys}
    traces: dict[str, tuple[str, list[Step]]] = {}
    for place, data in records:
        document = _document(data)
        if document is None or not own_keys.isdisjoint(document):
            yield place, data
            continue
        for inner_place, found in _read(place, document, own_keys):
            if isinstance(found, Step):
                traces.setdefault(found.trace_id, (inner_place, []))[1].append(found)
            else:
                yield inner_place, found
    for place, steps in traces.values():
        yield from ((place, found) for found in _events(steps))


def _document(data: bytes | BadRecord) -> Fields | None:
    if isinstance(data, BadRecord) or not _MAY_BE_EXPORT.search(data):
        return None
    try:
        # Python's own parser, since these tools write NaN for a missing score.
        document = json.loads(data.decode(), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def _read(
    place: str, document: Fields, own_keys: set[str], *, is_item: bool = False
) -> Iterator[tuple[str, bytes | BadRecord | Step]]:
    try:
        if own_keys.isdisjoint(document) and (steps := _steps(place, document)) is not None:
            yield from ((place, step) for step in steps)
        elif is_item or (items := _items(document)) is None:
            yield place, encode_loosely(tau_bench.read_run(document))
        else:
            for number, item in enumerate(items, 1):
                yield from _read(f"{place}, item {number}", item, own_keys, is_item=True)
    except BadRecord as error:
        yield place, error
    except RecursionError:
        yield place, BadRecord("too_deep", "the record has too many levels of nesting")


def _steps(place: str, document: Fields) -> list[Step] | None:
    if otlp_json.resources_of(document):
        return [Step(trace_id, span, None, []) for trace_id, span in otlp_json.read_spans(document)]
    if (steps := langfuse.steps_of(document)) is not None:
        return steps
    return (
        None if "output" in document else langsmith.steps_of(document, re.sub(r"\W+", "-", place))
    )


def _items(document: Fields) -> list[Any] | None:
    for found in (deepeval.cases_of(document), tau_bench.runs_of(document)):
        if found is not None:
            return found
    if not document.keys().isdisjoint(("output", "response", "tool_calls")):
        return None
    lists = (document.get(key) for key in _LIST_KEYS)
    return next((one for one in lists if _is_records(one)), None)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(item) is dict for item in value)


def _events(steps: list[Step]) -> Iterator[bytes | BadRecord]:
    trace_id, spans = steps[0].trace_id, [step.span for step in steps]
    known = {span.span_id for span in spans}
    for step in steps:
        step.span.is_partial |= not known.issuperset(step.children)
    events = assemble(trace_id, spans, IngestSettings())
    if not events and any(span.kind != "other" and not span.failed for span in spans):
        if not any(span.tool_calls for span in spans):
            advice = "record whole messages, with no limit on an attribute's length"
            yield BadRecord("nothing_to_review", f"trace {trace_id[:64]} holds no answer: {advice}")
        return
    labels = {f"{trace_id}-{step.span.span_id}": step.label for step in steps if step.label}
    if labels and events and labels.keys().isdisjoint(event.id for event in events):
        # The label of a whole trace is about its last answer.
        events, labels = events[-1:], {str(events[-1].id): next(iter(labels.values()))}
    for event in events:
        # A record that is a trace by itself keeps its own id.
        event_id = trace_id if len(known) == 1 and known <= {trace_id, "trace"} else event.id
        fields = {"id": event_id, "group": trace_id, "label": labels.get(str(event.id))}
        yield encode_loosely(msgspec.to_builtins(event) | fields)
