"""Whole requests and responses: find the conversation in a record, wherever its vendor puts it."""

from typing import Any

from remand.schemas.readers.forms import gemini
from remand.schemas.readers.forms.reading import is_message, read_messages
from remand.schemas.readers.messages import Fields, mapping, objects, parsed, text_of

# Gemini, ShareGPT, tau-bench, an ADK session, OpenAI's Responses API and ragas.
TRANSCRIPT_KEYS = ("contents", "conversations", "traj", "events", "input", "user_input")
_SYSTEM_KEYS = ("system", "system_instruction", "instructions")


def with_messages(record: Fields) -> Fields:
    """The record with its conversation under `messages`, and its prompt under `system`."""
    items = parsed(record.get("messages"))
    is_named = items is not None
    if not is_named:
        items = next(
            filter(is_conversation, (parsed(record.get(k)) for k in TRANSCRIPT_KEYS)), None
        )
    reply, model = _reply(record)
    if items is None and not reply:
        return record
    if reply:
        replaced = ("output", "candidates") if "output" not in record else ("output",)
        record = {name: value for name, value in record.items() if name not in replaced}
        record["model"] = record.get("model") or model
        items = [*items, *reply] if isinstance(items, list) else items or reply
    found = {"messages": items, "tools": record.get("tools") or record.get("toolConfig")}
    if not is_named:
        # Google's SDK keeps the prompt and the tools under `config`.
        settings = mapping(record.get("config")) | record
        system = next(filter(None, (gemini.get(settings, key) for key in _SYSTEM_KEYS)), None)
        found["system"] = system.get("parts") if isinstance(system, dict) else system
        found["tools"] = found["tools"] or settings.get("tools")
    return record | found


def is_conversation(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value))


def _reply(record: Fields) -> tuple[list[Any], Any]:
    """The messages of an output in a form that an event can't hold as it is, and their model."""
    output = record.get("output", record)
    body = output if isinstance(output, dict) else {}
    model = body.get("model") or gemini.get(body, "model_version")
    if body.get("object") == "response" and isinstance(body.get("output"), list):
        return body["output"], model
    if (rivals := objects(body.get("candidates"))) and all(map(gemini.is_event, rivals)):
        return rivals[:1], model
    if "output" not in record:
        return [], None
    if isinstance(output, list):
        # Commentary and the results of hosted tools are no part of the answer.
        items = objects(output)
        is_mixed = any(item.get("phase") == "commentary" or _is_hosted(item) for item in items)
        return (output, None) if is_mixed and any(map(is_message, items)) else ([], None)
    # Bedrock's response has the message two levels down.
    inner = mapping(body.get("output")) if "stopReason" in body else body
    message = inner["message"] if inner.keys() == {"message"} else body
    if is_message(message) and (read := read_messages([message])):
        is_foreign = read[-1].given is None and read[-1].role == "assistant"
        return ([message], model) if is_foreign else ([], None)
    return [], None


def _is_hosted(item: Fields) -> bool:
    return text_of(item.get("type")).endswith(("search_call", "mcp_call", "interpreter_call"))
