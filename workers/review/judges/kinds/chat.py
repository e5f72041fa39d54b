"""The chat completions format, which several kinds of judge speak."""

from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from remand.schemas.config.judges import JudgeSettings
from remand.workers.review.judges import faults
from remand.workers.review.judges.faults import Fault
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.judge import Usage
from remand.workers.review.judges.prompt import instructions, reply_schema

_Tokens = Annotated[int, Meta(ge=0)] | None


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: _Tokens = None
    completion_tokens: _Tokens = None
    total_tokens: _Tokens = None


class _Completion(Struct):
    choices: list[_Choice] | None = None
    model: str | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Completion).decode


def sampling_fields(settings: JudgeSettings) -> dict[str, Any]:
    """The cap on output and the temperature, then the operator's fields. Null drops a field."""
    host = urlsplit(settings.base_url or "").hostname or "api.openai.com"
    fields: dict[str, Any]
    if settings.kind != "vertex" and host.endswith((".openai.com", ".azure.com")):
        # OpenAI's reasoning models refuse both max_tokens and a temperature.
        fields = {"max_completion_tokens": settings.max_output_tokens}
    else:
        fields = {"max_tokens": settings.max_output_tokens, "temperature": 0}
    merged = {**fields, **settings.extra_body}
    return {name: value for name, value in merged.items() if value is not None}


def chat_request(settings: JudgeSettings, judge_input: JudgeInput) -> bytes:
    system, schema = instructions(judge_input.rubric), reply_schema(judge_input)
    response_format: dict[str, Any] = {"type": settings.response_format}
    if settings.response_format == "json_schema":
        response_format["json_schema"] = {"name": "ruling", "strict": True, "schema": schema}
    else:
        system += f"\nThe reply's JSON Schema:\n{msgspec.json.encode(schema).decode()}"
    messages = [
        {"role": "system", "content": system},
        {"role": "user", "content": judge_input.text},
    ]
    return msgspec.json.encode(
        {
            "model": settings.model,
            "messages": messages,
            "response_format": response_format,
            **sampling_fields(settings),
        }
    )


def reply_text(body: bytes, usage: Usage) -> str:
    """The text of a completion that ran to its end. What it cost goes into `usage` either way."""
    try:
        completion = _decode(body)
    except (ValueError, RecursionError):
        raise Fault(faults.MALFORMED, "the response is not a chat completion") from None
    usage.model = completion.model
    if counted := completion.usage:
        usage.input_tokens, usage.output_tokens = counted.prompt_tokens, counted.completion_tokens
        if counted.total_tokens and counted.prompt_tokens:
            # Some servers count reasoning tokens in the total alone.
            rest = counted.total_tokens - counted.prompt_tokens
            usage.output_tokens = max(counted.completion_tokens or 0, rest)
    if not completion.choices:
        # Gateways report an upstream failure in the body of a 200.
        reason = faults.UNAVAILABLE if completion.error else faults.MALFORMED
        raise Fault(reason, "the response holds no completion")
    choice = completion.choices[0]
    message = choice.message or _Message()
    if message.refusal or choice.finish_reason == "content_filter":
        raise Fault(faults.REFUSED, "the model refused")
    if choice.finish_reason in ("length", "max_tokens"):
        raise cut_off()
    if isinstance(message.content, list):
        return "".join(part.text for part in message.content if part.type == "text")
    return message.content or ""


def cut_off() -> Fault:
    return Fault(faults.TRUNCATED, "the reply was cut off: raise max_output_tokens")
