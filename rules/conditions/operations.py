"""Every operation that a condition can perform. Each pays for its work before doing it."""

import ast
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from remand.rules.conditions.scope import STEP, Scope
from remand.rules.matching.fold import narrow_words
from remand.rules.matching.strict_json import is_json, readings
from remand.rules.matching.view import View
from remand.schemas.content import as_text

Operation = Callable[..., Any]

# What one character costs in the slower string operations, and in those that copy it.
_SLOW = 10
_PIECE = 25


def items(scope: Scope, value: Any) -> Iterator[Any]:
    for item in value:
        scope.spend(STEP)
        yield item


def contains(scope: Scope, needle: Any, holder: Any) -> bool:
    """Python's `in`, except that escapes and full-width letters don't hide a string in a text."""
    if isinstance(holder, dict):
        scope.weigh(needle)
        return needle in holder
    scope.weigh(holder)
    if not (isinstance(holder, str) and isinstance(needle, str)):
        return needle in holder
    found = needle in holder or any(needle in text for text in _undisguised(scope, holder))
    if found and needle.strip() and len(scope.matched) < 20:
        scope.matched[needle] = None
    return found


def _undisguised(scope: Scope, text: str) -> list[str]:
    if text.isascii() and "\\u" not in text:
        return []
    last = scope.locals.get("")
    if last is None or last[0] != text:
        scope.spend(_SLOW * len(text))
        views = readings(View("", text)) if "\\u" in text else [View("", text)]
        plain = [narrow_words(view.text) for view in views]
        last = scope.locals[""] = (text, [other for other in plain if other != text])
    scope.spend(len(text) * len(last[1]))
    found: list[str] = last[1]
    return found


def _compare(compare: Operation) -> Operation:
    def run(scope: Scope, left: Any, right: Any) -> Any:
        if type(left) is type(right):
            scope.weigh(right)
        return compare(left, right)

    return run


def _arithmetic(calculate: Operation) -> Operation:
    def run(scope: Scope, left: Any, right: Any) -> Any:
        return calculate(number(left), number(right))

    return run


def number(value: Any) -> float:
    """Arithmetic is on floats, which can't grow: no long strings or huge integers come of it."""
    if not isinstance(value, int | float):
        raise TypeError("arithmetic needs numbers")
    return float(value)


def index(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _whole(function: Operation, factor: int = 1) -> Operation:
    """A function that goes through its arguments once."""

    def run(scope: Scope, *arguments: Any) -> Any:
        before = scope.left
        for argument in arguments:
            scope.weigh(argument)
        scope.spend((before - scope.left) * (factor - 1))
        return function(*arguments)

    return run


def _length(scope: Scope, value: Any) -> int:
    return sum(1 for _ in value) if isinstance(value, Iterator) else len(value)


def _weighed(scope: Scope, values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        scope.weigh(value)
        yield value


def _extreme(pick: Operation) -> Operation:
    def run(scope: Scope, *arguments: Any) -> Any:
        return pick(_weighed(scope, arguments[0] if len(arguments) == 1 else arguments))

    return run


def _distinct(scope: Scope, values: Any) -> list[Any]:
    # Keyed by text, since numbers can be chosen so that all their hashes collide.
    return list({repr(value): value for value in _weighed(scope, values)}.values())


def _strip(strip: Operation) -> Operation:
    def run(scope: Scope, text: str, chars: str | None = None) -> Any:
        scope.spend(len(text) * (1 + len(chars or "")))
        return strip(text, chars)

    return run


def _split(scope: Scope, text: str, separator: str | None = None) -> list[str]:
    scope.spend(_PIECE * len(text))
    return str.split(text, separator)


def _affix(test: Operation) -> Operation:
    return _whole(lambda text, affix: test(text, tuple(affix) if type(affix) is list else affix))


def _count(scope: Scope, holder: Any, needle: Any) -> int:
    scope.weigh(holder)
    return str.count(holder, needle) if isinstance(holder, str) else list.count(holder, needle)


def _get(scope: Scope, holder: Any, key: Any, default: Any = None) -> Any:
    scope.weigh(key)
    return default if holder is None else dict.get(holder, key, default)


def _listing(view: Operation) -> Operation:
    return lambda scope, holder: list(items(scope, view(holder)))


COMPARISONS: dict[type[ast.cmpop], Operation] = {
    ast.Eq: _compare(operator.eq),
    ast.NotEq: _compare(operator.ne),
    ast.Lt: _compare(operator.lt),
    ast.LtE: _compare(operator.le),
    ast.Gt: _compare(operator.gt),
    ast.GtE: _compare(operator.ge),
    ast.Is: lambda scope, left, right: left is right,
    ast.IsNot: lambda scope, left, right: left is not right,
    ast.In: contains,
    ast.NotIn: lambda scope, needle, holder: not contains(scope, needle, holder),
}
ARITHMETIC: dict[type[ast.operator], Operation] = {
    ast.Add: _arithmetic(operator.add),
    ast.Sub: _arithmetic(operator.sub),
    ast.Mult: _arithmetic(operator.mul),
    ast.Div: _arithmetic(operator.truediv),
    ast.FloorDiv: _arithmetic(operator.floordiv),
    ast.Mod: _arithmetic(operator.mod),
}
# Each with the least and the most arguments that it takes.
FUNCTIONS: dict[str, tuple[Operation, int, int]] = {
    "len": (_length, 1, 1),
    "any": (lambda scope, values: any(items(scope, values)), 1, 1),
    "all": (lambda scope, values: all(items(scope, values)), 1, 1),
    "sum": (lambda scope, values: sum(map(number, items(scope, values))), 1, 1),
    "min": (_extreme(min), 1, 8),
    "max": (_extreme(max), 1, 8),
    "set": (_distinct, 1, 1),
    "abs": (lambda scope, value: abs(number(value)), 1, 1),
    "int": (_whole(lambda value: int(float(value))), 1, 1),
    "float": (_whole(float), 1, 1),
    "str": (_whole(as_text, _SLOW), 1, 1),
    "is_valid_json": (
        _whole(lambda text: not isinstance(text, str) or is_json(text), _PIECE),
        1,
        1,
    ),
}
# Called unbound, so a method runs on the type named here or not at all.
METHODS: dict[str, tuple[Operation, int, int]] = {
    "lower": (_whole(str.lower, 3), 0, 0),
    "upper": (_whole(str.upper, 3), 0, 0),
    "casefold": (_whole(str.casefold, 3), 0, 0),
    "strip": (_strip(str.strip), 0, 1),
    "lstrip": (_strip(str.lstrip), 0, 1),
    "rstrip": (_strip(str.rstrip), 0, 1),
    "split": (_split, 0, 1),
    "splitlines": (_whole(str.splitlines, _PIECE), 0, 0),
    "startswith": (_affix(str.startswith), 1, 1),
    "endswith": (_affix(str.endswith), 1, 1),
    "count": (_count, 1, 1),
    "find": (_whole(str.find), 1, 1),
    "isdigit": (_whole(str.isdigit), 0, 0),
    "isalpha": (_whole(str.isalpha), 0, 0),
    "isupper": (_whole(str.isupper), 0, 0),
    "islower": (_whole(str.islower), 0, 0),
    "isspace": (_whole(str.isspace), 0, 0),
    "isascii": (_whole(str.isascii), 0, 0),
    "get": (_get, 1, 2),
    "keys": (_listing(dict.keys), 0, 0),
    "values": (_listing(dict.values), 0, 0),
}
