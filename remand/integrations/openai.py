"""Publish the answers that a plain `openai` client gets: Chat Completions and Responses."""

from functools import partial
from typing import TypeVar

from openai import AsyncOpenAI, OpenAI

from remand.integrations.openai_call import Call
from remand.integrations.safe_publisher import Destination, SafePublisher
from remand.integrations.watched_client import watched_copy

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
    paths = ("/chat/completions", "/responses")
    watched: Client = watched_copy(client, paths, partial(Call, publisher))
    return watched
