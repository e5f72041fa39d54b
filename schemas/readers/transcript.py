"""Chat transcripts and model responses, in OpenAI's or Anthropic's form, as event fields."""

from collections.abc import Iterator
from typing import Any

from remand.schemas.content import as_text, is_parts
from remand.schemas.errors import BadRecord

Fields = dict[str, Any]

_ASSISTANT = ("assistant", "ai", "model")
_USER = ("user", "human")
_TOOL = ("tool", "function")


def read_transcript(record: Fields) -> Fields:
    """Split `messages` into the turn under review, its query, its sources and the history.

    Fields that the record gives itself win over those taken from the transcript.
    """
    messages = record["messages"]
    if not isinstance(messages, list) or not all(isinstance(m, dict) for m in messages):
        raise BadRecord("invalid_field", "`messages` must be a list of objects")
    if record.get("system"):
        messages = [{"role": "system", "content": record["system"]}, *messages]
    found: Fields = {}
    stage = str(record.get("stage")).strip().lower()
    if stage == "tool_result":
        turns = [index for index, message in enumerate(messages) if any(_results(message))]
        if turns:
            results = [result["text"] for result in _results(messages[turns[-1]])]
            found["output"] = results[0] if len(results) == 1 else results
            messages = messages[: turns[-1]]
    elif stage != "input" and not _has_answer(record):
        turns = [i for i, message in enumerate(messages) if message.get("role") in _ASSISTANT]
        if turns:
            found = _answer(messages[turns[-1]])
            messages = messages[: turns[-1]]

    if stage not in ("input", "tool_result") and not record.get("sources"):
        found["sources"] = [r for m in messages for r in _results(m) if r["text"].strip()]
        # They are moved rather than copied, so that a legal event stays within the size limit.
        messages = list(filter(None, map(_without_results, messages)))
    asked = [index for index, message in enumerate(messages) if _is_question(message)]
    if asked and record.get("query") is None:
        content = messages[asked[-1]]["content"]
        found["query"] = as_text(content)
        if isinstance(content, str) or all(map(_is_text, _parts(messages[asked[-1]]))):
            messages = messages[: asked[-1]] + messages[asked[-1] + 1 :]
    found["history"] = messages
    return record | {name: value for name, value in found.items() if not record.get(name)}


def is_response(value: Any) -> bool:
    """Whether this is a vendor's whole response or assistant message, not the agent's own JSON."""
    if not isinstance(value, dict):
        return False
    if value.get("role") == "assistant":
        content = value.get("content")
        has_body = "content" in value or "tool_calls" in value
        return has_body and (not content or isinstance(content, str) or is_parts(content))
    choices = value.get("choices")
    return (
        isinstance(choices, list)
        and bool(choices)
        and all(isinstance(choice, dict) and "message" in choice for choice in choices)
        and all(is_response(c["message"]) and "role" in c["message"] for c in choices)
    )


def read_response(response: Fields) -> Fields:
    """The output and tool calls of a response. Several choices become candidates."""
    if response.get("role") == "assistant":
        found = _answer(response)
    else:
        answers = [_answer(choice["message"]) for choice in response["choices"]]
        found = answers[0] if len(answers) == 1 else {"candidates": answers}
    return found | ({"model": response["model"]} if response.get("model") else {})


def _has_answer(record: Fields) -> bool:
    return record.get("output") is not None or any(map(record.get, ("tool_calls", "candidates")))


def _answer(message: Fields) -> Fields:
    content = message.get("content", message.get("parts"))
    calls = message.get("tool_calls")
    if not calls and message.get("function_call"):
        calls = [message["function_call"]]
    return {"output": content or message.get("refusal") or content, "tool_calls": calls or []}


def _parts(message: Fields) -> list[Any]:
    content = message.get("content")
    return content if isinstance(content, list) else []


def _is_text(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in ("text", "input_text")


def _is_result(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") == "tool_result"


def _is_question(message: Fields) -> bool:
    only_results = bool(_parts(message)) and all(map(_is_result, _parts(message)))
    return message.get("role") in _USER and "content" in message and not only_results


def _results(message: Fields) -> Iterator[Fields]:
    if message.get("role") in _TOOL:
        source_id = message.get("tool_call_id") or message.get("name")
        yield {"source_id": source_id, "text": as_text(message.get("content"))}
    for part in filter(_is_result, _parts(message)):
        yield {"source_id": part.get("tool_use_id"), "text": as_text(part.get("content"))}


def _without_results(message: Fields) -> Fields | None:
    if message.get("role") in _TOOL:
        return None
    if not any(map(_is_result, _parts(message))):
        return message
    rest = [part for part in _parts(message) if not _is_result(part)]
    return message | {"content": rest} if rest else None
