"""Create the tables of the audit store and the corrector."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, Text, text

revision = "1"
down_revision = None


def _key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any = Text, index: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, index=index)


def upgrade() -> None:
    op.create_table(
        "verdicts",
        _key("verdict_id"),
        _key("revision", Integer),
        _required("event_id", index=True),
        Column("trace_id", Text),
        Column("root_id", Text),
        _required("at", Double, index=True),
        *map(_required, ("agent", "policy_name", "verdict", "reason", "tier", "basis")),
        _required("spot_check"),
        _required("probability", Double),
        Column("queue", Text),
        _required("week", Integer),
        Column("draw", Double),
        _required("usd", Double),
        _required("body"),
    )
    op.create_index("ix_verdicts_agent", "verdicts", ["agent", "at"])
    op.create_index("ix_verdicts_verdict", "verdicts", ["verdict", "at"])
    for name, columns in {
        "trace_id": ["trace_id"],
        "root_id": ["root_id"],
        "queue": ["at", "queue"],
        "draw": ["week", "draw"],
    }.items():
        where = text(f"{name} IS NOT NULL")
        op.create_index(
            f"ix_verdicts_{name}", "verdicts", columns, sqlite_where=where, postgresql_where=where
        )
    op.create_table(
        "tallies",
        _key("hour", Double),
        *map(_key, ("agent", "policy_name", "verdict", "basis", "spot_check")),
        _key("probability", Double),
        _key("queue"),
        _required("total", BigInteger),
        _required("usd", Double),
    )
    op.create_table(
        "labels",
        _key("label_id"),
        _required("verdict_id", index=True),
        _required("revision", Integer),
        _required("at", Double, index=True),
        _required("label"),
        Column("queue", Text),
        _required("body"),
    )
    op.create_table(
        "corrections",
        _key("correction_id"),
        _key("status"),
        _required("chain_id", index=True),
        _required("verdict_id", index=True),
        _required("at", Double, index=True),
        _required("body"),
    )
    op.create_table(
        "dead_letters",
        _key("letter_id"),
        Column("event_id", Text, index=True),
        Column("trace_id", Text, index=True),
        _required("cause"),
        _required("at", Double, index=True),
        _required("body"),
    )
    op.create_table("redrives", _key("letter_id"), _required("at", Double))
    op.create_table(
        "correction_claims",
        _key("verdict_id"),
        _required("position"),
        _required("claimed_at", Double, index=True),
    )
    op.create_table(
        "correction_steps",
        _key("request_id"),
        _required("parent_key", index=True),
        _required("request", LargeBinary),
        _required("due_at", Double, index=True),
        Column("settled_by", Text),
    )
