import asyncio
import json
import re

import pytest
from google import genai
from google.adk.agents import LlmAgent, ParallelAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.apps import App
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner

from remand.integrations.adk import RefereeAgent, RemandPlugin
from tests.support.agent_model import WRONG, results


def look_up(topic: str) -> str:
    return f"About {topic}."


def stock(topic: str) -> dict:
    return {"库存": 3}


@pytest.fixture
def make_agent(agent_model):
    client = genai.Client(
        api_key="test", vertexai=False, http_options={"base_url": agent_model.root}
    )
    model = Gemini(model="gemini-2.5-flash", client=client)
    return lambda name="shop", tool=look_up: LlmAgent(name=name, model=model, tools=[tool])


def runner_of(agent, publisher):
    return InMemoryRunner(app=App(name="app", root_agent=agent, plugins=[RemandPlugin(publisher)]))


async def test_concurrent_sessions_never_mix(make_agent, agent_model, kept):
    agent_model.answer = lambda request: re.search(r"order \d+", request)[0]
    runner = runner_of(make_agent(), kept)
    await asyncio.gather(
        *(runner.run_debug(f"order {n}", session_id=f"order {n}", quiet=True) for n in range(10))
    )
    assert len({event.query for event in kept.answers}) == 10
    for event in kept.answers:
        assert event.output == event.query == event.conversation_id
        assert results(event) == [("look_up", f"About {event.query}.")]


async def test_a_streamed_answer_is_published_once_without_thoughts(make_agent, kept):
    streamed = RunConfig(streaming_mode=StreamingMode.SSE)
    runner = runner_of(make_agent(), kept)
    said = await runner.run_debug(["Returns?", "Sure?"], run_config=streamed, quiet=True)
    assert any(event.partial for event in said)
    assert [(e.query, e.output) for e in kept.answers] == [("Returns?", WRONG), ("Sure?", WRONG)]
    assert kept.answers[1].id == said[-1].id
    assert [turn["content"] for turn in kept.answers[1].history[1:]] == [
        "Returns?",
        None,
        WRONG,
        None,
    ]


async def test_parallel_agents_keep_their_own_sources(make_agent, kept):
    both = ParallelAgent(name="both", sub_agents=[make_agent("a"), make_agent("b", stock)])
    await runner_of(both, kept).run_debug("Returns?", quiet=True)
    assert {event.agent: [source.text for source in event.sources] for event in kept.answers} == {
        "a": ["About Returns?."],
        "b": ['{"库存":3}'],
    }


async def test_a_fault_in_the_plugin_does_not_fail_the_run(make_agent, broken_publisher, caplog):
    said = await runner_of(make_agent(), broken_publisher).run_debug("Returns?", quiet=True)
    assert said[-1].content.parts[-1].text == WRONG
    assert "a hook failed" in caplog.text


@pytest.mark.parametrize(
    ("message", "allowed", "reason"),
    [
        (json.dumps({"output": WRONG}), False, "rule"),
        (json.dumps({"output": "Hello."}), True, "rules_only"),
        ("Not an event.", True, "invalid_json"),
    ],
)
async def test_the_referee_alone_reviews_a_json_event(message, allowed, reason, rules_gate, kept):
    [said] = await runner_of(RefereeAgent(gate=rules_gate), kept).run_debug(message, quiet=True)
    decision = said.actions.state_delta["remand"]
    assert (decision["allowed"], decision["reason"]) == (allowed, reason)
    assert ("could not be checked" in said.content.parts[0].text) == (reason == "invalid_json")
    assert kept.answers == []


async def test_a_rewound_turn_is_no_evidence(make_agent, kept):
    runner = runner_of(make_agent(), kept)
    who = {"user_id": "u", "session_id": "s"}
    first = await runner.run_debug("Returns?", quiet=True, **who)
    await runner.rewind_async(rewind_before_invocation_id=first[0].invocation_id, **who)
    await runner.run_debug("Refunds?", quiet=True, **who)
    assert results(kept.answers[1]) == [("look_up", "About Refunds?.")]
    assert "Returns?" not in repr(kept.answers[1])
