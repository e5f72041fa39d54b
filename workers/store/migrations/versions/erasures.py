"""Keep the marks of erasures, so that reading a topic again brings nothing back."""

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "erasures", Column("mark", Text, primary_key=True), Column("until", Double, nullable=False)
    )
