"""Publish the answers that a plain `anthropic` client gets from the Messages API."""

from collections import defaultdict
from functools import partial
from typing import TypeVar

from remand.integrations.fields import current_fields
from remand.integrations.safe_publisher import Destination, SafePublisher
from remand.integrations.watched_client import watched_copy
from remand.schemas.errors import require_extra
from remand.schemas.readers.conversation import Conversation, messages_of
from remand.schemas.readers.messages import Fields

require_extra("anthropic", "anthropic")

Client = TypeVar("Client")


def watch(
    client: Client,
    to: Destination = None,
    *,
    agent: str = "unknown",
    instructions_as_source: bool = False,
) -> Client:
    """A copy of the client that publishes each finished answer. `to` is a Publisher or a config."""
    publisher = SafePublisher(to, agent, instructions_as_source)
    watched: Client = watched_copy(client, ("/v1/messages",), partial(_Call, publisher))
    return watched


class _Call:
    """Reads the request at once, since the caller may change it while the answer streams."""

    def __init__(self, publisher: SafePublisher, request: Fields) -> None:
        self._publisher = publisher
        self._added = current_fields()
        self._conversation = Conversation()
        self._conversation.set_prompt(request["messages"], request.get("system"))
        self._conversation.set_tools(request.get("tools"))
        self._head: Fields | None = None
        self._blocks: dict[int, Fields] = {}
        self._pieces: defaultdict[int, list[str]] = defaultdict(list)

    def read_reply(self, reply: Fields) -> None:
        self._conversation.model = reply["model"]
        said = messages_of([{"role": "assistant", "content": reply["content"]}])
        self._publisher.publish_reply(self._conversation, self._added, said, reply["id"])

    def read_chunk(self, chunk: Fields) -> None:
        match chunk:
            case {"type": "message_start", "message": head}:
                self._head = head
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._blocks[index] = block
            case {"index": index, "delta": {"text": str(piece)} | {"partial_json": str(piece)}}:
                self._pieces[index].append(piece)
            # A caller may stop reading here, and never reach the stream's end.
            case {"type": "message_delta", "delta": {"stop_reason": str()}}:
                self.end_stream()
            case {"type": "error"}:
                self._head = None

    def end_stream(self) -> None:
        head, self._head = self._head, None
        if head is None:
            return
        for index, block in self._blocks.items():
            if streamed := "".join(self._pieces[index]):
                is_text = block["type"] == "text"
                block |= {"text": block["text"] + streamed} if is_text else {"input": streamed}
        self.read_reply(head | {"content": list(self._blocks.values())})
