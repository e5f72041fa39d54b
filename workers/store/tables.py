"""The tables as they stand after the last migration. Times are seconds since the epoch.

Each `body` is the whole record as JSON, which escapes what a database would refuse. The other
columns exist to find and count records.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
)

from remand.schemas.identity import digest

# The columns that the console filters verdicts by, those that usually narrow most first.
FILTERED = ("agent", "reason", "tier", "verdict", "policy_name")

_STEPS_FOUND_BY = ("agent", "chain_id", "turn_hash", "feedback_hash", "answer_hash")
_MAX_KEY = 200


def as_key(value: str) -> str:
    """Text that PostgreSQL can store and index: short, and free of NUL. Distinct texts stay so."""
    if len(value) <= _MAX_KEY and "\0" not in value:
        return value
    return value[: _MAX_KEY - 40].replace("\0", "\ufffd") + "~" + digest(value)


class Key(TypeDecorator[str]):
    """A name or id that came from outside. Look-ups go through `as_key` too, so they match."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else as_key(value)


def _index_where_set(name: str, column: str, *columns: str) -> Index:
    where = text(f"{column} IS NOT NULL")
    return Index(name, *(columns or [column]), sqlite_where=where, postgresql_where=where)


def _counts(*names: str) -> list[Column[int]]:
    return [Column(name, BigInteger, nullable=False) for name in names]


metadata = MetaData()

