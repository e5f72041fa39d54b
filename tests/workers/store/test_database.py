import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import alembic.command
import alembic.config
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, text

from remand.schemas.config.root import Config
from remand.schemas.errors import ConfigError
from remand.workers.store import backfill, database, tables
from remand.workers.store.database import DatabaseUnavailable, open_database
from remand.workers.store.store import AuditStore
from tests.support import traffic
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


def released_database(url, revision, *records):
    """As an earlier release left it: the records in the tables and columns that it had."""
    with closing(AuditStore(Config(database_url=url))) as store:
        store.add(records)
        with store.transaction() as connection:
            rows = {
                t.name: connection.execute(t.select()).all() for t in tables.metadata.sorted_tables
            }
            tables.metadata.drop_all(connection)
            connection.execute(text(f"DROP TABLE {database.VERSION_TABLE}"))
            settings = alembic.config.Config(
                attributes={"connection": connection, "version_table": database.VERSION_TABLE}
            )
            settings.set_main_option("script_location", str(database.MIGRATIONS))
            alembic.command.upgrade(settings, revision)
            (old := MetaData()).reflect(connection)
            for table in old.sorted_tables:
                if kept := [
                    {c.name: getattr(r, c.name) for c in table.c} for r in rows.get(table.name, ())
                ]:
                    connection.execute(table.insert(), kept)
    return rows


@pytest.mark.parametrize("revision", ["1", "2"])
def test_a_released_database_ends_up_as_if_it_were_stored_today(
    database_url, revision, monkeypatch
):
    records = traffic.everything(outputs=40)
    expected = released_database(database_url, revision, *records)
    monkeypatch.setattr(backfill, "_BATCH", 9)
    with closing(AuditStore(Config(database_url=database_url))) as upgraded:
        assert differences(upgraded) == []
        with upgraded.transaction() as connection:
            assert backfill.incomplete_before(connection)
            assert rounded(connection.execute(tables.trends.select())) == rounded(
                expected["trends"]
            )
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(lambda _: list(backfill.fill_in(upgraded.engine)), range(3)))
        with upgraded.transaction() as connection:
            for table in tables.metadata.sorted_tables:
                rows = connection.execute(table.select()).all()
                assert rounded(rows) == rounded(expected[table.name]), table.name


def rounded(rows):
    return {tuple(round(v, 6) if isinstance(v, float) else v for v in row) for row in rows}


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
