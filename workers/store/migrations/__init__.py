"""Alembic migrations. `open_database` runs them."""
