"""A step that Langfuse or LangSmith recorded, with any JSON as its input and output, as a span."""

import re
from typing import Any, NamedTuple

from remand.schemas.json_values import json_text
from remand.schemas.readers.conversation import messages_of
from remand.schemas.readers.dates import iso_timestamp
from remand.schemas.readers.forms.opentelemetry import span_result
from remand.schemas.readers.forms.reading import is_message, read_tools
from remand.schemas.readers.messages import (
    Message,
    Result,
    call,
    mapping,
    name_of,
    objects,
    text_of,
)
from remand.schemas.readers.requests import is_conversation, with_messages
from remand.schemas.readers.source_fields import TEXT_KEYS, find_sources
from remand.schemas.readers.traces.span import Span
from remand.schemas.times import parse_time

_QUERY_KEYS = ("question", "query", "input", "user_input", "prompt")
_ANSWER_KEYS = ("structured_response", "answer", "output", "result", "response", "generation")
_SEARCH_NAME = re.compile("retriev|search|context", re.IGNORECASE)


class Step(NamedTuple):
    """`children` are the ids of the steps inside it, which the file may lack."""

    trace_id: str
    span: Span
    label: Any
    children: list[str]


def is_search(name: str) -> bool:
    return _SEARCH_NAME.search(name) is not None


def nanoseconds(value: Any, field: str) -> int:
    text = name_of(value)
    return round(parse_time(iso_timestamp(text, None, field)) * 1e6) * 1000 if text else 0


def read_step(span: Span, kind: str, name: str, given: Any, returned: Any) -> None:
    """A step that is no model, tool or retriever counts if it is a root, or finds documents."""
    if kind == "model":
        span.kind = "model"
        _read_input(span, given)
        if returned is not None:
            span.set_reply(_reply(returned))
    elif kind == "tool":
        returned = _only(returned, "output")
        read = messages_of([returned]) if is_message(returned) else []
        parts = (part for message in read for part in message.parts if isinstance(part, Result))
        found = next(parts, None) or span_result(None, name, returned, span.failed)
        span.set_step(call(found.call_id, name, given), found)
    elif kind == "retriever":
        span.query = _query(given)
        _read_documents(span, returned, is_found=True)
    elif span.parent_id is None:
        span.kind = "chain"
        _read_root(span, given, returned)
    else:
        _read_documents(span, returned, is_found=is_search(name))


def _read_root(span: Span, given: Any, returned: Any) -> None:
    body = mapping(returned)
    for holder in (mapping(given), body):
        sources, unread = find_sources(holder)
        _read_documents(span, sources, is_found=True)
        span.is_partial |= bool(unread)
    answer = next((body[key] for key in _ANSWER_KEYS if body.get(key) is not None), None)
    # A graph's output is its state, with the whole conversation.
    if is_conversation(said := body.get("messages", returned)):
        messages = messages_of(said)
        if messages and messages[-1].role == "assistant":
            if not any(message.role == "user" for message in messages):
                _read_input(span, given)
            span.add_prompt(messages[:-1])
            span.set_reply(messages[-1:] if answer is None else _reply(answer))
            return
    _read_input(span, given)
    span.query = _query(given)
    if answer is None:
        answer = next(iter(body.values())) if len(body) == 1 else returned
    if answer is not None:
        span.set_reply(_reply(answer))


def _read_input(span: Span, given: Any) -> None:
    body = mapping(given)
    request = with_messages(mapping(body.get("kwargs")) | body if body else {"input": given})
    items = request.get("messages") or []
    # LangChain sends its model a batch of conversations.
    if isinstance(items, list) and len(items) == 1 and is_conversation(items[0]):
        items = items[0]
    if not items and span.kind == "model":
        prompts = body.get("prompts")
        asked = prompts[0] if isinstance(prompts, list) and prompts else _query(given) or given
        items = [{"role": "user", "content": _as_text(asked)}] if asked else []
    # Langfuse's LangChain callback lists each declared tool as a message.
    declared = [one["content"] for one in objects(items) if _is_declaration(one)]
    system = {"role": "system", "content": request.get("system") or body.get("instructions")}
    listed = items if isinstance(items, list) else [items]
    span.add_prompt(messages_of([system, *(one for one in listed if not _is_declaration(one))]))
    span.tools = span.tools or objects(read_tools(request.get("tools"))) or declared


def _is_declaration(item: Any) -> bool:
    content = item.get("content") if isinstance(item, dict) else None
    return isinstance(content, dict) and item.get("role") == "tool" and "function" in content


def _reply(returned: Any) -> list[Message]:
    body = mapping(returned)
    if listed := body.get("generations") or body.get("choices"):
        first = listed[0] if isinstance(listed, list) else listed
        first = first[0] if isinstance(first, list) and first else first
        if isinstance(first, dict) and ("message" in first or "text" in first):
            returned = first.get("message") or first.get("text")
    elif replied := with_messages({"output": returned}).get("messages"):
        returned = replied
    elif is_conversation(listed := body.get("messages") or body.get("output")):
        returned = listed
    items = returned if isinstance(returned, list) else [returned]
    is_call = any(text_of(one.get("type")) == "function_call" for one in objects(items))
    if is_call or is_conversation(items):
        return messages_of(items)
    return [Message("assistant", [_as_text(_only(returned, "output"))])]


def _read_documents(span: Span, returned: Any, *, is_found: bool) -> None:
    if isinstance(returned, dict):
        returned = find_sources(returned)[0] or _only(returned, "output")
    for one in returned if isinstance(returned, list) else [returned]:
        if isinstance(one, str) and is_found:
            span.add_document(one, {}, None, None)
        elif isinstance(one, dict) and not is_message(one):
            body = mapping(one.get("kwargs")) or one
            text = next((body[key] for key in TEXT_KEYS if key in body), None)
            if is_found or "page_content" in body or "pageContent" in body:
                text = json_text(body) if text is None else text
                span.add_document(text, body.get("metadata") or body, body.get("id"), None)


def _query(given: Any) -> str | None:
    body = mapping(given)
    if body.keys() == {"args", "kwargs"}:
        # Langfuse's decorator records a function's arguments.
        first = body["args"][0] if isinstance(body["args"], list) and body["args"] else None
        return _query(body["kwargs"]) or _query(first)
    found = (body.get(key) for key in _QUERY_KEYS) if len(body) != 1 else iter(body.values())
    return next((one for one in (given, *found) if one and isinstance(one, str)), None)


def _only(value: Any, key: str) -> Any:
    return value[key] if isinstance(value, dict) and value.keys() == {key} else value


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json_text(value)
