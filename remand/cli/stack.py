"""Run workers as child processes, for `up` and `demo`."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from remand.schemas.errors import RemandError
from remand.streams.local.children import start_child, stop_child


class Children:
    """Named `remand` commands that run until they are stopped together."""

    def __init__(
        self, config_path: Path | None, variables: Mapping[str, str], log: IO[Any] | None = None
    ) -> None:
        self._config = ["--config", str(config_path)] if config_path else []
        self._environment = {**os.environ, **variables}
        self._log = log
        self._running: dict[str, subprocess.Popen[Any]] = {}

    def start(self, name: str, arguments: Sequence[str]) -> None:
        # -P, so that a `remand` folder in the working directory isn't taken for the package.
        command = [sys.executable, "-P", "-m", "remand", *arguments, *self._config]
        self._running[name] = start_child(
            command, env=self._environment, stdout=self._log, stderr=self._log
        )

    def check(self) -> None:
        for name, child in self._running.items():
            if child.poll() is not None:
                raise RemandError(f"the {name} process ended with status {child.returncode}")

    def close(self) -> None:
        for child in self._running.values():
            child.terminate()
        for child in self._running.values():
            stop_child(child)


@contextmanager
def interrupt_on_sigterm() -> Iterator[None]:
    """Let SIGTERM unwind like Ctrl-C, so that children stop in order."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
