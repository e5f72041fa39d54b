"""What a rule looks at: one output of an event, read once for all the rules."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from remand.rules.matching.strict_json import readings
from remand.rules.matching.view import Finding, View
from remand.schemas import content
from remand.schemas.event import Event
from remand.schemas.json_values import pointer

T = TypeVar("T")

# In a longer list, a number that repeats is searched only at its first place.
_LONG_LIST = 10_000
_VISIBLE = re.compile("[^\\s\u200b-\u200f\u2060\ufeff\0]")


class Subject:
    """The event's output, a candidate's output, or the query at stage input.

    `value` is that output as it was sent, at `path`. `views` are its strings, and `calls` its tool
    calls. `silent` marks a turn that has no text to judge: only tool calls, or only candidates.
    """

    __slots__ = ("_shared", "calls", "candidate", "event", "path", "silent", "value", "views")

    def __init__(self, event: Event, candidate: int | None = None) -> None:
        self.event = event
        self.candidate = candidate
        self.path, self.value = content.reviewed_value(event, candidate)
        self._shared: dict[object, Any] = {}
        plain = type(self.value) is str
        if plain:
            self.views = [View(self.path, self.value)]
        else:
            self.views = [View(*text) for text in content.reviewed_texts(event, candidate)]
        if plain and candidate is None and not event.tool_calls:
            self.calls = []
        else:
            self.calls = content.tool_calls(event, candidate)
        speaks_otherwise = bool(self.calls or (candidate is None and event.candidates))
        self.silent = speaks_otherwise and self.is_blank

    @property
    def is_json_value(self) -> bool:
        """Whether the output is a JSON value, rather than text, content parts or nothing."""
        value = self.value
        return value is not None and not isinstance(value, str) and not content.is_parts(value)

    @property
    def is_blank(self) -> bool:
        for view in self.views:
            if _VISIBLE.search(view.text):
                return False
        return not self.is_json_value

    @property
    def text(self) -> str:
        """The output as one string."""
        return self.value if type(self.value) is str else self.shared(_as_text)

    def finding(self, description: str) -> Finding:
        """A finding on the output as a whole."""
        if isinstance(self.value, str):
            return self.views[0].finding(description)
        return Finding(description, None if self.value is None else self.path)

    def readings(self, tool_calls: bool = True) -> list[View]:
        """All that a search should see: also keys, numbers, and text with its escapes decoded."""
        if type(self.value) is str and not self.calls and "\\" not in self.value:
            return self.views
        found = self.shared(_output_readings)
        return found + self.shared(_call_readings) if tool_calls and self.calls else found

    def shared(self, work: Callable[["Subject"], T]) -> T:
        """The result of `work`, which runs once however many rules ask for it."""
        if work not in self._shared:
            self._shared[work] = work(self)
        result: T = self._shared[work]
        return result


def _as_text(subject: Subject) -> str:
    return content.as_text(subject.value)


def _output_readings(subject: Subject) -> list[View]:
    if type(subject.value) is str:
        return readings(subject.views[0])
    views = _leaves(subject.path, subject.value) if subject.is_json_value else subject.views
    return [reading for view in views for reading in readings(view)]


def _call_readings(subject: Subject) -> list[View]:
    return [
        reading
        for call in subject.calls
        for view in _leaves(call.arguments_path, call.arguments)
        for reading in readings(view)
    ]


def _leaves(path: str, value: Any) -> Iterator[View]:
    if isinstance(value, str):
        yield View(path, value)
    elif isinstance(value, dict):
        for key, item in value.items():
            place = pointer(path, [key])
            yield View(place, key, addressable=False)
            yield from _leaves(place, item)
    elif isinstance(value, list):
        seen: set[int] = set()
        for index, item in enumerate(value):
            if type(item) is int and len(value) > _LONG_LIST:
                if item in seen:
                    continue
                seen.add(item)
            yield from _leaves(f"{path}/{index}", item)
    elif type(value) is int:
        yield View(path, str(value), addressable=False)
