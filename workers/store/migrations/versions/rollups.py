"""Add the roll-ups behind the console's charts, and find verdicts by conversation and cause."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Text, false, text

revision = "5"
down_revision = "4"

_TRAITS = "agent, policy_name, verdict, basis, spot_check, probability, queue"


def _key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _sum(name: str, kind: Any = BigInteger) -> Column[Any]:
    return Column(name, kind, nullable=False)


def upgrade() -> None:
    _add_columns()
    _add_tables()
    _count_history()


def _add_columns() -> None:
    op.add_column("verdicts", Column("conversation_id", Text))
    op.add_column("verdicts", Column("priority", Double))
    op.add_column("verdicts", Column("rolled_up", Boolean, nullable=False, server_default=false()))
    op.add_column("dead_letters", Column("agent", Text))
    op.create_index("ix_dead_letters_agent", "dead_letters", ["agent", "at"])
    op.execute("UPDATE verdicts SET priority = at / 86400 WHERE queue IS NOT NULL")
    for name, columns in {
        "conversation_id": ["conversation_id", "at"],
        "priority": ["agent", "queue", "priority"],
    }.items():
        where = text(f"{name} IS NOT NULL")
        op.create_index(
            f"ix_verdicts_{name}", "verdicts", columns, sqlite_where=where, postgresql_where=where
        )


def _add_tables() -> None:
    op.create_table(
        "day_tallies",
        _key("day", Double),
        *map(_key, ("agent", "policy_name", "verdict", "basis", "spot_check")),
        _key("probability", Double),
        _key("queue"),
        _sum("total"),
        _sum("usd", Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "trends",
        _key("hour", Double),
        _key("agent"),
        *map(_sum, ("outputs", "failed", "doubted", "retries", "corrected")),
        _sum("usd", Double),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_trends_agent", "trends", ["agent", "hour"])
    op.create_table(
        "causes",
        _key("agent"),
        _key("span", Integer),
        _key("start", Double),
        *map(_key, ("kind", "name")),
        *map(_sum, ("outputs", "failed")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_causes_start", "causes", ["start"])
    op.create_table(
        "criteria",
        _key("agent"),
        _key("hour", Double),
        _key("name"),
        _sum("scored"),
        _sum("score", Double),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_criteria_hour", "criteria", ["hour"])
    op.create_table(
        "cases",
        *map(_key, ("kind", "name")),
        _key("at", Double),
        _key("verdict_id"),
        Column("agent", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    for column in ("at", "verdict_id"):
        op.create_index(f"ix_cases_{column}", "cases", [column])
    op.create_table("backfill", Column("before", Double, nullable=False))


def _count_history() -> None:
    """What the columns can tell. The rest takes each verdict's body: see `store/backfill.py`."""
    sqlite = op.get_bind().dialect.name == "sqlite"

    def start(column: str, seconds: int) -> str:
        whole = "CAST({} AS INTEGER)" if sqlite else "floor({})"
        return f"{whole.format(f'{column} / {seconds}')} * {seconds}"

    op.execute(
        f"INSERT INTO day_tallies SELECT {start('hour', 86400)}, {_TRAITS}, sum(total), sum(usd) "
        f"FROM tallies GROUP BY 1, {_TRAITS}"
    )
    op.execute(
        "INSERT INTO trends SELECT hour, agent, sum(outputs), sum(failed), sum(doubted), "
        "sum(retries), sum(corrected), sum(usd) FROM ("
        "SELECT hour, agent, total AS outputs, "
        "CASE verdict WHEN 'FAIL' THEN total ELSE 0 END AS failed, "
        "CASE verdict WHEN 'INCONCLUSIVE' THEN total ELSE 0 END AS doubted, "
        "0 AS retries, 0 AS corrected, usd FROM tallies UNION ALL "
        f"SELECT {start('c.at', 3600)}, v.agent, 0, 0, 0, "
        "CASE c.status WHEN 'requested' THEN 1 ELSE 0 END, "
        "CASE c.status WHEN 'corrected' THEN 1 ELSE 0 END, 0 "
        "FROM corrections c JOIN verdicts v ON v.verdict_id = c.verdict_id AND v.revision = 1"
        ") AS parts GROUP BY hour, agent"
    )
    op.execute(
        "INSERT INTO backfill SELECT coalesce((SELECT max(at) FROM verdicts), 0) "
        "WHERE EXISTS (SELECT 1 FROM verdicts) OR EXISTS (SELECT 1 FROM dead_letters)"
    )
