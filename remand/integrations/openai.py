"""Publish the answers that a plain `openai` client gets: Chat Completions and Responses."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, TypeVar

from openai import APIResponse, AsyncAPIResponse, AsyncOpenAI, AsyncStream, OpenAI, Stream

from remand.integrations.openai_call import Call
from remand.integrations.safe_publisher import Destination, SafePublisher, quietly

Client = TypeVar("Client", bound=OpenAI | AsyncOpenAI)


def watch(
    client: Client,
    to: Destination = None,
    *,
    agent: str = "unknown",
    instructions_as_source: bool = False,
) -> Client:
    """A copy of the client that publishes each finished answer. `to` is a Publisher or a config."""
    publisher = SafePublisher(to, agent, instructions_as_source)
    # Watching a watched client replaces the first watch, so that no answer is published twice.
    base: Any = getattr(client, "_remand_base", type(client))

    # Every method of every resource ends in `request`, and `with_options` keeps the class.
    def request(self: Any, cast_to: Any, options: Any, **kwargs: Any) -> Any:
        result = base.request(self, cast_to, options, **kwargs)
        _observe(publisher, options, result)
        return result

    async def async_request(self: Any, cast_to: Any, options: Any, **kwargs: Any) -> Any:
        result = await base.request(self, cast_to, options, **kwargs)
        _observe(publisher, options, result)
        return result

    members = {
        "request": async_request if isinstance(client, AsyncOpenAI) else request,
        "_remand_base": base,
    }
    watched: Any = client.copy()
    watched.__class__ = type(base.__name__, (base,), members)
    return watched  # type: ignore[no-any-return]


def _observe(publisher: SafePublisher, options: Any, result: Any) -> None:
    with quietly():
        if options.method != "post" or options.url not in ("/chat/completions", "/responses"):
            return
        if isinstance(result, APIResponse | AsyncAPIResponse):
            # `with_streaming_response`: the body is the caller's to read, once.
            return
        if hasattr(result, "http_response"):
            # `with_raw_response` keeps what it parsed, so the caller gets this same object.
            result = result.parse()
        call = Call(publisher, options.json_data)
        if isinstance(result, Stream | AsyncStream):
            watched: Any = result
            watched.remand_call = call
            watched.__class__ = _Stream if isinstance(result, Stream) else _AsyncStream
        else:
            call.read_reply(result)


class _Stream(Stream[Any]):
    remand_call: Call

    def __next__(self) -> Any:
        try:
            chunk = super().__next__()
        except StopIteration:
            self.remand_call.end_stream()
            raise
        self.remand_call.read_chunk(chunk)
        return chunk

    def __iter__(self) -> Iterator[Any]:
        return self


class _AsyncStream(AsyncStream[Any]):
    remand_call: Call

    async def __anext__(self) -> Any:
        try:
            chunk = await super().__anext__()
        except StopAsyncIteration:
            self.remand_call.end_stream()
            raise
        self.remand_call.read_chunk(chunk)
        return chunk

    async def __aiter__(self) -> AsyncIterator[Any]:
        async for chunk in super().__aiter__():
            self.remand_call.read_chunk(chunk)
            yield chunk
        self.remand_call.end_stream()
