"""Read OpenAI's two forms of conversation: Chat Completions messages and Responses items."""

from collections.abc import Container, Iterable
from typing import Any

from remand.workers.ingest.turn import Turn, document_source, message_text, plain

_TOOL_ROLES = ("tool", "function")


def read_items(turn: Turn, items: str | Iterable[Any], known_calls: Container[str] = ()) -> None:
    """Add the conversation and its tool results, but for those of `known_calls`."""
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    names: dict[str | None, str] = {}
    messages = []
    for item in plain(list(items)):
        kind, role = item.get("type"), item.get("role")
        call_id = item.get("call_id") or item.get("tool_call_id")
        if kind in ("function_call", "custom_tool_call"):
            names[call_id] = item["name"]
        elif kind in ("function_call_output", "custom_tool_call_output") or role in _TOOL_ROLES:
            if call_id not in known_calls:
                name = item.get("name") or names.get(call_id)
                turn.add_tool_result(name, call_id, item.get("output", item.get("content")))
        elif role:
            messages.append((role, message_text(item.get("content"))))
            for call in item.get("tool_calls") or ():
                names[call.get("id")] = (call.get("function") or call["custom"])["name"]
        else:
            _read_hosted_result(turn, item)
    turn.set_messages(messages)


def read_hosted_results(turn: Turn, output: Iterable[Any]) -> None:
    """Add the results of tools that the model's host ran while it wrote this output."""
    for item in plain(list(output)):
        _read_hosted_result(turn, item)


def _read_hosted_result(turn: Turn, item: dict[str, Any]) -> None:
    if item.get("type") == "mcp_call":
        turn.add_tool_result(item.get("name"), item.get("id"), item.get("output"))
    elif item.get("type") == "file_search_call":
        for found in item.get("results") or ():
            metadata = {**(found.get("attributes") or {}), "source": found.get("filename")}
            text = found.get("text") or ""
            turn.add_source(
                document_source(text, metadata, found.get("file_id"), found.get("score"))
            )
