"""The reviewed text and the tool calls inside an event, wherever its form puts them."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from remand.schemas.event import Event
from remand.schemas.json_values import json_text, pointer

# A part is known by its type together with one of its keys, so that an agent's own JSON, such as
# a form's `[{"type": "text", "name": "city"}]`, is not mistaken for content parts.
_TEXT_PARTS = {
    "text": ("text", "content"),
    "output_text": ("text",),
    "input_text": ("text",),
    "refusal": ("refusal",),
}
CALL_PARTS = {
    "tool_use": ("input",),
    "function_call": ("arguments",),
    "custom_tool_call": ("input",),
    "tool_call": ("name",),
}
_WRAPPING_PARTS = {"message": ("role",), "tool_result": ("tool_use_id",)}
_OPAQUE_PARTS = {
    "image": ("source",),
    "image_url": ("image_url",),
    "input_image": ("image_url", "file_id"),
    "input_audio": ("input_audio",),
    "output_audio": ("data", "transcript"),
    "file": ("file",),
    "input_file": ("file_id", "file_data", "file_url"),
    "document": ("source",),
    "thinking": ("thinking",),
    "redacted_thinking": ("data",),
    "reasoning": ("summary", "content"),
    "server_tool_use": ("input",),
    "image_generation_call": ("result",),
    "unread": ("kind",),
}
_MAX_PLACES, _MAX_PLACE_CHARS = 100, 200
REASONING_PARTS = ("thinking", "redacted_thinking", "reasoning")
_MADE_MEDIA = ("image", "image_url", "audio", "output_audio", "file", "image_generation_call")
_PARTS = _TEXT_PARTS | CALL_PARTS | _WRAPPING_PARTS | _OPAQUE_PARTS
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


class Text(NamedTuple):
    """A string in an event, and the JSON Pointer to it."""

    path: str
    text: str


class ToolCall(NamedTuple):
    """A call in any vendor's form. `arguments` is as it was sent: JSON text, or a value.

    `free_form` marks a custom tool, whose input is any text.
    """

    path: str
    name: str
    name_path: str
    arguments: Any
    arguments_path: str
    free_form: bool = False
    id: str | None = None


def reviewed_value(event: Event, candidate: int | None = None) -> tuple[str, Any]:
    """What is under review, with its path: a candidate's output, the query, or the output."""
    if candidate is not None:
        return f"/candidates/{candidate}/output", event.candidates[candidate].output
    if event.stage == "input" and event.query is not None:
        return "/query", event.query
    return "/output", event.output


def reviewed_texts(event: Event, candidate: int | None = None) -> list[Text]:
    """The strings under review: the text, its text parts, or each string in a JSON value."""
    return texts_in(*reviewed_value(event, candidate))


def texts_in(path: str, value: Any) -> list[Text]:
    if isinstance(value, str):
        return [Text(path, value)]
    return list(_part_texts(path, value) if is_parts(value) else strings(path, value))


def unreviewed_parts(event: Event) -> list[str]:
    """Pointers to the content parts that are neither text nor tool calls, candidates' included."""
    if not event.candidates and not isinstance(event.output, list):
        return []
    return [
        path
        for candidate in (None, *range(len(event.candidates)))
        for path in opaque_parts(*reviewed_value(event, candidate))
    ]


def partial_evidence(event: Event) -> list[str]:
    """Evidence that the agent had and no check can read: pointers, or the record's field names.

    `event.partial` is not hashed, so a verdict that this changes must not be cached.
    """
    places = list(event.partial)
    for index, message in enumerate(event.history):
        if isinstance(message, dict) and not isinstance(message.get("content"), str):
            if message.keys().isdisjoint(("content", "parts", "tool_calls", "function_call")):
                places.append(f"/history/{index}")
            places += unread_parts(f"/history/{index}/content", message.get("content"))
    # A hosted tool's results come among the output's parts.
    places += unread_parts("/output", event.output, _MADE_MEDIA)
    # They are copied into the verdict, which must fit a record even without its event.
    return [place[:_MAX_PLACE_CHARS] for place in places[:_MAX_PLACES]]


def unread_parts(path: str, value: Any, but: tuple[str, ...] = ()) -> list[str]:
    """Pointers to the parts that may hold evidence, and are neither text nor calls."""
    is_message = path.startswith("/history") and isinstance(value, list)
    if not is_message and not is_parts(value):
        return []
    return [
        place
        for place, part in _flatten(path, value)
        if isinstance(part, dict)
        and _text_of(place, part) is None
        and not _is(part, CALL_PARTS | _WRAPPING_PARTS)
        and part.get("kind" if part.get("type") == "unread" else "type")
        not in (*REASONING_PARTS, *but)
    ]


