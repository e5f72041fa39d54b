import json

import pytest
from openai import AsyncOpenAI, AzureOpenAI, InternalServerError, OpenAI, Stream
from pydantic import BaseModel

from remand.integrations.fields import event_fields
from remand.integrations.openai import watch
from tests.support.agent_model import RIGHT, WRONG, results

ASK = [{"role": "user", "content": "Can I return it?"}]
FUNCTION = {"name": "look_up", "parameters": {"type": "object", "properties": {"topic": {}}}}
TOOLS = [{"type": "function", "function": FUNCTION}]


@pytest.fixture
def plain_client(agent_model):
    with OpenAI(base_url=agent_model.url, api_key="test", max_retries=0) as client:
        yield client


@pytest.fixture
def client(plain_client, kept):
    return watch(plain_client, kept, agent="shop")


def _in_block(manager):
    with manager as stream:
        return list(stream)


def _reading(manager, read):
    with manager as response:
        assert list(read(response))


def _until_finished(stream):
    while not any(choice.finish_reason for choice in next(stream).choices):
        pass


CHAT = {"model": "m", "messages": ASK}
RESPONSE = {"model": "m", "input": "Can I return it?"}
WAYS = {
    "create": lambda c: c.chat.completions.create(**CHAT),
    "generator of messages": lambda c: c.chat.completions.create(model="m", messages=iter(ASK)),
    "with_options": lambda c: c.with_options(timeout=99).chat.completions.create(**CHAT),
    "raw": lambda c: c.chat.completions.with_raw_response.create(**CHAT).parse(),
    "stream": lambda c: list(c.chat.completions.create(**CHAT, stream=True)),
    "stream, left early": lambda c: _until_finished(c.chat.completions.create(**CHAT, stream=True)),
    "raw stream": lambda c: list(
        c.chat.completions.with_raw_response.create(**CHAT, stream=True).parse()
    ),
    "stream helper": lambda c: _in_block(c.chat.completions.stream(**CHAT)),
    "streaming response": lambda c: _reading(
        c.chat.completions.with_streaming_response.create(**CHAT), lambda r: [r.parse(), r.json()]
    ),
    "streaming response, in small pieces": lambda c: _reading(
        c.chat.completions.with_streaming_response.create(**CHAT, stream=True),
        lambda r: r.iter_bytes(7),
    ),
    "streaming response, parsed": lambda c: _reading(
        c.responses.with_streaming_response.create(**RESPONSE, stream=True), lambda r: r.parse()
    ),
    "responses": lambda c: c.responses.create(**RESPONSE),
    "responses stream": lambda c: list(c.responses.create(**RESPONSE, stream=True)),
    "responses stream helper": lambda c: _in_block(c.responses.stream(**RESPONSE)),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_asking_gives_one_event(way, client, kept):
    WAYS[way](client)
    [event] = kept.events
    assert (event.agent, event.model) == ("shop", "m")
    assert (event.query, event.output) == ("Can I return it?", WRONG)


async def test_async_calls_and_streams(agent_model, kept):
    async with watch(AsyncOpenAI(base_url=agent_model.url, api_key="test"), kept) as client:
        reply = await client.chat.completions.create(**CHAT)
        chunks = [c async for c in await client.chat.completions.create(**CHAT, stream=True)]
        async with client.chat.completions.stream(**CHAT) as stream:
            helped = await stream.get_final_completion()
        stream = await client.responses.create(**RESPONSE, stream=True)
        while (last := await anext(stream)).type != "response.completed":
            pass
    assert [e.id for e in kept.events] == [reply.id, chunks[0].id, helped.id, last.response.id]
    assert {event.output for event in kept.events} == {WRONG}


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_call_is_published_with_its_schema(client, kept, stream):
    list(client.chat.completions.create(**CHAT, tools=TOOLS, stream=stream))
    [event] = kept.events
    assert (event.stage, event.output, event.tools) == ("tool_call", None, TOOLS)
    assert json.loads(event.tool_calls[0]["function"]["arguments"]) == {"topic": "Can I return it?"}


def test_tool_results_become_sources_and_earlier_turns_history(client, kept):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "你好"}]},
        {"role": "assistant", "content": "Hello."},
        *ASK,
    ]
    asked = client.chat.completions.create(model="m", messages=messages, tools=TOOLS)
    call_id = asked.choices[0].message.tool_calls[0].id
    messages += [
        asked.choices[0].message,
        {"role": "tool", "tool_call_id": call_id, "content": RIGHT},
    ]
    client.chat.completions.create(model="m", messages=messages, tools=TOOLS)
    event = kept.events[-1]
    assert results(event) == [("look_up", RIGHT)]
    assert [turn["content"] for turn in event.history] == ["Be brief.", "你好", "Hello.", None]


