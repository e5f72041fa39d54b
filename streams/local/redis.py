"""A real Redis server on loopback."""

import subprocess
import tempfile
from pathlib import Path
from typing import Self

from remand.programs import conda_prefix
from remand.streams.local.children import (
    LOOPBACK,
    await_ready,
    free_port,
    start_child,
    stop_child,
)


class LocalRedis:
    """Keeps nothing on disk: all that Remand puts in Redis can be had again."""

    def __init__(self, port: int = 0) -> None:
        self.port = port or free_port()
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"redis://{LOOPBACK}:{self.port}"

    def start(self) -> None:
        """Returns once the server accepts connections. Does nothing if it runs already."""
        if self.process:
            return
        program = conda_prefix("redis-server") / "bin" / "redis-server"
        options = ["--bind", LOOPBACK, "--port", str(free_port(self.port)), "--save", ""]
        memory = ["--maxmemory", "256mb", "--maxmemory-policy", "volatile-lru"]
        with tempfile.NamedTemporaryFile(prefix="redis-", suffix=".log") as sink:
            log = Path(sink.name)
            # An empty folder, so that no stray dump.rdb is loaded.
            with tempfile.TemporaryDirectory() as folder:
                server = start_child([program, *options, *memory], stdout=sink, cwd=folder)
                await_ready("Redis", server, lambda: b"Ready to accept" in log.read_bytes(), log)
        self.process = server

    def stop(self) -> None:
        if self.process:
            stop_child(self.process, grace_s=0)
            self.process = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
