"""An event as the list of things that were said and done, in the order in which they happened."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from remand.schemas.content import CALL_PARTS, as_text, is_parts, read_call
from remand.schemas.event import Event

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
}
_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output")


class Part(NamedTuple):
    """`kind` is system, user, assistant, call, result, source or other. `path` leads to `value`.

    A call's value is its arguments, and `within` leads to the whole call. A call and its result
    share `tool` and `call_id`.
    """

    kind: str
    path: str
    value: Any
    tool: str = ""
    call_id: str = ""
    is_error: bool = False
    within: str = ""

    def holds(self, place: str) -> bool:
        """Whether the JSON Pointer leads into this part, or to a whole that it belongs to."""
        own, other = f"{self.within or self.path}/", f"{place}/"
        return other.startswith(own) or own.startswith(other)


def context_parts(event: Event) -> list[Part]:
    """All that came before the output: messages, each call with its result, and other sources."""
    messages = [list(_message(f"/history/{n}", each)) for n, each in enumerate(event.history)]
    if event.query and event.stage != "input":
        _insert_query(messages, event.query)
    parts = [part for message in messages for part in message]
    tools = {part.call_id: part.tool for part in parts if part.kind == "call" and part.call_id}
    results: dict[str, list[Part]] = {}
    sources = []
    for index, source in enumerate(event.sources):
        part = Part("source", f"/sources/{index}/text", source.text, is_error=source.is_error)
        if source.source_id in tools:
            result = part._replace(kind="result", call_id=source.source_id)
            results.setdefault(source.source_id, []).append(result)
        else:
            sources.append(part)
    ordered = []
    for part in parts:
        ordered += [part, *(results.pop(part.call_id, ()) if part.kind == "call" else ())]
    return [part._replace(tool=tools.get(part.call_id, part.tool)) for part in ordered] + sources


def answer_parts(event: Event, candidate: int | None = None) -> list[Part]:
    """What is under review: the output, or a candidate's, and then its calls."""
    if event.stage == "input" and candidate is None:
        return [Part("user", "/query", event.query)] if event.query else []
    root = "" if candidate is None else f"/candidates/{candidate}"
    answer = event if candidate is None else event.candidates[candidate]
    kind = "result" if event.stage == "tool_result" else "assistant"
    return [
        *_content(f"{root}/output", answer.output, kind),
        *(_call(f"{root}/tool_calls/{n}", call) for n, call in enumerate(answer.tool_calls)),
    ]


def _insert_query(messages: list[list[Part]], query: str) -> None:
    """The query is kept apart from the history. It came before the calls at the history's end."""
    place = len(messages)
    while place and any(part.kind in ("call", "result") for part in messages[place - 1]):
        place -= 1
    said = [(part.kind, part.value) for part in messages[place - 1]] if place else []
    repeated = said == [("user", query)]
    messages[place - repeated : place] = [[Part("user", "/query", query)]]


def _message(path: str, message: Any) -> Iterator[Part]:
    if not isinstance(message, dict):
        yield Part("other", path, message)
        return
    role = str(message.get("role")).lower()
    key = "content" if "content" in message else "parts"
    if role in ("tool", "function"):
        call_id, name = (as_text(message.get(name)) for name in ("tool_call_id", "name"))
        yield Part("result", f"{path}/{key}", message.get(key), name, call_id)
    elif role in _ROLES:
        yield from _content(f"{path}/{key}", message.get(key), _ROLES[role])
        calls = message.get("tool_calls")
        for index, call in enumerate(calls if isinstance(calls, list) else ()):
            if isinstance(call, dict):
                yield _call(f"{path}/tool_calls/{index}", call)
        if isinstance(call := message.get("function_call"), dict):
            yield _call(f"{path}/function_call", call)
    else:
        yield _item(path, message, "other")


def _content(path: str, content: Any, kind: str) -> Iterator[Part]:
    if is_parts(content):
        yield from (_item(f"{path}/{n}", item, kind) for n, item in enumerate(content))
    elif content is not None and content != "":
        yield Part(kind, path, content)


def _item(path: str, item: Any, kind: str) -> Part:
    """One content part, or one item of OpenAI's Responses form."""
    if not isinstance(item, dict):
        return Part(kind, path, item)
    if str(item.get("type")) in CALL_PARTS:
        return _call(path, item)
    if item.get("type") in _RESULTS:
        key = "content" if "content" in item else "output"
        call_id = as_text(item.get("tool_use_id") or item.get("call_id"))
        return Part(
            "result", f"{path}/{key}", item.get(key), "", call_id, bool(item.get("is_error"))
        )
    key = "text" if "text" in item else "content"
    if isinstance(item.get(key), str):
        return Part(kind, f"{path}/{key}", item[key])
    return Part("other", path, item)


def _call(path: str, entry: dict[str, Any]) -> Part:
    call = read_call(path, entry)
    call_id = as_text(entry.get("call_id") or entry.get("id"))
    return Part("call", call.arguments_path, call.arguments, call.name, call_id, within=path)
