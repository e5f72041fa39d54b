"""Publish the answers that a plain `openai` client gets: Chat Completions and Responses."""

from functools import partial
from typing import Any, TypeVar

from openai import APIResponse, AsyncAPIResponse, AsyncOpenAI, AsyncStream, OpenAI, Stream

from remand.integrations.openai_call import Call
from remand.integrations.safe_publisher import Destination, SafePublisher
from remand.integrations.watched_client import watch_stream, watched_copy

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
    watched: Client = watched_copy(client, partial(_observe, publisher))
    return watched


def _observe(publisher: SafePublisher, options: Any, result: Any) -> None:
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
        watch_stream(result, call)
    else:
        call.read_reply(result)
