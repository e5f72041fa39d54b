"""Publish the answers that a plain `anthropic` client gets from the Messages API."""

from collections import defaultdict
from functools import partial
from typing import Any, TypeVar

from remand.schemas.errors import require_extra

require_extra("anthropic", "anthropic")

from anthropic import APIResponse, AsyncAPIResponse, AsyncStream, Stream  # noqa: E402

from remand.integrations.fields import current_fields  # noqa: E402
from remand.integrations.safe_publisher import Destination, SafePublisher  # noqa: E402
from remand.integrations.watched_client import watch_stream, watched_copy  # noqa: E402
from remand.schemas.readers.conversation import Conversation, messages_of, plain  # noqa: E402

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
    watched: Client = watched_copy(client, partial(_observe, publisher))
    return watched


def _observe(publisher: SafePublisher, options: Any, result: Any) -> None:
    if options.method != "post" or options.url.partition("?")[0] != "/v1/messages":
        return
    if isinstance(result, Stream | AsyncStream):
        watch_stream(result, _Call(publisher, options.json_data))
    elif not isinstance(result, APIResponse | AsyncAPIResponse):
        _Call(publisher, options.json_data).publish(result.id, result.model, result.content)
    # A body that is still unread is the caller's to read, once.
    elif result.http_response.is_closed and not options.json_data.get("stream"):
        body = result.http_response.json()
        _Call(publisher, options.json_data).publish(body["id"], body["model"], body["content"])


class _Call:
    """Reads the request at once, since the caller may change it while the answer streams."""

    def __init__(self, publisher: SafePublisher, request: dict[str, Any]) -> None:
        self._publisher = publisher
        self._added = current_fields()
        self._conversation = Conversation()
        self._conversation.set_prompt(request["messages"], request.get("system"))
        self._conversation.set_tools(request.get("tools"))
        self._head: Any = None
        self._blocks: dict[int, dict[str, Any]] = {}
        self._pieces: defaultdict[int, list[str]] = defaultdict(list)

    def publish(self, message_id: str, model: str, content: Any) -> None:
        self._conversation.model = model
        reply = messages_of([{"role": "assistant", "content": content}])
        self._publisher.publish(self._conversation, self._added, reply=reply, id=message_id)

    def read_chunk(self, chunk: Any) -> None:
        match chunk.type:
            case "message_start":
                self._head = chunk.message
            case "content_block_start":
                self._blocks[chunk.index] = plain(chunk.content_block)
            case "content_block_delta" if chunk.delta.type == "text_delta":
                self._pieces[chunk.index].append(chunk.delta.text)
            case "content_block_delta" if chunk.delta.type == "input_json_delta":
                self._pieces[chunk.index].append(chunk.delta.partial_json)
            # A caller may stop reading here, and never reach the stream's end.
            case "message_delta" if chunk.delta.stop_reason:
                self.end_stream()

    def end_stream(self) -> None:
        head, self._head = self._head, None
        if head is None:
            return
        for index, block in self._blocks.items():
            if streamed := "".join(self._pieces[index]):
                is_text = block["type"] == "text"
                block |= {"text": block["text"] + streamed} if is_text else {"input": streamed}
        self.publish(head.id, head.model, list(self._blocks.values()))