verdicts = Table(
    "verdicts",
    metadata,
    Column("verdict_id", Key, primary_key=True),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("event_id", Key, nullable=False, index=True),
    Column("trace_id", Key),
    Column("root_id", Key),
    Column("at", Double, nullable=False, index=True),
    Column("agent", Key, nullable=False),
    Column("policy_name", Key, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("reason", Key, nullable=False),
    Column("tier", Text, nullable=False),
    Column("basis", Text, nullable=False),
    Column("spot_check", Text, nullable=False),
    Column("probability", Double, nullable=False),
    Column("queue", Text),
    Column("week", Integer, nullable=False),
    Column("draw", Double),
    Column("usd", Double, nullable=False),
    Column("body", Text, nullable=False),
    Column("conversation_id", Key),
    Column("priority", Double),
    Column("rolled_up", Boolean, nullable=False, server_default=false()),
    *(Index(f"ix_verdicts_{name}", name, "at") for name in FILTERED),
    _index_where_set("ix_verdicts_trace_id", "trace_id"),
    _index_where_set("ix_verdicts_root_id", "root_id"),
    _index_where_set("ix_verdicts_queue", "queue", "at", "queue"),
    _index_where_set("ix_verdicts_draw", "draw", "week", "draw"),
    _index_where_set("ix_verdicts_conversation_id", "conversation_id", "conversation_id", "at"),
    _index_where_set("ix_verdicts_priority", "priority", "agent", "queue", "priority"),
)

# Hourly counts of first verdicts, written with them, so that no estimate reads every verdict.
tallies = Table(
    "tallies",
    metadata,
    Column("hour", Double, primary_key=True),
    Column("agent", Key, primary_key=True),
    Column("policy_name", Key, primary_key=True),
    Column("verdict", Text, primary_key=True),
    Column("basis", Text, primary_key=True),
    Column("spot_check", Text, primary_key=True),
    Column("probability", Double, primary_key=True),
    Column("queue", Text, primary_key=True),
    Column("total", BigInteger, nullable=False),
    Column("usd", Double, nullable=False),
)

day_tallies = Table(
    "day_tallies",
    metadata,
    Column("day", Double, primary_key=True),
    *(
        Column(column.name, column.type, primary_key=column.primary_key, nullable=False)
        for column in tallies.c[1:]
    ),
    sqlite_with_rowid=False,
)

# What the charts show. `doubted` counts INCONCLUSIVE verdicts, and `retries` correction requests.
trends = Table(
    "trends",
    metadata,
    Column("hour", Double, primary_key=True),
    Column("agent", Key, primary_key=True),
    *_counts("outputs", "failed", "doubted", "retries", "corrected"),
    Column("usd", Double, nullable=False),
    Index("ix_trends_agent", "agent", "hour"),
    sqlite_with_rowid=False,
)

# First verdicts under each of their causes, by the hour and again by the day: `span` says which.
causes = Table(
    "causes",
    metadata,
    Column("agent", Key, primary_key=True),
    Column("span", Integer, primary_key=True, autoincrement=False),
    Column("start", Double, primary_key=True, index=True),
    Column("kind", Key, primary_key=True),
    Column("name", Key, primary_key=True),
    *_counts("outputs", "failed"),
    sqlite_with_rowid=False,
)

# `score` is the sum of the `scored` scores.
criteria = Table(
    "criteria",
    metadata,
    Column("agent", Key, primary_key=True),
    Column("hour", Double, primary_key=True, index=True),
    Column("name", Key, primary_key=True),
    *_counts("scored"),
    Column("score", Double, nullable=False),
    sqlite_with_rowid=False,
)

# Leads from a cause to its verdicts.
cases = Table(
    "cases",
    metadata,
    Column("kind", Key, primary_key=True),
    Column("name", Key, primary_key=True),
    Column("at", Double, primary_key=True, index=True),
    Column("verdict_id", Key, primary_key=True, index=True),
    Column("agent", Key, nullable=False),
    sqlite_with_rowid=False,
)

# Has one row while verdicts from before the roll-ups remain to be read.
backfill = Table("backfill", metadata, Column("before", Double, nullable=False))

labels = Table(
    "labels",
    metadata,
    Column("label_id", Key, primary_key=True),
    Column("verdict_id", Key, nullable=False, index=True),
    Column("revision", Integer, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("label", Text, nullable=False),
    Column("queue", Key),
    Column("body", Text, nullable=False),
)

corrections = Table(
    "corrections",
    metadata,
    Column("correction_id", Key, primary_key=True),
    Column("status", Key, primary_key=True),
    Column("chain_id", Key, nullable=False, index=True),
    Column("verdict_id", Key, nullable=False, index=True),
    Column("at", Double, nullable=False, index=True),
    Column("body", Text, nullable=False),
)

dead_letters = Table(
    "dead_letters",
    metadata,
    Column("letter_id", Key, primary_key=True),
    Column("event_id", Key, index=True),
    Column("trace_id", Key, index=True),
    Column("cause", Key, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("body", Text, nullable=False),
    # Empty where the record names none.
    Column("agent", Key),
    Index("ix_dead_letters_agent", "agent", "at"),
)

# Never pruned: a letter may stay on its topic for longer than the store keeps anything.
redrives = Table(
    "redrives",
    metadata,
    Column("letter_id", Key, primary_key=True),
    Column("at", Double, nullable=False),
)

# Hashes of what was erased. A record that bears one, and came in by `until`, is not stored again.
erasures = Table(
    "erasures",
    metadata,
    Column("mark", Text, primary_key=True),
    Column("until", Double, nullable=False),
)

correction_claims = Table(
    "correction_claims",
    metadata,
    Column("verdict_id", Key, primary_key=True),
    Column("position", Text, nullable=False),
    Column("claimed_at", Double, nullable=False, index=True),
)

correction_steps = Table(
    "correction_steps",
    metadata,
    Column("request_id", Key, primary_key=True),
    Column("parent_key", Key, nullable=False, index=True),
    Column("request", LargeBinary, nullable=False),
    Column("due_at", Double, nullable=False, index=True),
    Column("settled_by", Text),
    Column("asked_at", Double),
    Column("settled_at", Double),
    *(Column(name, Key) for name in (*_STEPS_FOUND_BY, "outcome", "delivered")),
    *(Index(f"ix_correction_steps_{name}", name, "asked_at") for name in _STEPS_FOUND_BY),
)
