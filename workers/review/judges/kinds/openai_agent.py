"""Kind `openai-agent`: a model that may run our local checks as tools before it rules."""

import json
from contextvars import ContextVar
from functools import partial
from typing import Any

import agents
import httpx2
import msgspec
import openai

from remand.schemas.config.judges import JudgeSettings
from remand.schemas.errors import ConfigError
from remand.workers.review.judges import faults
from remand.workers.review.judges.faults import Fault
from remand.workers.review.judges.input import JudgeInput, disarm
from remand.workers.review.judges.judge import Meter
from remand.workers.review.judges.kinds.chat import Sampling, reply_text
from remand.workers.review.judges.kinds.transport import api_key, client_options
from remand.workers.review.judges.prompt import (
    AGENT_INSTRUCTIONS,
    CONFLICTS,
    closed,
    instructions,
    reply_schema,
)
from remand.workers.review.judges.request import JudgeTool, ToolResult
from remand.workers.review.judges.result import JudgeResult, read_result
from remand.workers.review.models.openai_headers import own_headers

_CONFLICT = {"type": "string", "enum": list(CONFLICTS)}
# The meter, and the text of the case.
_call: ContextVar[tuple[Meter, str]] = ContextVar("call")


class AgentJudge:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._client = _openai_client(settings, _MeteredClient(**client_options(settings)))
        self._model = agents.OpenAIChatCompletionsModel(settings.model, self._client)
        self._sampling = Sampling(settings)

    async def rule(self, judge_input: JudgeInput, meter: Meter) -> JudgeResult:
        return await self._sampling.send(partial(self._run, judge_input, meter))

    async def _run(
        self, judge_input: JudgeInput, meter: Meter, sampling: dict[str, Any]
    ) -> JudgeResult:
        turns = self._settings.max_turns
        steps: list[str] = []
        agent: agents.Agent[None] = agents.Agent(
            name="judge",
            instructions=instructions(judge_input.rubric) + AGENT_INSTRUCTIONS.format(turns=turns),
            model=self._model,
            model_settings=agents.ModelSettings(extra_body=sampling),
            tools=[_function_tool(tool, steps) for tool in judge_input.case.tools],
            output_type=_ReplySchema(judge_input),
        )
        # Traces would go to OpenAI, whichever server the judge is on.
        run_config = agents.RunConfig(tracing_disabled=True)
        token = _call.set((meter, judge_input.text))
        try:
            run = await agents.Runner.run(
                agent, judge_input.text, max_turns=turns, run_config=run_config
            )
        except openai.APIConnectionError as error:
            cause = error.__cause__
            raise cause if isinstance(cause, Fault) else faults.connection_fault() from None
        except agents.MaxTurnsExceeded:
            raise Fault(faults.OUT_OF_TURNS, f"no ruling within max_turns ({turns})") from None
        except agents.ModelBehaviorError:
            raise Fault(faults.MALFORMED, "the model gave no text, or an unknown tool") from None
        finally:
            _call.reset(token)
        result = read_result(run.final_output or "", judge_input)
        result.notes[:0] = steps
        return result

    async def aclose(self) -> None:
        await self._client.close()


def _openai_client(settings: JudgeSettings, http: httpx2.AsyncClient) -> openai.AsyncOpenAI:
    headers = own_headers(api_key(settings)) if settings.base_url else {}
    try:
        return openai.AsyncOpenAI(
            api_key=api_key(settings),
            base_url=settings.base_url,
            default_headers={**headers, **settings.headers},
            http_client=http,
            max_retries=0,
            timeout=None,
        )
    except openai.OpenAIError:
        raise ConfigError(f"judge {settings.label} needs an api_key or a base_url") from None


class _MeteredClient(httpx2.AsyncClient):
    """Meters each turn where its exact size and finish reason can be seen, below the SDK."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        meter, sent = _call.get()
        async with meter(len(request.content)) as usage:
            try:
                response = await super().send(request, **options)
                body = await response.aread()
            except httpx2.RequestError:
                raise faults.connection_fault() from None
            if not response.is_success:
                raise faults.http_fault(response.status_code, response.headers, body)
            reply_text(body, usage, sent)
        return response


class _ReplySchema(agents.AgentOutputSchemaBase):
    """Asks for our schema, and leaves the reading to the code that reads every chat reply."""

    def __init__(self, judge_input: JudgeInput) -> None:
        self._schema = closed({"conflict": _CONFLICT, **reply_schema(judge_input)["properties"]})

    def is_plain_text(self) -> bool:
        return False

    def name(self) -> str:
        return "ruling"

    def json_schema(self) -> dict[str, Any]:
        return self._schema

    def is_strict_json_schema(self) -> bool:
        return True

    def validate_json(self, json_str: str) -> str:
        return json_str


class _Arguments(msgspec.Struct):
    claim: str


def _function_tool(tool: JudgeTool, steps: list[str]) -> agents.FunctionTool:
    async def invoke(_context: object, arguments: str) -> str:
        try:
            claim = msgspec.json.decode(arguments, type=_Arguments).claim
            result = await tool.run(claim)
        except Exception as error:
            failure = f"The check could not run ({type(error).__name__})."
            result = ToolResult(finding="unknown", explanation=failure)
        steps.append(f"Ran {tool.name} ({result.finding}): {result.explanation}")
        return disarm(json.dumps(msgspec.to_builtins(result), ensure_ascii=False))

    parameters = closed({"conflict": _CONFLICT, "claim": {"type": "string"}})
    return agents.FunctionTool(tool.name, tool.description, parameters, invoke)
