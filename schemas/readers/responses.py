"""Whole responses: the answer in a record's output, apart from the steps that led to it."""

from typing import Any, NamedTuple

from remand.schemas.content import is_parts
from remand.schemas.event import Source
from remand.schemas.readers.chat import write_messages
from remand.schemas.readers.forms import gemini
from remand.schemas.readers.forms.attachments import RESPONSE_KEYS, read_attachments
from remand.schemas.readers.forms.reading import is_message, read_messages
from remand.schemas.readers.messages import (
    Call,
    Fields,
    Result,
    either_case,
    mapping,
    objects,
    split_reply,
)

_ANSWER_KEYS = ("content", "refusal", "tool_calls", "function_call")


class Reply(NamedTuple):
    """`messages` continue the record's conversation, or are all of it if it `is_whole_run`.

    `answer` has the fields that replace the record's output, and is None where that stays.
    """

    messages: list[Any] = []
    answer: Fields | None = None
    model: Any = None
    response: Fields = {}
    is_whole_run: bool = False


def read_reply(record: Fields) -> Reply:
    """Empty unless the output is in a form that an event can't hold as it is."""
    output = record.get("output", record)
    body = output if isinstance(output, dict) else {}
    model = body.get("model") or either_case(body, "model_version")
    if body.get("object") == "response" and isinstance(body.get("output"), list):
        return Reply(_ending_in_an_answer(body["output"]), {}, model, body)
    if (rivals := objects(body.get("candidates"))) and all(map(gemini.is_event, rivals)):
        if len(rivals) == 1:
            return Reply(_ending_in_an_answer(rivals), {}, model)
        answers = (split_reply(read_messages([rival]))[1] for rival in rivals)
        candidates = [answer_of(write_messages([answer])[0][0]) for answer in answers]
        return Reply(list(map(gemini.without_answer, rivals)), {"candidates": candidates}, model)
    if body.get("role") != "assistant" and is_response(body):
        cited = {key: body[key] for key in RESPONSE_KEYS if key in body}
        rest = (cited | choice["message"] for choice in body["choices"])
        steps = ({k: v for k, v in one.items() if k not in _ANSWER_KEYS} for one in rest)
        return Reply([step for step in steps if read_attachments(step, "assistant")])
    if "output" not in record or record.get("stage") == "tool_result":
        return Reply()
    if isinstance(items := body.get("messages", output), list):
        return _read_run(items)
    # Bedrock's response has the message two levels down.
    inner = mapping(body.get("output")) if "stopReason" in body else body
    message = inner["message"] if inner.keys() == {"message"} else body
    read = read_messages([message]) if is_message(message) else []
    is_foreign = read and read[-1].given is None and read[-1].role == "assistant"
    return Reply([message], {}, model) if is_foreign else Reply()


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
        found = answer_of(response)
    else:
        answers = [answer_of(choice["message"]) for choice in response["choices"]]
        found = answers[0] if len(answers) == 1 else {"candidates": answers}
    return found | ({"model": response["model"]} if response.get("model") else {})


def answer_of(message: Fields) -> Fields:
    content = message.get("content", message.get("parts"))
    calls = message.get("tool_calls")
    if not calls and message.get("function_call"):
        calls = [message["function_call"]]
    return {"output": content or message.get("refusal") or content, "tool_calls": calls or []}


def _read_run(items: list[Any]) -> Reply:
    """A list is a run, and not the answer itself, if it has results or commentary before a text."""
    if not any(map(is_message, items)):
        items = [{"role": "assistant", "content": items}] if is_parts(items) else []
    read = read_messages(items)
    parts = [part for message in read for part in message.parts]
    has_steps = any(isinstance(p, Result | Source) for p in parts) or any(m.is_aside for m in read)
    if not has_steps or not any(part and isinstance(part, str) for part in parts):
        return Reply()
    is_asked = any(m.role == "user" and any(type(p) is str for p in m.parts) for m in read)
    return Reply(items, {}, is_whole_run=is_asked)


def _ending_in_an_answer(items: list[Any]) -> list[Any]:
    """A model may say nothing, and its turn before must not then be reviewed in its place."""
    parts = (part for message in read_messages(items) for part in message.parts)
    has_answer = any(isinstance(part, str | Call) for part in parts)
    return items if has_answer else [*items, {"role": "assistant", "content": ""}]
