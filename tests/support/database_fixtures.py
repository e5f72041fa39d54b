"""A real PostgreSQL, and a database URL for each kind that Remand supports."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from remand.schemas.errors import RemandError


class Postgres:
    """PostgreSQL won't run as root, so for root it runs as `nobody`."""

    def __init__(self, folder):
        from remand.streams.local.children import free_port

        self.port = free_port()
        self._folder = folder
        self._as_user = {"cwd": folder}
        self._programs = _programs(folder)
        if os.geteuid() == 0:
            self._as_user |= {"user": "nobody", "extra_groups": []}
            shutil.chown(folder, "nobody")
        options = [
            "--auth=trust",
            "--username=remand",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        ]
        command = [self._programs / "initdb", *options, "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_user)

    def url(self, database="postgres"):
        return f"postgresql://remand@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        import psycopg

        name = f"t{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        from remand.streams.local.children import await_ready, start_child

        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"]
        command = [self._programs / "postgres", "-D", "data", "-p", str(self.port)]
        log = self._folder / "log"
        with log.open("ab") as file:
            command += [f"--{setting}" for setting in settings]
            self._server = start_child(command, stdout=file, stderr=file, **self._as_user)
        await_ready("PostgreSQL", self._server, self._answers, log)

    def stop(self):
        self._server.send_signal(signal.SIGINT)
        self._server.wait(120)

    def _answers(self):
        import psycopg

        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True


def _programs(folder):
    from remand.programs import conda_prefix
    from remand.schemas.folders import cache_path

    installed = shutil.which("postgres")
    if installed and (Path(installed).resolve().parent / "initdb").exists():
        return Path(installed).resolve().parent
    if os.geteuid() != 0:
        return conda_prefix("postgresql") / "bin"
    # Root's cache is closed to `nobody`, and an installed PostgreSQL can't be moved. So it is
    # installed again in the server's folder, from the downloads that the cache keeps.
    downloads = cache_path() / "conda"
    downloads.mkdir(parents=True, exist_ok=True)
    (folder / "conda").symlink_to(downloads)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REMAND_CACHE_DIR", str(folder))
        return conda_prefix("postgresql") / "bin"


@pytest.fixture(scope="session")
def postgres():
    # Not under pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="remand-postgres-") as folder:
        try:
            server = Postgres(Path(folder))
        except RemandError as error:
            pytest.skip(str(error))
        server.start()
        yield server
        server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'audit.db'}"
    return request.getfixturevalue("postgres").new_database()
