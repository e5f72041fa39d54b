"""LangChain's messages as it serialises them, and ragas's, which copy the plainest of the ways."""

from remand.schemas.event import Source
from remand.schemas.readers.messages import (
    ROLES,
    Fields,
    Part,
    call,
    mapping,
    name_of,
    objects,
    result,
    text_of,
)


def open_message(item: Fields) -> Fields | None:
    """The message with a `role`, from `dumpd`, `messages_to_dict` or `model_dump`."""
    if "lc" in item and isinstance(item.get("id"), list) and item["id"]:
        kind, body = item["id"][-1], mapping(item.get("kwargs"))
    else:
        kind, body = item.get("type"), item if "content" in item else mapping(item.get("data"))
    role = text_of(kind).removesuffix("Chunk").removesuffix("Message").lower()
    if item.get("role") or "content" not in body or role not in (*ROLES, "chat"):
        return None
    extra = mapping(body.get("additional_kwargs"))
    calls = objects(body.get("tool_calls")) + objects(body.get("invalid_tool_calls"))
    return {
        # Its providers keep a reply's citations in these two.
        **mapping(body.get("response_metadata")),
        **extra,
        **body,
        "role": body.get("role") or role,
        "parts": None,
        "tool_calls": calls or extra.get("tool_calls"),
        "function_call": extra.get("function_call"),
        "refusal": extra.get("refusal"),
    }


def read_part(block: Fields) -> list[Part] | None:
    get = block.get
    match get("type"):
        case "tool_call" | "server_tool_call" if "args" in block:
            return [call(get("id"), get("name"), get("args"))]
        case "server_tool_result" if "tool_call_id" in block:
            found = result(get("tool_call_id"), None, get("output"), get("status") == "error")
            return [found._replace(is_partial=found.is_partial or get("output") is None)]
        case "text-plain" if text_of(get("text")):
            return [Source(block["text"], name_of(get("title")))]
    return None
