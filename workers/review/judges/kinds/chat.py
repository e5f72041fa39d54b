"""The chat completions format, which several kinds of judge speak."""

import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from remand.schemas.config.judges import JudgeSettings
from remand.workers.review.judges import faults
from remand.workers.review.judges.faults import Fault
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.judge import Meter, Usage
from remand.workers.review.judges.prompt import instructions, reply_schema
from remand.workers.review.judges.result import JudgeResult, read_result

_Tokens = Annotated[int, Meta(ge=0)] | None
_Result = TypeVar("_Result")

# No common tokenizer joins two of these into one token.
_PIECE = re.compile(r"[A-Za-z]+|[0-9]{1,3}|[\u3400-\u9fff]{1,3}")
# No context is smaller. A lower count is a placeholder, or leaves out what the server had cached.
_SMALLEST_CONTEXT = 500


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
    cache_read_input_tokens: _Tokens = None
    cache_creation_input_tokens: _Tokens = None


class _Completion(Struct):
    choices: list[_Choice] | None = None
    model: str | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Completion).decode


class Sampling:
    """The cap on output and the temperature, in the form that the model has shown it takes.

    OpenAI's reasoning models refuse `max_tokens` and a temperature, and many other servers ignore
    `max_completion_tokens`. Neither a host's name nor a deployment's tells which is there.
    """

    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._refused: set[str] = set()

    async def send(self, attempt: Callable[[dict[str, Any]], Awaitable[_Result]]) -> _Result:
        """Tries again at once without a field of ours that the model refuses."""
        while True:
            fields = self._fields()
            try:
                return await attempt(fields)
            except Fault as fault:
                if fault.unsupported:
                    self._refused.add(fault.unsupported)
                if not fault.unsupported or self._fields() == fields:
                    raise

    def _fields(self) -> dict[str, Any]:
        """The operator's fields come last, and null drops a field."""
        extra = self._settings.extra_body
        is_reasoning = "max_tokens" in self._refused or "max_completion_tokens" in extra
        cap = "max_completion_tokens" if is_reasoning else "max_tokens"
        temperature = None if is_reasoning or "temperature" in self._refused else 0
        merged = {cap: self._settings.max_output_tokens, "temperature": temperature, **extra}
        return {name: value for name, value in merged.items() if value is not None}


class Chat:
    """Asks a chat model through `post`, which takes a request's body and gives the reply's."""

    def __init__(self, settings: JudgeSettings, post: Callable[[bytes], Awaitable[bytes]]) -> None:
        self._settings, self._post, self._sampling = settings, post, Sampling(settings)

    async def rule(self, judge_input: JudgeInput, meter: Meter) -> JudgeResult:
        async def attempt(sampling: dict[str, Any]) -> str:
            request = _request(self._settings, judge_input, sampling)
            async with meter(len(request)) as usage:
                return reply_text(await self._post(request), usage, judge_input.text)

        return read_result(await self._sampling.send(attempt), judge_input)


def _request(settings: JudgeSettings, judge_input: JudgeInput, sampling: dict[str, Any]) -> bytes:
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
            **sampling,
        }
    )


def reply_text(body: bytes, usage: Usage, sent: str) -> str:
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
        cached = (counted.cache_read_input_tokens or 0) + (counted.cache_creation_input_tokens or 0)
        if _was_cut(sent, (counted.prompt_tokens or 0) + cached):
            advice = "the server read only a part of the case: raise its context length"
            raise Fault(faults.INPUT_TOO_LONG, advice)
    if not completion.choices:
        # Gateways report an upstream failure in the body of a 200.
        if named := faults.fault_in(completion.error, "upstream"):
            raise named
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


def _was_cut(sent: str, tokens: int) -> bool:
    """Ollama, for one, drops what is past its context, and answers as if it had read it all."""
    is_doubtful = _SMALLEST_CONTEXT <= tokens < len(sent) / 2
    return is_doubtful and tokens < 0.9 * len(_PIECE.findall(sent))


def cut_off() -> Fault:
    return Fault(faults.TRUNCATED, "the reply was cut off: raise max_output_tokens")
