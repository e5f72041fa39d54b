"""What each run of the OpenAI Agents SDK has seen, gathered from its hooks."""

import re
from copy import copy
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from agents import FunctionTool, RunContextWrapper, get_current_trace
from agents.tool_context import ToolContext
from agents.tracing import Trace, get_trace_provider

from remand.integrations.agents_held import held_for_agent, keep_server_ids, server_ids
from remand.integrations.held_answers import HeldAnswers
from remand.integrations.safe_publisher import quietly
from remand.schemas.readers.conversation import Conversation, messages_of, plain
from remand.schemas.readers.messages import Call, Message, Part, Result, result, split_reply

Context = RunContextWrapper[Any]

# The SDK turns a tool's exception into one of these texts, and tells a hook nothing more.
_FAILURE = re.compile(
    r"An error occurred while (running the tool|parsing tool)|Tool '.*' timed out"
)

_group_ids: WeakKeyDictionary[Trace, str] = WeakKeyDictionary()


class _Run:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self.calls: dict[str | None, Call] = {}
        self.results: dict[str | None, Result] = {}
        self.reply: list[Message] = []
        self.response_id: str | None = None
        self.held = HeldAnswers()

    def set_prompt(self, items: Any, system: str | None) -> None:
        earlier = [*self.conversation.messages, *self.reply]
        self.conversation.set_prompt(items, system)
        self.reply = []
        messages = self.conversation.messages
        ids = server_ids(items)
        if earlier and (any(ids) or not any(message.role == "user" for message in messages)):
            # Where the server holds the conversation, the model is sent only what is new.
            messages[:] = earlier + [message for message in messages if message.role != "system"]
        # A run also goes on from its own responses, and those have been seen.
        if ids.previous_response_id not in (None, self.response_id):
            self.add_partial(["previous_response_id"])
        if ids.conversation:
            self.add_partial(["conversation"])

    def add_partial(self, places: list[str]) -> None:
        self.conversation.partial = list(dict.fromkeys([*self.conversation.partial, *places]))

    def finish(self, declared: list[Any]) -> Conversation:
        conversation = self.conversation
        conversation.messages += split_reply(self.reply)[0]
        # A run may end on a tool's result, which no model was then sent.
        conversation.add_steps((self.calls[key], found) for key, found in self.results.items())
        for message in conversation.messages:
            message.parts = list(map(self._as_returned, message.parts))
        tools = {
            tool.name: {"description": tool.description, "parameters": tool.params_json_schema}
            if isinstance(tool, FunctionTool)
            else {}
            for tool in declared
        }
        # Those of MCP servers, and of the agents before a handoff, are known only by their calls.
        called: dict[str, Any] = {call.name: {} for call in self.calls.values()}
        conversation.set_tools([{"name": name, **tool} for name, tool in (called | tools).items()])
        return conversation

    def before_reply(self, declared: list[Any]) -> Conversation:
        """A copy of the conversation, as the model saw it when it last replied."""
        run = self._copy()
        made = (part for message in self.reply for part in message.parts if isinstance(part, Call))
        run.calls, run.reply = self.calls | {call.id: call for call in made}, []
        return run.finish(declared)

    def so_far(self, declared: list[Any]) -> Conversation:
        """A copy of the conversation, up to the calls that have yet to return."""
        conversation = self._copy().finish(declared)
        parts = split_reply(self.reply)[1].parts
        pending: list[Part] = [p for p in parts if isinstance(p, Call) and p.id not in self.results]
        conversation.messages.append(Message("assistant", pending))
        return conversation

    def _copy(self) -> "_Run":
        run = copy(self)
        run.conversation = copy(self.conversation)
        run.conversation.messages = [
            replace(m, parts=[*m.parts]) for m in self.conversation.messages
        ]
        return run

    def _as_returned(self, part: Part) -> Part:
        if not isinstance(part, Result):
            return part
        part = self.results.get(part.call_id, part)
        return part._replace(is_error=True) if _FAILURE.match(part.text) else part


