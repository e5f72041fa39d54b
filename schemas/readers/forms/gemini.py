"""Gemini's contents and responses, and the events of Google's ADK, in camel or snake case."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from remand.schemas.event import Source
from remand.schemas.readers.messages import (
    Fields,
    Part,
    Result,
    Unread,
    call,
    mapping,
    name_of,
    objects,
    result,
    text_of,
)

# ADK keeps these exchanges from its model. They carry the user's tokens and the client's secret.
_HIDDEN_CALLS = ("adk_request_credential", "adk_request_confirmation", "adk_framework")
# These end a loop or repeat the answer, so that it would be evidence for itself.
OWN_TOOLS = ("exit_loop", "set_model_response")
_TEXT_KEYS = {"text", "thought", "thoughtSignature", "partMetadata"}


def read_part(part: Fields) -> list[Part] | None:
    if "type" in part:
        return None
    if part.get("thought"):
        return []
    if isinstance(part.get("text"), str):
        # With other keys, it is an agent's own JSON.
        others = {_camel(key) for key, value in part.items() if value is not None} - _TEXT_KEYS
        return None if others else [part["text"]]
    made, reply = mapping(get(part, "function_call")), mapping(get(part, "function_response"))
    if (made or reply).get("name") in (*_HIDDEN_CALLS, *OWN_TOOLS):
        return []
    if made:
        return [call(made.get("id"), made.get("name"), made.get("args"))]
    if reply:
        return [read_result(reply)]
    if code := mapping(get(part, "executable_code")):
        return [call(None, "code_execution", {"code": code.get("code")})]
    if ran := mapping(get(part, "code_execution_result")):
        failed = ran.get("outcome") not in (None, "OUTCOME_OK")
        return [result(None, "code_execution", ran.get("output"), failed)]
    if media := mapping(get(part, "inline_data") or get(part, "file_data")):
        return [Unread(text_of(get(media, "mime_type")).partition("/")[0] or "file")]
    return [] if get(part, "thought_signature") else None


def read_result(reply: Fields) -> Result:
    """A response must be an object, so any other value comes wrapped in one of three keys."""
    value = reply.get("response")
    body = value if isinstance(value, dict) else {}
    if len(body) == 1 and (key := min(body)) in ("result", "output", "error"):
        value = body[key]
    found = result(reply.get("id"), reply.get("name"), value, body.get("error"))
    return found._replace(is_partial=found.is_partial or bool(reply.get("parts")))


def is_event(item: Fields) -> bool:
    """An ADK event or a response's candidate: either holds a message under `content`."""
    content = item.get("content")
    has_message = isinstance(content, dict) and "parts" in content
    only_acts = content is None and "author" in item and bool(get(item, "invocation_id"))
    return "role" not in item and (has_message or only_acts)


def open_event(event: Fields) -> tuple[list[Part], Fields]:
    """What grounded the event's message, and the message."""
    content = mapping(event.get("content"))
    parts = objects(content.get("parts"))
    bodies = (get(part, key) for part in parts for key in ("function_call", "function_response"))
    if event.get("partial") or any(mapping(body).get("name") in _HIDDEN_CALLS for body in bodies):
        parts = []
    is_user = event.get("author", content.get("role")) == "user"
    message = {"role": "user" if is_user else "model", "parts": parts}
    return _grounding(mapping(get(event, "grounding_metadata"))), message


def without_rewound(items: Sequence[Any]) -> Sequence[Any]:
    """A rewind undoes every event from the start of the invocation that it names."""
    kept: list[Any] = []
    starts: dict[str | None, int] = {}
    for item in items:
        event = item if isinstance(item, dict) else {}
        starts.setdefault(name_of(get(event, "invocation_id")), len(kept))
        if target := name_of(get(mapping(event.get("actions")), "rewind_before_invocation_id")):
            del kept[starts.get(target, len(kept)) :]
        else:
            kept.append(item)
    return kept


def read_tool(tool: Fields) -> list[Fields] | None:
    declared = get(tool, "function_declarations")
    if declared is None:
        return None
    return [
        {
            "name": function.get("name"),
            "description": function.get("description"),
            "parameters": get(function, "parameters_json_schema")
            or _json_schema(function.get("parameters")),
        }
        for function in objects(declared)
    ]


def get(fields: Fields, name: str) -> Any:
    value = fields.get(name)
    return fields.get(_camel(name)) if value is None else value


@lru_cache(maxsize=256)
def _camel(name: str) -> str:
    return re.sub("_([a-z])", lambda match: match[1].upper(), name)


def _grounding(metadata: Fields) -> list[Part]:
    parts: list[Part] = []
    chunks = objects(get(metadata, "grounding_chunks"))
    for chunk in chunks:
        found = mapping(get(chunk, "retrieved_context"))
        if text := text_of(found.get("text")):
            parts.append(Source(text, name_of(found.get("uri") or found.get("title"))))
    if len(parts) < len(chunks):
        # Of a web page, only the address is sent.
        asked = {"queries": get(metadata, "web_search_queries")}
        parts += [call(None, "search", asked), Result(None, "search", "", is_partial=True)]
    return parts


def _json_schema(schema: Any) -> Any:
    """Gemini's own schemas have types in capitals, and `nullable`."""
    if not isinstance(schema, dict):
        return schema
    made = {_camel(key): value for key, value in schema.items() if value is not None}
    if isinstance(kind := made.get("type"), str):
        made["type"] = [kind.lower(), "null"] if made.pop("nullable", False) else kind.lower()
    if isinstance(made.get("properties"), dict):
        made["properties"] = {key: _json_schema(one) for key, one in made["properties"].items()}
    if "items" in made:
        made["items"] = _json_schema(made["items"])
    if "anyOf" in made:
        made["anyOf"] = [_json_schema(one) for one in objects(made["anyOf"])]
    return made
