"""Google's ADK: plugins that publish a run or gate its calls, and the referee as an agent."""

from collections.abc import AsyncGenerator
from threading import Lock
from typing import Any, NamedTuple

import msgspec
from cachetools import LRUCache

from remand.schemas.errors import require_extra

require_extra("adk", "google.adk")

from google.adk.agents import BaseAgent, InvocationContext  # noqa: E402
from google.adk.agents.callback_context import CallbackContext  # noqa: E402
from google.adk.events import Event, EventActions  # noqa: E402
from google.adk.models.llm_request import LlmRequest  # noqa: E402
from google.adk.plugins import BasePlugin  # noqa: E402
from google.adk.tools.base_tool import BaseTool  # noqa: E402
from google.adk.tools.tool_context import ToolContext  # noqa: E402
from google.genai import types  # noqa: E402

from remand.integrations.calls import call_event  # noqa: E402
from remand.integrations.fields import current_fields, with_fields  # noqa: E402
from remand.integrations.gate import Decision, Gate  # noqa: E402
from remand.integrations.safe_publisher import Destination, SafePublisher, quietly  # noqa: E402
from remand.schemas.readers.conversation import Conversation, messages_of, plain  # noqa: E402
from remand.schemas.readers.forms.gemini import OWN_TOOLS, without_rewound  # noqa: E402
from remand.schemas.readers.messages import Call, Message  # noqa: E402

_RECENT_EVENTS = 500
# A run that is abandoned never reports its end.
_MAX_OPEN_RUNS = 10_000
_EVENT_FIELDS = {"author", "content", "grounding_metadata", "partial"}
_OWN_EVENT = "remand_ruling"


class _Sent(NamedTuple):
    system: Any
    tools: Any
    cached_content: str | None


class _RequestKeeper(BasePlugin):
    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        # For each run, what each of its agents' models was last sent.
        self._requests: LRUCache[str, dict[str, _Sent]] = LRUCache(_MAX_OPEN_RUNS)
        self._lock = Lock()

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        with quietly(), self._lock:
            sent = self._requests.setdefault(callback_context.invocation_id, {})
            config = llm_request.config
            sent[callback_context.agent_name] = _Sent(
                config.system_instruction, config.tools, config.cached_content
            )

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        with self._lock:
            self._requests.pop(invocation_context.invocation_id, None)

    def _sent_for(self, event: Event) -> _Sent | None:
        with self._lock:
            return self._requests.get(event.invocation_id, {}).get(event.author)


class RemandPlugin(_RequestKeeper):
    """Give to `App(..., plugins=[])`. `to` is a Publisher or a config."""

    def __init__(
        self,
        to: Destination = None,
        *,
        agent: str | None = None,
        instructions_as_source: bool = False,
    ) -> None:
        super().__init__(name="remand")
        self._publisher = SafePublisher(to, agent, instructions_as_source)

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        with quietly():
            plugins = invocation_context.plugin_manager.plugins
            is_gated = any(isinstance(plugin, GatePlugin) for plugin in plugins)
            if event.get_function_calls() and not event.partial and not is_gated:
                self._publisher.publish_calls(
                    _conversation_before(invocation_context, event, self._sent_for(event)),
                    current_fields(),
                    messages_of([_dump(event)]),
                    agent=event.author,
                    conversation_id=invocation_context.session.id,
                )
            if _is_answer(event):
                self._publisher.publish(
                    _conversation(invocation_context, event, self._sent_for(event)),
                    current_fields(),
                    output=_text(event.content),
                    agent=event.author,
                    id=event.id,
                    conversation_id=invocation_context.session.id,
                )


class GatePlugin(_RequestKeeper):
    """Give to `App(..., plugins=[])`. A blocked call's result is the gate's feedback."""

    def __init__(self, gate: Gate, *, agent: str | None = None) -> None:
        super().__init__(name="remand_gate")
        self._gate = gate
        self._agent = agent

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        if tool.name in OWN_TOOLS:
            return None
        context, call_id = tool_context.get_invocation_context(), tool_context.function_call_id
        events = reversed(_visible_events(context, context.branch))
        asking = next(
            (e for e in events if any(call.id == call_id for call in e.get_function_calls())),
            Event(author=tool_context.agent_name, invocation_id=context.invocation_id),
        )
        event = call_event(
            _conversation(context, asking, self._sent_for(asking)),
            Call(call_id, tool.name, plain(tool_args)),
            agent=self._agent or tool_context.agent_name,
            conversation_id=context.session.id,
        )
        decision = await self._gate.acheck(event)
        return None if decision.allowed else {"error": decision.feedback}


