"""Write messages in the form that an event holds: OpenAI's chat, with an id on every call."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from remand.schemas.event import Source
from remand.schemas.json_values import json_text
from remand.schemas.readers.forms.openai_chat import read_calls
from remand.schemas.readers.messages import (
    Call,
    Fields,
    Message,
    Part,
    Result,
    Unread,
    mapping,
    text_of,
)

_HANDOFF_NAME = re.compile(r"(transfer|hand_?off)(_back)?_to_", re.IGNORECASE)
# The OpenAI Agents SDK answers a handoff of any name in this way.
_HANDOFF_RESULT = '{"assistant":'


class Chat(NamedTuple):
    """`documents` were attached to a message or found by a hosted search."""

    messages: list[Fields]
    documents: list[Source]
    tools: Any


def write_chat(messages: Sequence[Message], tools: Any = None) -> Chat:
    """A message that has `given` stays as it came, and keeps its hash, unless it is a handoff."""
    linked = _linked(messages)
    parts = [part for message in linked for part in message.parts]
    results = {part.call_id: part for part in parts if isinstance(part, Result)}
    calls = [part for part in parts if isinstance(part, Call)]
    handoffs = [call for call in calls if is_handoff(call, results.get(call.id))]
    names = {call.name for call in handoffs}
    # Where handoffs are all that an agent can do, it has no tools, and answers from what it knows.
    only_handoffs = len(handoffs) == len(calls) and all(
        _is_handoff_tool(tool, names) for tool in (tools if isinstance(tools, list) else ())
    )
    left_out = {call.id for call in handoffs}
    # Without its result, a call that looks like a handoff may be none, and stays as it came.
    is_sure = not left_out.isdisjoint(results)
    for message in linked:
        kept = [
            part
            for part in message.parts
            if not (isinstance(part, Result) and (part.is_handoff or part.call_id in left_out))
            and not (isinstance(part, Call) and only_handoffs and message is not linked[-1])
        ]
        if is_sure and len(kept) < len(message.parts):
            message.given = None
        message.parts = kept
    is_own = all(message.given is not None for message in linked)
    return Chat(*write_messages(linked), [] if tools and only_handoffs and not is_own else tools)


def may_hand_off(message: Any) -> bool:
    """A quick test of an OpenAI chat message, for whether it is worth reading in full."""
    if message.get("role") == "tool":
        return text_of(message.get("content")).startswith(_HANDOFF_RESULT)
    return bool(message.get("tool_calls")) and any(
        _HANDOFF_NAME.match(call.name) for call in read_calls(message)
    )


def write_messages(messages: Sequence[Message]) -> tuple[list[Fields], list[Source]]:
    """The messages as they stand, and the documents in them."""
    written: list[Fields] = []
    documents: list[Source] = []
    for message in messages:
        if message.given is not None:
            written.append(message.given)
        else:
            documents += [part for part in message.parts if isinstance(part, Source)]
            written += _write(message.role, message.parts)
    return written, documents


def write_call(call: Call) -> Fields:
    if call.free_form:
        return {
            "id": call.id,
            "type": "custom",
            "custom": {"name": call.name, "input": call.arguments},
        }
    arguments = {} if call.arguments is None else call.arguments
    text = arguments if isinstance(arguments, str) else json_text(arguments)
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": text}}


def _linked(messages: Sequence[Message]) -> list[Message]:
    """With an id on every call. A result with none answers the oldest open call of its name."""
    linked, count = [], 0
    open_ids: dict[str, None] = {}
    waiting: defaultdict[str | None, deque[str]] = defaultdict(deque)
    for message in messages:
        if message.role == "assistant" and any(isinstance(part, Call) for part in message.parts):
            # A call that got no result before the model spoke again will get none.
            waiting.clear()
        parts: list[Part] = []
        for part in message.parts:
            if isinstance(part, Call):
                count += 1
                # A call's number serves only where its message is written anew.
                made_up = part.name if message.given is not None else f"call-{count}"
                call_id = part.id or made_up
                part, open_ids[call_id] = part._replace(id=call_id), None
                waiting[part.name].append(call_id)
                waiting[None].append(call_id)
            elif isinstance(part, Result):
                queue = waiting[part.name] or waiting[None]
                while part.call_id is None and queue:
                    if (call_id := queue.popleft()) in open_ids:
                        part = part._replace(call_id=call_id)
                open_ids.pop(part.call_id or "", None)
            parts.append(part)
        linked.append(Message(message.role, parts, message.given))
    return linked


def is_handoff(call: Call, result: Result | None = None) -> bool:
    """A bank's `transfer_to_savings` has arguments, and a handoff has none."""
    if call.name == "transfer_to_agent" or (result and result.is_handoff):
        return True
    if result and result.is_error:
        return False
    if result and result.text.startswith(_HANDOFF_RESULT) and len(mapping(result.text)) == 1:
        return True
    return bool(_HANDOFF_NAME.match(call.name)) and not mapping(call.arguments)


def _is_handoff_tool(tool: Any, called: set[str]) -> bool:
    body = mapping(mapping(tool).get("function")) or mapping(tool)
    name = str(body.get("name"))
    schema = mapping(body.get("parameters") or body.get("input_schema"))
    takes_nothing = bool(_HANDOFF_NAME.match(name)) and not schema.get("properties")
    return takes_nothing or name in called or name == "transfer_to_agent"


def _write(role: str, parts: list[Part]) -> Iterator[Fields]:
    """A message that holds results is split at each of them."""
    said: list[Part] = []
    for part in parts:
        if isinstance(part, Result):
            if role == "assistant":
                yield from _said(role, said)
                said = []
            yield _result(part)
        elif not isinstance(part, Source):
            said.append(part)
    yield from _said("user" if role == "tool" else role, said)


def _said(role: str, parts: list[Part]) -> Iterator[Fields]:
    if not parts or (role != "assistant" and not any(parts)):
        return
    # A model's text blocks may end in mid-sentence, as around a citation.
    separator = "" if role == "assistant" else "\n"
    text = separator.join(part for part in parts if isinstance(part, str))
    unread = [part.kind for part in parts if isinstance(part, Unread)]
    message: Fields = {"role": role, "content": _content(text, unread)}
    if calls := [write_call(part) for part in parts if isinstance(part, Call)]:
        message |= {"content": message["content"] or None, "tool_calls": calls}
    yield message


def _result(result: Result) -> Fields:
    content = _content(result.text, ["result"] * result.is_partial)
    named = {"tool_call_id": result.call_id} if result.call_id else {"name": result.name}
    message = {"role": "tool", **named, "content": content}
    return message | ({"is_error": True} if result.is_error else {})


def _content(text: str, unread: list[str]) -> Any:
    if not unread:
        return text
    parts = [{"type": "unread", "kind": kind} for kind in unread]
    return [{"type": "text", "text": text}, *parts] if text else parts
