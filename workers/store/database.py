"""Open SQLite or PostgreSQL, and bring its tables up to date."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from remand.schemas.errors import ConfigError, RemandError, require_extra
from remand.schemas.folders import close_to_others, private_file, private_folder

log = logging.getLogger(__name__)

# The last migration. Knowing it spares most processes the import of Alembic.
HEAD = "5"
VERSION_TABLE = "remand_version"
MIGRATIONS = Path(__file__).parent / "migrations"

_RETRY_S = 3.0
_ADVISORY_LOCK = int.from_bytes(b"remand")
# Alembic keeps the running migration in module globals.
_migrating = threading.Lock()


class DatabaseUnavailable(RemandError):
    """The database can't be used now. Trying again later may work."""


class NotMigrated(RemandError):
    """The database is as an earlier release left it."""


def open_database(url: str, *, upgrade: bool = True) -> Engine:
    """An engine on a migrated database. Any number of processes may call this at once.

    Without `upgrade`, one of an earlier release raises NotMigrated, and stays as it is.
    """
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        raise ConfigError("database_url is not a URL such as postgresql://host/name") from None
    backend = address.get_backend_name()
    if backend not in ("sqlite", "postgresql", "postgres"):
        raise ConfigError(f"database_url names {backend}: use sqlite or postgresql")
    with unavailable_on_error():
        return (_open_sqlite if backend == "sqlite" else _open_postgresql)(address, upgrade)


def await_database(opening: Callable[[], Engine], stop: threading.Event) -> Engine | None:
    """For a worker, which may well start before its database. None if it is stopped first."""
    while not stop.is_set():
        try:
            return opening()
        except DatabaseUnavailable as error:
            log.warning("%s; waiting for it", error)
            stop.wait(_RETRY_S)
    return None


@contextmanager
def unavailable_on_error() -> Iterator[None]:
    """Turn the driver's errors into DatabaseUnavailable."""
    try:
        yield
    except DBAPIError as error:
        # Lines after the first can quote the row, and so reviewed text.
        cause = str(error.orig).partition("\n")[0]
        raise DatabaseUnavailable(f"the database can't be used: {cause}") from None
    except PoolTimeout:
        raise DatabaseUnavailable("the database is too busy: no connection came free") from None


def insert_into(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes ON CONFLICT clauses, in the connection's dialect."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _open_sqlite(address: URL, upgrade: bool) -> Engine:
    if address.database in (None, "", ":memory:"):
        raise ConfigError("database_url needs a file, as in sqlite:///audit.db: workers share it")
    path = Path(str(address.database))
    engine = create_engine(address, hide_parameters=True, connect_args={"timeout": 15})
    # Or erased text would stay in the file's free pages.
    event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA secure_delete=ON"))
    try:
        private_folder(path.parent)
        private_file(path)
        for suffix in ("-wal", "-shm"):
            close_to_others(Path(f"{path}{suffix}"))
        # SQLite's own waiting does not cover the change of journal mode.
        with FileLock(f"{path}.lock"), engine.connect() as connection:
            if _needs_migration(connection, upgrade):
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                # The driver would otherwise commit each CREATE on its own.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                _migrate(connection)
    except OSError as error:
        raise ConfigError(f"can't keep a database at {path}: {error.strerror}") from None
    return engine


def _open_postgresql(address: URL, upgrade: bool) -> Engine:
    require_extra("postgres", "psycopg")
    # Without these, a server that vanishes holds a worker for a quarter of an hour.
    defaults = {"connect_timeout": "5", "tcp_user_timeout": "30000", "keepalives_idle": "30"}
    query = {**defaults, **address.query, "client_encoding": "utf8"}
    address = address.set(drivername="postgresql+psycopg", query=query)
    engine = create_engine(address, hide_parameters=True, pool_pre_ping=True)
    with engine.connect() as connection:
        encoding = connection.scalar(text("SHOW server_encoding"))
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise ConfigError(f"the database's encoding is {encoding}: create it with UTF8")
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _ADVISORY_LOCK})
        if _needs_migration(connection, upgrade):
            _migrate(connection)
    return engine


def _needs_migration(connection: Connection, upgrade: bool) -> bool:
    if not inspect(connection).has_table(VERSION_TABLE):
        return True
    version: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if version and int(version) > int(HEAD):
        raise ConfigError(f"a newer Remand has migrated this database to version {version}")
    if version and version != HEAD and not upgrade:
        raise NotMigrated(
            "the tables are of an earlier release, and the first worker of this one migrates them"
        )
    return version != HEAD


def _migrate(connection: Connection) -> None:
    with _migrating:
        from alembic import command, config

        settings = config.Config(
            attributes={"connection": connection, "version_table": VERSION_TABLE}
        )
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, "head")
    connection.commit()
