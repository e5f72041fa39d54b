"""Read messages and tools in any form. Each part is known by itself, so forms may be mixed."""

from collections.abc import Iterator, Sequence
from typing import Any

from remand.schemas.event import Source
from remand.schemas.readers.forms import (
    anthropic,
    bedrock,
    gemini,
    langchain,
    openai_chat,
    openai_responses,
    opentelemetry,
    sharegpt,
    vercel,
)
from remand.schemas.readers.forms.attachments import read_attachments
from remand.schemas.readers.messages import (
    ROLES,
    Call,
    Fields,
    Message,
    Part,
    Result,
    Unread,
    mapping,
    objects,
    parsed,
    split_reply,
    text_of,
)

# An event holds the parts of the first three as they are.
_OWN_PARTS = (openai_chat.read_part, anthropic.read_part, openai_responses.read_part)
_OTHER_PARTS = (
    bedrock.read_part,
    gemini.read_part,
    vercel.read_part,
    langchain.read_part,
    opentelemetry.read_part,
)
_MAX_KIND_CHARS = 40


def read_messages(items: Sequence[Any]) -> list[Message]:
    messages: list[Message] = []
    for item in gemini.without_rewound(items):
        for message, is_item in _read(item):
            # The Responses API gives one reply as several items: its text, then each call.
            if is_item and messages and messages[-1].role == "assistant":
                messages[-1].parts += message.parts
                messages[-1].given = None
            elif message.parts or message.given is not None:
                messages.append(message)
    return messages


def is_message(item: Any) -> bool:
    """Whether this is a message in some form, rather than a JSON value of an agent's own."""
    if not isinstance(item, dict):
        return False
    has_body = not item.keys().isdisjoint(("content", "parts", "tool_calls"))
    return (
        (has_body and text_of(item.get("role")).lower() in ROLES)
        or (item.keys() == {"parts"} and bool(objects(item["parts"])))
        or gemini.is_event(item)
        or langchain.open_message(item) is not None
        or ("from" in item and "value" in item)
    )


def read_parts(content: Any) -> tuple[list[Part], bool]:
    """The parts of a message's content, and whether an event can hold it as it is."""
    if content is None or isinstance(content, str):
        return [content] if content else [], True
    parts: list[Part] = []
    is_own = True
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            parts.append(part if isinstance(part, str) else Unread("value"))
        elif (found := _read_part(part, _OWN_PARTS)) is not None:
            parts += found
        elif (found := _read_part(part, _OTHER_PARTS)) is not None:
            parts += found
            is_own = False
        else:
            parts.append(_unread(part))
    return parts, is_own


def read_tools(value: Any) -> Any:
    """Declared tools in a form that an event holds. What isn't one is left for the type check."""
    value = parsed(value)
    if isinstance(value, dict) and isinstance(value.get("tools"), list):
        value = value["tools"]
    if isinstance(value, dict) and value and all(map(_is_named_tool, value.values())):
        return [{"name": name, **tool} for name, tool in value.items()]
    if not isinstance(value, list):
        return value
    tools: list[Any] = []
    for tool in value:
        found = (
            _read_part(tool, (gemini.read_tool, bedrock.read_tool)) if type(tool) is dict else None
        )
        tools += [tool] if found is None else found
    return tools


def _is_named_tool(tool: Any) -> bool:
    """The AI SDK keeps tools in an object, by name."""
    return isinstance(tool, dict) and "name" not in tool and "inputSchema" in tool


def _read(item: Any) -> Iterator[tuple[Message, bool]]:
    if isinstance(item, list | tuple) and len(item) == 2 and text_of(item[0]) in ROLES:
        item = {"type": item[0], "content": item[1]}
    if not isinstance(item, dict):
        yield Message("user", read_parts([item])[0]), False
    elif item.get("role") is not None and not sharegpt.has_own_role(item):
        yield _read_chat(item, may_stay=True), False
    elif gemini.is_event(item):
        grounding, content = gemini.open_event(item)
        yield Message("assistant", grounding), False
        yield _read_chat(content), False
    elif opened := langchain.open_message(item):
        yield _read_chat(opened), False
    elif message := sharegpt.read_message(item):
        yield message, False
    elif (parts := openai_responses.read_part(item)) is not None:
        if parts:
            is_result = isinstance(parts[0], Result)
            yield Message("tool" if is_result else "assistant", parts), not is_result
    elif "parts" in item or "role" in item:
        yield _read_chat({**item, "role": "user"}), False
    else:
        yield Message("system", [_unread(item)], item), False


def _read_chat(item: Fields, *, may_stay: bool = False) -> Message:
    role = ROLES.get(text_of(item["role"]).lower(), "user")
    # The AI SDK's UI messages have both, and `content` repeats the text of the parts.
    key = "parts" if isinstance(item.get("parts"), list | dict) else "content"
    content = item.get(key)
    parts, is_own = read_parts(content)
    if role == "tool" and not any(isinstance(part, Result) for part in parts):
        found = openai_chat.read_result(item, content)
        is_handoff = "__handoff_destination" in mapping(item.get("response_metadata"))
        parts, is_own = [found._replace(is_handoff=is_handoff)], bool(content or not found.text)
    elif role == "assistant" and is_own and any(isinstance(p, Result | Source) for p in parts):
        # The text around a server tool's work is all one answer.
        steps, answer = split_reply([Message(role, parts)])
        parts, is_own = [part for read in (*steps, answer) for part in read.parts], False
    # The review reads an event's text, calls and results, and would miss a document.
    if any(isinstance(part, Source) for part in parts) or (
        isinstance(content, list) and anthropic.returns_documents(content)
    ):
        is_own = False
    if role == "assistant":
        # LangChain lists a call both among the parts and beside them.
        known = {part.id for part in parts if isinstance(part, Call) and part.id}
        parts += [call for call in openai_chat.read_calls(item) if call.id not in known]
        if key == "content" and (invoked := objects(item.get("toolInvocations"))):
            parts = [part for one in invoked for part in vercel.read_invocation(one)] + parts
            is_own = False
        parts = parts or [text_of(item.get("refusal"))] * (may_stay or "content" in item)
    if attached := read_attachments(item, role):
        has_body = "content" in item or any(parts)
        parts, is_own = attached + parts * has_body, False
    is_own = is_own and may_stay and key == "content"
    return Message(role, parts, item if is_own else None, item.get("phase") == "commentary")


def _read_part(part: Fields, readers: Sequence[Any]) -> Any:
    return next((found for read in readers if (found := read(part)) is not None), None)


def _unread(part: Fields) -> Unread:
    kind = text_of(part.get("kind" if part.get("type") == "unread" else "type"))
    return Unread(kind[:_MAX_KIND_CHARS] or "unknown")
