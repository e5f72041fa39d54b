"""Aliases and loose spellings of event fields, put right where the meaning is plain."""

from collections.abc import Mapping
from typing import Any

from remand.schemas.content import as_text, is_parts
from remand.schemas.json_values import json_text
from remand.schemas.readers.transcript import Fields, is_response, read_response, read_transcript

ALIASES = {"user_query": "query", "source_contexts": "sources", "candidate_responses": "candidates"}
NAME_FIELDS = ("id", "agent", "model", "conversation_id", "trace_id", "root_id", "parent_id")
_CANDIDATE_ALIASES = {"model_name": "model", "response_text": "output"}
_SOURCE_ALIASES = {"content": "text", "page_content": "text"}
_LIST_FIELDS = ("sources", "tool_calls", "tools", "history")
_FOREIGN_KEYS = frozenset({*ALIASES, "messages", "choices", "role"})


def is_foreign(record: Fields) -> bool:
    """Whether the record would fit the Event type and still lose part of its meaning."""
    return (
        not _FOREIGN_KEYS.isdisjoint(record)
        or "candidates" in record
        or type(record.get("output")) is dict
    )


def tidy(record: Fields) -> Fields:
    """The record in the event's own form. What stays wrong is left for the type check to name."""
    record = _renamed(record, ALIASES)
    if "output" not in record and is_response(record):
        record = read_response(record) | record
    record = _unwrap_output(record)
    if record.get("messages") is not None:
        record = read_transcript(record)
    record = _without_nulls(record)
    _numbers_to_text(record, *NAME_FIELDS, "policy", "query", "timestamp")
    if is_parts(record.get("query")):
        record["query"] = as_text(record["query"])
    if isinstance(record.get("stage"), str):
        record["stage"] = record["stage"].strip().lower() or "output"
    for name in _LIST_FIELDS:
        if isinstance(record.get(name), str | dict):
            record[name] = [record[name]] if record[name] else []
    if isinstance(record.get("sources"), list):
        record["sources"] = [_source(item) for item in record["sources"] if item is not None]
    if isinstance(record.get("candidates"), list):
        record["candidates"] = [_candidate(item) for item in record["candidates"]]
    return record


def _renamed(fields: Fields, aliases: Mapping[str, str]) -> Fields:
    return fields | {
        name: fields[alias]
        for alias, name in aliases.items()
        if alias in fields and fields.get(name) in (None, [])
    }


def _unwrap_output(fields: Fields) -> Fields:
    if not is_response(fields.get("output")):
        return fields
    found = read_response(fields["output"])
    fields = fields | {"output": None}
    return fields | {name: value for name, value in found.items() if not fields.get(name)}


def _without_nulls(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None or name == "output"}


def _numbers_to_text(fields: Fields, *names: str) -> None:
    for name in names:
        if type(fields.get(name)) in (int, float):
            fields[name] = str(fields[name]).removesuffix(".0")


def _source(source: Any) -> Any:
    if isinstance(source, str):
        return {"text": source}
    if not isinstance(source, dict):
        return source
    source = _renamed(source, _SOURCE_ALIASES)
    source = {name: "" if value is None else value for name, value in source.items()}
    source = {name: value for name, value in source.items() if value != "" or name == "text"}
    _numbers_to_text(source, "source_id", "chunk_id", "timestamp", "text")
    text = source.get("text")
    if isinstance(text, dict | list):
        source["text"] = as_text(text) if is_parts(text) else json_text(text)
    return source


def _candidate(candidate: Any) -> Any:
    if isinstance(candidate, str):
        return {"output": candidate}
    if not isinstance(candidate, dict):
        return candidate
    candidate = _renamed(candidate, _CANDIDATE_ALIASES)
    output: Any = candidate.get("output")
    if is_response(output) and "candidates" not in read_response(output):
        candidate = _unwrap_output(candidate)
    candidate = _without_nulls(candidate)
    _numbers_to_text(candidate, "model")
    return candidate
