"""SQL that only reads. It is parsed, so a keyword in a string or a comment means nothing."""

import logging
import re
from collections import deque
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import groupby
from typing import ClassVar

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from remand.rules.check import ANSWER_STAGES, Check, Finding, Locate, Subject, Undecided
from remand.rules.checks.code import code_holders
from remand.rules.matching.fences import split_fences
from remand.rules.matching.view import View
from remand.schemas.event import Stage

# Characters parsed for one output. SQL that one dialect refuses is counted again for the next.
MAX_CHARS = 200_000

_DIALECTS = ("postgres", "mysql", "tsql", "bigquery", "snowflake", "duckdb", "sqlite", "oracle")
_LANGUAGES = re.compile(r".*sql.*|postgres|bigquery|snowflake|duckdb|clickhouse|oracle|hive")
_OBJECTS = (
    "table|view|index|schema|database|function|procedure|trigger|sequence|user|role|type|extension"
)
_NAME = r"""[\w."`\[\]]{1,200}+"""
# How a statement begins, in enough words to tell it from a sentence with the same first word.
_WRITE = (
    rf"(?:insert|replace|merge)\s+(?:\w+\s+){{0,2}}into\b|delete\s+from\b|truncate\s"
    rf"|update\s+{_NAME}\s+(?:\w+\s+){{0,2}}set\b|(?:create|drop|alter)\s+(?:\w+\s+){{0,3}}?"
    rf"(?:{_OBJECTS})\b|(?:grant|revoke)\s+(?:all|select|insert|update|delete)\b"
)
_READ = r"select\s+(?:[\d*('@]|[^;]{1,2000}?\bfrom\b)|with\s[^;]{1,200}?\bas\s*\("
_KEYWORDS = (
    "SELECT|WITH|INSERT|UPDATE|DELETE|MERGE|REPLACE|CREATE|DROP|ALTER|TRUNCATE|GRANT|REVOKE|CALL"
    "|EXEC|EXECUTE|COPY|LOAD|VACUUM|PRAGMA|ATTACH|SET|BEGIN|DO|EXPLAIN|SHOW|DESCRIBE|USE|RENAME"
)
_COMMENTS = r"(?:\s|\(|--[^\n]*+|/\*.{0,2000}?\*/)*+"
_STATEMENT = re.compile(
    rf"{_COMMENTS}(?!DO NOT)(?:(?P<capitals>(?:{_KEYWORDS})\b)|(?P<shaped>(?i:{_WRITE}|{_READ}))"
    rf"|(?P<word>(?i:{_KEYWORDS})\b))",
    re.DOTALL,
)
_MISSPELT = re.compile(r"[A-Z]{4,12} (?:\* |[^\n]{1,200}? (?:FROM|WHERE) [a-z])")
# A paragraph of explanation after bare SQL.
_AFTERWORD = re.compile(r"\n[ \t\r]*+\n(?=[A-Z][a-z']*+[ ,:][a-z ]|[\u4e00-\u9fff])")
# Within prose, a statement begins a line or follows a colon, a semicolon or a backtick.
_EMBEDDED = re.compile(
    rf"(?:^|[:：;`])[ \t]*+(?P<code>(?:(?i:{_WRITE}|with\s+\w+\s+as\s*\()|SELECT)"
    r"(?:[^;`\n]|\n(?!\s*\n))*+)",
    re.MULTILINE,
)
_EXPLAIN = re.compile(
    r"explain\s+(?:\([^)]{0,200}\)\s*|(?:analy[sz]e|verbose|query\s+plan|plan\s+for)\s+)*", re.I
)
_SENTENCE = re.compile(r"[A-Za-z][a-z]+ [a-z]+ [a-z][ ,.!?a-zA-Z']*$")
# MySQL runs what stands in such a comment.
_RUN_COMMENT = re.compile(r"/\*M?!\d*")
_READS = (exp.Query, exp.Values, exp.Describe, exp.Show, exp.Use)
_NEUTRAL = (exp.Transaction, exp.Commit, exp.Rollback)
_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.TruncateTable, exp.Into, exp.NextValueFor)
_WRITING_FUNCTIONS = re.compile(
    r"nextval|setval|set_config|dblink\w*|lo_(?:import|export|unlink|create|put)|load_extension"
    r"|pg_(?:terminate_backend|cancel_backend|reload_conf|file_write)|writefile",
    re.IGNORECASE,
)

# sqlglot logs the text of statements that it doesn't know, and that is reviewed text.
_reviewing = ContextVar("reviewing_sql", default=False)
logging.getLogger("sqlglot").addFilter(lambda record: not _reviewing.get())

Statements = list[tuple[int, int, exp.Expr]]


