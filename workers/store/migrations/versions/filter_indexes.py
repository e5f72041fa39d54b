"""Index the verdicts for the console's filters on tier, reason and policy."""

from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for column in ("tier", "reason", "policy_name"):
        op.create_index(f"ix_verdicts_{column}", "verdicts", [column, "at"])
