"""The output is strict JSON, and fits a schema."""

from collections.abc import Iterator
from typing import Any, ClassVar

from remand.rules.check import ANSWER_STAGES, Check, Finding, Locate, Subject
from remand.rules.matching.fences import split_fences
from remand.rules.matching.strict_json import NotJson, parse_json
from remand.rules.matching.view import View
from remand.schemas.event import Stage
from remand.schemas.yaml_file import read_yaml

_LEAD = "The JSON breaks its schema"


class Json(Check):
    """The output is JSON: no NaN, comments, trailing commas or repeated keys."""

    dimension: ClassVar[str] = "format"
    suggestion: ClassVar[str | None] = "Answer with valid JSON in the agreed shape."
    stages: ClassVar[tuple[Stage, ...]] = ANSWER_STAGES

    schema: dict[str, Any] | None = None
    schema_file: str | None = None
    fences: bool = True

    def prepare(self, locate: Locate) -> None:
        if self.schema is not None and self.schema_file:
            raise ValueError("give `schema` or `schema_file`, not both")
        document = self.schema
        if self.schema_file:
            path = locate(self.schema_file)
            is_json = path.suffix.lower() == ".json"
            document = parse_json(path.read_text("utf-8-sig")) if is_json else read_yaml(path)
            if not isinstance(document, dict):
                raise ValueError(f"{self.schema_file} holds no schema")
        self._schema = None
        if document is not None:
            from remand.rules.checks.schema import Schema

            self._schema = Schema(document)

    def find(self, subject: Subject) -> Iterator[Finding]:
        if subject.silent:
            return
        if subject.is_json_value:
            if self._schema:
                yield from self._schema.findings(_LEAD, subject.value, subject.path, None)
        elif len(subject.views) == 1:
            yield from self._examine(subject.views[0], self.fences)
        elif subject.views:
            yield from self._examine(View(subject.path, subject.text, None, False), self.fences)
        else:
            yield subject.finding("The output is not JSON: it has no text.")

    def _examine(self, view: View, fences: bool) -> Iterator[Finding]:
        try:
            value = parse_json(view.text)
        except NotJson as error:
            found = split_fences(view)[0] if fences else []
            blocks = [f for f in found if f.language == "json"]
            blocks = blocks or [f for f in found if not f.language]
            for block in blocks:
                yield from self._examine(block.code, fences=False)
            if not blocks:
                yield syntax_finding("The output is not JSON", view, error)
            return
        if self._schema:
            yield from self._schema.findings(_LEAD, value, view.path, view)


def syntax_finding(lead: str, view: View, error: NotJson) -> Finding:
    if error.position is None:
        return view.finding(f"{lead}: {error}.")
    start = max(0, min(error.position, len(view.text) - 1))
    return view.finding(f"{lead}: {error}.", start, start + 20)
