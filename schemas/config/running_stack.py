"""Where a running `remand up` has its broker, for other commands with the same data folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

_FILE = "running.json"


class _Stack(msgspec.Struct):
    pid: int
    kafka: str


@contextmanager
def announced(data_path: Path, kafka: str) -> Iterator[None]:
    (path := data_path / _FILE).write_bytes(msgspec.json.encode(_Stack(os.getpid(), kafka)))
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def running_broker(data_path: Path) -> str | None:
    try:
        stack = msgspec.json.decode((data_path / _FILE).read_bytes(), type=_Stack)
        # One that was killed leaves its file behind. Signal 0 only asks whether it is there.
        os.kill(stack.pid, 0)
    except (OSError, msgspec.DecodeError):
        return None
    return stack.kafka
