"""Gemini's contents and responses, and the events of Google's ADK, in camel or snake case."""

from collections.abc import Sequence
from typing import Any

from remand.schemas.event import Source
from remand.schemas.readers.messages import (
    Fields,
    Part,
    Result,
    Unread,
    call,
    camel_case,
    either_case,
    mapping,
    name_of,
    objects,
    result,
    text_of,
    withheld,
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
        others = {camel_case(key) for key, value in part.items() if value is not None} - _TEXT_KEYS
        return None if others else [part["text"]]
    made, reply = (
        mapping(either_case(part, "function_call")),
        mapping(either_case(part, "function_response")),
    )
    if (made or reply).get("name") in (*_HIDDEN_CALLS, *OWN_TOOLS):
        return []
    if made:
        return [call(made.get("id"), made.get("name"), made.get("args"))]
    if reply:
        return [read_result(reply)]
    if code := mapping(either_case(part, "executable_code")):
        return [call(None, "code_execution", {"code": code.get("code")})]
    if ran := mapping(either_case(part, "code_execution_result")):
        failed = ran.get("outcome") not in (None, "OUTCOME_OK")
        return [result(None, "code_execution", ran.get("output"), failed)]
    if media := mapping(either_case(part, "inline_data") or either_case(part, "file_data")):
        return [Unread(text_of(either_case(media, "mime_type")).partition("/")[0] or "file")]
    return [] if either_case(part, "thought_signature") else None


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
    only_acts = content is None and "author" in item and bool(either_case(item, "invocation_id"))
    # A candidate that was blocked, or that thought until its tokens ran out, has no parts.
    is_empty = (content is None or isinstance(content, dict)) and "message" not in item
    is_empty = is_empty and text_of(either_case(item, "finish_reason")).isupper()
    return "role" not in item and (has_message or only_acts or is_empty)


def without_answer(candidate: Fields) -> Fields:
    """The candidate with only what led to its answer: what grounded it, and the code it ran."""
    parts = objects(mapping(candidate.get("content")).get("parts"))
    keys = ("executable_code", "code_execution_result")
    ran = [part for part in parts if any(either_case(part, key) for key in keys)]
    return candidate | {"content": {"role": "model", "parts": ran}}


def open_event(event: Fields) -> tuple[list[Part], Fields]:
    """What grounded the event's message, and the message."""
    content = mapping(event.get("content"))
    parts = objects(content.get("parts"))
    bodies = (
        either_case(part, key) for part in parts for key in ("function_call", "function_response")
    )
    if event.get("partial") or any(mapping(body).get("name") in _HIDDEN_CALLS for body in bodies):
        parts = []
    is_user = event.get("author", content.get("role")) == "user"
    message = {"role": "user" if is_user else "model", "parts": parts}
    grounding = _grounding(mapping(either_case(event, "grounding_metadata")))
    if either_case(mapping(either_case(event, "url_context_metadata")), "url_metadata"):
        grounding.append(withheld("url_context"))
    return grounding, message


def without_rewound(items: Sequence[Any]) -> Sequence[Any]:
    """A rewind undoes every event from the start of the invocation that it names."""
    kept: list[Any] = []
    starts: dict[str | None, int] = {}
    for item in items:
        event = item if isinstance(item, dict) else {}
        starts.setdefault(name_of(either_case(event, "invocation_id")), len(kept))
        if target := name_of(
            either_case(mapping(event.get("actions")), "rewind_before_invocation_id")
        ):
            del kept[starts.get(target, len(kept)) :]
        else:
            kept.append(item)
    return kept


def read_tool(tool: Fields) -> list[Fields] | None:
    declared = either_case(tool, "function_declarations")
    if declared is None:
        return None
    return [
        {
            "name": function.get("name"),
            "description": function.get("description"),
            "parameters": either_case(function, "parameters_json_schema")
            or _json_schema(function.get("parameters")),
        }
        for function in objects(declared)
    ]


def _grounding(metadata: Fields) -> list[Part]:
    parts: list[Part] = []
    chunks = objects(either_case(metadata, "grounding_chunks"))
    for chunk in chunks:
        found = mapping(either_case(chunk, "retrieved_context"))
        if text := text_of(found.get("text")):
            parts.append(Source(text, name_of(found.get("uri") or found.get("title"))))
    if len(parts) < len(chunks):
        # Of a web page, only the address is sent.
        asked = {"queries": either_case(metadata, "web_search_queries")}
        parts += [call(None, "search", asked), Result(None, "search", "", is_partial=True)]
    return parts


def _json_schema(schema: Any) -> Any:
    """Gemini's own schemas have types in capitals, and `nullable`."""
    if not isinstance(schema, dict):
        return schema
    made = {camel_case(key): value for key, value in schema.items() if value is not None}
    if isinstance(kind := made.get("type"), str):
        made["type"] = [kind.lower(), "null"] if made.pop("nullable", False) else kind.lower()
    if isinstance(made.get("properties"), dict):
        made["properties"] = {key: _json_schema(one) for key, one in made["properties"].items()}
    if "items" in made:
        made["items"] = _json_schema(made["items"])
    if "anyOf" in made:
        made["anyOf"] = [_json_schema(one) for one in objects(made["anyOf"])]
    return made
