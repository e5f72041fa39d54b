"""The OpenAI Agents SDK: hooks that publish each final answer, and a guardrail that blocks one."""

from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from remand.schemas.errors import require_extra

require_extra("agents", "agents")

from agents import (  # noqa: E402
    Agent,
    AgentHooks,
    GuardrailFunctionOutput,
    InputGuardrail,
    OutputGuardrail,
    RunContextWrapper,
    RunHooks,
    get_current_trace,
)
from agents.tool_context import ToolContext  # noqa: E402

from remand.integrations.fields import current_fields, with_fields  # noqa: E402
from remand.integrations.gate import Gate  # noqa: E402
from remand.integrations.openai_items import read_hosted_results, read_items  # noqa: E402
from remand.integrations.safe_publisher import Destination, SafePublisher, quietly  # noqa: E402
from remand.schemas.event import Event  # noqa: E402
from remand.workers.ingest.turn import Turn  # noqa: E402

Context = RunContextWrapper[Any]
AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])


class _Run:
    def __init__(self) -> None:
        self.turn = Turn()
        self.finished_calls: set[str] = set()


class _Runs:
    """What each run has seen. A run that fails calls no hook, so its state is held weakly."""

    def __init__(self) -> None:
        self._runs: WeakKeyDictionary[Context, _Run] = WeakKeyDictionary()
        # The end hook gets a context of its own. Its `turn_input` is the run's very list, which,
        # unlike `usage`, an agent that runs as a tool doesn't share with its caller.
        self._by_input: WeakValueDictionary[int, Context] = WeakValueDictionary()
        # So does a tool's hook, which shares only `usage`, and knows the call.
        self._by_call: WeakValueDictionary[tuple[int, str, str], _Run] = WeakValueDictionary()

    def model_started(self, context: Context, agent: Any, prompt: str | None, items: Any) -> None:
        with quietly():
            run = self._runs.setdefault(context, _Run())
            self._by_input[id(context.turn_input)] = context
            run.turn.instructions = prompt
            run.turn.model = _model_name(agent.model)
            read_items(run.turn, items, run.finished_calls)

    def model_ended(self, context: Context, response: Any) -> None:
        with quietly():
            if run := self._runs.get(self._owner(context)):
                read_hosted_results(run.turn, response.output)
                for item in response.output:
                    if item.type == "function_call":
                        self._by_call[id(context.usage), item.call_id, item.arguments] = run

    def tool_ended(self, context: Context, tool: Any, result: object) -> None:
        # The model is sent a dict as Python prints it. Taken here, it becomes JSON.
        with quietly():
            if not isinstance(context, ToolContext):
                return
            call_id = context.tool_call_id
            if run := self._by_call.pop((id(context.usage), call_id, context.tool_arguments), None):
                run.turn.add_tool_result(tool.name, call_id, result)
                run.finished_calls.add(call_id)

    def take(self, context: Context) -> Turn:
        if run := self._runs.pop(self._owner(context), None):
            return run.turn
        turn = Turn()
        read_items(turn, context.turn_input)
        return turn

    def _owner(self, context: Context) -> Context:
        owner = self._by_input.get(id(context.turn_input))
        return owner if owner is not None and owner.turn_input is context.turn_input else context


class RemandHooks(RunHooks[Any]):
    """Give to `Runner.run(..., hooks=)`. One object serves any number of runs at once."""

    def __init__(
        self,
        to: Destination = None,
        *,
        agent: str | None = None,
        instructions_as_source: bool = False,
    ) -> None:
        self._publisher = SafePublisher(to, agent, instructions_as_source)
        self._runs = _Runs()

    async def on_llm_start(
        self, context: Context, agent: Any, system_prompt: str | None, input_items: Any
    ) -> None:
        self._runs.model_started(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Any, response: Any) -> None:
        self._runs.model_ended(context, response)

    async def on_tool_end(self, context: Context, agent: Any, tool: Any, result: object) -> None:
        self._runs.tool_ended(context, tool, result)

    async def on_agent_end(self, context: Context, agent: Any, output: Any) -> None:
        with quietly():
            turn = self._runs.take(context)
            self._publisher.publish(
                turn, output, current_fields(), agent=agent.name, **_trace_ids()
            )


def guarded(agent: AnyAgent, gate: Gate, *, screen: bool = False) -> AnyAgent:
    """A copy of the agent with the gate as an output guardrail, and with `screen` an input one.

    A guardrail is shown no tool results, so the copy also has hooks that collect them.
    """
    runs = _Runs()

    async def check(event: Event) -> GuardrailFunctionOutput:
        decision = await gate.acheck(with_fields(event, current_fields()))
        return GuardrailFunctionOutput(decision, tripwire_triggered=not decision.allowed)

    async def review(context: Context, agent: Agent[Any], output: Any) -> GuardrailFunctionOutput:
        return await check(runs.take(context).event(output, agent=agent.name, **_trace_ids()))

    async def review_input(_: Context, agent: Agent[Any], given: Any) -> GuardrailFunctionOutput:
        turn = Turn()
        read_items(turn, given)
        if turn.query is None:
            return GuardrailFunctionOutput(None, tripwire_triggered=False)
        return await check(turn.event(None, agent=agent.name, stage="input", **_trace_ids()))

    screens: list[InputGuardrail[Any]] = [
        InputGuardrail(review_input, name="remand", run_in_parallel=False)
    ]
    copy: Any = agent.clone(
        hooks=_Collector(runs, agent.hooks or AgentHooks()),
        input_guardrails=[*agent.input_guardrails, *(screens if screen else ())],
        output_guardrails=[*agent.output_guardrails, OutputGuardrail(review, name="remand")],
    )
    return copy  # type: ignore[no-any-return]


class _Collector(AgentHooks[Any]):
    """Collects for the guardrail, and passes every call on to the agent's own hooks."""

    def __init__(self, runs: _Runs, own: AgentHooks[Any]) -> None:
        self._runs = runs
        self._own = own
        for name in ("on_start", "on_end", "on_handoff", "on_tool_start"):
            setattr(self, name, getattr(own, name))

    async def on_llm_start(
        self, context: Context, agent: Any, system_prompt: str | None, input_items: Any
    ) -> None:
        self._runs.model_started(context, agent, system_prompt, input_items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Any, response: Any) -> None:
        self._runs.model_ended(context, response)
        await self._own.on_llm_end(context, agent, response)

    async def on_tool_end(self, context: Context, agent: Any, tool: Any, result: object) -> None:
        self._runs.tool_ended(context, tool, result)
        await self._own.on_tool_end(context, agent, tool, result)


def _model_name(model: Any) -> str | None:
    name = getattr(model, "model", model)
    return name if isinstance(name, str) else None


def _trace_ids() -> dict[str, Any]:
    trace = get_current_trace()
    if trace is None or trace.trace_id == "no-op":
        return {}
    return {"trace_id": trace.trace_id, "conversation_id": getattr(trace, "group_id", None)}
