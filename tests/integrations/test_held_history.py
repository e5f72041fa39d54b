"""What only the vendor's server holds makes the evidence partial, in each hook and in the gate."""

import asyncio

import pytest
from agents import Agent, ModelSettings, OpenAIResponsesModel, RunConfig, Runner, function_tool
from agents.exceptions import UserError
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI, OpenAI

from remand.integrations.agents import RemandHooks, guarded
from remand.integrations.gate import Gate
from remand.integrations.langchain import RemandCallback
from remand.integrations.langchain_gate import GateMiddleware
from remand.integrations.openai import watch

ASKED = "Where is that order now?"
CALL = "get_order", {"order_id": "ORD-58213"}
FACT = "The kettle was sent from the Leeds warehouse and costs $74.50."
UNTRACED = RunConfig(tracing_disabled=True)
HELD = [
    ({"previous_response_id": "resp_1"}, ["previous_response_id"]),
    ({"conversation": "conv_1"}, ["conversation"]),
    ({}, []),
]


def get_order(order_id: str) -> str:
    """Find an order."""
    return "The parcel is on its way."


@pytest.fixture
async def agent(agent_model):
    async with AsyncOpenAI(base_url=agent_model.url, api_key="test", max_retries=0) as client:
        agent_model.calls, agent_model.answer = [CALL], FACT
        model = OpenAIResponsesModel("m", client)
        yield Agent(name="shop", model=model, tools=[function_tool(get_order)])


@pytest.fixture
def gate():
    """A gate that keeps each event's `partial`, and whether it was allowed."""

    class Keeper(Gate):
        def check(self, event=None, **fields):
            decision = super().check(event, **fields)
            self.checked.append((event and event.partial, decision.allowed))
            return decision

        async def acheck(self, *args, **kwargs):
            return self.check(*args, **kwargs)

    policy = {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}}
    with Keeper({"policy": policy}, deadline_s=120) as gate:
        gate.checked = []
        yield gate


def chat_model(agent_model, **settings):
    return ChatOpenAI(
        model="m", base_url=agent_model.url, api_key="test", use_responses_api=True, **settings
    )


def run_arguments(params):
    return {key.replace("conversation", "conversation_id"): id for key, id in params.items()}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("params", "partial"), [*HELD, ({"auto_previous_response_id": True}, [])])
async def test_a_run_that_goes_on_from_the_servers_history_does_not_fail(
    agent, kept, lexical_reviewer, params, partial, streamed
):
    given = {"hooks": RemandHooks(kept), "run_config": UNTRACED, **run_arguments(params)}
    if streamed:
        async for _ in Runner.run_streamed(agent, ASKED, **given).stream_events():
            pass
    else:
        await Runner.run(agent, ASKED, **given)
    assert [(event.query, event.partial) for event in kept.events] == [(ASKED, partial)] * 2
    call, answer = (lexical_reviewer.review(event).verdict for event in kept.events)
    if partial:
        assert (call, answer) == ("INCONCLUSIVE", "INCONCLUSIVE")
    else:
        assert call == "FAIL"


async def test_no_other_run_is_marked(agent, agent_model, kept):
    agent_model.calls, hooks = None, RemandHooks(kept)
    inner = agent.clone(name="inner", tools=[])

    @function_tool
    async def ask(topic: str) -> str:
        return (await Runner.run(inner, topic, hooks=hooks, run_config=UNTRACED)).final_output

    async def run(name, **given):
        outer = agent.clone(name=name, tools=[ask])
        await Runner.run(outer, ASKED, hooks=hooks, run_config=UNTRACED, **given)

    await asyncio.gather(run("held", conversation_id="conv_1"), run("beside"))
    await run("held", previous_response_id="resp_1")
    await run("after")
    marked = {(event.agent, bool(event.partial)) for event in kept.events}
    assert marked == {("held", True), ("beside", False), ("inner", False), ("after", False)}


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({"prompt": {"id": "pmpt_1"}}, "prompt"),
        ({"model_settings": ModelSettings(extra_body={"conversation": "conv_1"})}, "conversation"),
    ],
)
async def test_an_agents_own_settings_may_name_what_is_held(agent, kept, settings, place):
    await Runner.run(agent.clone(**settings), ASKED, hooks=RemandHooks(kept), run_config=UNTRACED)
    assert [event.partial for event in kept.events] == [[place]] * 2


