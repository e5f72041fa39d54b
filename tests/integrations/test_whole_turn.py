"""One conversation, through every hook with its real SDK, gives what its transcript gives."""

import asyncio
import contextlib

import pytest

from tests.support import conversation as forms
from tests.support.conversation import (
    ARGS,
    ASKED,
    FAILURE,
    NAMES,
    ORDER,
    SOUND,
    STEPS,
    SYSTEM,
    WRONG,
    expected_outline,
    outline,
    ruling,
)


def get_order(order_id: str) -> str:
    """Find an order."""
    return ORDER


def openai_chat(model, to):
    from openai import OpenAI

    from remand.integrations.openai import watch

    request = forms.openai_chat("")
    messages = request["messages"][:2]
    with watch(OpenAI(base_url=model.url, api_key="test"), to) as client:
        for text in (ORDER, FAILURE, None):
            reply = client.chat.completions.create(
                model="m", messages=messages, tools=request["tools"]
            )
            messages.append(said := reply.choices[0].message)
            for call in said.tool_calls or ():
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})


def openai_responses(model, to):
    from openai import OpenAI

    from remand.integrations.openai import watch

    items, tools = [{"role": "user", "content": ASKED}], forms.openai_responses("")["tools"]
    with watch(OpenAI(base_url=model.url, api_key="test"), to) as client:
        for text in (ORDER, FAILURE, None):
            reply = client.responses.create(
                model="m", instructions=SYSTEM, input=items, tools=tools
            )
            items += reply.output
            if text:
                call_id = reply.output[0].call_id
                items.append({"type": "function_call_output", "call_id": call_id, "output": text})


def anthropic(model, to):
    from anthropic import Anthropic

    from remand.integrations.anthropic import watch

    messages, tools = [{"role": "user", "content": ASKED}], forms.anthropic("")["tools"]
    request = {"model": "m", "max_tokens": 99, "system": SYSTEM, "tools": tools}
    with watch(Anthropic(base_url=model.root, api_key="test"), to) as client:
        for _, _, text, failed in STEPS:
            with client.messages.stream(messages=messages, **request) as stream:
                content = stream.get_final_message().content
            result = {"tool_use_id": content[0].id, "content": text, "is_error": failed}
            messages.append({"role": "assistant", "content": content})
            messages.append({"role": "user", "content": [{"type": "tool_result", **result}]})
        client.messages.create(messages=messages, **request)


def agents_sdk(model, to):
    from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, function_tool
    from openai import AsyncOpenAI

    from remand.integrations.agents import RemandHooks

    @function_tool(failure_error_function=lambda _, error: str(error))
    def refund(order_id: str) -> str:
        raise RuntimeError(FAILURE)

    async def run():
        async with AsyncOpenAI(base_url=model.url, api_key="test") as client:
            tools = [function_tool(get_order), refund]
            agent = Agent(
                "shop", instructions=SYSTEM, model=OpenAIResponsesModel("m", client), tools=tools
            )
            config = RunConfig(tracing_disabled=True, group_id="chat-7")
            await Runner.run(agent, ASKED, hooks=RemandHooks(to), run_config=config)

    asyncio.run(run())
    return "chat-7"


def adk(model, to):
    from google import genai
    from google.adk.agents import LlmAgent
    from google.adk.apps import App
    from google.adk.models import Gemini
    from google.adk.runners import InMemoryRunner

    from remand.integrations.adk import RemandPlugin

    def refund(order_id: str) -> dict:
        return {"error": FAILURE}

    client = genai.Client(api_key="test", vertexai=False, http_options={"base_url": model.root})
    gemini = Gemini(model="gemini-2.5-flash", client=client)
    agent = LlmAgent(
        name="shop", model=gemini, instruction=lambda _: SYSTEM, tools=[get_order, refund]
    )
    runner = InMemoryRunner(app=App(name="app", root_agent=agent, plugins=[RemandPlugin(to)]))
    asyncio.run(runner.run_debug(ASKED, session_id="chat-7", quiet=True))
    return "chat-7"


def langchain_agent(model):
    from langchain.agents import create_agent
    from langchain_core.tools import ToolException, tool
    from langchain_openai import ChatOpenAI

    @tool
    def refund(order_id: str) -> str:
        """Refund an order."""
        raise ToolException(FAILURE)

    refund.handle_tool_error = True
    chat = ChatOpenAI(model="m", base_url=model.url, api_key="test")
    return create_agent(chat, [get_order, refund], system_prompt=SYSTEM)


def langchain(model, to):
    from remand.integrations.langchain import RemandCallback

    config = {"callbacks": [RemandCallback(to)], "configurable": {"thread_id": "chat-7"}}
    langchain_agent(model).invoke({"messages": [("user", ASKED)]}, config)
    return "chat-7"


def openinference_spans(model, to):
    from openinference.instrumentation.langchain import LangChainInstrumentor

    from remand.schemas.config.ingest import IngestSettings
    from remand.schemas.readers.traces.assemble import assemble
    from remand.workers.ingest.otlp import read_spans
    from tests.support.spans import recorder

    provider, record = recorder()
    with contextlib.ExitStack() as stack:
        LangChainInstrumentor().instrument(tracer_provider=provider)
        stack.callback(LangChainInstrumentor().uninstrument)
        langchain_agent(model).invoke({"messages": [("user", ASKED)]})
    for event in assemble("t", [span for _, span in read_spans(record())], IngestSettings()):
        to.publish(event)


HOOKS = [openai_chat, openai_responses, anthropic, agents_sdk, adk, langchain, openinference_spans]


@pytest.mark.parametrize("hook", HOOKS)
def test_every_hook_gives_the_same_event_and_verdict(hook, agent_model, kept, lexical_reviewer):
    events = {}
    for answer in (WRONG, SOUND):
        agent_model.answer, agent_model.calls = answer, [(name, ARGS) for name in NAMES]
        conversation_id = hook(agent_model, kept)
        events[answer] = event = kept.events[-1]
        assert outline(event) == expected_outline(answer)
        assert event.conversation_id == conversation_id
        marks_errors = hook not in (openai_chat, openai_responses, agents_sdk)
        assert [source.is_error for source in event.sources] == [False, marks_errors]
    found = ruling(lexical_reviewer, events[WRONG])
    assert found == ruling(lexical_reviewer, forms.openai_chat(WRONG))
    assert found[0] == "FAIL"
    assert ruling(lexical_reviewer, events[SOUND])[:2] == ("PASS", "supported")
