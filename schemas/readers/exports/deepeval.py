"""DeepEval's test cases, from a saved run in camel case or a saved dataset in snake case."""

import re
from typing import Any

from remand.schemas.readers.chat import write_chat
from remand.schemas.readers.forms.reading import is_message, read_parts
from remand.schemas.readers.messages import (
    ROLES,
    Fields,
    Message,
    Part,
    call,
    either_case,
    first_of,
    objects,
    parsed,
    result,
    text_of,
)

COLUMNS = ("input", "actual_output", "tools_called")
_CALL_KEYS = ("tools_called", "mcp_tools_called", "mcp_resources_called", "mcp_prompts_called")
_NAMED_PASSAGE = re.compile(r"deepeval_source=(.*?),deepeval_context=(.*)", re.DOTALL)


def cases_of(document: Fields) -> list[Fields] | None:
    """The cases of a saved run, each labelled with whether it met DeepEval's metrics."""
    run = document["testRunData"] if isinstance(document.get("testRunData"), dict) else document
    listed = [either_case(run, key) for key in ("test_cases", "conversational_test_cases")]
    if not any(isinstance(cases, list) for cases in listed):
        return None
    labels: dict[Any, Fields] = {True: {"label": "PASS"}, False: {"label": "FAIL"}}
    return [
        labels.get(case.get("success") if type(case.get("success")) is bool else None, {}) | case
        for cases in listed
        for case in objects(cases)
    ]


def read_case(record: Fields) -> Fields:
    turns = objects(record.get("turns"))
    is_single = "actual_output" in record or "actualOutput" in record
    if "output" in record or "messages" in record or not (is_single or any(map(is_message, turns))):
        return record
    found: Fields = {"id": record.get("id") or record.get("name")}
    if is_single:
        asked = {"role": "user", "content": record.get("input")}
        turns = [asked, record | {"role": "assistant", "content": None}]
        found["output"] = either_case(record, "actual_output") or ""
    passages = [one for turn in turns for one in _passages(either_case(turn, "retrieval_context"))]
    found["sources"] = record.get("sources") or passages or _passages(record.get("context"))
    found["messages"] = write_chat(list(map(_message, turns))).messages
    return record | found


def _message(turn: Fields) -> Message:
    """A turn lists the tools that were called on the way to it."""
    parts: list[Part] = []
    for tool in (one for key in _CALL_KEYS for one in objects(either_case(turn, key))):
        arguments = either_case(tool, "input_parameters") or tool.get("args")
        made = call(None, tool.get("name") or tool.get("uri"), arguments)
        output = first_of(tool, ("output", "result"))
        # DeepEval doesn't require a result, so none doesn't mean that none came.
        returned = result(None, made.name, output)
        parts += [made, returned._replace(is_partial=returned.is_partial or output is None)]
    role = ROLES.get(text_of(turn.get("role")), "user")
    return Message(role, parts + read_parts(turn.get("content"))[0])


def _passages(value: Any) -> list[Any]:
    """In CSV and JSON Lines they are joined with bars."""
    value = parsed(value)
    listed = value.split("|") if isinstance(value, str) else value
    if not isinstance(listed, list):
        return [value] if value else []
    named = ((one, _NAMED_PASSAGE.fullmatch(text_of(one))) for one in listed if one)
    return [{"source_id": match[1], "text": match[2]} if match else one for one, match in named]
