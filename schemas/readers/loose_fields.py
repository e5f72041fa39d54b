"""Aliases and loose spellings of event fields, put right where the meaning is plain."""

from collections.abc import Mapping
from typing import Any

import msgspec

from remand.schemas.content import as_text, is_parts
from remand.schemas.event import Event, Source, Turns
from remand.schemas.json_values import json_text
from remand.schemas.readers.exports import deepeval, ragas
from remand.schemas.readers.forms.reading import read_tools
from remand.schemas.readers.messages import Fields
from remand.schemas.readers.requests import TRANSCRIPT_KEYS, with_messages
from remand.schemas.readers.source_fields import TEXT_KEYS, find_sources, may_hold_sources
from remand.schemas.readers.transcript import (
    is_response,
    read_history,
    read_response,
    read_transcript,
    with_documents,
    with_partial,
)

ALIASES = {"user_query": "query", "source_contexts": "sources", "candidate_responses": "candidates"}
NAME_FIELDS = ("id", "agent", "model", "conversation_id", "trace_id", "root_id", "parent_id")
_CANDIDATE_ALIASES = {"model_name": "model", "response_text": "output"}
_SOURCE_ALIASES = dict.fromkeys(TEXT_KEYS[1:], "text")
_LIST_FIELDS = ("sources", "tool_calls", "tools", "history")
_FOREIGN_KEYS = frozenset({*ALIASES, *TRANSCRIPT_KEYS, "messages", "choices", "role", "candidates"})
_EVENT_FIELDS = frozenset(Event.__struct_fields__)


def is_foreign(record: Fields) -> bool:
    """Whether the record would fit the Event type and still lose part of its meaning."""
    return (
        not _FOREIGN_KEYS.isdisjoint(record)
        or type(record.get("output", {})) in (dict, list)
        or any(map(may_hold_sources, record.keys() - _EVENT_FIELDS))
        or read_history(record.get("history")) is not None
        or ("tools" in record and read_tools(record["tools"]) != record["tools"])
    )


def tidy(record: Fields, turns: Turns = "last") -> Fields:
    """The record in the event's own form. What stays wrong is left for the type check to name."""
    record = dict(ragas.read_sample(deepeval.read_case(_renamed(record, ALIASES))))
    # Records of a shape of their own use these two names for a count, a list or a flag.
    own = record.get("turns")
    record["turns"] = (
        own.strip().lower() if isinstance(own, str) and own.strip().isalpha() else None
    )
    if not isinstance(record.get("partial"), list):
        record["partial"] = None
    if not record.get("sources"):
        sources, unread = find_sources(record)
        record = with_partial(record | {"sources": sources}, unread)
    record = with_messages(record)
    if "output" not in record and is_response(record):
        record = read_response(record) | record
    record = _unwrap_output(record)
    if record.get("messages") is not None:
        record = read_transcript(record | {"turns": record.get("turns") or turns})
    if chat := read_history(record.get("history")):
        record = with_documents(record | {"history": chat.messages}, chat)
    if record.get("query") is None and isinstance(record.get("input"), str):
        record["query"] = record["input"]
    record["tools"] = read_tools(record.get("tools"))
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
    if isinstance(source, Source):
        return msgspec.to_builtins(source)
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
