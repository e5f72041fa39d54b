"""The event: one thing that an agent said, or was asked."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

Stage = Literal["output", "input", "tool_call", "tool_result"]
Turns = Literal["last", "all"]


class Source(Struct, omit_defaults=True):
    """A passage that the agent was given, and that its output should agree with.

    A tool's result has its call's id as `source_id`, and `is_error` where the SDK says so.
    """

    text: str
    source_id: str | None = None
    chunk_id: str | None = None
    timestamp: str | None = None
    retrieval_score: float | None = None
    retrieval_method: str | None = None
    retrieval_latency_ms: float | None = None
    is_error: bool = False


class Candidate(Struct, kw_only=True, omit_defaults=True):
    """One of several answers to the same query."""

    model: str | None = None
    output: Any = None
    tool_calls: list[dict[str, Any]] = []


class Event(Struct, kw_only=True, omit_defaults=True):
    """Something to review: an output, tool calls, several candidates, or a query at stage input.

    Outputs and tool calls keep the form they came in, so that an issue's path points into them.
    `turns` says which of the assistant's turns to review. `partial` names evidence that the agent
    had and the event lacks.
    """

    id: str | None = None
    agent: str = "unknown"
    stage: Stage = "output"
    query: str | None = None
    output: Any = None
    sources: list[Source] = []
    tool_calls: list[dict[str, Any]] = []
    tools: list[dict[str, Any]] = []
    candidates: list[Candidate] = []
    model: str | None = None
    history: list[Any] = []
    turns: Turns = "last"
    partial: list[str] = []
    timestamp: str | None = None
    conversation_id: str | None = None
    trace_id: str | None = None
    root_id: str | None = None
    parent_id: str | None = None
    attempt: int = 0
    policy: str | None = None
    metadata: dict[str, Any] = {}
    schema_version: int = 1

    def __post_init__(self) -> None:
        given: Any = [self.sources] if isinstance(self.sources, str) else self.sources
        for source in given or ():
            if isinstance(source, str):
                self.sources = [Source(s) if isinstance(s, str) else s for s in given]
                return


_DEFAULTS = asdict(Event())


def given_fields(event: Event) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    return {name: value for name, value in asdict(event).items() if value != _DEFAULTS[name]}
