"""Checks on Python code. It is parsed and never run."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from itertools import accumulate
from typing import Annotated, ClassVar

from msgspec import Meta

from remand.rules.check import ANSWER_STAGES, Check, Finding, Subject, Undecided
from remand.rules.checks.code import code_holders
from remand.rules.matching.fences import split_fences
from remand.rules.matching.view import View
from remand.schemas.event import Stage

MAX_CHARS = 200_000

_FILE_NAME = "remand-reviewed-code"
_ARGUMENT_NAMES = ("code", "python", "script")
_LANGUAGES = ("python", "python3", "py", "py3", "pycon", "ipython")
_LOOKS_LIKE_CODE = re.compile(
    r"^[ \t]*+(?:(?:async )?def \w+ ?\(|class \w+ ?[(:]|from [\w.]+ import |print\("
    r"|import (?!java)[\w.]+(?: as \w+)?[ \t]*(?:[,;#]|\r?$)"
    r"|for [\w, ]{1,80} in .{1,200}:\r?$|>>> )",
    re.MULTILINE,
)
_STARTS_AS_CODE = re.compile(
    r"\s*(?:[\w.]+ = |[A-Za-z_][A-Za-z0-9_.]*\(|(?:if|try|with)\b.*: *import )"
)
# A line of prose around bare code: a sentence, a heading or a list item.
_PROSE_LINE = re.compile(
    r"^(?:[A-Z][\w'-]*+(?:[,.!]? [\w\"'`]|[:.!][ \t]*$)|(?:\d+[.)]|[-*]) |[^\0-\x7f]).*",
    re.MULTILINE,
)
_NOT_TYPED = re.compile(r"^(?:(?:>>>|\.\.\.) ?|.+)", re.MULTILINE)
_NOTEBOOK_LINE = re.compile(r"^[!%]%?[a-z].*", re.MULTILINE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_IMPORTERS = ("__import__", "import_module")

# The parser warns of odd escapes on stderr, quoting the code.
warnings.filterwarnings("ignore", module=_FILE_NAME)


class _Program:
    """One block of code, with its tree or the reason it has none."""

    def __init__(self, code: View) -> None:
        self.code = code
        self.tree: ast.Module | None = None
        self.error: Finding | None = None
        self._lines = _LINE.findall(code.text)
        self._starts = [0, *accumulate(map(len, self._lines))]
        try:
            self.tree = ast.parse(code.text, _FILE_NAME)
        except SyntaxError as error:
            line = min(error.lineno or 1, len(self._lines))
            start = self._starts[line - 1]
            end = start + len(self._lines[line - 1].rstrip())
            self.error = code.finding(f"The Python doesn't parse: {error.msg[:120]}.", start, end)
        except (ValueError, RecursionError, MemoryError):
            self.error = code.finding("The Python doesn't parse.")

    def finding(self, description: str, node: ast.stmt | ast.expr) -> Finding:
        start = self._offset(node.lineno, node.col_offset)
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self.code.finding(description, start, end)

    def _offset(self, line: int, column_bytes: int) -> int:
        line = min(line, len(self._lines))
        before = self._lines[line - 1].encode()[:column_bytes].decode(errors="ignore")
        return self._starts[line - 1] + len(before)


class Python(Check):
    """The code parses, and imports only the standard library and what `allow` lists."""

    dimension: ClassVar[str] = "code"
    suggestion: ClassVar[str | None] = "Give Python that parses and uses only permitted modules."
    stages: ClassVar[tuple[Stage, ...]] = ANSWER_STAGES

    allow: list[str] = []
    deny: list[str] = []
    required: bool = False

    def find(self, subject: Subject) -> Iterator[Finding]:
        programs = subject.shared(_programs)
        if self.required and not programs and not subject.silent:
            yield subject.finding("The output holds no Python.")
        for program in programs:
            if program.error:
                yield program.error
            for node, module in _imports(program.tree):
                if problem := self._problem(module):
                    yield program.finding(f"The code imports {problem}.", node)

    def _problem(self, module: str) -> str | None:
        def listed(names: list[str]) -> str | None:
            return next((name for name in names if f"{module}.".startswith(f"{name}.")), None)

        if denied := listed(self.deny):
            return f"`{denied}`, which is on the deny list"
        package = module.partition(".")[0]
        if package in sys.stdlib_module_names or listed(self.allow):
            return None
        return f"`{package[:80]}`, which is neither in the standard library nor allowed"


class PythonLoops(Check):
    """Loops, comprehensions included, nest no deeper than `max_depth`."""

    dimension: ClassVar[str] = "code"
    stages: ClassVar[tuple[Stage, ...]] = ANSWER_STAGES

    max_depth: Annotated[int, Meta(ge=1)] = 3

    def find(self, subject: Subject) -> Iterator[Finding]:
        for program in subject.shared(_programs):
            pending: list[tuple[ast.AST, int]] = [(program.tree, 0)] if program.tree else []
            while pending:
                node, depth = pending.pop()
                if isinstance(node, ast.For | ast.AsyncFor | ast.While):
                    depth += 1
                depth += len(getattr(node, "generators", ()))
                if depth > self.max_depth and isinstance(node, ast.stmt | ast.expr):
                    yield program.finding(f"Loops nest more than {self.max_depth} deep.", node)
                else:
                    pending += [(child, depth) for child in ast.iter_child_nodes(node)]


def _programs(subject: Subject) -> list[_Program]:
    programs, size = [], 0
    for holder in code_holders(subject, _ARGUMENT_NAMES):
        fences = split_fences(holder)[0]
        blocks = [
            code
            for language, code in fences
            if language in _LANGUAGES or (not language and _LOOKS_LIKE_CODE.search(code.text))
        ]
        bare = _LOOKS_LIKE_CODE.search(holder.text) or _STARTS_AS_CODE.match(holder.text)
        size += len(holder.text) if bare or blocks else 0
        if size > MAX_CHARS:
            raise Undecided(f"there are over {MAX_CHARS:,} characters of Python")
        # Bare code may hold a fence in a string; then it parses as a whole.
        if bare and (whole := _parse(holder)).tree:
            programs.append(whole)
        elif bare and not fences:
            code = holder.rewrite(_PROSE_LINE, "")
            # Code that is all indented under prose is an outline, more often than a program.
            lines = _LOOKS_LIKE_CODE.finditer(code.text)
            if code is holder or any(not line[0][0].isspace() for line in lines):
                programs.append(_parse(code))
        else:
            programs += map(_parse, blocks)
    return programs


def _parse(code: View) -> _Program:
    program = _Program(code)
    if program.tree:
        return program
    # An excerpt may be indented, or come from a notebook or the interactive prompt.
    if code.text.lstrip().startswith(">>>"):
        code = code.rewrite(_NOT_TYPED, "")
    code = code.rewrite(_NOTEBOOK_LINE, "")
    first = next((line for line in code.text.splitlines() if line.strip()), "")
    if indent := len(first) - len(first.lstrip(" \t")):
        code = code.rewrite(re.compile(rf"(?m)^[ \t]{{1,{indent}}}"), "")
    return program if code is program.code else _Program(code)


def _imports(tree: ast.Module | None) -> Iterator[tuple[ast.stmt | ast.expr, str]]:
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            yield from ((node, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ((node, f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            module = node.args[0].value
            if name in _IMPORTERS and isinstance(module, str) and not module.startswith("."):
                yield node, module