class Runs:
    """A run that fails calls no hook, so its state is held weakly."""

    def __init__(self) -> None:
        self._runs: WeakKeyDictionary[Context, _Run] = WeakKeyDictionary()
        # The end hook gets a context of its own. Its `turn_input` is the run's very list, which,
        # unlike `usage`, an agent that runs as a tool doesn't share with its caller.
        self._by_input: WeakValueDictionary[int, Context] = WeakValueDictionary()
        # So does a tool's hook, which shares only `usage`, and knows the call.
        self._by_call: WeakValueDictionary[tuple[int, str, str], _Run] = WeakValueDictionary()
        _keep_group_ids()
        with quietly():
            keep_server_ids()

    def model_started(self, context: Context, agent: Any, prompt: str | None, items: Any) -> None:
        with quietly():
            run = self._runs.setdefault(context, _Run())
            self._by_input[id(context.turn_input)] = context
            name = getattr(agent.model, "model", agent.model)
            run.conversation.model = name if isinstance(name, str) else None
            run.set_prompt(items, prompt)
            run.add_partial(held_for_agent(agent))

    def model_ended(self, context: Context, response: Any) -> None:
        with quietly():
            if run := self._runs.get(self._owner(context)):
                run.reply, run.response_id = messages_of(response.output), response.response_id
                for item in response.output:
                    if item.type == "function_call":
                        run.calls[item.call_id] = Call(item.call_id, item.name, item.arguments)
                        self._by_call[id(context.usage), item.call_id, item.arguments] = run

    def last_reply(self, context: Context, agent: Any) -> tuple[Conversation, list[Message]]:
        run = self._runs[self._owner(context)]
        return run.before_reply(agent.tools), run.reply

    def tool_ended(self, context: Context, tool: Any, returned: object) -> None:
        # The model is sent a dict as Python prints it. Taken here, it becomes JSON.
        with quietly():
            if not isinstance(context, ToolContext):
                return
            call_id = context.tool_call_id
            if run := self._by_call.pop((id(context.usage), call_id, context.tool_arguments), None):
                run.results[call_id] = result(call_id, tool.name, plain(returned))

    def before_call(self, context: ToolContext[Any], declared: list[Any]) -> Conversation:
        run = self._by_call.get((id(context.usage), context.tool_call_id, context.tool_arguments))
        return (run or _resumed(context)).so_far(declared)

    def held(self, context: Context) -> HeldAnswers | None:
        run = self._runs.get(self._owner(context))
        return run.held if run else None

    def take(self, context: Context, agent: Any) -> Conversation:
        run = self._runs.pop(self._owner(context), None)
        return (run or _resumed(context)).finish(agent.tools)

    def _owner(self, context: Context) -> Context:
        owner = self._by_input.get(id(context.turn_input))
        return owner if owner is not None and owner.turn_input is context.turn_input else context


def _resumed(context: Context) -> _Run:
    """A run that is resumed after an approval has shown no hook its earlier steps."""
    run = _Run()
    run.set_prompt(context.turn_input, None)
    run.add_partial(["/history"])
    return run


def trace_ids() -> dict[str, Any]:
    trace = get_current_trace()
    if trace is None:
        return {}
    return {
        "trace_id": None if trace.trace_id == "no-op" else trace.trace_id,
        "conversation_id": getattr(trace, "group_id", None) or _group_ids.get(trace),
    }


def _keep_group_ids() -> None:
    """With tracing off, the SDK drops `group_id` as it makes the trace, and no hook is told it."""
    provider: Any = get_trace_provider()
    create = provider.create_trace
    if hasattr(create, "keeps_group_ids"):
        return

    def create_trace(*args: Any, **kwargs: Any) -> Trace:
        trace: Trace = create(*args, **kwargs)
        if group_id := kwargs.get("group_id"):
            _group_ids[trace] = group_id
        return trace

    vars(create_trace)["keeps_group_ids"] = True
    provider.create_trace = create_trace
