"""LangSmith's runs, and the examples of its datasets and experiments."""

import re
from collections.abc import Iterator
from typing import Any

from remand.schemas.readers.conversation import conversation_id
from remand.schemas.readers.exports.steps import Step, nanoseconds
from remand.schemas.readers.forms.reading import read_tools
from remand.schemas.readers.messages import (
    Fields,
    decoded,
    mapping,
    name_of,
    objects,
    parsed,
    text_of,
)
from remand.schemas.readers.traces.span import Span
from remand.schemas.readers.traces.values import read_step

COLUMNS = ("inputs", "outputs", "run_type", "parent_run_id", "child_run_ids", "error", "extra")
_COUNT = re.compile("token|cost|length")
_KINDS = {"llm": "model", "tool": "tool", "retriever": "retriever"}


def steps_of(record: Fields, default_id: str) -> list[Step] | None:
    if "run_type" not in record:
        if record.keys().isdisjoint(("response", "answer", "actual_output", "actualOutput")):
            record = {name: _columns(record, name[:-1]) for name in ("inputs", "outputs")} | record
        if not (mapping(record.get("inputs")) and mapping(record.get("outputs"))):
            return None
    elif "inputs" not in record and "outputs" not in record:
        return None
    return list(_steps(record, default_id, None))


def _columns(record: Fields, prefix: str) -> Fields:
    """A dataset's CSV has a column for each key. Other tables count tokens under such names."""
    names = ((name.lower().replace(" ", "_").partition("_"), name) for name in record)
    return {
        key: record[name]
        for (first, _, key), name in names
        if first == prefix and key and not _COUNT.search(key)
    }


def _steps(run: Fields, default_id: str, parent: Step | None) -> Iterator[Step]:
    extra = mapping(run.get("extra"))
    metadata = mapping(extra.get("metadata") or run.get("metadata"))
    start = nanoseconds(run.get("start_time"), "start_time")
    span = Span(
        span_id=name_of(run.get("id")) or default_id,
        parent_id=parent.span.span_id if parent else name_of(run.get("parent_run_id")),
        start=start,
        end=nanoseconds(run.get("end_time"), "end_time") or start,
        failed=bool(run.get("error")),
        conversation_id=conversation_id(metadata),
        model=name_of(metadata.get("ls_model_name")),
        tools=objects(read_tools(mapping(extra.get("invocation_params")).get("tools"))),
    )
    kind, name = _KINDS.get(text_of(run.get("run_type")), "other"), text_of(run.get("name"))
    span.agent = name_of(metadata.get("lc_agent_name") or (name if not span.parent_id else None))
    # The error is a traceback, of which the agent saw at most the first line.
    returned: Any = decoded(run.get("outputs")) or text_of(run.get("error")).split("\n")[0] or None
    read_step(span, kind, name, decoded(run.get("inputs")), returned)
    listed = parsed(run.get("child_run_ids"))
    children = list(map(str, listed)) if isinstance(listed, list) else []
    trace_id = parent.trace_id if parent else name_of(run.get("trace_id")) or span.span_id
    yield (step := Step(trace_id, span, run.get("label", metadata.get("label")), children))
    for number, child in enumerate(objects(run.get("child_runs"))):
        yield from _steps(child, f"{span.span_id}.{number}", step)
