"""What a condition can read, and the meter that bounds its work."""

from collections.abc import Callable
from typing import Any

import msgspec

from remand.rules.check import Undecided
from remand.rules.matching.strict_json import NotJson, parse_json
from remand.rules.subject import Subject
from remand.schemas.content import ToolCall, as_text, declared_tools

# Work is counted in characters touched. One step of the interpreter counts as STEP of them.
BUDGET = 200_000_000
STEP = 100


class Scope:
    """One evaluation. `matched` are strings found by `in`, from which findings get spans."""

    __slots__ = ("left", "locals", "matched", "subject")

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.left = BUDGET
        self.locals: dict[str, Any] = {}
        self.matched: dict[str, None] = {}

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise Undecided("the condition needs too much work on this event")

    def weigh(self, value: Any) -> None:
        """Pay for going through the whole of a value."""
        if isinstance(value, str):
            self.spend(STEP + len(value))
        elif isinstance(value, list | dict):
            self.spend(STEP)
            for item in value.items() if isinstance(value, dict) else value:
                self.weigh(list(item) if isinstance(item, tuple) else item)
        else:
            self.spend(STEP)


def _output(subject: Subject) -> str:
    return as_text(subject.event.output) if subject.path == "/query" else subject.text


def _data(subject: Subject) -> Any:
    return subject.value if subject.is_json_value else _parsed(subject.text)


def _parsed(text: str) -> Any:
    try:
        return parse_json(text)
    except NotJson:
        return None


def _model(subject: Subject) -> str:
    event, index = subject.event, subject.candidate
    return (event.model if index is None else event.candidates[index].model) or ""


def _call(call: ToolCall) -> dict[str, Any]:
    is_json_text = isinstance(call.arguments, str) and not call.free_form
    arguments = _parsed(call.arguments) if is_json_text else call.arguments
    return {"name": call.name, "arguments": {} if arguments is None else arguments}


def _sources(subject: Subject) -> list[dict[str, Any]]:
    hashed = ("text", "source_id", "chunk_id", "timestamp", "retrieval_score")
    sources = map(msgspec.structs.asdict, subject.event.sources)
    return [{name: source[name] for name in hashed} for source in sources]


# Only what `content_hash` covers, and the agent: anything else would make cached verdicts wrong.
FIELDS: dict[str, Callable[[Subject], Any]] = {
    "output": _output,
    "text": lambda subject: subject.text,
    "data": _data,
    "query": lambda subject: subject.event.query or "",
    "agent": lambda subject: subject.event.agent,
    "stage": lambda subject: subject.event.stage,
    "model": _model,
    "sources": _sources,
    "tool_calls": lambda subject: list(map(_call, subject.calls)),
    "tools": lambda subject: list(declared_tools(subject.event)),
    "history": lambda subject: subject.event.history,
    "metadata": lambda subject: subject.event.metadata,
}
