"""The parts of a message in OpenTelemetry's GenAI conventions."""

from typing import Any

from remand.schemas.readers.forms import gemini
from remand.schemas.readers.messages import Fields, Part, Result, call, decoded, result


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
    return None


def span_result(call_id: Any, name: Any, value: Any, is_error: bool = False) -> Result:
    """An attribute holds a result as a value or as JSON text, in whatever its SDK wraps it."""
    body = decoded(value)
    if not isinstance(body, dict):
        return result(call_id, name, body, is_error)
    found = gemini.read_result({"id": call_id, "name": name, "response": body})
    return found._replace(is_error=found.is_error or is_error)
