"""Whether the tables and columns of a query are in the schema that the agent was shown."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from remand.rules.check import Undecided
from remand.rules.matching.view import View
from remand.schemas.content import reviewed_texts
from remand.workers.review.checks.check import Context, Finding, Findings
from remand.workers.review.document.claims import Span
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Claim, Passage

if TYPE_CHECKING:
    from sqlglot import exp

_QUERY = re.compile(r"\bSELECT\b|```\w*sql")
_SCHEMA = re.compile(r"\bcreate\s+table\b[^;]{0,400}", re.IGNORECASE)
_SYSTEM_TABLE = re.compile(r"(?:information_schema|pg_|sqlite_|sys\.|dual$)")
# Databases have these columns and constants without declaring them.
_BUILT_IN = frozenset({"rowid", "rownum", "oid", "ctid", "sysdate", "level"})


class SqlNameCheck:
    def applies(self, document: Document, scored: bool) -> bool:
        return scored and any(_unknown_names(document))

    async def find(self, context: Context) -> Findings:
        return await context.compute(lambda: list(_unknown_names(context.document)))


def _unknown_names(document: Document) -> Iterator[Finding]:
    if (
        not document.has_answer
        or not document.is_small
        or not any(map(_QUERY.search, document.texts))
    ):
        return
    pieces = document.turn.pieces
    schemas = [Passage.at(p, *found.span()) for p in pieces if (found := _SCHEMA.search(p.text))]
    if not schemas:
        return
    # The parser takes a while to import, and most agents write no SQL.
    from remand.rules.checks.sql import statements_in

    known = " ".join(piece.text for piece in pieces).lower()
    with suppress(Undecided):
        for path, text in reviewed_texts(document.event, None):
            for kind, name in _names(list(statements_in(View(path, text)))):
                word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
                if not word.search(known) and (found := word.search(text)):
                    yield Finding(
                        type="sql",
                        effect="fails",
                        claim=Claim(Span(path, found.start(), found[0], found[0]), None),
                        description=f"The schema has no {kind} {found[0][:80]}.",
                        reason="unsupported",
                        suggestion="Use only the tables and columns of the schema.",
                        evidence=schemas[:3],
                    )


def _names(trees: list["exp.Expr"]) -> list[tuple[str, str]]:
    """The tables and columns that are read, less those that the statements make themselves."""
    from sqlglot import exp

    if not all(isinstance(tree, exp.Query) for tree in trees):
        return []
    nodes = [node for tree in trees for node in tree.walk()]
    own = {node.alias.lower() for node in nodes if isinstance(node, exp.Alias)}
    for alias in (node for node in nodes if isinstance(node, exp.TableAlias)):
        own.update(name.lower() for name in (alias.name, *(c.name for c in alias.columns)))
    tables = [node for node in nodes if isinstance(node, exp.Table)]
    if any(not t.name or _SYSTEM_TABLE.match(exp.table_name(t).lower()) for t in tables):
        return []
    # In some dialects a quoted name is a string, and a function's bare argument a unit of time.
    columns = [
        node
        for node in nodes
        if isinstance(node, exp.Column)
        and isinstance(node.this, exp.Identifier)
        and not node.this.quoted
        and not isinstance(
            node.parent,
            exp.Anonymous
            | exp.DateDiff
            | exp.DateAdd
            | exp.DateTrunc
            | exp.TimestampTrunc
            | exp.TimestampDiff,
        )
    ]
    found = [("table", t.name.lower()) for t in tables] + [
        ("column", c.name.lower()) for c in columns
    ]
    return [entry for entry in dict.fromkeys(found) if entry[1] not in own | _BUILT_IN][:64]
