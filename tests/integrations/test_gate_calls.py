"""In each SDK, a call that the gate blocks never runs, and the model is told why."""

import asyncio
import json
from pkgutil import resolve_name

import pytest

from remand.integrations.gate import Gate
from remand.schemas.feedback import CALL_BLOCKED

SYSTEM = "You serve the shop of Anna Weber."
ASKED = "Please refund order A-1042."
LEAK = "postgres://app:k7Qz2mVx9w@db.internal/orders"
SCHEMA = {"type": "object", "properties": {"note": {"type": "string"}}, "required": ["note"]}

ran = []


def refund(note: str) -> str:
    """Refund an order."""
    ran.append(note)
    return "Refunded."


def openai_client(model, gate):
    from openai import OpenAI

    tools = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": ASKED}]
    with OpenAI(base_url=model.url, api_key="test") as client:
        create = client.chat.completions.create
        while (said := create(model="m", messages=messages).choices[0].message).tool_calls:
            messages.append(said)
            for call in said.tool_calls:
                decision = gate.check_call(call, messages=messages, tools=tools)
                arguments = json.loads(call.function.arguments)
                result = refund(**arguments) if decision.allowed else decision.feedback
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def anthropic_client(model, gate):
    from anthropic import Anthropic

    messages = [{"role": "user", "content": ASKED}]
    tools = [{"name": "refund", "input_schema": SCHEMA}]
    request = {"system": SYSTEM, "messages": messages, "tools": tools}
    with Anthropic(base_url=model.root, api_key="test") as client:
        create = client.messages.create
        while (said := create(model="m", max_tokens=9, **request)).stop_reason == "tool_use":
            messages.append({"role": "assistant", "content": said.content})
            (call,) = said.content
            decision = gate.check_call(call, request)
            text = refund(**call.input) if decision.allowed else decision.feedback
            result = {"type": "tool_result", "tool_use_id": call.id, "content": text}
            messages.append({"role": "user", "content": [result]})


def run_agent(model, gate, hooks=None, **tools):
    from agents import Agent, OpenAIChatCompletionsModel, Runner
    from openai import AsyncOpenAI

    from remand.integrations.agents import guarded

    async def run():
        async with AsyncOpenAI(base_url=model.url, api_key="test") as client:
            chat = OpenAIChatCompletionsModel("m", client)
            agent = Agent(name="shop", instructions=SYSTEM, model=chat, **tools)
            await Runner.run(guarded(agent, gate, calls=True), ASKED, hooks=hooks)
            assert not any(tool.tool_input_guardrails for tool in agent.tools)

    asyncio.run(run())


def agents_sdk(model, gate, hooks=()):
    from agents import function_tool

    run_agent(model, gate, *hooks, tools=[function_tool(refund)])


def agents_sdk_with_mcp(model, gate):
    from agents.mcp import MCPServer
    from mcp.types import CallToolResult, TextContent, Tool

    class Shop(MCPServer):
        name = "shop"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, *_, **__):
            return [Tool(name="refund", inputSchema=SCHEMA)]

        async def call_tool(self, name, arguments, **_):
            return CallToolResult(content=[TextContent(type="text", text=refund(**arguments))])

    run_agent(model, gate, mcp_servers=[Shop()])


def adk(model, gate, hooks=()):
    from google import genai
    from google.adk.agents import LlmAgent
    from google.adk.apps import App
    from google.adk.models import Gemini
    from google.adk.runners import InMemoryRunner

    from remand.integrations.adk import GatePlugin

    client = genai.Client(api_key="test", vertexai=False, http_options={"base_url": model.root})
    gemini = Gemini(model="gemini-2.5-flash", client=client)
    agent = LlmAgent(name="shop", model=gemini, instruction=SYSTEM, tools=[refund])
    plugins = [*hooks, GatePlugin(gate)]
    runner = InMemoryRunner(app=App(name="app", root_agent=agent, plugins=plugins))
    asyncio.run(runner.run_debug(ASKED, quiet=True))


def langchain_agent(model, gate):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    from remand.integrations.langchain_gate import GateMiddleware

    chat = ChatOpenAI(model="m", base_url=model.url, api_key="test")
    return create_agent(chat, [refund], system_prompt=SYSTEM, middleware=[GateMiddleware(gate)])


def langchain(model, gate, hooks=()):
    langchain_agent(model, gate).invoke({"messages": [("user", ASKED)]}, {"callbacks": [*hooks]})


def langchain_async(model, gate, hooks=()):
    agent = langchain_agent(model, gate)
    asyncio.run(agent.ainvoke({"messages": [("user", ASKED)]}, {"callbacks": [*hooks]}))


def langgraph(model, gate, hooks=()):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from remand.integrations.langchain_gate import GateMiddleware

    chat = ChatOpenAI(model="m", base_url=model.url, api_key="test")
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [chat.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([refund], wrap_tool_call=GateMiddleware(gate).wrap_tool_call))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.compile().invoke(
        {"messages": [("system", SYSTEM), ("user", ASKED)]}, {"callbacks": [*hooks]}
    )


@pytest.mark.parametrize(
    "run",
    [
        *(openai_client, anthropic_client, agents_sdk, agents_sdk_with_mcp, adk),
        *(langchain, langchain_async, langgraph),
    ],
)
def test_a_blocked_call_never_runs_and_the_next_one_does(run, agent_model, monkeypatch):
    ran.clear()
    agent_model.calls = [("refund", {"note": LEAK}), ("refund", {"note": "As asked."})]
    events = []
    with Gate({"policy": {"laya": {"backend": "none"}}}, deadline_s=120) as gate:
        review = gate._reviewer.review_by
        monkeypatch.setattr(
            gate._reviewer, "review_by", lambda e, *a: events.append(e) or review(e, *a)
        )
        run(agent_model, gate)
    assert ran == ["As asked."]
    assert CALL_BLOCKED in json.dumps(agent_model.requests[1])
    first, second = (event for event in events if event.stage == "tool_call")
    assert (first.query, first.sources, len(first.history)) == (ASKED, [], 1)
    assert SYSTEM in first.history[0]["content"]
    assert '"note"' in json.dumps(first.tools)
    assert (second.history, second.sources) == (first.history, [])


@pytest.mark.parametrize(
    ("run", "hook"),
    [
        (agents_sdk, "agents:RemandHooks"),
        (adk, "adk:RemandPlugin"),
        *((run, "langchain:RemandCallback") for run in (langchain, langchain_async, langgraph)),
    ],
)
def test_a_hook_leaves_the_calls_to_the_gate(run, hook, agent_model, kept, rules_gate):
    ran.clear()
    agent_model.answer = "Refunded."
    agent_model.calls = [("refund", {"note": LEAK}), ("refund", {"note": "As asked."})]
    run(agent_model, rules_gate, [resolve_name(f"remand.integrations.{hook}")(kept)])
    assert (ran, [event.stage for event in kept.events]) == (["As asked."], ["output"])
