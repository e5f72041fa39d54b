"""One call of the `openai` client, from its request to the events for its answers."""

from collections import defaultdict
from typing import Any

from remand.integrations.fields import current_fields
from remand.integrations.safe_publisher import SafePublisher
from remand.schemas.readers.conversation import Conversation, conversation_id, messages_of
from remand.schemas.readers.messages import Message, call, mapping, name_of

# These name turns, or a prompt, that only the server holds.
_HELD_BY_SERVER = ("previous_response_id", "conversation", "prompt")
_REVIEWED_ITEMS = ("message", "function_call", "custom_tool_call")


class _Draft:
    """A streamed choice, so far."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.names: dict[int, tuple[str | None, str]] = {}
        self.arguments: defaultdict[int, list[str]] = defaultdict(list)

    def add(self, delta: Any) -> None:
        self.text.append(delta.content or delta.refusal or "")
        for made in delta.tool_calls or ():
            if made.function is not None:
                if made.function.name:
                    self.names[made.index] = made.id, made.function.name
                self.arguments[made.index].append(made.function.arguments or "")

    def message(self) -> Message:
        calls = (call(*named, "".join(self.arguments[n])) for n, named in self.names.items())
        return Message("assistant", ["".join(self.text), *calls])


class Call:
    """Reads the request at once, since the caller may change it while the answer streams."""

    def __init__(self, publisher: SafePublisher, request: dict[str, Any]) -> None:
        self._publisher = publisher
        self._added = current_fields()
        self._conversation = Conversation()
        prompt = request.get("messages") or request.get("input") or []
        self._conversation.set_prompt(prompt, request.get("instructions"))
        self._conversation.set_tools(request.get("tools") or request.get("functions"))
        self._conversation.partial = [name for name in _HELD_BY_SERVER if request.get(name)]
        held = request.get("conversation")
        self._conversation_id = name_of(mapping(held).get("id", held)) or conversation_id(
            mapping(request.get("metadata"))
        )
        self._id: str | None = None
        self._drafts: defaultdict[int, _Draft] = defaultdict(_Draft)
        self._published: set[int] = set()

    def read_reply(self, reply: Any) -> None:
        self._id, self._conversation.model = reply.id, reply.model
        if not hasattr(reply, "choices"):
            self._read_response(reply)
            return
        for index, choice in enumerate(reply.choices):
            if choice.message.tool_calls or not choice.message.audio:
                said = choice.message.model_dump(exclude={"parsed"}, warnings=False)
                self._publish(index, messages_of([said | {"role": "assistant"}]))

    def read_chunk(self, chunk: Any) -> None:
        if getattr(chunk, "type", None) in ("response.completed", "response.incomplete"):
            self.read_reply(chunk.response)
        for choice in getattr(chunk, "choices", None) or ():
            if choice.index in self._published:
                continue
            self._id, self._conversation.model = chunk.id, chunk.model
            if choice.delta is not None:
                self._drafts[choice.index].add(choice.delta)
            # A caller may stop reading here, and never reach the stream's end.
            if choice.finish_reason:
                self._publish_draft(choice.index)

    def end_stream(self) -> None:
        """Some servers never send a finish reason."""
        for index in list(self._drafts):
            self._publish_draft(index)

    def _read_response(self, response: Any) -> None:
        if response.status in ("queued", "in_progress", "failed", "cancelled"):
            return
        kinds = {item.type for item in response.output}
        # A turn of only other items, such as an image or a shell call, is not an empty answer.
        if kinds <= {"reasoning"} or not kinds.isdisjoint(_REVIEWED_ITEMS):
            self._publish(0, messages_of(response.output))

    def _publish_draft(self, index: int) -> None:
        self._publish(index, [self._drafts.pop(index, _Draft()).message()])

    def _publish(self, index: int, reply: list[Message]) -> None:
        self._published.add(index)
        self._publisher.publish(
            self._conversation,
            self._added,
            reply=reply or [Message("assistant", [""])],
            id=f"{self._id}-{index}" if self._id and index else self._id or None,
            conversation_id=self._conversation_id,
        )
