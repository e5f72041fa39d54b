"""Child processes that never outlive their parent."""

import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from remand.schemas.errors import RemandError

LOOPBACK = "127.0.0.1"


def start_child(argv: Sequence[str | Path], **options: Any) -> subprocess.Popen[Any]:
    """Popen, for a child that is killed when this process ends, even by SIGKILL.

    The child has a process group of its own, so Ctrl-C reaches only the parent, which can then
    stop its children in order. The group is led by a shell that waits for our end of a pipe to
    close. Linux's parent-death signal would fire when the starting *thread* ends.
    """
    guard = subprocess.Popen(
        ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    try:
        options.setdefault("stdin", subprocess.DEVNULL)
        child = subprocess.Popen(argv, process_group=guard.pid, **options)
    except BaseException:
        guard.communicate()
        raise

    def release_guard() -> None:
        child.wait()
        guard.communicate()

    threading.Thread(target=release_guard, name="remand-child", daemon=True).start()
    return child


def stop_child(child: subprocess.Popen[Any], grace_s: float = 30) -> None:
    """Ask the child to end, and kill it if it hasn't after `grace_s`."""
    child.terminate()
    try:
        child.wait(grace_s)
    except subprocess.TimeoutExpired:
        pass
    finally:
        child.kill()
        child.wait()


def await_ready(
    name: str, child: subprocess.Popen[Any], ready: Callable[[], bool], log: Path
) -> None:
    """Wait for a server to come up. If it doesn't, fail with the end of its log."""
    deadline = time.monotonic() + 300
    try:
        while not ready():
            if (child.poll() is not None and not ready()) or time.monotonic() > deadline:
                ending = log.read_text(errors="replace")[-1500:]
                raise RemandError(f"{name} did not start. {log} ends:\n{ending}")
            time.sleep(0.05)
    except BaseException:
        stop_child(child, grace_s=0)
        raise


def free_port(wanted: int = 0) -> int:
    """The wanted loopback port if nothing listens on it, or any free one for 0."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, wanted))
        except (OSError, OverflowError) as error:
            raise RemandError(
                f"can't listen on port {wanted}: {error}. Choose another with --port, "
                "where 0 picks a free one"
            ) from error
        if not wanted:
            # A server takes seconds to start. A closed connection leaves the port in TIME_WAIT,
            # so for a minute the kernel gives it only to a server that asks for it by number.
            probe.listen()
            with socket.create_connection(probe.getsockname()):
                probe.accept()[0].close()
        return int(probe.getsockname()[1])
