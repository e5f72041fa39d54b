import pytest
from anthropic import Anthropic, AsyncAnthropic, InternalServerError, Stream

from remand.integrations.anthropic import watch
from remand.schemas.content import partial_evidence
from remand.schemas.event import Source
from tests.support.agent_model import RIGHT, WRONG

ASK = {"model": "m", "max_tokens": 99, "messages": [{"role": "user", "content": "Returns?"}]}


@pytest.fixture
def plain_client(agent_model):
    with Anthropic(base_url=agent_model.root, api_key="test", max_retries=0) as client:
        yield client


@pytest.fixture
def client(plain_client, kept):
    return watch(plain_client, kept, agent="shop")


def _text_stream(client):
    with client.messages.stream(**ASK) as stream:
        assert "".join(stream.text_stream) == WRONG


def _lines(client, **more):
    with client.messages.with_streaming_response.create(**ASK, **more) as response:
        assert list(response.iter_lines())


WAYS = {
    "streaming response": _lines,
    "streaming response of a stream": lambda c: _lines(c, stream=True),
    "raw stream": lambda c: list(c.messages.with_raw_response.create(**ASK, stream=True).parse()),
    "create": lambda c: c.messages.create(**ASK),
    "beta": lambda c: c.beta.messages.create(**ASK),
    "with_options": lambda c: c.with_options(timeout=99).messages.create(**ASK),
    "raw": lambda c: c.messages.with_raw_response.create(**ASK).parse(),
    "stream": lambda c: list(c.messages.create(**ASK, stream=True)),
    "stream helper": _text_stream,
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_asking_gives_one_event(way, client, kept):
    WAYS[way](client)
    assert [(e.agent, e.model, e.query, e.output) for e in kept.events] == [
        ("shop", "m", "Returns?", WRONG)
    ]


async def test_async_calls_and_streams(agent_model, kept):
    async with watch(AsyncAnthropic(base_url=agent_model.root, api_key="test"), kept) as client:
        reply = await client.messages.create(**ASK)
        async with client.messages.stream(**ASK) as stream:
            streamed = await stream.get_final_message()
    assert [(e.id, e.output) for e in kept.events] == [(reply.id, WRONG), (streamed.id, WRONG)]


def test_documents_are_sources_and_images_stay_behind(client, kept):
    text = {"type": "text", "media_type": "text/plain", "data": RIGHT}
    image = {"type": "base64", "media_type": "image/png", "data": "aGlkZGVu"}
    content = [
        {"type": "document", "title": "policy", "source": text},
        {"type": "image", "source": image},
        {"type": "text", "text": "Returns?"},
    ]
    client.messages.create(**ASK | {"messages": [{"role": "user", "content": content}]})
    [event] = kept.events
    assert (event.query, event.sources) == ("Returns?", [Source(RIGHT, "policy")])
    assert partial_evidence(event) == ["/history/0/content/1"]
    assert "aGlkZGVu" not in repr(event)


def test_faults_stay_on_their_own_side(plain_client, broken_publisher, agent_model, caplog):
    client = watch(plain_client, broken_publisher)
    stream = client.messages.create(**ASK, stream=True)
    assert isinstance(stream, Stream) and list(stream)[-1].type == "message_stop"
    assert caplog.text.count("a hook failed") == 1 and WRONG not in caplog.text
    agent_model.status = 500
    with pytest.raises(InternalServerError):
        client.messages.create(**ASK)
