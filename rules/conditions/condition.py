"""A rule's `condition`, run like any other check."""

from collections.abc import Iterator
from itertools import islice

from remand.rules.check import Check, Finding, Locate, Subject
from remand.rules.conditions.compiler import Compiler
from remand.rules.conditions.scope import Scope
from remand.rules.matching.fold import fold, fold_text

_MAX_SPANS = 5


class Condition(Check):
    """A violation when `source` is true. Its spans are the strings that the condition found."""

    source: str
    description: str

    def prepare(self, locate: Locate) -> None:
        compiled = Compiler(self.source)
        self._run = compiled.run
        self._reads_text = not compiled.fields.isdisjoint(("output", "text", "data"))
        self._reads_answer = "output" in compiled.fields

    def find(self, subject: Subject) -> Iterator[Finding]:
        if self._reads_text and subject.silent:
            return
        if self._reads_answer and subject.path == "/query" and subject.event.output is None:
            return
        scope = Scope(subject)
        if not self._run(scope):
            return
        if self._reads_text:
            spans = list(islice(self._spans(subject, list(scope.matched)), _MAX_SPANS))
            yield from spans or [subject.finding(self.description)]
        else:
            yield Finding(self.description)

    def _spans(self, subject: Subject, matched: list[str]) -> Iterator[Finding]:
        for view in subject.readings(tool_calls=False) if matched else ():
            folded = fold(view)
            for found in matched:
                for where, needle in ((view, found), (folded, fold_text(found))):
                    if needle and (start := where.text.find(needle)) >= 0:
                        yield where.finding(self.description, start, start + len(needle))
                        break