def tool_calls(event: Event, candidate: int | None = None) -> list[ToolCall]:
    """The calls listed under `tool_calls`, then those among the content parts."""
    if candidate is None:
        base, listed, output = "", event.tool_calls, event.output
    else:
        answer = event.candidates[candidate]
        base, listed, output = f"/candidates/{candidate}", answer.tool_calls, answer.output
    return calls_in(base, listed, f"{base}/output", output)


def calls_in(base: str, listed: Any, content_path: str, content: Any) -> list[ToolCall]:
    """The calls of any message: its `tool_calls`, then those among its content parts."""
    entries = enumerate(listed if isinstance(listed, list) else ())
    calls = [
        read_call(f"{base}/tool_calls/{n}", call) for n, call in entries if isinstance(call, dict)
    ]
    if is_parts(content):
        parts = _flatten(content_path, content)
        calls += [read_call(path, part) for path, part in parts if _is(part, CALL_PARTS)]
    return calls


def message_calls(message: Any) -> list[ToolCall]:
    """The calls that a message of the history makes, with paths from the message."""
    if not isinstance(message, dict):
        return []
    return calls_in("", message.get("tool_calls"), "/content", message.get("content"))


def declared_tools(event: Event) -> dict[str, Any]:
    """Each declared tool's name, with the schema of its arguments or None."""
    declared = {}
    for tool in event.tools:
        body = _unwrap("", tool)[1]
        name = body.get("name") or body.get("type")
        if isinstance(name, str):
            declared[name] = next((body[key] for key in _SCHEMA_KEYS if key in body), None)
    return declared


def tool_descriptions(event: Event) -> dict[str, str]:
    bodies = (_unwrap("", tool)[1] for tool in event.tools)
    return {str(body.get("name")): str(body.get("description") or "") for body in bodies}


def as_text(value: Any) -> str:
    """Any output as one string: text parts are joined, and a JSON value is written out."""
    if isinstance(value, str):
        return value
    if is_parts(value):
        return "".join(text for _, text in _part_texts("", value))
    return "" if value is None else json_text(value)


def is_parts(value: Any) -> bool:
    """Whether this is a list of content parts, rather than a JSON value of the agent's own."""
    return (
        isinstance(value, list)
        and all(isinstance(p, str) or (isinstance(p, dict) and "type" in p) for p in value)
        and any(_is(part, _PARTS) for part in value)
    )


def opaque_parts(path: str, value: Any) -> list[str]:
    """Pointers to the parts of one output that no check can read."""
    if not is_parts(value):
        return []
    return [
        place
        for place, part in _flatten(path, value)
        if _text_of(place, part) is None and not _is(part, CALL_PARTS)
    ]


def strings(path: str, value: Any) -> Iterator[Text]:
    """Every string in a JSON value, keys aside."""
    if isinstance(value, str):
        yield Text(path, value)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from strings(pointer(path, [key]), item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            if not isinstance(item, (int, float)):
                yield from strings(f"{path}/{index}", item)


def _is(part: Any, kinds: Mapping[str, tuple[str, ...]]) -> bool:
    kind = part.get("type") if isinstance(part, dict) else None
    return isinstance(kind, str) and any(key in part for key in kinds.get(kind, ()))


def _flatten(path: str, parts: list[Any]) -> Iterator[tuple[str, Any]]:
    for index, part in enumerate(parts):
        content = part.get("content") if _is(part, _WRAPPING_PARTS) else None
        if isinstance(content, list):
            yield from _flatten(f"{path}/{index}/content", content)
        elif isinstance(content, str):
            yield f"{path}/{index}/content", content
        else:
            yield f"{path}/{index}", part


def _text_of(path: str, part: Any) -> Text | None:
    if isinstance(part, str):
        return Text(path, part)
    if _is(part, _TEXT_PARTS):
        for key in _TEXT_PARTS[part["type"]]:
            if isinstance(part.get(key), str):
                return Text(f"{path}/{key}", part[key])
    return None


def _part_texts(path: str, parts: list[Any]) -> Iterator[Text]:
    return filter(None, (_text_of(place, part) for place, part in _flatten(path, parts)))


def _unwrap(path: str, entry: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Chat Completions puts a tool or a call one level down, under the name of its type."""
    for key in ("function", "custom"):
        if isinstance(entry.get(key), dict):
            return f"{path}/{key}", entry[key]
    return path, entry


def read_call(path: str, entry: dict[str, Any]) -> ToolCall:
    body_path, body = _unwrap(path, entry)
    name, call_id = body.get("name"), entry.get("call_id") or entry.get("id")
    key = next((key for key in _ARGUMENT_KEYS if key in body), None)
    return ToolCall(
        path=path,
        name=name if isinstance(name, str) else "",
        name_path=f"{body_path}/name" if "name" in body else body_path,
        arguments=body[key] if key else None,
        arguments_path=f"{body_path}/{key}" if key else body_path,
        free_form=entry.get("type") in ("custom", "custom_tool_call"),
        id=call_id if isinstance(call_id, str) else None,
    )
