"""JSON Schema validation that is safe on schemas which arrive in events.

Nothing is fetched, patterns run in bounded time, and the work is estimated before it is done.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any
from urllib.parse import unquote

import jsonschema_rs
import msgspec
from jsonpointer import JsonPointerException, resolve_pointer

from remand.rules.check import Finding, Undecided
from remand.rules.matching.strict_json import locate
from remand.rules.matching.view import View
from remand.schemas.json_values import json_text, nesting, pointer

MAX_SCHEMA_BYTES = 256 * 1024
MAX_PATTERNS = 200
# Keywords applied, times bytes of JSON. The bound is loose: real work stays far below it.
MAX_WORK = 200_000_000
MAX_LOOKAROUND_BYTES = 16 * 1024
_MAX_ERRORS = 10
_MAX_MESSAGE_CHARS = 200

_LINEAR = jsonschema_rs.RegexOptions(size_limit=2**20, dfa_size_limit=2**18)
_BACKTRACKING = jsonschema_rs.FancyRegexOptions(100_000, 2**20, 2**18)
# Names that Python-minded and Gemini tool definitions use for JSON's types.
_TYPE_NAMES = {
    **dict.fromkeys(("dict", "map"), "object"),
    **dict.fromkeys(("list", "tuple"), "array"),
    **dict.fromkeys(("float", "double"), "number"),
    **{"int": "integer", "str": "string", "bool": "boolean"},
}
_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_EVERY_CHILD = (
    *("items", "prefixItems", "additionalItems", "contains", "unevaluatedItems"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties"),
)
_SAME_VALUE_MAPS = ("dependentSchemas", "dependencies")
_MAPS = ("properties", "patternProperties", "$defs", "definitions", *_SAME_VALUE_MAPS)


class Schema:
    """A compiled schema. Raises Undecided if it can't be used, or can't be used safely."""

    def __init__(self, document: Any) -> None:
        self._patterns = 0
        self._document = self._standardise(document)
        if self._patterns > MAX_PATTERNS:
            raise Undecided(f"the schema has more than {MAX_PATTERNS} patterns")
        self._fan_outs: dict[int, int] = {}
        self._fan_out(1)
        self._validator, self._backtracks = self._compile()

    def findings(self, lead: str, value: Any, path: str, source: View | None) -> Iterator[Finding]:
        """What is wrong with `value`, which lies at `path` or was parsed from `source`."""
        size = len(source.text if source else json_text(value))
        if self._backtracks and size > MAX_LOOKAROUND_BYTES:
            raise Undecided("the value is too long for a schema whose patterns need lookaround")
        if self._fan_out(nesting(value)) * size > MAX_WORK:
            raise Undecided("the schema has too many alternatives to check on a value of this size")
        if self._validator.is_valid(value):
            return
        for error in islice(self._validator.iter_errors(value), _MAX_ERRORS):
            if "backtrack" in error.kind.name.lower():
                raise Undecided("one of the schema's patterns takes too long")
            steps = error.instance_path
            where = f" at {pointer('', steps)}" if steps else ""
            problem = f"{lead}{where}: {error.message}"[:_MAX_MESSAGE_CHARS] + "."
            if source:
                yield source.finding(problem, *locate(source.text, steps))
            else:
                found = resolve_pointer(value, pointer("", steps))
                view = View(pointer(path, steps), str(found), addressable=isinstance(found, str))
                yield view.finding(problem)

    def _compile(self) -> tuple[jsonschema_rs.Validator, bool]:
        problem = ""
        for options in (_LINEAR, _BACKTRACKING):
            # Many schemas name no draft and list `items` the way that only older drafts allow.
            for build in (jsonschema_rs.validator_for, jsonschema_rs.Draft7Validator):
                try:
                    validator = build(
                        self._document, offline=True, mask="the value", pattern_options=options
                    )
                    return validator, options is _BACKTRACKING
                except (ValueError, jsonschema_rs.ReferencingError) as error:
                    problem = problem or str(error).partition("\n")[0][:_MAX_MESSAGE_CHARS]
        raise Undecided(f"the schema is not valid: {problem}")

    def _standardise(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self._standardise(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$dynamicRef" in node or "$recursiveRef" in node:
            raise Undecided("the schema has a dynamic reference")
        # Without ids, every reference is a plain pointer from the root, as the estimate assumes.
        node = {
            key: value
            for key, value in node.items()
            if key not in ("$id", "id") and (value is not None or key == "const")
        }
        for key in node.keys() & {*_SAME_VALUE, *_EVERY_CHILD}:
            node[key] = self._standardise(node[key])
        for key in node.keys() & set(_MAPS):
            if isinstance(node[key], dict):
                node[key] = {name: self._standardise(item) for name, item in node[key].items()}
        self._patterns += ("pattern" in node) + len(_members(node, "patternProperties"))
        if isinstance(node.get("required"), bool):
            del node["required"]
        if "type" in node:
            given = node["type"] if isinstance(node["type"], list) else [node["type"]]
            names = [_TYPE_NAMES.get(str(name).lower(), str(name).lower()) for name in given]
            names += ["null"] if node.get("nullable") is True else []
            node["type"] = list(dict.fromkeys(names))
            if "any" in names:
                del node["type"]
        return node

    def _fan_out(self, depth: int) -> int:
        """At most how many keywords apply along one path into a value of this depth.

        A few references can describe 2**64 alternatives in a kilobyte.
        """
        if depth not in self._fan_outs:
            try:
                self._fan_outs[depth] = self._count(self._document, depth, {})
            except RecursionError:
                raise Undecided("the schema's references go round in a circle") from None
        return self._fan_outs[depth]

    def _count(self, node: Any, depth: int, known: dict[tuple[int, int], int]) -> int:
        if isinstance(node, list):
            return sum(self._count(item, depth, known) for item in node)
        if not isinstance(node, dict):
            return 1
        if (id(node), depth) not in known:
            here = [node[key] for key in _SAME_VALUE if key in node]
            here += [_members(node, key) for key in _SAME_VALUE_MAPS if key in node]
            if isinstance(node.get("$ref"), str):
                here.append(self._resolve(node["$ref"]))
            total = 1 + self._count(here, depth, known)
            total += len(node["enum"]) // 64 if isinstance(node.get("enum"), list) else 0
            if depth:
                below = [node[key] for key in _EVERY_CHILD if key in node]
                total += self._count([below, _members(node, "patternProperties")], depth - 1, known)
                named = _members(node, "properties")
                total += max((self._count(item, depth - 1, known) for item in named), default=0)
            if "unevaluatedProperties" in node or "unevaluatedItems" in node:
                total *= 3  # These run their neighbours again, to see what is left.
            known[id(node), depth] = total
        return known[id(node), depth]

    def _resolve(self, reference: str) -> Any:
        if reference == "#" or reference.startswith("#/"):
            try:
                return resolve_pointer(self._document, unquote(reference[1:]))
            except JsonPointerException:
                raise Undecided("the schema refers to a part that it doesn't have") from None
        raise Undecided("the schema refers outside itself, and nothing is ever fetched")


def _members(node: dict[str, Any], key: str) -> list[Any]:
    return list(node[key].values()) if isinstance(node.get(key), dict) else []


def declared_schema(document: Any) -> Schema:
    """The compiled form of a schema from an event. Agents send the same few with every call."""
    encoded = msgspec.json.encode(document)
    if len(encoded) > MAX_SCHEMA_BYTES:
        raise Undecided(f"the schema is over {MAX_SCHEMA_BYTES // 1024} KB")
    compiled = _compile_once(encoded)
    if isinstance(compiled, str):
        raise Undecided(compiled)
    return compiled


@lru_cache(maxsize=512)
def _compile_once(encoded: bytes) -> Schema | str:
    try:
        return Schema(msgspec.json.decode(encoded))
    except Undecided as error:
        return str(error)
