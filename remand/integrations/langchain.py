"""LangChain and LangGraph: a callback that publishes the answer of each outermost run."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from remand.schemas.errors import require_extra

require_extra("langchain", "langchain_core")

from langchain_core.callbacks import BaseCallbackHandler  # noqa: E402
from langchain_core.documents import Document  # noqa: E402
from langchain_core.messages import (  # noqa: E402
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.outputs import LLMResult  # noqa: E402

from remand.integrations.fields import current_fields  # noqa: E402
from remand.integrations.safe_publisher import Destination, SafePublisher, logger, quietly  # noqa: E402
from remand.workers.ingest.turn import Turn, document_source, message_text  # noqa: E402

# A stream that its reader abandons may never report its end.
_MAX_OPEN_RUNS = 10_000
_QUERY_KEYS = ("question", "query", "input")
_ANSWER_KEYS = ("structured_response", "answer", "output", "result")
_CONVERSATION_KEYS = ("conversation_id", "thread_id", "session_id")


class _Run:
    """An outermost run, and what the runs inside it have seen."""

    def __init__(self, run_id: UUID, metadata: Mapping[str, Any], inputs: Any) -> None:
        self.id = run_id
        self.turn = Turn()
        self.added = current_fields()
        self.agent: str | None = metadata.get("lc_agent_name")
        self.conversation_id = _first(metadata, _CONVERSATION_KEYS)
        self.query = _query(inputs)
        self.last_reply: BaseMessage | str | None = None


class RemandCallback(BaseCallbackHandler):
    """Give as `config={"callbacks": [...]}`. One object serves any number of runs at once."""

    # Nothing here waits, so async runs needn't hand these calls to a thread.
    run_inline = True

    def __init__(
        self,
        to: Destination = None,
        *,
        agent: str | None = None,
        instructions_as_source: bool = False,
    ) -> None:
        self._publisher = SafePublisher(to, agent, instructions_as_source)
        self._lock = threading.Lock()
        self._open: dict[UUID, _Run] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, **kwargs: Any) -> None:
        with self._guard():
            self._start(kwargs, inputs)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **kwargs: Any
    ) -> None:
        with self._guard():
            turn = self._start(kwargs).turn
            turn.model = (kwargs.get("metadata") or {}).get("ls_model_name")
            turn.set_messages([(_role(m), message_text(m.content)) for m in messages[0]])
            for message in messages[0]:
                if isinstance(message, ToolMessage):
                    turn.add_tool_result(message.name, message.tool_call_id, message.content)

    def on_llm_start(self, serialized: Any, prompts: list[str], **kwargs: Any) -> None:
        with self._guard():
            turn = self._start(kwargs).turn
            turn.model = (kwargs.get("metadata") or {}).get("ls_model_name")
            turn.query = prompts[0]

    def on_tool_start(self, serialized: Any, input_str: str, **kwargs: Any) -> None:
        with self._guard():
            self._start(kwargs)

    def on_retriever_start(self, serialized: Any, query: str, **kwargs: Any) -> None:
        with self._guard():
            self._start(kwargs)

    def on_retriever_end(
        self, documents: Sequence[Document], *, run_id: UUID, **kwargs: Any
    ) -> None:
        with self._guard():
            if run := self._open.pop(run_id, None):
                for found in documents:
                    run.turn.add_source(
                        document_source(found.page_content, found.metadata, found.id)
                    )

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        with self._guard():
            if (run := self._open.pop(run_id, None)) is None:
                return
            if isinstance(output, ToolMessage):
                run.turn.add_tool_result(output.name, output.tool_call_id, output.content)
            elif type(output).__name__ != "Command":  # LangGraph's: it steers, and isn't a result.
                run.turn.add_tool_result(kwargs.get("name"), None, output)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        with self._guard():
            if run := self._open.pop(run_id, None):
                generation = response.generations[0][0]
                run.last_reply = getattr(generation, "message", generation.text)
                if run.id == run_id:
                    self._publish(run, run.last_reply)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        with self._guard():
            run = self._open.pop(run_id, None)
            if run and run.id == run_id and run.last_reply is not None:
                # A streamed run learns its input only at its end.
                run.query = _query(kwargs.get("inputs")) or run.query
                self._publish(run, _answer(outputs, run.last_reply))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        with self._guard():
            self._open.pop(run_id, None)

    on_llm_error = on_tool_error = on_retriever_error = on_chain_error

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with quietly(), self._lock:
            yield

    def _start(self, call: Mapping[str, Any], inputs: Any = None) -> _Run:
        parent = self._open.get(call["parent_run_id"]) if call.get("parent_run_id") else None
        run = parent or _Run(call["run_id"], call.get("metadata") or {}, inputs)
        self._open[call["run_id"]] = run
        if len(self._open) > _MAX_OPEN_RUNS:
            del self._open[next(iter(self._open))]
            logger.warning("over %d LangChain runs are open: the oldest is dropped", _MAX_OPEN_RUNS)
        return run

    def _publish(self, run: _Run, answer: Any) -> None:
        if isinstance(answer, BaseMessage):
            if getattr(answer, "tool_calls", None):
                return  # The run waits for a tool or for a person, so this is not its answer.
            answer = message_text(answer.content)
        # The prompt's last message usually wraps the question in retrieved text.
        run.turn.query = run.query or run.turn.query
        conversation_id = None if run.conversation_id is None else str(run.conversation_id)
        self._publisher.publish(
            run.turn,
            answer,
            run.added,
            agent=run.agent,
            id=str(run.id),
            conversation_id=conversation_id,
        )


def _first(values: Mapping[str, Any], keys: Sequence[str]) -> Any:
    return next((values[key] for key in keys if values.get(key) is not None), None)


def _query(inputs: Any) -> str | None:
    query = _first(inputs, _QUERY_KEYS) if isinstance(inputs, Mapping) else inputs
    return query if isinstance(query, str) and query else None


def _answer(outputs: Any, last_reply: BaseMessage | str) -> Any:
    """What the caller will take as the answer, or else the model's last reply."""
    if isinstance(outputs, str | BaseMessage) or hasattr(outputs, "model_dump"):
        return outputs
    if isinstance(outputs, Mapping):
        if (answer := _first(outputs, _ANSWER_KEYS)) is not None:
            return answer
        messages = outputs.get("messages")
        if isinstance(messages, list) and messages and isinstance(messages[-1], AIMessage):
            return messages[-1]
    return last_reply


def _role(message: BaseMessage) -> str:
    for kind, role in ((HumanMessage, "user"), (AIMessage, "assistant"), (SystemMessage, "system")):
        if isinstance(message, kind):
            return role
    return getattr(message, "role", "tool")
