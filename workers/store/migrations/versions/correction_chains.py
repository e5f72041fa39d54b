"""Record how each correction request ended, and what tells a rerun from a new answer."""

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "3"
down_revision = "2"

_TABLE = "correction_steps"
_FOUND_BY = ("agent", "chain_id", "turn_hash", "feedback_hash", "answer_hash")


def upgrade() -> None:
    for name in ("asked_at", "settled_at"):
        op.add_column(_TABLE, Column(name, Double))
    for name in (*_FOUND_BY, "outcome", "delivered"):
        op.add_column(_TABLE, Column(name, Text))
    for name in _FOUND_BY:
        op.create_index(f"ix_{_TABLE}_{name}", _TABLE, [name, "asked_at"])
