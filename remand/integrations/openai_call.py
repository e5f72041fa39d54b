"""One call of the `openai` client, from its request to the events for its answers."""

from collections import defaultdict

from remand.integrations.fields import current_fields
from remand.integrations.safe_publisher import SafePublisher
from remand.schemas.readers.conversation import Conversation, conversation_id, messages_of
from remand.schemas.readers.forms.attachments import RESPONSE_KEYS
from remand.schemas.readers.messages import Fields, Message, mapping, name_of, objects, text_of
from remand.schemas.readers.requests import held_for_call

_REVIEWED_ITEMS = ("message", "function_call", "custom_tool_call")


class _Draft:
    """A streamed choice, so far."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._calls: dict[int, Fields] = {}
        self._arguments: defaultdict[int, list[str]] = defaultdict(list)
        self._cited: Fields = {}

    def add(self, delta: Fields) -> None:
        self._text.append(text_of(delta.get("content") or delta.get("refusal")))
        self._cited |= _given(delta, (*RESPONSE_KEYS, "context", "annotations"))
        for made in objects(delta.get("tool_calls")):
            function, index = mapping(made.get("function")), made.get("index") or 0
            if function.get("name"):
                self._calls[index] = {"id": made.get("id"), "name": function["name"]}
            self._arguments[index].append(text_of(function.get("arguments")))

    def message(self) -> Fields:
        calls = [c | {"arguments": "".join(self._arguments[n])} for n, c in self._calls.items()]
        return {**self._cited, "content": "".join(self._text), "tool_calls": calls}


class Call:
    """Reads the request at once, since the caller may change it while the answer streams."""

    def __init__(self, publisher: SafePublisher, request: Fields) -> None:
        self._publisher = publisher
        self._added = current_fields()
        self._conversation = Conversation()
        prompt = request.get("messages") or request.get("input") or []
        self._conversation.set_prompt(prompt, request.get("instructions"))
        self._conversation.set_tools(request.get("tools") or request.get("functions"))
        self._conversation.partial = held_for_call(request)
        held = request.get("conversation")
        self._conversation_id = name_of(mapping(held).get("id", held)) or conversation_id(
            mapping(request.get("metadata"))
        )
        self._id: str | None = None
        self._drafts: defaultdict[int, _Draft] = defaultdict(_Draft)
        self._published: set[int] = set()

    def read_reply(self, reply: Fields) -> None:
        self._id, self._conversation.model = reply.get("id"), reply.get("model")
        if "choices" not in reply:
            self._read_response(reply)
            return
        for index, choice in enumerate(reply["choices"]):
            message = choice["message"]
            if message.get("tool_calls") or not message.get("audio"):
                self._publish_message(index, _given(reply, RESPONSE_KEYS) | message)

    def read_chunk(self, chunk: Fields) -> None:
        if chunk.get("type") in ("response.completed", "response.incomplete"):
            self.read_reply(chunk["response"])
        elif chunk.get("error"):
            self._drafts.clear()
        for choice in objects(chunk.get("choices")):
            if (index := choice.get("index") or 0) in self._published:
                continue
            self._id, self._conversation.model = chunk.get("id"), chunk.get("model")
            self._drafts[index].add(_given(chunk, RESPONSE_KEYS) | mapping(choice.get("delta")))
            # A caller may stop reading here, and never reach the stream's end.
            if choice.get("finish_reason"):
                self._publish_message(index, self._drafts.pop(index).message())

    def end_stream(self) -> None:
        """Some servers never send a finish reason."""
        for index in list(self._drafts):
            self._publish_message(index, self._drafts.pop(index).message())

    def _read_response(self, response: Fields) -> None:
        if response.get("status") in ("queued", "in_progress", "failed", "cancelled"):
            return
        kinds = {item["type"] for item in response["output"]}
        reply = messages_of(response["output"])
        # A turn of only other items, such as an image or a shell call, is not an empty answer.
        if kinds <= {"reasoning"} or not kinds.isdisjoint(_REVIEWED_ITEMS):
            self._publish(0, reply)
        else:
            self._publisher.publish_calls(
                self._conversation,
                self._added,
                reply,
                # A click holds nothing to check, and its tool is declared under another name.
                lambda call: call.name != "computer",
                conversation_id=self._conversation_id,
            )

    def _publish_message(self, index: int, message: Fields) -> None:
        self._publish(index, messages_of([message | {"role": "assistant"}]))

    def _publish(self, index: int, reply: list[Message]) -> None:
        self._published.add(index)
        self._publisher.publish_reply(
            self._conversation,
            self._added,
            reply=reply or [Message("assistant", [""])],
            id=f"{self._id}-{index}" if self._id and index else self._id or None,
            conversation_id=self._conversation_id,
        )


def _given(fields: Fields, keys: tuple[str, ...]) -> Fields:
    return {key: fields[key] for key in keys if fields.get(key)}
