"""Split a conversation into an event's fields: the turn under review, and what came before."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from remand.schemas.content import as_text, calls_in, unread_parts
from remand.schemas.errors import BadRecord
from remand.schemas.event import Source
from remand.schemas.readers.chat import Chat, may_hand_off, write_chat
from remand.schemas.readers.forms.attachments import read_attachments
from remand.schemas.readers.forms.openai_chat import is_error
from remand.schemas.readers.forms.reading import read_messages, read_parts, read_tools
from remand.schemas.readers.forms.sharegpt import has_own_role
from remand.schemas.readers.messages import ROLES, Fields, Message, objects, text_of
from remand.schemas.readers.requests import with_partial
from remand.schemas.readers.responses import answer_of

_ASSISTANT, _USER, _TOOL = (
    tuple(name for name in ROLES if ROLES[name] == role) for role in ("assistant", "user", "tool")
)


def read_transcript(record: Fields) -> Fields:
    """The record with its `messages` split. Fields that it gives itself win."""
    items = record["messages"]
    if not isinstance(items, list) or not all(isinstance(m, dict | list) for m in items):
        raise BadRecord("invalid_field", "`messages` must be a list of objects")
    items = list(map(_with_plain_role, items))
    named = (item for item in items if isinstance(item, dict) and item.get("role") is not None)
    roles = {text_of(item["role"]) for item in named if not has_own_role(item)}
    # Nothing tells whether such a message is the agent's answer, the user's or a tool's.
    record = with_partial(record, ["messages"] * (not roles <= ROLES.keys()))
    tools, system = read_tools(record.get("tools")), record.get("system")
    parts, is_own = read_parts(system)
    is_own = is_own and not any(isinstance(part, Source) for part in parts)
    if is_own and all(map(_is_plain, items)) and not any(map(may_hand_off, items)):
        chat = Chat([*[{"role": "system", "content": system}] * bool(system), *items], [], tools)
    else:
        given = {"role": "system", "content": system} if is_own else None
        prompt = [Message("system", parts, given)] if system else []
        chat = write_chat([*prompt, *read_messages(items)], tools)
    record = split_chat(chat, record | {"tools": chat.tools})
    return with_partial(record, ["/sources"] * _lost_its_results(record, chat))


def read_history(history: Any) -> Chat | None:
    """An event's own `history`, unless the review can read it as it is."""
    if not isinstance(history, list) or not all(isinstance(m, dict) for m in history):
        return None
    if all(map(_is_plain, history)):
        return None
    chat = write_chat(read_messages(history))
    return None if chat.messages == history else chat


def split_chat(chat: Chat, record: Fields) -> Fields:
    """Add the output, its query, its sources and the history to the record."""
    messages = chat.messages
    found: Fields = {}
    stage = str(record.get("stage")).strip().lower()
    if stage == "tool_result":
        turns = [index for index, message in enumerate(messages) if any(_results(message))]
        if turns:
            results = [result["text"] for result, _ in _results(messages[turns[-1]])]
            found["output"] = results[0] if len(results) == 1 else results
            messages = messages[: turns[-1]]
    elif stage != "input" and not _has_answer(record):
        turns = [i for i, message in enumerate(messages) if message.get("role") in _ASSISTANT]
        if turns:
            found = answer_of(messages[turns[-1]])
            messages = messages[: turns[-1]]

    if stage not in ("input", "tool_result") and not record.get("sources"):
        found["sources"], partial = _sources(messages)
        record = with_partial(record, partial)
        # They are moved rather than copied, so that a legal event stays within the size limit.
        messages = list(filter(None, map(_without_results, messages)))
    else:
        messages = [m | {"is_error": True} if _is_failure(m) else m for m in messages]
    asked = [index for index, message in enumerate(messages) if _is_question(message)]
    if asked and record.get("query") is None:
        content = messages[asked[-1]]["content"]
        found["query"] = as_text(content)
        is_text = isinstance(content, str) or all(map(_is_text, _parts(messages[asked[-1]])))
        # For a review of every turn it also stays in its place, which shows who had seen it.
        if is_text and record.get("turns") != "all":
            messages = messages[: asked[-1]] + messages[asked[-1] + 1 :]
    found["history"] = messages
    record = record | {name: value for name, value in found.items() if not record.get(name)}
    return with_documents(record, chat)


def with_documents(record: Fields, chat: Chat) -> Fields:
    if not chat.documents:
        return record
    given = record.get("sources") or []
    return record | {"sources": [*(given if isinstance(given, list) else [given]), *chat.documents]}


def _with_plain_role(message: Any) -> Any:
    role = message.get("role") if isinstance(message, dict) else None
    if not isinstance(role, str) or role in ROLES:
        return message
    plain = unicodedata.normalize("NFKC", role[:20]).strip(" .").lower()
    return message | {"role": plain} if plain in ROLES else message


def _is_plain(message: Any) -> bool:
    """The usual message of OpenAI's, which needs no reader."""
    return (
        type(message) is dict
        and (role := ROLES.get(text_of(message.get("role")))) is not None
        and isinstance(message.get("content"), str if role == "tool" else str | None)
        and "parts" not in message
        and "toolInvocations" not in message
        and not read_attachments(message, role)
    )


def _lost_its_results(record: Fields, chat: Chat) -> bool:
    """Whether the agent answered after calls of which the log kept no result at all."""
    if record.get("sources") or not record.get("output") or record.get("tool_calls"):
        return False
    if any(any(_results(message)) for message in chat.messages):
        return False
    earlier = [message for message in objects(record.get("history")) if not may_hand_off(message)]
    return any(calls_in("", m.get("tool_calls"), "", m.get("content")) for m in earlier)


def _has_answer(record: Fields) -> bool:
    return record.get("output") is not None or any(map(record.get, ("tool_calls", "candidates")))


def _sources(messages: list[Fields]) -> tuple[list[Fields], list[str]]:
    """The results that say something, and the places of those that held more than their text."""
    sources: list[Fields] = []
    partial = []
    for message in messages:
        for source, content in _results(message):
            is_kept = source["text"].strip() or source["is_error"]
            if unread_parts("", content):
                partial.append(f"/sources/{len(sources)}" if is_kept else "/sources")
            if is_kept:
                sources.append(source)
    return sources, partial


def _parts(message: Fields) -> list[Any]:
    content = message.get("content")
    return content if isinstance(content, list) else []


def _is_text(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in ("text", "input_text")


def _is_result(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") == "tool_result"


def _is_failure(message: Fields) -> bool:
    return message.get("role") in _TOOL and is_error(message)


def _is_question(message: Fields) -> bool:
    only_results = bool(_parts(message)) and all(map(_is_result, _parts(message)))
    return message.get("role") in _USER and "content" in message and not only_results


def _results(message: Fields) -> Iterator[tuple[Fields, Any]]:
    """Each result as a source, with its content."""
    holders = [(part.get("tool_use_id"), part) for part in filter(_is_result, _parts(message))]
    if message.get("role") in _TOOL:
        holders.insert(0, (message.get("tool_call_id") or message.get("name"), message))
    for call_id, holder in holders:
        content = holder.get("content")
        source = {"source_id": call_id, "text": as_text(content), "is_error": is_error(holder)}
        yield source, content


def _without_results(message: Fields) -> Fields | None:
    if message.get("role") in _TOOL:
        return None
    if not any(map(_is_result, _parts(message))):
        return message
    rest = [part for part in _parts(message) if not _is_result(part)]
    return message | {"content": rest} if rest else None
