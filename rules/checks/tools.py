"""Checks on tool calls: which tools are called, and with what."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, ClassVar

from remand.rules.check import Check, Finding, Locate, Subject, Undecided
from remand.rules.checks.json_output import syntax_finding
from remand.rules.checks.schema import Schema, declared_schema
from remand.rules.matching.strict_json import NotJson, parse_json
from remand.rules.matching.view import View
from remand.schemas.content import ToolCall, declared_tools

_MAX_NAME_CHARS = 80


class ToolNames(Check):
    """Each call names a tool that the event declares, and that the lists permit."""

    dimension: ClassVar[str] = "tool_use"
    suggestion: ClassVar[str | None] = "Call only the tools on offer, by their exact names."

    allow: list[str] | None = None
    deny: list[str] = []

    def find(self, subject: Subject) -> Iterator[Finding]:
        for call in subject.calls:
            if not call.name:
                yield Finding("The call names no tool.", call.path)
            elif problem := self._problem(call.name, subject.shared(_declared)):
                yield View(call.name_path, call.name).finding(f"The tool {_name(call)} {problem}.")

    def _problem(self, name: str, declared: dict[str, Any]) -> str | None:
        if any(fnmatchcase(name.lower(), glob.lower()) for glob in self.deny):
            return "is on the deny list"
        if self.allow is not None and not any(fnmatchcase(name, glob) for glob in self.allow):
            return "is not on the allow list"
        if declared and name not in declared:
            return "is not among the declared tools"
        return None


class ToolArguments(Check):
    """Arguments are JSON, and fit the tool's declared schema and any given under `schemas`."""

    dimension: ClassVar[str] = "tool_use"
    suggestion: ClassVar[str | None] = "Call the tool again with arguments that fit its schema."

    schemas: dict[str, dict[str, Any]] = {}

    def prepare(self, locate: Locate) -> None:
        self._schemas = {name: Schema(document) for name, document in self.schemas.items()}

    def find(self, subject: Subject) -> Iterator[Finding]:
        undecided = None
        compiled: dict[str, Schema | Undecided] = {}
        for call in subject.calls:
            try:
                yield from self._examine(call, subject.shared(_declared), compiled)
            except Undecided as error:
                undecided = Undecided(f"for tool {_name(call)}, {error}")
        if undecided:
            raise undecided

    def _examine(
        self, call: ToolCall, declared: dict[str, Any], compiled: dict[str, Schema | Undecided]
    ) -> Iterator[Finding]:
        if call.free_form:
            return
        value, source = call.arguments, None
        if value is None or (isinstance(value, str) and not value.strip()):
            value = {}
        elif isinstance(value, str):
            source = View(call.arguments_path, value)
            try:
                value = parse_json(value)
            except NotJson as error:
                yield syntax_finding(f"The arguments of {_name(call)} are not JSON", source, error)
                return
        lead = f"The arguments of {_name(call)} break its schema"
        if call.name in self._schemas:
            yield from self._schemas[call.name].findings(lead, value, call.arguments_path, source)
        if declared.get(call.name) is None:
            return
        # Looked up once for each tool, however many calls an event holds.
        if call.name not in compiled:
            try:
                compiled[call.name] = declared_schema(declared[call.name])
            except Undecided as error:
                compiled[call.name] = error
        schema = compiled[call.name]
        if isinstance(schema, Undecided):
            raise Undecided(*schema.args)
        yield from schema.findings(lead, value, call.arguments_path, source)


def _declared(subject: Subject) -> dict[str, Any]:
    return declared_tools(subject.event)


def _name(call: ToolCall) -> str:
    return f"`{call.name[:_MAX_NAME_CHARS]}`"
