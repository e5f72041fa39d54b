"""Turn a condition into nested functions. A construct that has no case here doesn't load."""

import ast
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from remand.rules.conditions import operations
from remand.rules.conditions.operations import ARITHMETIC, COMPARISONS, FUNCTIONS, METHODS
from remand.rules.conditions.scope import FIELDS, STEP, Scope
from remand.schemas.spelling import did_you_mean

MAX_CHARS = 20_000
MAX_DEPTH = 40

Step = Callable[[Scope], Any]

_TAKE_GENERATORS = ("any", "all", "sum", "min", "max", "len", "set")


class Compiler:
    """Compiles one condition, or raises ValueError. `fields` are the names that it reads."""

    def __init__(self, source: str) -> None:
        self.fields: set[str] = set()
        self._locals: list[str] = []
        self._depth = 0
        self._steps = 0
        if len(source) > MAX_CHARS:
            raise ValueError(f"over {MAX_CHARS:,} characters; for a long list use `check: terms`")
        try:
            with warnings.catch_warnings(action="ignore"):
                # Brackets let a condition run over several lines.
                tree = ast.parse(f"({source}\n)", mode="eval")
        except SyntaxError as error:
            raise ValueError(error.msg) from None
        except (RecursionError, MemoryError):
            raise ValueError("it is nested too deeply") from None
        if not source.strip():
            raise ValueError("it is empty")
        self.run = self._compile(tree.body)

    def _compile(self, node: ast.expr) -> Step:
        self._depth += 1
        self._steps += 1
        if self._depth > MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        step = self._dispatch(node)
        self._depth -= 1
        return step

    def _dispatch(self, node: ast.expr) -> Step:
        match node:
            case ast.Constant(value=str() | int() | float() | None as value):
                if isinstance(value, int) and abs(value) >= 2**63:
                    raise ValueError("a number is too large")
                return lambda scope: value
            case ast.List(elts=members) | ast.Tuple(elts=members) | ast.Set(elts=members):
                steps = list(map(self._compile, members))
                return lambda scope: [step(scope) for step in steps]
            case ast.Dict(keys=[]):
                return lambda scope: {}
            case ast.Name(id=name):
                return self._name(name)
            case ast.BoolOp(op=operator, values=operands):
                return _either(list(map(self._compile, operands)), isinstance(operator, ast.Or))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                negated = self._compile(operand)
                return lambda scope: not negated(scope)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                amount = self._compile(operand)
                return lambda scope: -operations.number(amount(scope))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in ARITHMETIC:
                if any(_is_sequence(side) for side in (left, right)):
                    raise ValueError("arithmetic is for numbers only")
                return _apply(ARITHMETIC[type(sign)], [self._compile(left), self._compile(right)])
            case ast.Compare():
                return self._comparison(node)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                choose, yes, no = map(self._compile, (test, body, orelse))
                return lambda scope: yes(scope) if choose(scope) else no(scope)
            case ast.Subscript(value=holder, slice=ast.Slice(lower=lower, upper=upper, step=None)):
                bounds = [bound or ast.Constant(None) for bound in (lower, upper)]
                return _apply(_slice, list(map(self._compile, (holder, *bounds))))
            case ast.Subscript(value=holder, slice=key):
                return _apply(_item, [self._compile(holder), self._compile(key)])
            case ast.Call(func=ast.Name(id="matches"), args=[text, pattern], keywords=[]):
                return self._matches(text, pattern)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                function = _look_up("function", name, FUNCTIONS, len(arguments))
                if name in _TAKE_GENERATORS and len(arguments) == 1:
                    return _apply(function, [self._iterable(arguments[0])])
                return _apply(function, list(map(self._compile, arguments)))
            case ast.Call(func=ast.Attribute(value=holder, attr=name), args=arguments, keywords=[]):
                method = _look_up("method", name, METHODS, len(arguments))
                return _apply(method, list(map(self._compile, (holder, *arguments))))
            case ast.Attribute(attr=name) if name in METHODS:
                raise ValueError(f"`.{name}` must be called, as in `.{name}()`")
            case ast.Attribute(attr=name):
                raise ValueError(f"there are no attributes; for a key, write `.get('{name}')`")
            case ast.GeneratorExp() | ast.ListComp() | ast.SetComp():
                raise ValueError(f"`for` can stand only within {', '.join(_TAKE_GENERATORS)}")
        raise ValueError(f"`{ast.unparse(node)[:60]}` is not allowed")

    def _name(self, name: str) -> Step:
        if name in self._locals:
            return lambda scope: scope.locals[name]
        if name not in FIELDS:
            known = [*FIELDS, *self._locals, "True", "False", "None"]
            raise ValueError(f"unknown name `{name}`{did_you_mean(name, known)}")
        self.fields.add(name)
        read = FIELDS[name]
        return lambda scope: scope.subject.shared(read)

    def _comparison(self, node: ast.Compare) -> Step:
        for sign, right in zip(node.ops, node.comparators, strict=True):
            singleton = isinstance(right, ast.Constant) and isinstance(right.value, bool | None)
            if isinstance(sign, ast.Is | ast.IsNot) and not singleton:
                raise ValueError("`is` is for None, True and False; use `==`")
        first = self._compile(node.left)
        signs = [COMPARISONS[type(sign)] for sign in node.ops]
        rest = list(zip(signs, map(self._compile, node.comparators), strict=True))

        def run(scope: Scope) -> bool:
            left = first(scope)
            for compare, step in rest:
                right = step(scope)
                if not compare(scope, left, right):
                    return False
                left = right
            return True

        return run

    def _matches(self, text: ast.expr, pattern: ast.expr) -> Step:
        from remand.rules.matching.patterns import compile_pattern

        if not (isinstance(pattern, ast.Constant) and isinstance(pattern.value, str)):
            raise ValueError("`matches` takes its pattern as a quoted string")
        compiled = compile_pattern(pattern.value)

        def search(scope: Scope, value: Any) -> bool:
            if not isinstance(value, str):
                raise TypeError("`matches` needs text")
            scope.spend(10 * STEP + len(value) * (10 + compiled.programsize // 100))
            if match := compiled.search(value):
                operations.contains(scope, match[0], value)
            return match is not None

        return _apply(search, [self._compile(text)])

    def _iterable(self, node: ast.expr) -> Step:
        """A comprehension is run lazily whatever its brackets, so it never holds its items."""
        if not isinstance(node, ast.GeneratorExp | ast.ListComp):
            return self._compile(node)
        outer, steps_before = list(self._locals), self._steps
        clauses = []
        for clause in node.generators:
            if not isinstance(clause.target, ast.Name) or clause.is_async:
                raise ValueError("`for` takes one plain name")
            name = clause.target.id
            if name in self._locals or len(self._locals) >= 4:
                raise ValueError("nest at most four `for`s, each with a name of its own")
            source = self._compile(clause.iter)
            self._locals.append(name)
            clauses.append((name, source, list(map(self._compile, clause.ifs))))
        element = self._compile(node.elt)
        self._locals = outer
        # Each turn pays for all the steps in the loop, so a step needn't pay for itself.
        cost = (self._steps - steps_before) * STEP // 4

        def generate(scope: Scope, level: int = 0) -> Iterator[Any]:
            name, source, tests = clauses[level]
            for item in source(scope):
                scope.spend(STEP + cost)
                scope.locals[name] = item
                if not tests or all(test(scope) for test in tests):
                    if level + 1 == len(clauses):
                        yield element(scope)
                    else:
                        yield from generate(scope, level + 1)

        return generate


def _look_up(
    kind: str, name: str, table: Mapping[str, tuple[operations.Operation, int, int]], given: int
) -> operations.Operation:
    if name == "matches":
        raise ValueError("write it as `matches(output, 'pattern')`")
    if name not in table:
        raise ValueError(f"unknown {kind} `{name}`{did_you_mean(name, table)}")
    operation, least, most = table[name]
    if not least <= given <= most:
        wanted = least if least == most else f"{least} to {most}"
        raise ValueError(f"`{name}` takes {wanted} argument(s), not {given}")
    return operation


def _is_sequence(node: ast.expr) -> bool:
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    is_field = isinstance(node, ast.Name) and node.id in FIELDS and node.id != "data"
    return is_text or is_field or isinstance(node, ast.List | ast.Tuple)


def _apply(operation: operations.Operation, steps: list[Step]) -> Step:
    if len(steps) == 1:
        only = steps[0]
        return lambda scope: operation(scope, only(scope))
    return lambda scope: operation(scope, *[step(scope) for step in steps])


def _either(steps: list[Step], stop_on: bool) -> Step:
    def run(scope: Scope) -> Any:
        for step in steps:
            value = step(scope)
            if bool(value) is stop_on:
                break
        return value

    return run


def _item(scope: Scope, holder: Any, key: Any) -> Any:
    scope.weigh(key)
    return holder[operations.index(key)]


def _slice(scope: Scope, holder: Any, lower: Any, upper: Any) -> Any:
    scope.spend(len(holder) * (1 if isinstance(holder, str) else 8))
    return holder[operations.index(lower) : operations.index(upper)]
