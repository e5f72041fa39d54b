"""Alembic's entry point. The caller holds the lock and the transaction."""

from alembic import context

# Alembic sets `config` only while it runs this file; a plain import must do nothing.
if hasattr(context, "config"):
    context.configure(**context.config.attributes)
    context.run_migrations()
