"""Google's ADK: a plugin that publishes each final answer, and the referee as an agent.

Both read the session, so neither keeps any state of its own.
"""

from collections.abc import AsyncGenerator, Sequence

import msgspec

from remand.schemas.errors import require_extra

require_extra("adk", "google.adk")

from google.adk.agents import BaseAgent, InvocationContext  # noqa: E402
from google.adk.events import Event, EventActions  # noqa: E402
from google.adk.plugins import BasePlugin  # noqa: E402
from google.genai import types  # noqa: E402

from remand.integrations.fields import current_fields, with_fields  # noqa: E402
from remand.integrations.gate import Decision, Gate  # noqa: E402
from remand.integrations.safe_publisher import Destination, SafePublisher, quietly  # noqa: E402
from remand.schemas.event import Source  # noqa: E402
from remand.workers.ingest.turn import Turn  # noqa: E402

_RECENT_EVENTS = 500
# ADK's own tools steer the run or echo the answer, so their results are no evidence.
_STEERING_TOOLS = frozenset({"transfer_to_agent", "exit_loop", "set_model_response"})
# ADK keeps these exchanges from its model. They carry the user's tokens and the client's secret.
_HIDDEN_CALLS = frozenset({"adk_request_credential", "adk_request_confirmation", "adk_framework"})
_RULING = "remand_ruling"


class RemandPlugin(BasePlugin):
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
            if _is_answer(event):
                self._publisher.publish(
                    _turn(invocation_context, event),
                    _text(event.content),
                    current_fields(),
                    agent=event.author,
                    id=event.id,
                    conversation_id=invocation_context.session.id,
                )


class RefereeAgent(BaseAgent):
    """Reviews the run's latest answer, or where there is none the user's message, a JSON event.

    It says its ruling, with the issues, and stores the decision in the session's state under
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
        ruling = decision.feedback if decision.feedback and not shadow else "The answer is allowed."
        yield Event(
            author=self.name,
            invocation_id=ctx.invocation_id,
            branch=ctx.branch,
            content=types.Content(role="model", parts=[types.Part(text=ruling)]),
            custom_metadata={_RULING: True},
            actions=EventActions(
                state_delta={self.output_key: msgspec.to_builtins(decision)},
                escalate=decision.allowed or None,
            ),
        )

    async def _decide(self, ctx: InvocationContext) -> Decision:
        for answer in reversed(_visible_events(ctx, ctx.branch)):
            if answer.invocation_id == ctx.invocation_id and _is_answer(answer):
                event = _turn(ctx, answer).event(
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
        and _RULING not in (event.custom_metadata or {})
    )


def _text(content: types.Content | None) -> str:
    parts = content.parts if content else None
    return "".join(part.text for part in parts or () if part.text and not part.thought)


def _visible_events(context: InvocationContext, branch: str | None) -> Sequence[Event]:
    """The session's recent events, without those of agents that run in parallel with `branch`."""
    return [
        event
        for event in context.session.events[-_RECENT_EVENTS:]
        if not branch or not event.branch or f"{branch}.".startswith(f"{event.branch}.")
        if not _is_hidden(event)
    ]


def _is_hidden(event: Event) -> bool:
    names = [call.name for call in event.get_function_calls()]
    names += [reply.name for reply in event.get_function_responses()]
    return not _HIDDEN_CALLS.isdisjoint(names)


def _turn(context: InvocationContext, answer: Event) -> Turn:
    turn = Turn()
    turn.model = answer.model_version
    author = (
        context.agent.find_agent(answer.author) if isinstance(context.agent, BaseAgent) else None
    )
    if isinstance(instruction := getattr(author, "instruction", None), str):
        turn.instructions = instruction
    messages = []
    for event in _visible_events(context, answer.branch):
        if event.id == answer.id:
            break
        if _RULING not in (event.custom_metadata or {}):
            role = "user" if event.author == "user" else "assistant"
            messages.append((role, _text(event.content)))
            _read_sources(turn, event)
    _read_sources(turn, answer)
    turn.set_messages(messages)
    return turn


def _read_sources(turn: Turn, event: Event) -> None:
    for reply in event.get_function_responses():
        if reply.name not in _STEERING_TOOLS:
            result = reply.response or {}
            # ADK wraps whatever isn't a dict.
            turn.add_tool_result(
                reply.name, reply.id, result["result"] if set(result) == {"result"} else result
            )
    grounding = event.grounding_metadata
    for chunk in (grounding.grounding_chunks if grounding else None) or ():
        if (found := chunk.retrieved_context) and found.text:
            turn.add_source(Source(found.text, found.uri or found.title))
