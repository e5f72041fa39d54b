import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from remand.schemas.config.root import Config
from remand.schemas.errors import ConfigError
from remand.workers.store import database, tables
from remand.workers.store.database import DatabaseUnavailable, open_database
from remand.workers.store.store import AuditStore
from tests.support.audit import failed
from tests.support.wait import free_port

# Forked after the imports, so that all of them reach the database at the same moment.
OPEN_TOGETHER = """
import multiprocessing, sys
import alembic.command, psycopg
from remand.workers.store.database import open_database

fork = multiprocessing.get_context("fork")
gate = fork.Barrier(4)
start = lambda: (gate.wait(), open_database(sys.argv[1]))
workers = [fork.Process(target=start) for _ in range(4)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
print([worker.exitcode for worker in workers])
"""


def differences(store):
    with store.transaction() as connection:
        options = {"version_table": database.VERSION_TABLE}
        migrated = MigrationContext.configure(connection, opts=options)
        return compare_metadata(migrated, tables.metadata)


def test_migrations_give_the_tables_that_the_code_expects(store):
    assert ScriptDirectory(database.MIGRATIONS).get_current_head() == database.HEAD
    assert differences(store) == []


def test_the_first_releases_database_is_migrated_with_its_rows(store, database_url):
    store.add([verdict := failed()])
    with store.transaction() as connection:
        for name in ("tier", "reason", "policy_name"):
            connection.execute(text(f"DROP INDEX ix_verdicts_{name}"))
        steps = tables.correction_steps
        for index in steps.indexes:
            if len(index.columns) > 1:
                index.drop(connection)
        for column in list(steps.columns)[5:]:
            connection.execute(text(f"ALTER TABLE {steps.name} DROP COLUMN {column.name}"))
        connection.exec_driver_sql("DROP TABLE erasures")
        connection.execute(text(f"UPDATE {database.VERSION_TABLE} SET version_num = '1'"))
    with closing(AuditStore(Config(database_url=database_url))) as upgraded:
        assert upgraded.latest(verdict.verdict_id) == verdict
        assert differences(upgraded) == []


def test_workers_that_start_at_once_all_get_a_migrated_database(database_url):
    exits = subprocess.check_output([sys.executable, "-c", OPEN_TOGETHER, database_url], text=True)
    assert exits.strip() == "[0, 0, 0, 0]"


def test_a_database_of_a_newer_release_is_refused(store, database_url):
    with store.transaction() as connection:
        connection.execute(text(f"UPDATE {database.VERSION_TABLE} SET version_num = '99'"))
    with pytest.raises(ConfigError, match="newer Remand"):
        open_database(database_url)


@pytest.mark.parametrize(
    ("url", "message"),
    [("audit.db", "not a URL"), ("mysql://127.0.0.1/x", "mysql"), ("sqlite://", "needs a file")],
)
def test_an_unusable_url_is_refused_by_cause(url, message):
    with pytest.raises(ConfigError, match=message):
        open_database(url)


def test_a_server_that_is_down_is_reported_without_the_password():
    with pytest.raises(DatabaseUnavailable, match="refused") as caught:
        open_database(f"postgres://remand:hunter2@127.0.0.1:{free_port()}/audit")
    assert "hunter2" not in str(caught.value)


def test_an_encoding_that_cannot_hold_chinese_is_refused(postgres):
    with pytest.raises(ConfigError, match="LATIN1"):
        open_database(postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0"))
