"""Whole requests: find the conversation and the prompt wherever a vendor puts them."""

from typing import Any

from remand.schemas.readers.forms.reading import is_message, read_parts, read_tools
from remand.schemas.readers.messages import (
    QUERY_KEYS,
    Fields,
    either_case,
    mapping,
    objects,
    parsed,
    text_of,
)
from remand.schemas.readers.responses import read_reply
from remand.schemas.readers.source_fields import find_sources, has_words

# Gemini, ShareGPT, tau-bench, an ADK session, OpenAI's Responses API, ragas, and plain logs.
TRANSCRIPT_KEYS = (
    *("contents", "conversations", "traj", "events", "input", "user_input"),
    *("conversation", "prompt"),
)
SYSTEM_KEYS = ("system", "system_instruction", "system_prompt", "instructions", "instruction")
HELD_KEYS = ("previous_response_id", "cached_content")
_REQUEST_KEYS = ("request", "input")
_LIFTED_KEYS = (*SYSTEM_KEYS, "config", *HELD_KEYS)


def with_request(record: Fields) -> Fields:
    """The record with the fields of a request that it holds as an object. Its own fields win."""
    for request in (record[key] for key in _REQUEST_KEYS if isinstance(record.get(key), dict)):
        found = {key: either_case(request, key) for key in _LIFTED_KEYS}
        found["sources"] = find_sources(request)[0]
        if is_conversation(items := _conversation(request)):
            found |= {"messages": items, "tools": objects(read_tools(_tools(request)))}
        else:
            found["query"] = query_of(request)
        record = record | {
            key: value for key, value in found.items() if value and not record.get(key)
        }
    return record


def query_of(record: Fields) -> str | None:
    return next((record[key] for key in QUERY_KEYS if isinstance(record.get(key), str)), None)


def with_messages(record: Fields) -> Fields:
    """The record with its conversation under `messages`, and its prompt under `system`."""
    items, reply = _conversation(record), read_reply(record)
    # Google's SDK keeps the prompt and the tools under `config`, and a response repeats them.
    settings = reply.response | mapping(record.get("config")) | record
    system = next(filter(None, (either_case(settings, key) for key in SYSTEM_KEYS)), None)
    system = system.get("parts", system.get("text")) if isinstance(system, dict) else system
    record = with_partial(record, held_by_server(settings))
    history = record["history"] if isinstance(record.get("history"), list) else []
    if items is None and not reply.messages and reply.answer is None:
        # Outside a conversation, `system` may as well be the name of one.
        is_prompt = has_words(system) or (isinstance(system, str) and not record.get("system"))
        if is_prompt and (history or not record.get("history")):
            return record | {"history": [{"role": "system", "content": system}, *history]}
        return record
    if reply.answer is not None:
        replaced = "output" if "output" in record else "candidates"
        record = {name: value for name, value in record.items() if name != replaced} | reply.answer
        record["model"] = record.get("model") or reply.model
    if items is None:
        items = [one if isinstance(one, dict) else ["user", one] for one in history]
        record = record | {"history": None, "query": record.get("query") or query_of(record)}
    if isinstance(items, list):
        items = reply.messages if reply.is_whole_run else [*items, *reply.messages]
    return record | {"messages": items, "system": system, "tools": _tools(record)}


def held_by_server(request: Fields) -> list[str]:
    """The fields that name earlier turns, a prompt or documents that only the vendor has."""
    names = [n for n in HELD_KEYS if either_case(request, n)]
    # A record of another shape may have a `conversation` and a `prompt` of its own.
    if "input" in request or request.get("object") == "response":
        held = request.get("conversation")
        names += ["conversation"] * text_of(mapping(held).get("id", held)).startswith("conv_")
    return names + ["prompt"] * text_of(mapping(request.get("prompt")).get("id")).startswith("pmpt")


def held_for_call(params: Fields) -> list[str]:
    """The same for the parameters of a call to a model, where `conversation` has one meaning."""
    request = params | mapping(params.get("extra_body"))
    names = held_by_server(request) + ["conversation"] * bool(request.get("conversation"))
    return list(dict.fromkeys(names))


def with_partial(record: Fields, places: list[str]) -> Fields:
    given = record.get("partial") or []
    if not places or not isinstance(given, list):
        return record
    return record | {"partial": [*given, *(p for p in dict.fromkeys(places) if p not in given)]}


def is_conversation(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value))


def _tools(request: Fields) -> Any:
    given = request.get("tools") or request.get("toolConfig")
    return given or mapping(request.get("config")).get("tools")


def _conversation(record: Fields) -> Any:
    if (named := parsed(record.get("messages"))) is not None:
        return named
    found = next(filter(is_conversation, (parsed(record.get(k)) for k in TRANSCRIPT_KEYS)), None)
    contents = record.get("contents")
    if found is None and contents and record.get("query") is None:
        # Google's SDK also takes one message, one text, or the parts of one.
        if is_message(contents):
            return [contents]
        if any(isinstance(part, str) for part in read_parts(contents)[0]):
            return [{"role": "user", "content": contents}]
    return found
