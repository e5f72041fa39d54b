"""LangChain and LangGraph: middleware that lets a tool call run only if the gate allows it."""

import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from cachetools import LRUCache
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest
from langchain_core.messages import ToolMessage, convert_to_messages
from langchain_core.utils.function_calling import convert_to_openai_tool

from remand.integrations.calls import call_event
from remand.integrations.gate import Decision, Gate
from remand.integrations.langchain_held import HeldHistory
from remand.integrations.langchain_run import dump_message, gated_call
from remand.schemas.event import Event
from remand.schemas.readers.conversation import Conversation, conversation_id
from remand.schemas.readers.messages import Call

# A call that waits for a person's approval may never come back.
_MAX_OPEN_CALLS = 10_000


class GateMiddleware(AgentMiddleware[Any, Any]):
    """Give to `create_agent(..., middleware=[])`. A blocked call's result is the feedback."""

    def __init__(self, gate: Gate, *, agent: str | None = None) -> None:
        super().__init__()
        self._gate = gate
        self._agent = agent
        # The agent's state shows neither the system prompt nor what only the vendor holds, so they
        # are kept for each call that a model makes.
        self._prompts: LRUCache[str, tuple[str | None, list[str]]] = LRUCache(_MAX_OPEN_CALLS)
        self._lock = threading.Lock()

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        return self._keep_prompt(request, handler(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        return self._keep_prompt(request, await handler(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        decision = self._gate.check(self._event(request))
        with _checked(request):
            return handler(request) if decision.allowed else _refusal(request, decision)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        decision = await self._gate.acheck(self._event(request))
        with _checked(request):
            return await handler(request) if decision.allowed else _refusal(request, decision)

    def _keep_prompt(self, request: ModelRequest[Any], response: Any) -> Any:
        prompt = request.system_message.text if request.system_message else None
        held = _held_history(request)
        with self._lock:
            for message in response.result:
                held.add_reply(message)
                for call in getattr(message, "tool_calls", ()):
                    self._prompts[call["id"]] = prompt, held.partial
        return response

    def _event(self, request: ToolCallRequest) -> Event:
        call, state = request.tool_call, request.state
        if isinstance(state, Mapping):
            state = state.get("messages", [])
        messages = convert_to_messages(getattr(state, "messages", state))
        with self._lock:
            prompt, partial = self._prompts.get(call["id"] or "", (None, []))
        conversation = Conversation()
        conversation.partial = partial
        conversation.set_prompt(map(dump_message, messages), prompt)
        conversation.set_tools([convert_to_openai_tool(request.tool)] if request.tool else [])
        config = request.runtime.config if request.runtime else {}
        metadata = {**config.get("configurable", {}), **config.get("metadata", {})}
        return call_event(
            conversation,
            Call(call["id"], call["name"], call["args"]),
            agent=self._agent or metadata.get("lc_agent_name") or "unknown",
            conversation_id=conversation_id(metadata),
        )


def _held_history(request: ModelRequest[Any]) -> HeldHistory:
    # `bind` wraps a model, and keeps its arguments on the wrapper.
    model = vars(getattr(request.model, "bound", request.model))
    params = {
        "extra_body": model.get("extra_body"),
        **(model.get("model_kwargs") or {}),
        **getattr(request.model, "kwargs", {}),
        **request.model_settings,
    }
    return HeldHistory(request.messages, params, model)


@contextmanager
def _checked(request: ToolCallRequest) -> Iterator[None]:
    token = gated_call.set(request.tool_call["id"])
    try:
        yield
    finally:
        gated_call.reset(token)


def _refusal(request: ToolCallRequest, decision: Decision) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(
        decision.feedback, tool_call_id=call["id"], name=call["name"], status="error"
    )
