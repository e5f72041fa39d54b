"""Fill a span from a step's input and output, which a tracing tool records as any JSON."""

import re
from typing import Any

from remand.schemas.content import as_text
from remand.schemas.json_values import json_text
from remand.schemas.readers.conversation import messages_of
from remand.schemas.readers.forms.opentelemetry import span_result
from remand.schemas.readers.forms.reading import is_message, read_tools
from remand.schemas.readers.messages import (
    ANSWER_KEYS,
    QUERY_KEYS,
    Fields,
    Message,
    call,
    first_of,
    mapping,
    objects,
    text_of,
)
from remand.schemas.readers.requests import is_conversation, with_messages
from remand.schemas.readers.responses import read_reply
from remand.schemas.readers.source_fields import TEXT_KEYS, find_sources, has_words
from remand.schemas.readers.traces.span import Span

_ANSWER_KEYS = (*ANSWER_KEYS, "response", "generation")
_SEARCH_NAME = re.compile("retriev|search|context", re.IGNORECASE)


def is_search(name: str) -> bool:
    return _SEARCH_NAME.search(name) is not None


def read_step(span: Span, kind: str, name: str, given: Any, returned: Any) -> None:
    """A step that is no model, tool or retriever counts if it is a root, or finds documents."""
    if kind == "model":
        span.kind = "model"
        read_input(span, given)
        if returned is not None:
            span.set_reply(_reply(returned))
    elif kind == "tool":
        found = span_result(None, name, _only(returned, "output"), span.failed)
        span.set_step(call(found.call_id, name, given), found)
        span.is_unread = returned is None
    elif kind == "retriever":
        span.query = _query(given)
        _read_documents(span, returned, is_found=True)
        span.is_unread = returned is None
    elif span.parent_id is None:
        span.kind = "chain"
        _read_root(span, given, returned)
    else:
        _read_documents(span, returned, is_found=is_search(name))
        span.is_unread = not span.found and has_words(returned)


def _read_root(span: Span, given: Any, returned: Any) -> None:
    body = mapping(returned)
    for holder in (mapping(given), body):
        sources, unread = find_sources(holder)
        _read_documents(span, sources, is_found=True)
        span.is_partial |= bool(unread)
    answer = first_of(body, _ANSWER_KEYS)
    # A graph's output is its state, with the whole conversation.
    if is_conversation(said := body.get("messages", returned)):
        messages = messages_of(said)
        if messages and messages[-1].role == "assistant":
            if not any(message.role == "user" for message in messages):
                read_input(span, given)
            span.add_prompt(messages[:-1])
            span.set_reply(messages[-1:] if answer is None else _reply(answer))
            return
    read_input(span, given)
    span.query = _query(given)
    if answer is None:
        answer = next(iter(body.values())) if len(body) == 1 else returned
    if answer is not None:
        span.set_reply(_reply(answer))


def read_input(span: Span, given: Any) -> None:
    body = mapping(given)
    body = mapping(body.get("kwargs")) | body
    request = with_messages(body or {"input": given})
    items = request.get("messages") or []
    # LangChain sends its model a batch of conversations.
    if isinstance(items, list) and len(items) == 1 and is_conversation(items[0]):
        items = items[0]
    span.is_partial |= bool(request.get("partial"))
    if not items:
        query, prompts = _query(given), body.get("prompts")
        if isinstance(prompts, list) and prompts:
            query = prompts[0]
        items = _beside_the_query(span, body, query) if query or span.kind != "model" else []
        if span.kind == "model" and (query or given):
            items.append({"role": "user", "content": as_text(query or given)})
    # Langfuse's LangChain callback lists each declared tool as a message.
    declared = [one["content"] for one in objects(items) if _is_declaration(one)]
    system = {"role": "system", "content": request.get("system") if "messages" in request else None}
    listed = items if isinstance(items, list) else [items]
    span.add_prompt(messages_of([system, *(one for one in listed if not _is_declaration(one))]))
    span.tools = span.tools or objects(read_tools(request.get("tools"))) or declared


def _beside_the_query(span: Span, inputs: Fields, query: Any) -> list[Any]:
    """A template's or a function's other inputs, which the model may have been shown."""
    passages = find_sources(inputs)[0]
    if span.kind == "model":
        _read_documents(span, passages, is_found=True)
    rest = (value for key, value in inputs.items() if key not in ("args", "kwargs", "prompts"))
    shown = (v for v in rest if v not in (query, passages) and v not in passages and has_words(v))
    return [
        message
        for value in shown
        for message in (
            value if is_conversation(value) else [{"role": "system", "content": as_text(value)}]
        )
    ]


def _is_declaration(item: Any) -> bool:
    content = item.get("content") if isinstance(item, dict) else None
    return isinstance(content, dict) and item.get("role") == "tool" and "function" in content


def _reply(returned: Any) -> list[Message]:
    """A span holds one answer, so of several choices this is the first."""
    body = mapping(returned)
    if listed := body.get("generations") or body.get("choices"):
        first = listed[0] if isinstance(listed, list) else listed
        first = first[0] if isinstance(first, list) and first else first
        if isinstance(first, dict) and ("message" in first or "text" in first):
            returned = first.get("message") or first.get("text")
    elif (rivals := objects(body.get("candidates"))) and is_message(rivals[0]):
        returned = rivals[:1]
    elif replied := read_reply({"output": returned}).messages:
        returned = replied
    elif is_conversation(listed := body.get("messages") or body.get("output")):
        returned = listed
    items = returned if isinstance(returned, list) else [returned]
    is_call = any(text_of(one.get("type")) == "function_call" for one in objects(items))
    if is_call or is_conversation(items):
        return messages_of(items)
    return [Message("assistant", [as_text(_only(returned, "output", "content", "completion"))])]


def _read_documents(span: Span, returned: Any, *, is_found: bool) -> None:
    if isinstance(returned, dict):
        returned = find_sources(returned)[0] or _only(returned, "output")
    for one in returned if isinstance(returned, list) else [returned]:
        if isinstance(one, str) and is_found:
            span.add_document(one, {}, None, None)
        elif isinstance(one, dict) and not is_message(one):
            body = mapping(one.get("kwargs")) or one
            text = first_of(body, TEXT_KEYS)
            if is_found or "page_content" in body or "pageContent" in body:
                text = json_text(body) if text is None else text
                span.add_document(text, body.get("metadata") or body, body.get("id"), None)


def _query(given: Any) -> str | None:
    body = mapping(given)
    if body.keys() == {"args", "kwargs"}:
        # Langfuse's decorator records a function's arguments.
        first = body["args"][0] if isinstance(body["args"], list) and body["args"] else None
        return _query(body["kwargs"]) or _query(first)
    found = (body.get(key) for key in QUERY_KEYS) if len(body) != 1 else iter(body.values())
    return next((one for one in (given, *found) if one and isinstance(one, str)), None)


def _only(value: Any, *keys: str) -> Any:
    """What an object wraps, if its one key is among these."""
    is_wrapped = isinstance(value, dict) and len(value) == 1 and min(value) in keys
    return value[min(value)] if is_wrapped else value
