"""One outermost LangChain run: what happened inside it, and which model call gave its answer."""

from collections import deque
from collections.abc import Container, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.messages import AIMessage, BaseMessage

from remand.integrations.fields import current_fields
from remand.integrations.langchain_held import HeldHistory
from remand.schemas.event import Source
from remand.schemas.readers.conversation import (
    MAX_SOURCES,
    Conversation,
    conversation_id,
    messages_of,
    plain,
)
from remand.schemas.readers.messages import (
    ANSWER_KEYS,
    QUERY_KEYS,
    Call,
    Message,
    Result,
    first_of,
    parsed,
    split_reply,
)

_MAX_MODEL_CALLS = 20

# The id of the call that the gate has allowed, while its tool runs.
gated_call: ContextVar[str | None] = ContextVar("remand_gated_call", default=None)


@dataclass
class ModelCall:
    prompt: str | list[BaseMessage]
    model: str | None
    held: HeldHistory
    tools: Any = None
    reply: BaseMessage | str = ""

    @property
    def text(self) -> str:
        return text_of(self.reply)

    @property
    def calls(self) -> list[Any]:
        return getattr(self.reply, "tool_calls", None) or []

    @property
    def messages(self) -> list[Message]:
        return [] if isinstance(self.reply, str) else messages_of([dump_message(self.reply)])

    def gave(self, value: Any) -> bool:
        """Whether the value is the reply, or was parsed from it. Parsing may add defaults."""
        if isinstance(value, str):
            return bool(value.strip()) and value.strip() in self.text
        found = [parsed(self.text), *(call["args"] for call in self.calls)]
        return isinstance(value, dict) and any(
            isinstance(one, dict) and one and one.keys() <= value.keys() for one in found
        )


class Run:
    def __init__(self, run_id: UUID, metadata: Mapping[str, Any], inputs: Any) -> None:
        self.id = run_id
        self.added = current_fields()
        self.agent: str | None = metadata.get("lc_agent_name")
        self.conversation_id = conversation_id(metadata)
        self.query = query_of(inputs)
        self.model_calls: deque[ModelCall] = deque(maxlen=_MAX_MODEL_CALLS)
        # One more than an event keeps, so that it is marked as cut.
        self.steps: deque[tuple[Call, Result]] = deque(maxlen=MAX_SOURCES + 1)
        self.documents: deque[Source] = deque(maxlen=MAX_SOURCES + 1)
        # A model also gives structured output as a call, so each waits to be taken up as a tool's.
        self.waiting: list[tuple[Call, ModelCall]] = []

    def add_reply(self, made: ModelCall) -> None:
        self.model_calls.append(made)
        made.held.add_reply(made.reply)
        parts = split_reply(made.messages)[1].parts
        self.waiting += [(part, made) for part in parts if isinstance(part, Call)]

    def id_of(self, started: Call) -> str | None:
        """The id of the waiting call that a tool runs for. Given only arguments, it knows none."""
        named = [call for call, _ in reversed(self.waiting) if call.name == started.name]
        arguments = parsed(started.arguments)
        best = min(named, key=lambda call: parsed(call.arguments) != arguments, default=started)
        return best.id

    def take(self, call_ids: Iterable[str | None]) -> list[tuple[Call, ModelCall]]:
        """Remove these calls from the waiting ones, and return them."""
        wanted = set(call_ids)
        taken = [pair for pair in self.waiting if pair[0].id in wanted]
        self.waiting = [pair for pair in self.waiting if pair[0].id not in wanted]
        return taken

    def answer(self, outputs: Any) -> tuple[Conversation, Any] | None:
        """What the caller will take as the answer, with what led to it. None if there is none."""
        answer = self._answer(outputs)
        if isinstance(answer, BaseMessage):
            if getattr(answer, "tool_calls", None):
                return None  # The run waits for a tool or for a person.
            answer = text_of(answer)
        answer = plain(answer)
        # A grader's or a summariser's call may have come after the answer's.
        calls = list(reversed(self.model_calls))
        gave = (call for call in calls if call.gave(answer))
        held = (call for call in calls if call.text and call.text in str(answer))
        source = min(gave, key=lambda call: call.text != answer, default=None) or max(
            held, key=lambda call: len(call.text), default=calls[0]
        )
        # A call that gave the answer is a schema for structured output, and no tool.
        return self.conversation(source, [call["name"] for call in source.calls]), answer

    def _answer(self, outputs: Any) -> Any:
        last = self.model_calls[-1]
        if isinstance(outputs, str | BaseMessage) or hasattr(outputs, "model_dump"):
            return outputs
        if not isinstance(outputs, Mapping):
            return last.reply
        if last.gave(outputs) and outputs.keys().isdisjoint(("messages", "raw", *QUERY_KEYS)):
            return outputs
        if (answer := first_of(outputs, ANSWER_KEYS)) is not None:
            return answer
        messages = outputs.get("messages")
        if isinstance(messages, list) and messages and isinstance(messages[-1], AIMessage):
            return messages[-1]
        # A graph keeps its answer under a key of its own, beside its graders' shorter replies.
        values = [text_of(v) for v in outputs.values() if isinstance(v, str | AIMessage)]
        kept = (call.text for call in self.model_calls if call.text and call.text in values)
        return max(kept, key=len, default=last.reply)

    def conversation(self, source: ModelCall, schemas: Container[str] = ()) -> Conversation:
        conversation = Conversation()
        prompt = source.prompt
        conversation.set_prompt(
            prompt if isinstance(prompt, str) else list(map(dump_message, prompt))
        )
        conversation.add_steps(self.steps)
        conversation.documents = list(self.documents)
        conversation.partial = source.held.partial
        conversation.model, conversation.query = source.model, self.query
        conversation.set_tools(source.tools, but=schemas)
        return conversation


def query_of(inputs: Any) -> str | None:
    query = first_of(inputs, QUERY_KEYS) if isinstance(inputs, Mapping) else inputs
    return query if isinstance(query, str) and query else None


def text_of(reply: BaseMessage | str) -> str:
    if isinstance(reply, str) or isinstance(reply.content, str):
        return str(getattr(reply, "content", reply))
    blocks = [b for b in reply.content if isinstance(b, str) or b.get("phase") != "commentary"]
    said: list[Message] = messages_of([{"role": "assistant", "content": blocks}])
    return "".join(part for message in said for part in message.parts if isinstance(part, str))


def dump_message(message: BaseMessage) -> dict[str, Any]:
    return message.model_dump(exclude={"artifact"})
