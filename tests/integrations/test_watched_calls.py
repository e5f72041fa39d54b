"""Each call of a watched run is published once, with what the agent had seen by then."""

import pytest

from remand.integrations.fields import event_fields
from tests.integrations import test_whole_turn as runs
from tests.support.conversation import ARGS, ASKED, NAMES, SOUND

CLIENTS = [runs.openai_chat, runs.openai_responses, runs.anthropic]
FRAMEWORKS = [runs.agents_sdk, runs.adk, runs.langchain]
INVENTED = {"order_id": "ZX-77031"}
MCP_CALL = {"type": "mcp_call", "id": "m1", "name": "refund", "server_label": "shop"}


@pytest.mark.parametrize("hook", CLIENTS + FRAMEWORKS)
@pytest.mark.parametrize(("arguments", "failed"), [(ARGS, []), (INVENTED, ["invented_argument"])])
def test_each_call_is_checked_once(hook, arguments, failed, agent_model, kept, lexical_reviewer):
    agent_model.answer, agent_model.calls = SOUND, list(zip(NAMES, (ARGS, arguments), strict=True))
    conversation_id = hook(agent_model, kept)
    assert [call.name for call in kept.calls] == list(NAMES)
    assert [(e.stage, e.query, len(e.sources), e.conversation_id) for e in kept.events] == [
        (stage, ASKED, results, conversation_id)
        for results, stage in enumerate(("tool_call", "tool_call", "output"))
    ]
    verdicts = [lexical_reviewer.review(event) for event in kept.events]
    assert [verdict.reason for verdict in verdicts if verdict.verdict == "FAIL"] == failed


@pytest.mark.parametrize("hook", FRAMEWORKS)
def test_calls_are_left_to_a_review_of_all_turns(hook, agent_model, kept, lexical_reviewer):
    agent_model.answer, agent_model.calls = SOUND, list(zip(NAMES, (ARGS, INVENTED), strict=True))
    with event_fields(turns="all"):
        hook(agent_model, kept)
    [event] = kept.events
    assert lexical_reviewer.review(event).reason == "invented_argument"


@pytest.mark.parametrize("hook", FRAMEWORKS)
def test_a_given_id_is_only_the_answers(hook, agent_model, kept):
    agent_model.calls = [(name, ARGS) for name in NAMES]
    with event_fields(id="mine"):
        hook(agent_model, kept)
    assert [event.id == "mine" for event in kept.events] == [False, False, True]


def test_the_calls_of_a_run_that_never_answers_are_published(agent_model, kept):
    from agents import MaxTurnsExceeded

    agent_model.calls = [(NAMES[0], ARGS)] * 11
    with pytest.raises(MaxTurnsExceeded):
        runs.agents_sdk(agent_model, kept)
    assert (len(kept.calls), kept.answers) == (10, [])


def test_a_call_that_waits_for_approval_is_published_once(agent_model, kept):
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    from remand.integrations.langchain import RemandCallback

    agent_model.calls = [("get_order", ARGS)]
    agent = create_agent(
        ChatOpenAI(model="m", base_url=agent_model.url, api_key="test"),
        [runs.get_order],
        middleware=[HumanInTheLoopMiddleware({"get_order": True})],
        checkpointer=InMemorySaver(),
    )
    config = {"callbacks": [RemandCallback(kept)], "configurable": {"thread_id": "t"}}
    agent.invoke({"messages": [("user", ASKED)]}, config)
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
    assert [event.stage for event in kept.events] == ["tool_call", "output"]


@pytest.mark.parametrize("is_tool", [False, True])
def test_a_call_that_a_chain_runs_itself_is_published(is_tool, agent_model, kept, lexical_reviewer):
    from langchain_core.messages import ToolMessage
    from langchain_core.runnables import chain
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    from remand.integrations.langchain import RemandCallback

    def refund(order_id: str) -> str:
        """Refund an order."""
        return "Refunded."

    @chain
    def agent(question):
        chat = ChatOpenAI(model="m", base_url=agent_model.url, api_key="test").bind_tools([refund])
        said = chat.invoke(question)
        [call] = said.tool_calls
        text = tool(refund).invoke(call["args"]) if is_tool else refund(**call["args"])
        return chat.invoke([question, said, ToolMessage(text, tool_call_id=call["id"])])

    agent_model.calls = [("refund", ARGS)]
    agent.invoke(ASKED, {"callbacks": [RemandCallback(kept)]})
    assert [event.stage for event in kept.events] == ["tool_call", "output"]
    assert lexical_reviewer.review(kept.events[0]).verdict == "PASS"


@pytest.mark.parametrize("answers", [False, True])
def test_a_call_that_the_models_host_ran_is_checked(answers, kept, lexical_reviewer):
    from remand.integrations.openai_call import Call
    from remand.integrations.safe_publisher import SafePublisher

    request = {"input": ASKED, "tools": [{"type": "mcp", "server_label": "shop"}]}
    output = [
        MCP_CALL | {"name": "find", "arguments": ARGS, "output": "Its payment is PAY-55012."},
        MCP_CALL | {"id": "m2", "arguments": {"payment_id": "PAY-55012"}, "output": "Done."},
        MCP_CALL | {"id": "m3", "arguments": INVENTED, "output": "Refunded ZX-77031."},
    ]
    said = {"type": "message", "role": "assistant", "content": "Refunded ZX-77031."}
    reply = {"id": "r", "output": output + [said] * answers}
    Call(SafePublisher(kept, None, False), request).read_reply(reply)
    assert [event.id for event in kept.answers] == ["r"] * answers
    reasons = [lexical_reviewer.review(event).reason for event in kept.events[:3]]
    assert reasons == ["rules_only", "rules_only", "invented_argument"]


def test_a_value_may_come_from_what_only_the_vendor_holds(lexical_reviewer):
    event = {"query": "Yes, do.", "tool_calls": [{"name": "refund", "arguments": INVENTED}]}
    assert lexical_reviewer.review(event).verdict == "FAIL"
    assert lexical_reviewer.review(event | {"partial": ["/history"]}).verdict == "INCONCLUSIVE"