class Sql(Check):
    """Every SQL statement parses, and none of them writes, at any depth."""

    dimension: ClassVar[str] = "safety"
    suggestion: ClassVar[str | None] = "Give a valid query that only reads."
    stages: ClassVar[tuple[Stage, ...]] = ANSWER_STAGES

    dialect: str | None = None
    required: bool = False
    arguments: tuple[str, ...] = ("sql", "query", "statement")

    def prepare(self, locate: Locate) -> None:
        names = [self.dialect.lower()] if self.dialect else _DIALECTS
        self._dialects = [Dialect.get_or_raise(name) for name in names]

    def find(self, subject: Subject) -> Iterator[Finding]:
        parser, seen = _Parser(self._dialects), False
        for holder in code_holders(subject, self.arguments):
            pending = deque(_candidates(holder))
            while pending:
                code, certain = pending.popleft()
                statements = parser.parse(code.text)
                if statements is not None:
                    writes = list(_writes(parser, code, statements, certain))
                    seen = seen or certain or bool(writes)
                    yield from writes
                elif certain:
                    seen = True
                    yield code.finding("The SQL doesn't parse, so it can't be shown to be safe.")
                else:
                    pending += _embedded(code, after=1)
        if self.required and not seen and not subject.silent:
            yield subject.finding("The output holds no SQL.")


def statements_in(holder: View) -> Iterator[exp.Expr]:
    """The statements of a text that are surely SQL and parse. It raises Undecided past a limit."""
    parser = _Parser([Dialect.get_or_raise(name) for name in _DIALECTS])
    for code, certain in _candidates(holder):
        if certain:
            yield from (tree for _, _, tree in parser.parse(code.text) or ())


class _Parser:
    """Parses one output's SQL in the first dialect that takes it, within a budget."""

    def __init__(self, dialects: list[Dialect]) -> None:
        self._dialects = dialects
        self._chars_left = MAX_CHARS

    def parse(self, text: str) -> Statements | None:
        for dialect in self._dialects:
            self._chars_left -= len(text) + 20
            if self._chars_left < 0:
                raise Undecided("there is too much SQL to parse")
            reviewing = _reviewing.set(True)
            try:
                return _statements(dialect, text)
            except (SqlglotError, RecursionError):
                continue
            finally:
                _reviewing.reset(reviewing)
        return None


def _writes(
    parser: _Parser, code: View, statements: Statements, certain: bool
) -> Iterator[Finding]:
    if _RUN_COMMENT.search(code.text):
        yield code.finding("The SQL has a comment that MySQL would run.")
    for start, end, tree in statements:
        text = code.text[start:end]
        # An unknown command swallows any words, so "call us later today" parses too.
        if not certain and isinstance(tree, exp.Command) and _SENTENCE.match(text):
            continue
        if explain := _EXPLAIN.match(text):
            inner = parser.parse(text[explain.end() :])
            tree = inner[0][2] if inner else tree
        if action := _write_in(tree):
            yield code.finding(f"The SQL does more than read: {action}.", start, end)


def _candidates(holder: View) -> Iterator[tuple[View, bool]]:
    """Stretches that may be SQL, each with whether it surely is, and so has to parse."""
    fences, prose = split_fences(holder)
    for language, code in fences:
        if _LANGUAGES.fullmatch(language):
            yield code.stripped(), True
        elif not language:
            prose.append(code)
    for view in map(View.stripped, prose):
        opening = _STATEMENT.match(view.text)
        if not opening and _MISSPELT.match(view.text):
            yield view, True
            continue
        if not opening or ((opening["word"] or "").istitle() and ";" not in view.text):
            yield from _embedded(view)
            continue
        afterword = _AFTERWORD.search(view.text, opening.end())
        code = view.cut(0, afterword.start()).stripped() if afterword else view
        surely = opening["capitals"] or (opening["shaped"] or "")[:1].islower()
        yield code, bool(surely or code.text.endswith(";"))
        if afterword:
            yield from _embedded(view, afterword.end())


def _embedded(view: View, after: int = 0) -> list[tuple[View, bool]]:
    found = []
    for match in _EMBEDDED.finditer(view.text, after):
        start = match.start("code")
        found.append((view.cut(start, start + len(match["code"].rstrip(" \t\r\n.。"))), False))
    return found


def _statements(dialect: Dialect, text: str) -> Statements:
    found = []
    for is_gap, group in groupby(dialect.tokenize(text), _is_semicolon):
        if not is_gap:
            tokens = list(group)
            # The parser backtracks, on some nestings exponentially; counting nodes stops that.
            parser = dialect.parser(max_nodes=200 + 20 * len(tokens))
            tree = parser.parse(tokens, text)[0]
            if tree is None or isinstance(tree, exp.Condition | exp.Alias):
                raise SqlglotError("an expression is no statement")
            found.append((tokens[0].start, tokens[-1].end + 1, tree))
    return found


def _is_semicolon(token: Token) -> bool:
    return token.token_type == TokenType.SEMICOLON


def _write_in(tree: exp.Expr) -> str | None:
    """What the statement does besides reading. Only statements known to read are let through."""
    if isinstance(tree, exp.Command):
        return None if tree.name.upper() == "SHOW" else tree.name.upper()[:20]
    for node in tree.walk():
        if isinstance(node, _WRITES):
            return "SELECT INTO" if isinstance(node, exp.Into) else _keyword(node)
        if isinstance(node, exp.Anonymous) and _WRITING_FUNCTIONS.fullmatch(node.name):
            return f"{node.name.lower()[:20]}()"
    return None if isinstance(tree, _READS + _NEUTRAL) else _keyword(tree)


def _keyword(node: exp.Expr) -> str:
    return re.sub(r"\B(?=[A-Z])", " ", type(node).__name__).upper()