async def test_a_resumed_run_that_ends_on_its_tool(agent, kept):
    tools = [function_tool(get_order, needs_approval=True)]
    agent = agent.clone(tools=tools, tool_use_behavior="stop_on_first_tool")
    paused = await Runner.run(agent, ASKED, run_config=UNTRACED, previous_response_id="resp_1")
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    await Runner.run(agent, state, hooks=RemandHooks(kept), run_config=UNTRACED)
    assert kept.answers[0].partial == ["/history"]


async def test_a_guarded_agent_with_a_stored_prompt(agent, gate):
    safe = guarded(agent.clone(prompt={"id": "pmpt_1"}), gate, calls=True)
    await Runner.run(safe, ASKED, run_config=UNTRACED)
    assert gate.checked == [(["prompt"], True)] * 2


async def test_the_sdk_refuses_to_guard_a_run_whose_history_is_held(agent, gate):
    with pytest.raises(UserError, match="Output guardrails"):
        await Runner.run(guarded(agent, gate), ASKED, run_config=UNTRACED, conversation_id="conv_1")


@pytest.mark.parametrize(("params", "partial"), HELD)
def test_a_watched_client_that_sends_no_input(agent_model, kept, params, partial):
    reply = agent_model.reply
    agent_model.reply = lambda path, body: reply(path, body | {"input": ASKED})
    with watch(OpenAI(base_url=agent_model.url, api_key="test"), kept) as client:
        client.responses.create(model="m", **params)
    assert [event.partial for event in kept.events] == [partial]


@pytest.mark.parametrize(("params", "partial"), HELD)
def test_a_langchain_call(agent_model, kept, params, partial):
    chat_model(agent_model).invoke(ASKED, {"callbacks": [RemandCallback(kept)]}, **params)
    assert [event.partial for event in kept.events] == [partial]


@pytest.mark.parametrize("is_bound", [False, True])
@pytest.mark.parametrize(("params", "partial"), HELD)
def test_the_langchain_gate(agent_model, gate, params, partial, is_bound):
    agent_model.calls = [CALL]
    model = chat_model(agent_model, model_kwargs={} if is_bound else params)
    model = model.bind(**params) if is_bound else model
    create_agent(model, [get_order], middleware=[GateMiddleware(gate)]).invoke({"messages": ASKED})
    assert gate.checked == [(partial, bool(partial))]


@pytest.mark.parametrize("is_gated", [False, True])
@pytest.mark.parametrize(("dropped", "partial"), [(0, []), (2, ["previous_response_id"])])
def test_langchain_goes_on_from_messages_that_were_trimmed(
    agent_model, kept, gate, is_gated, dropped, partial
):
    model = chat_model(agent_model, use_previous_response_id=True)
    agent = create_agent(model, [get_order], middleware=[GateMiddleware(gate)] * is_gated)

    def ask(messages, text, *calls):
        agent_model.calls = list(calls)
        config = {"callbacks": [] if is_gated else [RemandCallback(kept)]}
        return agent.invoke({"messages": [*messages, HumanMessage(text)]}, config)["messages"]

    messages = ask(ask([], "My order is ORD-58213."), "Thank you.")
    ask(messages[dropped:], ASKED, CALL)
    if is_gated:
        assert gate.checked == [(partial, True)]
    else:
        assert [event.partial for event in kept.events] == [[], [], partial, partial]


def test_the_gate_takes_the_id_as_a_field(gate):
    call = {"name": CALL[0], "arguments": CALL[1]}
    messages = [{"role": "user", "content": ASKED}, {"role": "assistant", "tool_calls": [call]}]
    assert not gate.check(messages=messages).allowed
    assert gate.check(messages=messages, previous_response_id="resp_1").allowed


@pytest.mark.parametrize(
    ("cache", "partial"), [("cachedContents/1", ["cached_content"]), (None, [])]
)
async def test_an_adk_agent_with_cached_content(agent_model, kept, cache, partial):
    from google import genai
    from google.adk.agents import LlmAgent
    from google.adk.apps import App
    from google.adk.models import Gemini
    from google.adk.runners import InMemoryRunner

    from remand.integrations.adk import RemandPlugin

    options = {"base_url": agent_model.root}
    client = genai.Client(api_key="test", vertexai=False, http_options=options)
    agent = LlmAgent(
        name="shop",
        model=Gemini(model="gemini-2.5-flash", client=client),
        generate_content_config=genai.types.GenerateContentConfig(cached_content=cache),
    )
    app = App(name="shop", root_agent=agent, plugins=[RemandPlugin(kept)])
    await InMemoryRunner(app=app).run_debug(ASKED, quiet=True)
    assert [event.partial for event in kept.events] == [partial]
