"""Aliases and loose spellings of event fields, put right where the meaning is plain."""

from collections.abc import Container, Mapping
from typing import Any

import msgspec

from remand.schemas.content import as_text, is_parts
from remand.schemas.event import Event, Source, Turns
from remand.schemas.json_values import json_text
from remand.schemas.readers.exports import deepeval, ragas
from remand.schemas.readers.forms.attachments import cites_documents
from remand.schemas.readers.forms.openai_chat import inline_results
from remand.schemas.readers.forms.reading import read_tools
from remand.schemas.readers.messages import QUERY_KEYS, Fields, camel_case, objects, text_of
from remand.schemas.readers.requests import (
    SYSTEM_KEYS,
    TRANSCRIPT_KEYS,
    query_of,
    with_messages,
    with_partial,
    with_request,
)
from remand.schemas.readers.responses import is_response, read_response
from remand.schemas.readers.source_fields import TEXT_KEYS, find_sources, may_hold_sources
from remand.schemas.readers.transcript import read_history, read_transcript, with_documents
from remand.schemas.readers.unread_fields import unread_fields

ALIASES = {
    "user_query": "query",
    "source_contexts": "sources",
    "candidate_responses": "candidates",
    "chat_history": "history",
}
NAME_FIELDS = ("id", "agent", "model", "conversation_id", "trace_id", "root_id", "parent_id")
_CANDIDATE_ALIASES = {"model_name": "model", "response_text": "output"}
_SOURCE_ALIASES = dict.fromkeys(TEXT_KEYS[1:], "text")
_LIST_FIELDS = ("sources", "tool_calls", "tools", "history")
_FOREIGN_KEYS = frozenset(
    spelling
    for name in (
        *(*ALIASES, *TRANSCRIPT_KEYS, *SYSTEM_KEYS, *QUERY_KEYS),
        *("messages", "choices", "role", "previous_response_id", "cached_content"),
    )
    for spelling in (name, camel_case(name))
)
_PLAIN_FIELDS = frozenset(Event.__struct_fields__) - {"candidates"}


def is_foreign(record: Fields) -> bool:
    """Whether the record would fit the Event type and still lose part of its meaning."""
    for name in record:
        if name not in _PLAIN_FIELDS and (
            name in _FOREIGN_KEYS or type(record[name]) in (dict, list) or may_hold_sources(name)
        ):
            return True
    return (
        type(record.get("output", {})) in (dict, list)
        or ("metadata" in record and bool(unread_fields(record, ())))
        or ("tool_calls" in record and bool(inline_results(record["tool_calls"])))
        or ("history" in record and read_history(record["history"]) is not None)
        or ("tools" in record and read_tools(record["tools"]) != record["tools"])
    )


def tidy(record: Fields, turns: Turns = "last", mapped: Container[str] = ()) -> Fields:
    """The record in the event's own form. What stays wrong is left for the type check to name.

    `mapped` are the record's keys that `input.fields` has read.
    """
    record = _renamed(with_request(record), ALIASES)
    record = dict(ragas.read_sample(deepeval.read_case(record)))
    # Records of a shape of their own use these two names for a count, a list or a flag.
    own = record.get("turns")
    record["turns"] = (
        own.strip().lower() if isinstance(own, str) and own.strip().isalpha() else None
    )
    if not isinstance(record.get("partial"), list):
        record["partial"] = None
    record = with_messages(_with_sources(record))
    record = with_partial(record, unread_fields(record, mapped))
    if "output" not in record and is_response(record):
        record = read_response(record) | record
    record = _unwrap_output(record)
    if record.get("messages") is not None:
        record = read_transcript(record | {"turns": record.get("turns") or turns})
    if chat := read_history(record.get("history")):
        record = with_documents(record | {"history": chat.messages}, chat)
    if record.get("query") is None:
        record["query"] = query_of(record)
    record = _with_inline_results(record)
    if not record.get("sources") and cites_documents(record.get("output")):
        record = with_partial(record, ["/sources"])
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


def _with_sources(record: Fields) -> Fields:
    if record.get("sources"):
        return record
    sources, unread = find_sources(record)
    if not sources and isinstance(output := record.get("output"), dict):
        # A LangChain retrieval chain returns its documents beside its answer.
        sources = [one for one in objects(find_sources(output)[0]) if "page_content" in one]
    return with_partial(record | {"sources": sources}, unread)


def _with_inline_results(record: Fields) -> Fields:
    sources = record.get("sources") or []
    results = inline_results(record.get("tool_calls"))
    if not results or not isinstance(sources, list):
        return record
    known = {text_of(source.get("text")) for source in objects(sources)}
    found = [Source(r.text, r.call_id, is_error=r.is_error) for r in results if r.text not in known]
    return record | {"sources": sources + found}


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
