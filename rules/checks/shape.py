"""Checks on the output's overall shape: empty, too long or short, stuck in a loop."""

import re
from collections.abc import Iterator
from typing import Annotated, ClassVar

from msgspec import Meta

from remand.rules.check import ANSWER_STAGES, Check, Finding, Locate, Subject
from remand.rules.matching.repetition import find_loop
from remand.schemas.content import REASONING_PARTS, opaque_parts
from remand.schemas.event import Stage

_LIST_NUMBER = re.compile(r"(?<=\n)\d{1,5}[.)、] ?")


class NotEmpty(Check):
    """The output says something. Tool calls and images count; a model's thinking doesn't."""

    dimension: ClassVar[str] = "completeness"
    suggestion: ClassVar[str | None] = "Give an answer, or say why there is none."
    stages: ClassVar[tuple[Stage, ...]] = (*ANSWER_STAGES, "input")

    def find(self, subject: Subject) -> Iterator[Finding]:
        if subject.silent or not subject.is_blank:
            return
        if opaque_parts(subject.path, subject.value):
            shown = [
                p for p in subject.value if isinstance(p, dict) and p["type"] not in REASONING_PARTS
            ]
            if opaque_parts(subject.path, shown):
                return
        yield subject.finding(f"The {subject.path.rpartition('/')[2]} is empty.")


class Length(Check):
    """The output's length, in characters, lies within bounds."""

    dimension: ClassVar[str] = "format"
    stages: ClassVar[tuple[Stage, ...]] = ANSWER_STAGES

    min: Annotated[int, Meta(ge=0)] = 0
    max: Annotated[int, Meta(ge=0)] | None = None

    def prepare(self, locate: Locate) -> None:
        if self.max is None and not self.min:
            raise ValueError("give `min`, `max` or both")
        if self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")

    def find(self, subject: Subject) -> Iterator[Finding]:
        length = len(subject.text)
        if length < self.min and not subject.silent:
            yield subject.finding(f"The text has {length} characters; it needs {self.min}.")
        elif self.max is not None and length > self.max:
            problem = f"The text has {length} characters; it may have {self.max}."
            if isinstance(subject.value, str):
                yield subject.views[0].finding(problem, self.max)
            else:
                yield subject.finding(problem)


class Repetition(Check):
    """No stretch of text repeats back to back, numbered or not."""

    dimension: ClassVar[str] = "repetition"
    suggestion: ClassVar[str | None] = "Say each thing once."
    stages: ClassVar[tuple[Stage, ...]] = ANSWER_STAGES

    min_repeats: Annotated[int, Meta(ge=3)] = 8
    min_chars: Annotated[int, Meta(ge=20)] = 200

    def find(self, subject: Subject) -> Iterator[Finding]:
        for view in subject.views:
            if len(view.text) < self.min_chars:
                continue
            loop = find_loop(view.text, self.min_repeats, self.min_chars)
            if not loop and "\n" in view.text and f"\n{self.min_repeats}" in view.text:
                view = view.rewrite(_LIST_NUMBER, "")
                loop = find_loop(view.text, self.min_repeats, self.min_chars)
            if loop:
                times = (loop.end - loop.start) // loop.period
                yield view.finding(f"The same text repeats {times} times.", loop.start, loop.end)