class RefereeAgent(BaseAgent):
    """Reviews the run's latest answer, or where there is none the user's message, a JSON event.

    It says its verdict, with the issues, and stores the decision in the session's state under
    `output_key`. An allowed answer ends an enclosing `LoopAgent`.
    """

    name: str = "referee"
    description: str = "Checks an answer against its sources and the rules."
    gate: Gate
    output_key: str = "remand"

    async def _run_async_impl(self, ctx: InvocationContext) -> AsyncGenerator[Event, None]:
        decision = await self._decide(ctx)
        # What this agent says is read by the next, so in shadow mode it raises no objection.
        shadow = decision.verdict is not None and decision.verdict.shadow
        said = decision.feedback if decision.feedback and not shadow else "The answer is allowed."
        yield Event(
            author=self.name,
            invocation_id=ctx.invocation_id,
            branch=ctx.branch,
            content=types.Content(role="model", parts=[types.Part(text=said)]),
            custom_metadata={_OWN_EVENT: True},
            actions=EventActions(
                state_delta={self.output_key: msgspec.to_builtins(decision)},
                escalate=decision.allowed or None,
            ),
        )

    async def _decide(self, ctx: InvocationContext) -> Decision:
        for answer in reversed(_visible_events(ctx, ctx.branch)):
            if answer.invocation_id == ctx.invocation_id and _is_answer(answer):
                event = _conversation(ctx, answer).event(
                    _text(answer.content),
                    id=answer.id,
                    agent=answer.author,
                    conversation_id=ctx.session.id,
                )
                return await self.gate.acheck(with_fields(event, current_fields()))
        return await self.gate.acheck(_text(ctx.user_content).encode())


def _is_answer(event: Event) -> bool:
    return (
        event.author != "user"
        and not event.partial
        and event.is_final_response()
        and bool(_text(event.content))
        and _OWN_EVENT not in (event.custom_metadata or {})
    )


def _text(content: types.Content | None) -> str:
    parts = content.parts if content else None
    return "".join(part.text for part in parts or () if part.text and not part.thought)


def _visible_events(context: InvocationContext, branch: str | None) -> list[Event]:
    """The session's events, without those rewound, or of agents in parallel with `branch`."""
    marked = [
        {
            "event": event,
            "invocation_id": event.invocation_id,
            "actions": {"rewind_before_invocation_id": event.actions.rewind_before_invocation_id},
        }
        for event in context.session.events
    ]
    return [
        event
        for event in (item["event"] for item in without_rewound(marked))
        if not branch or not event.branch or f"{branch}.".startswith(f"{event.branch}.")
    ]


def _conversation(
    context: InvocationContext, answer: Event, sent: _Sent | None = None
) -> Conversation:
    conversation = _conversation_before(context, answer, sent)
    # The answer's own event may hold what grounded it, and code that the model ran.
    parts = [part for message in messages_of([_dump(answer)]) for part in message.parts]
    conversation.messages.append(Message("assistant", [p for p in parts if type(p) is not str]))
    return conversation


def _conversation_before(
    context: InvocationContext, answer: Event, sent: _Sent | None
) -> Conversation:
    events = _visible_events(context, answer.branch)
    end = next((n for n, event in enumerate(events) if event.id == answer.id), len(events))
    earlier = [event for event in events[:end] if _OWN_EVENT not in (event.custom_metadata or {})]
    system, tools, cached_content = sent or _declared(context, answer.author)
    conversation = Conversation()
    conversation.set_prompt(
        (_dump(event) for event in earlier[-_RECENT_EVENTS:]),
        system if isinstance(system, str | None) else _dump(system).get("parts"),
    )
    conversation.set_tools(tools)
    conversation.model = answer.model_version
    conversation.partial = ["/history"] * (len(earlier) > _RECENT_EVENTS)
    conversation.partial += ["cached_content"] * bool(cached_content)
    return conversation


def _declared(context: InvocationContext, name: str) -> _Sent:
    """The agent's prompt and tools as it was given them, where its request was not seen."""
    agent = (
        context.agent.root_agent.find_agent(name) if isinstance(context.agent, BaseAgent) else None
    )
    instruction = getattr(agent, "instruction", None)
    names = (getattr(t, "name", getattr(t, "__name__", "")) for t in getattr(agent, "tools", ()))
    config = getattr(agent, "generate_content_config", None)
    return _Sent(
        instruction if isinstance(instruction, str) else None,
        [{"name": n} for n in names],
        getattr(config, "cached_content", None),
    )


def _dump(value: Any) -> Any:
    fields = _EVENT_FIELDS if isinstance(value, Event) else None
    return value.model_dump(include=fields, exclude_none=True)
