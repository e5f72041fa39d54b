"""Kind `gemini`: Google's models, by API key or on Vertex AI."""

import re

import httpx2
from google import genai
from google.auth.exceptions import GoogleAuthError
from google.genai import errors, types
from google.oauth2.credentials import Credentials
from pydantic import ValidationError

from remand.schemas.config.judges import JudgeSettings
from remand.schemas.errors import ConfigError
from remand.workers.review.judges import faults
from remand.workers.review.judges.faults import Fault
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.judge import Meter, Usage
from remand.workers.review.judges.kinds.chat import cut_off
from remand.workers.review.judges.kinds.transport import api_key, client_options
from remand.workers.review.judges.prompt import instructions, reply_schema
from remand.workers.review.judges.result import JudgeResult, read_result

# Google puts the wait in the error's body, not in a header.
_RETRY_DELAY = re.compile(r"'retryDelay': '([\d.]+)s'")
# Thinking counts against max_output_tokens. Every model that thinks takes a budget in this range.
_THINKING_TOKENS = 512, 24_576


class GeminiJudge:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._http = httpx2.AsyncClient(**client_options(settings))
        fields = {
            "temperature": 0,
            "max_output_tokens": settings.max_output_tokens,
            "response_mime_type": "application/json",
            "automatic_function_calling": {"disable": True},
            **settings.extra_body,
        }
        try:
            self._config = types.GenerateContentConfig.model_validate(fields)
        except ValidationError as error:
            name = error.errors()[0]["loc"][0]
            raise ConfigError(f"judge {settings.label}: Gemini takes no such {name}") from None
        self._client = _client(settings, self._http)
        least, most = _THINKING_TOKENS
        budget = min(most, max(least, settings.max_output_tokens // 4))
        # Newer models take a level in place of a budget, and older ones neither.
        self._thinking = [
            types.ThinkingConfig(thinking_budget=budget),
            types.ThinkingConfig(thinking_level=types.ThinkingLevel.LOW),
            None,
        ]
        if "thinking_config" in self._config.model_fields_set:
            self._thinking = [self._config.thinking_config]

    async def rule(self, judge_input: JudgeInput, meter: Meter) -> JudgeResult:
        while True:
            thinking = self._thinking[0]
            try:
                return await self._ask(judge_input, meter, thinking)
            except Fault as fault:
                if fault.unsupported != "thinking" or thinking is self._thinking[-1]:
                    raise
                self._thinking = [other for other in self._thinking if other is not thinking]

    async def _ask(
        self, judge_input: JudgeInput, meter: Meter, thinking: types.ThinkingConfig | None
    ) -> JudgeResult:
        system, schema = instructions(judge_input.rubric), reply_schema(judge_input)
        config = self._config.model_copy(
            update={
                "system_instruction": system,
                "response_json_schema": schema,
                "thinking_config": thinking,
            }
        )
        async with meter(len(f"{system}{schema}{judge_input.text}".encode())) as usage:
            try:
                response = await self._client.aio.models.generate_content(
                    model=self._settings.model, contents=judge_input.text, config=config
                )
            except errors.APIError as error:
                headers = dict(getattr(error.response, "headers", {}))
                if delay := _RETRY_DELAY.search(str(error.details)):
                    headers.setdefault("retry-after", delay[1])
                raise faults.http_fault(error.code, headers, error.message) from None
            except httpx2.RequestError:
                raise faults.connection_fault() from None
            except GoogleAuthError:
                raise Fault(faults.REJECTED, "no Google credentials", billed=False) from None
            except ValueError:
                raise Fault(faults.MALFORMED, "the response is not generated content") from None
            text = _text(response, usage)
        return read_result(text, judge_input)

    async def aclose(self) -> None:
        await self._client.aio.aclose()
        await self._http.aclose()


def _client(settings: JudgeSettings, http: httpx2.AsyncClient) -> genai.Client:
    options = types.HttpOptions(
        base_url=settings.base_url,
        headers=settings.headers,
        httpx_async_client=http,
        retry_options=types.HttpRetryOptions(attempts=1),
    )
    key = api_key(settings)
    if settings.project:
        return genai.Client(
            vertexai=True,
            project=settings.project,
            location=settings.location,
            credentials=Credentials(key) if key else None,  # type: ignore[no-untyped-call]
            http_options=options,
        )
    try:
        return genai.Client(vertexai=False, api_key=key, http_options=options)
    except ValueError:
        message = f"judge {settings.label} needs an api_key, or a project and location"
        raise ConfigError(message) from None


def _text(response: types.GenerateContentResponse, usage: Usage) -> str:
    usage.model = response.model_version
    if counted := response.usage_metadata:
        usage.input_tokens = counted.prompt_token_count
        written = (counted.candidates_token_count, counted.thoughts_token_count)
        usage.output_tokens = sum(count or 0 for count in written)
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        raise Fault(faults.REFUSED, "the case was blocked")
    if not response.candidates:
        raise Fault(faults.MALFORMED, "the response holds no candidate")
    candidate = response.candidates[0]
    if candidate.finish_reason == types.FinishReason.MAX_TOKENS:
        if counted and (counted.thoughts_token_count or 0) > (counted.candidates_token_count or 0):
            message = "thinking used up max_output_tokens: raise it"
            raise Fault(faults.TRUNCATED, message, is_final=True)
        raise cut_off()
    if candidate.finish_reason not in (None, types.FinishReason.STOP):
        raise Fault(faults.REFUSED, "the model refused")
    parts = candidate.content.parts if candidate.content else None
    return "".join(part.text or "" for part in parts or () if not part.thought)
