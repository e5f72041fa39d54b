"""The spool: outcomes on the device's disk, in order, until Kafka has them."""

import shutil
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from remand.schemas.errors import RemandError
from remand.schemas.folders import private_file, private_folder

FORMAT = 1
# Removing entries takes disk space too, so a spool that filled the disk could never drain.
DISK_RESERVE_BYTES = 32 * 1024**2

_SCHEMA = f"""
BEGIN;
CREATE TABLE entries (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    verdict_id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    value BLOB NOT NULL
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SpoolFull(RemandError):
    """An outcome was not stored. What the spool already holds is safe."""


class Entry(NamedTuple):
    """One event's outcome. `kind` is verdict or escalation, and `value` is its JSON."""

    sequence: int
    verdict_id: str
    kind: str
    value: bytes


class Spool:
    """A bounded queue in SQLite, for one process and any number of its threads."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self._path = folder / "spool.db"
        self._limit_bytes = limit_bytes
        self._lock = threading.Lock()
        self._owner = FileLock(folder / "spool.lock", timeout=0, thread_local=False)
        try:
            private_folder(folder)
            self._owner.acquire()
            self._database = _open(private_file(self._path))
            self.entries, self.bytes = self._measure("1")
            self._last: int = self._database.execute(
                "SELECT coalesce(max(seq), 0) FROM sqlite_sequence"
            ).fetchone()[0]
        except Timeout:
            raise RemandError(f"another process is using the spool in {folder}") from None
        except (OSError, sqlite3.Error) as error:
            self._owner.release()
            raise RemandError(f"can't open the spool {self._path}: {error}") from error

    def add(self, verdict_id: str, kind: str, encode: Callable[[int], bytes]) -> Entry:
        """Store `encode(sequence)`, and return once it would survive a power cut.

        If an entry with this id is still waiting, that one is returned and nothing is stored.
        """
        with self._lock:
            try:
                waiting = self._database.execute(
                    "SELECT * FROM entries WHERE verdict_id = ?", [verdict_id]
                ).fetchone()
                if waiting:
                    return Entry(*waiting)
                entry = Entry(self._last + 1, verdict_id, kind, encode(self._last + 1))
                self.check_room(len(entry.value))
                # A write that fails may still have reached the disk, so its number isn't reused.
                self._last += 1
                self._database.execute("INSERT INTO entries VALUES (?, ?, ?, ?)", entry)
            except (OSError, sqlite3.Error) as error:
                raise SpoolFull(
                    f"can't write to the spool {self._path} ({error}): is its disk full?"
                ) from error
            self.entries += 1
            self.bytes += len(entry.value)
            return entry

    def check_room(self, size_bytes: int) -> None:
        """Raises SpoolFull unless an entry of this size would fit."""
        if self.bytes + size_bytes > self._limit_bytes:
            raise SpoolFull(
                f"the spool is full: {self.entries} outcomes await Kafka, and {size_bytes} more "
                f"bytes would pass edge.spool_bytes ({self._limit_bytes})"
            )
        if shutil.disk_usage(self._path.parent).free < size_bytes + DISK_RESERVE_BYTES:
            raise SpoolFull(f"the disk that holds the spool {self._path} is full")

    def oldest(self, after: int = 0, count: int = 500, size_bytes: int = 2**20) -> list[Entry]:
        """The first entries past sequence `after`, up to `count` or about `size_bytes`."""
        found = []
        with self._lock:
            rows = self._database.execute(
                "SELECT * FROM entries WHERE sequence > ? ORDER BY sequence LIMIT ?", [after, count]
            )
            for row in rows:
                found.append(Entry(*row))
                size_bytes -= len(found[-1].value)
                if size_bytes <= 0:
                    break
            rows.close()
        return found

    def remove(self, through: int) -> None:
        """Forget every entry up to and including this sequence."""
        with self._lock:
            entries, size_bytes = self._measure(f"sequence <= {through:d}")
            self._database.execute("DELETE FROM entries WHERE sequence <= ?", [through])
            self.entries -= entries
            self.bytes -= size_bytes

    def close(self) -> None:
        with self._lock:
            self._database.close()
            self._owner.release()

    def _measure(self, condition: str) -> tuple[int, int]:
        entries, size_bytes = self._database.execute(
            f"SELECT count(*), coalesce(sum(length(value)), 0) FROM entries WHERE {condition}"
        ).fetchone()
        return entries, size_bytes


def _open(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    found = database.execute("PRAGMA user_version").fetchone()[0]
    if found not in (0, FORMAT):
        database.close()
        raise sqlite3.DatabaseError(f"it has format {found}, from a later release of Remand")
    # Give space back to the disk as entries leave. This takes effect only on a new file.
    database.execute("PRAGMA auto_vacuum = FULL")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA journal_size_limit = 8388608")
    database.execute("PRAGMA synchronous = FULL")
    if not found:
        database.executescript(_SCHEMA)
    return database
