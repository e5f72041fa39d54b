"""The OpenAI Agents SDK: hooks that publish each call and answer, and guardrails that block one."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

from remand.schemas.errors import require_extra

require_extra("agents", "agents")

from agents import (  # noqa: E402
    Agent,
    AgentHooks,
    GuardrailFunctionOutput,
    InputGuardrail,
    OutputGuardrail,
    RunHooks,
)

from remand.integrations.agents_calls import guard_calls  # noqa: E402
from remand.integrations.agents_runs import Context, Runs, trace_ids  # noqa: E402
from remand.integrations.fields import current_fields, with_fields  # noqa: E402
from remand.integrations.gate import Gate  # noqa: E402
from remand.integrations.held_answers import HeldAnswers  # noqa: E402
from remand.integrations.safe_publisher import Destination, SafePublisher, quietly  # noqa: E402
from remand.schemas.event import Event  # noqa: E402
from remand.schemas.readers.conversation import Conversation  # noqa: E402

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])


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
        self._runs = Runs()

    async def on_llm_start(
        self, context: Context, agent: Any, system_prompt: str | None, input_items: Any
    ) -> None:
        self._runs.model_started(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Any, response: Any) -> None:
        self._runs.model_ended(context, response)
        with quietly():
            conversation, reply = self._runs.last_reply(context, agent)
            # The gate checks the calls of function tools, and may yet block them.
            is_gated = any(guardrail.calls for guardrail in _guardrails(agent))
            gated = {i.call_id for i in response.output if is_gated and i.type == "function_call"}
            self._publisher.publish_calls(
                conversation,
                current_fields(),
                reply,
                lambda call: call.id not in gated,
                agent=agent.name,
                **trace_ids(),
            )

    async def on_tool_end(self, context: Context, agent: Any, tool: Any, result: object) -> None:
        self._runs.tool_ended(context, tool, result)

    async def on_agent_end(self, context: Context, agent: Any, output: Any) -> None:
        # The SDK calls its hooks before its output guardrails.
        held = _held_by_gate(context, agent)
        with quietly(), held.collect() if held else nullcontext():
            conversation = self._runs.take(context, agent)
            self._publisher.publish(
                conversation, current_fields(), output=output, agent=agent.name, **trace_ids()
            )


def guarded(agent: AnyAgent, gate: Gate, *, screen: bool = False, calls: bool = False) -> AnyAgent:
    """A copy of the agent with the gate as an output guardrail, and with `screen` an input one.

    With `calls`, the gate also checks each call of a function tool before it runs. A guardrail is
    shown no tool results, so the copy also has hooks that collect them.
    """
    runs = Runs()

    async def check(event: Event) -> GuardrailFunctionOutput:
        decision = await gate.acheck(with_fields(event, current_fields()))
        return GuardrailFunctionOutput(decision, tripwire_triggered=not decision.allowed)

    async def review(context: Context, agent: Agent[Any], output: Any) -> GuardrailFunctionOutput:
        held = runs.held(context)
        event = runs.take(context, agent).event(output, agent=agent.name, **trace_ids())
        checked = await check(event)
        if held:
            held.settle(allowed=not checked.tripwire_triggered)
        return checked

    async def review_input(_: Context, agent: Agent[Any], given: Any) -> GuardrailFunctionOutput:
        conversation = Conversation()
        conversation.set_prompt(given)
        event = conversation.event(agent=agent.name, stage="input", **trace_ids())
        if event.query is None:
            return GuardrailFunctionOutput(None, tripwire_triggered=False)
        return await check(event)

    screens: list[InputGuardrail[Any]] = [
        InputGuardrail(review_input, name="remand", run_in_parallel=False)
    ]
    copy: Any = agent.clone(
        hooks=_Collector(runs, agent.hooks or AgentHooks()),
        input_guardrails=[*agent.input_guardrails, *(screens if screen else ())],
        output_guardrails=[*agent.output_guardrails, _Guardrail(review, "remand", runs, calls)],
    )
    if calls:
        guard_calls(copy, gate, runs)
    return copy  # type: ignore[no-any-return]


@dataclass
class _Guardrail(OutputGuardrail[Any]):
    runs: Runs = field(default_factory=Runs)
    calls: bool = False


def _guardrails(agent: Agent[Any]) -> list[_Guardrail]:
    return [one for one in agent.output_guardrails if isinstance(one, _Guardrail)]


def _held_by_gate(context: Context, agent: Agent[Any]) -> HeldAnswers | None:
    return next((guardrail.runs.held(context) for guardrail in _guardrails(agent)), None)


class _Collector(AgentHooks[Any]):
    """Collects for the guardrail, and passes every call on to the agent's own hooks."""

    def __init__(self, runs: Runs, own: AgentHooks[Any]) -> None:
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
