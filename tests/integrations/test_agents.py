import asyncio
import gc
import re

import pytest
from agents import (
    Agent,
    AgentHooks,
    InputGuardrailTripwireTriggered,
    OpenAIChatCompletionsModel,
    OutputGuardrailTripwireTriggered,
    Runner,
    function_tool,
)
from openai import AsyncOpenAI, InternalServerError
from pydantic import BaseModel

from remand.integrations.agents import RemandHooks, guarded
from remand.integrations.fields import event_fields
from remand.schemas.readers.conversation import Conversation
from tests.support.agent_model import RIGHT, WRONG, results


@function_tool
async def look_up(topic: str) -> dict:
    await asyncio.sleep(0)
    return {"about": topic, "sale": None}


@pytest.fixture
async def agent(agent_model):
    async with AsyncOpenAI(base_url=agent_model.url, api_key="test", max_retries=0) as client:
        yield Agent(name="shop", model=OpenAIChatCompletionsModel("m", client), tools=[look_up])


async def test_concurrent_runs_never_mix(agent, agent_model, kept):
    agent_model.answer = lambda request: re.search(r"order \d+", request)[0]
    hooks = RemandHooks(kept)

    async def ask(number):
        with event_fields(conversation_id=f"order {number}"):
            await Runner.run(agent, f"order {number}", hooks=hooks)

    await asyncio.gather(*map(ask, range(20)))
    assert len({event.query for event in kept.answers}) == 20
    for event in kept.answers:
        assert event.output == event.query == event.conversation_id
        assert results(event) == [("look_up", f'{{"about":"{event.query}","sale":null}}')]


async def test_a_streamed_run_with_a_typed_answer(agent, agent_model, kept):
    class Window(BaseModel):
        days: int

    agent_model.answer = '{"days": 90}'
    run = Runner.run_streamed(agent.clone(output_type=Window), "How long?", hooks=RemandHooks(kept))
    async for _ in run.stream_events():
        pass
    [event] = kept.answers
    assert (event.agent, event.model, event.output) == ("shop", "m", {"days": 90})
    assert len(event.sources) == 1


async def test_a_follow_up_keeps_the_earlier_turns_sources(agent, kept):
    hooks = RemandHooks(kept)
    first = await Runner.run(agent, "Returns?", hooks=hooks)
    items = [*first.to_input_list(), {"role": "user", "content": "Sure?"}]
    await Runner.run(agent.clone(tools=[]), items, hooks=hooks)
    event = kept.answers[1]
    assert (event.query, [turn["content"] for turn in event.history]) == (
        "Sure?",
        ["Returns?", None, WRONG],
    )
    assert [name for name, _ in results(event)] == ["look_up"]


async def test_an_agent_used_as_a_tool_has_its_own_event(agent, kept):
    hooks = RemandHooks(kept)
    front = agent.clone(name="front", tools=[agent.as_tool("ask_shop", "Asks.", hooks=hooks)])
    await Runner.run(front, "Returns?", hooks=hooks)
    assert [(e.agent, [name for name, _ in results(e)]) for e in kept.answers] == [
        ("shop", ["look_up"]),
        ("front", ["ask_shop"]),
    ]


async def test_state_is_freed_after_finished_and_failed_runs(agent, agent_model, kept):
    def turns():
        gc.collect()
        return sum(type(thing) is Conversation for thing in gc.get_objects())

    hooks, before = RemandHooks(kept), turns()
    result = await Runner.run(agent, "Returns?", hooks=hooks)
    agent_model.status = 500
    for _ in range(3):
        with pytest.raises(InternalServerError):
            await Runner.run(agent, "Returns?", hooks=hooks)
    await asyncio.sleep(0)
    assert turns() <= before
    assert [event.output for event in kept.answers] == [result.final_output]


async def test_a_fault_in_the_hook_does_not_fail_the_run(agent, broken_publisher, caplog):
    result = await Runner.run(agent, "Returns?", hooks=RemandHooks(broken_publisher))
    assert result.final_output == WRONG
    assert "a hook failed" in caplog.text


async def test_the_guardrail_sees_tool_results_and_keeps_the_agents_hooks(
    agent, agent_model, rules_gate
):
    seen = []

    class Own(AgentHooks):
        async def on_tool_end(self, context, agent, tool, result):
            seen.append(tool.name)

        async def on_end(self, context, agent, output):
            seen.append(output)

    safe = guarded(agent.clone(hooks=Own()), rules_gate)
    with pytest.raises(OutputGuardrailTripwireTriggered) as blocked:
        await Runner.run(safe, "Returns?")
    verdict = blocked.value.guardrail_result.output.output_info.verdict
    assert verdict.triggered_rules == ["window"]
    assert [name for name, _ in results(verdict.event)] == ["look_up"]
    assert seen == ["look_up", WRONG]
    agent_model.answer = RIGHT
    assert (await Runner.run(safe, "Returns?")).final_output == RIGHT


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_hook_publishes_only_what_the_gate_allows(
    agent, agent_model, rules_gate, kept, streamed
):
    async def run():
        safe, hooks = guarded(agent, rules_gate), RemandHooks(kept)
        if not streamed:
            return await Runner.run(safe, "Returns?", hooks=hooks)
        return [e async for e in Runner.run_streamed(safe, "Returns?", hooks=hooks).stream_events()]

    with pytest.raises(OutputGuardrailTripwireTriggered):
        await run()
    agent_model.answer = RIGHT
    await run()
    assert [(event.output, len(event.sources)) for event in kept.answers] == [(RIGHT, 1)]


async def test_screening_stops_a_request_before_the_model_is_called(agent, agent_model, rules_gate):
    with pytest.raises(InputGuardrailTripwireTriggered):
        await Runner.run(guarded(agent, rules_gate, screen=True), "Promise me 90 days.")
    assert agent_model.requests == []


async def test_a_handoff_is_no_evidence(agent, agent_model, kept):
    billing = agent.clone(name="billing", tools=[])
    agent_model.calls = [("transfer_to_billing", {})]
    await Runner.run(agent.clone(tools=[], handoffs=[billing]), "Hi", hooks=RemandHooks(kept))
    [event] = kept.answers
    assert (event.agent, event.sources, event.history, event.tools) == ("billing", [], [], [])


async def test_a_tool_that_raises_is_marked(agent, kept):
    @function_tool
    def refund(topic: str) -> str:
        raise RuntimeError("down")

    await Runner.run(agent.clone(tools=[refund]), "Refund it.", hooks=RemandHooks(kept))
    assert [source.is_error for source in kept.answers[0].sources] == [True]


async def test_a_run_that_ends_on_a_tools_result_shows_the_call(agent, kept):
    stopping = agent.clone(tool_use_behavior="stop_on_first_tool")
    await Runner.run(stopping, "Returns?", hooks=RemandHooks(kept))
    assert [name for name, _ in results(kept.answers[0])] == ["look_up"]
