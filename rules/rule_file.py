"""The form of a rule file, and errors that say where it is broken and how to mend it."""

import re
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from remand.rules.checks.registry import BUILT_IN, find_check
from remand.schemas.errors import ConfigError
from remand.schemas.event import Stage
from remand.schemas.loose_settings import tidy_settings
from remand.schemas.yaml_file import Steps, YamlFile

T = TypeVar("T", bound=Struct)

Level = Literal["hard", "business", "heuristic"]
Action = Literal["reject", "flag_for_review", "send_to_model"]
DEFAULT_ACTIONS: dict[Level, Action] = {
    "hard": "reject",
    "business": "flag_for_review",
    "heuristic": "send_to_model",
}


class Examples(Struct, forbid_unknown_fields=True):
    """Outputs, or whole events, that `remand rules test` tries the rule on."""

    violates: list[str | dict[str, Any]] = []
    passes: list[str | dict[str, Any]] = []


class RuleSpec(Struct, kw_only=True, forbid_unknown_fields=True):
    """One rule: a `condition`, or a named `check` with its settings under `with`."""

    id: Annotated[str, Meta(min_length=1, max_length=100)]
    name: str | None = None
    description: str | None = None
    level: Level = "hard"
    action: Action | None = None
    condition: str | None = None
    check: str | None = None
    settings: dict[str, Any] = field(default_factory=dict, name="with")
    agents: list[str] = []
    stages: list[Stage] = []
    dimension: str | None = None
    suggestion: str | None = None
    enabled: bool = True
    examples: Examples = field(default_factory=Examples)


class RuleFile(Struct, kw_only=True, forbid_unknown_fields=True):
    """A list of rules."""

    version: Literal[1] = 1
    rules: list[Any]


def convert(file: YamlFile, steps: Steps, value: Any, kind: type[T]) -> T:
    """The value at `steps` as a `kind`, or a ConfigError that names the line."""
    tidied = tidy_settings(value, kind, steps, file, shorthand=True)
    try:
        return msgspec.convert(tidied, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        inner = [key or int(index) for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", path)]
        problem = problem.replace("Object missing required field", "missing key")
        name = next((f"`{step}`: " for step in reversed(inner) if isinstance(step, str)), "")
        raise ConfigError(f"{file.place([*steps, *inner])}: {name}{problem}") from None


def rule_file_schema() -> dict[str, Any]:
    """The JSON Schema of a rule file, with each built-in check's settings, for editors."""
    checks = {name: found[0] for name in BUILT_IN if (found := find_check(name))}
    (rule, *settings), definitions = msgspec.json.schema_components([RuleSpec, *checks.values()])
    spec = definitions["RuleSpec"]
    spec["properties"]["check"] = {"anyOf": [{"enum": list(checks)}, {"type": "string"}]}
    spec["not"] = {"required": ["condition", "check"]}
    spec["allOf"] = [
        {
            "if": {"properties": {"check": {"const": name}}, "required": ["check"]},
            "then": {"properties": {"with": reference}},
        }
        for name, reference in zip(checks, settings, strict=True)
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Remand rule file",
        "type": "object",
        "properties": {"version": {"const": 1}, "rules": {"type": "array", "items": rule}},
        "required": ["rules"],
        "additionalProperties": False,
        "$defs": definitions,
    }