def test_the_responses_api_gives_function_and_file_search_results(client, kept):
    tools = [{"type": "function", **FUNCTION}, {"type": "mcp", "authorization": "hidden-key"}]
    [call] = client.responses.create(model="m", input=ASK, tools=tools).output
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "In stock."}
    search = {"type": "file_search", "vector_store_ids": ["v"]}
    client.responses.create(model="m", input=[*ASK, call, result], tools=[search])
    assert "hidden-key" not in repr(kept.events)
    assert results(kept.events[-1]) == [("look_up", "In stock."), ("policy.md", RIGHT)]
    assert kept.events[-1].sources[1].retrieval_score == 0.9


def test_parse_keeps_its_parsed_value(client, kept, agent_model):
    class Window(BaseModel):
        days: int

    agent_model.answer = '{"days": 90}'
    reply = client.chat.completions.parse(**CHAT, response_format=Window)
    assert reply.choices[0].message.parsed == Window(days=90)
    assert [event.output for event in kept.events] == ['{"days": 90}']


def test_interleaved_choices_stay_apart(client, kept):
    stream = client.chat.completions.create(**CHAT, n=2, stream=True)
    assert isinstance(stream, Stream)
    list(stream)
    assert [event.output for event in kept.events] == [WRONG, WRONG]
    assert len({event.id for event in kept.events}) == 2


def test_fields_are_those_in_force_when_the_call_was_made(client, kept):
    with event_fields(conversation_id="c", sources=[RIGHT]), event_fields(id="mine"):
        stream = client.chat.completions.create(**CHAT, stream=True)
    list(stream)
    client.chat.completions.create(**CHAT)
    first, second = kept.events
    assert (first.id, first.conversation_id, first.sources[0].text) == ("mine", "c", RIGHT)
    assert (second.conversation_id, second.sources) == (None, [])
    with pytest.raises(TypeError, match="conversation"), event_fields(conversation="c"):
        pass


def test_instructions_are_a_source_only_on_request(plain_client, kept):
    for wanted in (False, True):
        watched = watch(plain_client, kept, instructions_as_source=wanted)
        watched.responses.create(**RESPONSE, instructions=RIGHT)
    assert [[s.text for s in event.sources] for event in kept.events] == [[], [RIGHT]]


def test_the_original_client_is_left_alone_and_watching_twice_counts_once(
    client, plain_client, kept
):
    plain_client.chat.completions.create(**CHAT)
    watch(client, kept, agent="other").chat.completions.create(**CHAT)
    assert [event.agent for event in kept.events] == ["other"]


def test_the_models_error_reaches_the_caller(client, kept, agent_model):
    agent_model.status = 500
    with pytest.raises(InternalServerError):
        client.chat.completions.create(**CHAT)
    assert kept.events == []


def test_a_fault_is_logged_without_the_answer(plain_client, broken_publisher, caplog):
    client = watch(plain_client, broken_publisher)
    assert client.chat.completions.create(**CHAT).choices[0].message.content == WRONG
    assert len(list(client.chat.completions.create(**CHAT, stream=True))) == 5
    assert caplog.text.count("a hook failed") == 2
    assert WRONG not in caplog.text


def test_commentary_is_no_part_of_the_answer(client, kept, agent_model):
    agent_model.commentary, agent_model.answer = "Let me check.", '{"days": 90}'
    client.responses.create(**RESPONSE)
    [event] = kept.events
    assert (event.output, event.history[0]["content"]) == ('{"days": 90}', "Let me check.")


def test_turns_that_only_the_server_holds_make_the_evidence_partial(client, kept):
    client.responses.create(**RESPONSE, conversation="conv_1")
    assert (kept.events[0].conversation_id, kept.events[0].partial) == ("conv_1", ["conversation"])


@pytest.mark.parametrize("stream", [False, True])
async def test_an_async_streaming_response(agent_model, kept, stream):
    async with watch(AsyncOpenAI(base_url=agent_model.url, api_key="test"), kept) as client:
        asked = client.chat.completions.with_streaming_response.create(**CHAT, stream=stream)
        async with asked as response:
            assert [line async for line in response.iter_lines()]
    assert [event.output for event in kept.events] == [WRONG]


@pytest.mark.parametrize("stream", [False, True])
def test_what_azure_retrieved_becomes_the_sources(agent_model, kept, stream):
    agent_model.extra = {"context": {"citations": [{"content": RIGHT, "filepath": "faq.md"}]}}
    settings = {"azure_endpoint": agent_model.root, "api_key": "test", "api_version": "2024-10-21"}
    with watch(AzureOpenAI(**settings), kept) as client:
        list(client.chat.completions.create(**CHAT, stream=stream))
    assert [(e.output, results(e)) for e in kept.events] == [(WRONG, [("faq.md", RIGHT)])]


def test_a_try_that_the_gate_blocks_is_not_published(client, kept, agent_model, rules_gate):
    def generate(feedback):
        agent_model.answer = RIGHT if feedback else WRONG
        client.chat.completions.create(**CHAT, tools=TOOLS)
        return client.chat.completions.create(**CHAT).choices[0].message.content

    assert rules_gate.run(generate).status == "corrected"
    assert [event.output or event.stage for event in kept.events] == [*["tool_call"] * 2, RIGHT]
