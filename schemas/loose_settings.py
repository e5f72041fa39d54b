"""Settings as people write them, in the config or a rule file, put in the form of their types."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from msgspec import inspect

from remand.schemas.errors import ConfigError
from remand.schemas.spelling import did_you_mean
from remand.schemas.yaml_file import Steps, YamlFile

_SECTIONS = (inspect.StructType, inspect.DictType)
_describe = cache(inspect.type_info)


def tidy_settings(
    data: Any,
    settings: type,
    steps: Steps = (),
    file: YamlFile | None = None,
    *,
    on_path: Callable[[str], str] = str,
    shorthand: bool = False,
) -> Any:
    """A copy of `data`, which lies at `steps` in `file`, with `on_path` applied to each file path.

    A misspelt name is refused here, while the choices are at hand; wrong types are left for the
    type check. An empty section is dropped, so that its defaults hold. With `shorthand` any empty
    key is, and one string stands for a list.
    """

    def refusal(steps: Steps, problem: str) -> ConfigError:
        return ConfigError(f"{file.place(steps) if file else '.'.join(map(str, steps))}: {problem}")

    def walk(value: Any, kind: inspect.Type, steps: Steps) -> Any:
        match kind, value:
            case inspect.Metadata(extra={"path": True}), Mapping():
                raise refusal(
                    steps, "expected a path: put this in a file of its own, and name that"
                )
            case inspect.Metadata(extra={"path": True}), _:
                value = walk(value, kind.type, steps)
                is_path = isinstance(value, str) and not value.startswith("builtin:")
                return on_path(value) if is_path else value
            case inspect.Metadata(), _:
                return walk(value, kind.type, steps)
            case inspect.UnionType(includes_none=False), None:
                raise refusal(steps, "a value is missing")
            case inspect.UnionType(), _:
                return walk(value, _member(kind, value), steps)
            case inspect.StrType(), bool() | int() | float() if file:
                return file.spelling(steps) or value
            case inspect.LiteralType(), str() if "${" not in value:  # A variable is filled later.
                choices = {str(choice).lower(): choice for choice in kind.values}
                if value.lower() not in choices:
                    raise refusal(steps, f"unknown value `{value}`{did_you_mean(value, choices)}")
                return choices[value.lower()]
            case inspect.CollectionType(), str() if shorthand:
                untyped = isinstance(kind.item_type, inspect.AnyType)
                return value if untyped else walk([value], kind, steps)
            case inspect.CollectionType(), list() | tuple():
                return [walk(item, kind.item_type, [*steps, i]) for i, item in enumerate(value)]
            case inspect.DictType(), Mapping():
                return {k: walk(item, kind.value_type, [*steps, k]) for k, item in value.items()}
            case inspect.StructType(), Mapping():
                fields = {field.encode_name: field.type for field in kind.fields}
                for key in value:
                    if key not in fields:
                        hint = did_you_mean(str(key), fields)
                        raise refusal([*steps, key], f"unknown key `{key}`{hint}")
                return {
                    key: walk(item, fields[key], [*steps, key])
                    for key, item in value.items()
                    if item is not None or not (shorthand or isinstance(fields[key], _SECTIONS))
                }
        return value

    return walk(data, _describe(settings), steps)


def _member(union: inspect.UnionType, value: Any) -> inspect.Type:
    """The first type besides None, unless the value may well be meant as another."""
    first, *others = (kind for kind in union.types if not isinstance(kind, inspect.NoneType))
    takes_numbers = any(isinstance(kind, inspect.IntType | inspect.FloatType) for kind in others)
    return inspect.AnyType() if takes_numbers or (others and isinstance(value, Mapping)) else first
