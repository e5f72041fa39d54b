"""LangChain and LangGraph: a callback that publishes each outermost run's calls and answer."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from remand.schemas.errors import require_extra

require_extra("langchain", "langchain_core")

from langchain_core.callbacks import BaseCallbackHandler  # noqa: E402
from langchain_core.documents import Document  # noqa: E402
from langchain_core.messages import BaseMessage, ToolMessage  # noqa: E402
from langchain_core.outputs import LLMResult  # noqa: E402

from remand.integrations.langchain_held import HeldHistory  # noqa: E402
from remand.integrations.langchain_run import ModelCall, Run, gated_call, query_of  # noqa: E402
from remand.integrations.safe_publisher import Destination, SafePublisher, logger, quietly  # noqa: E402
from remand.schemas.feedback import CALL_BLOCKED  # noqa: E402
from remand.schemas.readers.conversation import plain  # noqa: E402
from remand.schemas.readers.messages import Call, Message, call, document, result, split_reply  # noqa: E402

# A stream that its reader abandons may never report its end.
_MAX_OPEN_RUNS = 10_000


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
        self._open: dict[UUID, tuple[Run, ModelCall | Call | None]] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, **kwargs: Any) -> None:
        with self._guard():
            self._start(kwargs, inputs=inputs)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **kwargs: Any
    ) -> None:
        with self._guard():
            run = self._start(kwargs, _model_call(list(messages[0]), serialized, kwargs))
            # A plain function may have run a call, or no tool may have had its name.
            results = [m for m in messages[0] if isinstance(m, ToolMessage)] if run.waiting else []
            run.take(m.tool_call_id for m in results if CALL_BLOCKED in m.text)
            self._publish_calls(run, (message.tool_call_id for message in results))

    def on_llm_start(self, serialized: Any, prompts: list[str], **kwargs: Any) -> None:
        with self._guard():
            self._start(kwargs, _model_call(prompts[0], serialized, kwargs))

    def on_tool_start(self, serialized: Any, input_str: str, **kwargs: Any) -> None:
        with self._guard():
            call_id = kwargs.get("tool_call_id") or str(kwargs["run_id"])
            name = (serialized or {}).get("name") or kwargs.get("name")
            arguments = input_str if kwargs.get("inputs") is None else plain(kwargs["inputs"])
            made = call(call_id, name, arguments)
            run = self._start(kwargs, made)
            if checked := gated_call.get():
                run.take([checked])
            self._publish_calls(run, [kwargs.get("tool_call_id") or run.id_of(made)])

    def on_retriever_start(self, serialized: Any, query: str, **kwargs: Any) -> None:
        with self._guard():
            self._start(kwargs)

    def on_retriever_end(
        self, documents: Sequence[Document], *, run_id: UUID, **kwargs: Any
    ) -> None:
        with self._guard():
            if run := self._end(run_id)[0]:
                run.documents += (document(d.page_content, d.metadata, d.id) for d in documents)

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        with self._guard():
            run, made = self._end(run_id)
            if run is None or not isinstance(made, Call):
                return
            if isinstance(output, ToolMessage):
                found = result(made.id, made.name, plain(output.content), output.status == "error")
            elif type(output).__name__ != "Command":
                found = result(made.id, made.name, plain(output))
            elif output.goto:
                found = result(made.id, made.name, None)._replace(is_handoff=True)
            else:
                return  # LangGraph's command updates the state, and the next prompt shows it.
            run.steps.append((made, found))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        with self._guard():
            run, made = self._end(run_id)
            # LangGraph raises these to pause a run or to leave a subgraph.
            steers = any(kind.__name__ == "GraphBubbleUp" for kind in type(error).__mro__)
            if run and isinstance(made, Call) and not steers:
                # The exception's own message may hold what the model was never told.
                run.steps.append((made, result(made.id, made.name, type(error).__name__, True)))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        with self._guard():
            run, made = self._end(run_id)
            if run and isinstance(made, ModelCall):
                generation = response.generations[0][0]
                made.reply = getattr(generation, "message", generation.text)
                run.add_reply(made)
                if hosted := split_reply(made.messages)[0]:
                    self._publish_reply(run, made, hosted)
                if run.id == run_id:
                    self._publish(run, made.reply)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        with self._guard():
            run = self._end(run_id)[0]
            if run and run.id == run_id and run.model_calls:
                # A streamed run learns its input only at its end.
                run.query = query_of(kwargs.get("inputs")) or run.query
                self._publish(run, outputs)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        with self._guard():
            self._end(run_id)

    on_llm_error = on_retriever_error = on_chain_error

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with quietly(), self._lock:
            yield

    def _start(
        self, given: Mapping[str, Any], made: ModelCall | Call | None = None, inputs: Any = None
    ) -> Run:
        parent = self._open.get(given["parent_run_id"]) if given.get("parent_run_id") else None
        run = parent[0] if parent else Run(given["run_id"], given.get("metadata") or {}, inputs)
        self._open[given["run_id"]] = run, made
        if len(self._open) > _MAX_OPEN_RUNS:
            del self._open[next(iter(self._open))]
            logger.warning("over %d LangChain runs are open: the oldest is dropped", _MAX_OPEN_RUNS)
        return run

    def _end(self, run_id: UUID) -> tuple[Run | None, ModelCall | Call | None]:
        return self._open.pop(run_id, (None, None))

    def _publish(self, run: Run, outputs: Any) -> None:
        if found := run.answer(outputs):
            conversation, answer = found
            self._publisher.publish(
                conversation,
                run.added,
                output=answer,
                agent=run.agent,
                id=str(run.id),
                conversation_id=run.conversation_id,
            )
        else:
            self._publish_calls(run, (call["id"] for call in run.model_calls[-1].calls))

    def _publish_calls(self, run: Run, call_ids: Iterable[str | None]) -> None:
        for made, source in run.take(call_ids):
            hosted = split_reply(source.messages)[0]
            results = [
                part for step in hosted for part in step.parts if not isinstance(part, Call | str)
            ]
            self._publish_reply(run, source, [Message("assistant", [*results, made])])

    def _publish_reply(self, run: Run, source: ModelCall, reply: list[Message]) -> None:
        self._publisher.publish_calls(
            run.conversation(source),
            run.added,
            reply,
            agent=run.agent,
            conversation_id=run.conversation_id,
        )


def _model_call(
    prompt: str | list[BaseMessage], serialized: Any, given: Mapping[str, Any]
) -> ModelCall:
    model = (given.get("metadata") or {}).get("ls_model_name")
    params = given.get("invocation_params") or {}
    messages = [] if isinstance(prompt, str) else prompt
    held = HeldHistory(messages, params, (serialized or {}).get("kwargs") or {})
    return ModelCall(prompt, model, held, params.get("tools"))
