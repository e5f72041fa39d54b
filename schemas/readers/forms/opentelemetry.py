"""The parts of a message in OpenTelemetry's GenAI conventions."""

from typing import Any

from remand.schemas.readers.forms import gemini, langchain, openai_chat
from remand.schemas.readers.messages import Fields, Part, Result, call, decoded, name_of, result


def read_part(part: Fields) -> list[Part] | None:
    get = part.get
    match get("type"):
        case "text" if isinstance(get("content"), str):
            return [part["content"]]
        case "tool_call" if "name" in part:
            if part["name"] in gemini.OWN_TOOLS:
                return []
            return [call(get("id"), get("name"), get("arguments"))]
        case "tool_call_response":
            return [span_result(get("id"), get("name"), get("response", get("result")))]
        case "server_tool_call" if "server_tool_call" in part:
            return [call(get("id"), get("name"), get("server_tool_call"))]
        case "server_tool_call_response":
            # Its shape is each provider's own, and a search's holds little more than addresses.
            found = result(get("id"), None, get("server_tool_call_response"))
            return [found._replace(is_partial=True)]
    return None


def span_result(call_id: Any, name: Any, value: Any, is_error: bool = False) -> Result:
    """An attribute holds a result as a value or as JSON text, in whatever its SDK wraps it."""
    body = decoded(value)
    if not isinstance(body, dict):
        return result(call_id, name, body, is_error)
    message = langchain.open_message(body) or body
    if message.get("role") == "tool" and "content" in message:
        found = openai_chat.read_result(message, message["content"])
    else:
        found = gemini.read_result({"name": name, "response": body})
    return found._replace(
        call_id=found.call_id or name_of(call_id),
        name=found.name or name_of(name),
        is_error=found.is_error or is_error,
    )
