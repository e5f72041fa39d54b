"""Run a last step before the process ends, in the ways of ending that skip `atexit`."""

import atexit
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn


class BeforeExit:
    """Calls `step` at a normal exit, at `os._exit`, and at a SIGTERM that nobody else handles.

    A process pool ends its workers in the last two ways, and so do some forking servers.
    """

    def __init__(self, step: Callable[[], None], timeout_s: float) -> None:
        self._step, self._timeout_s = step, timeout_s
        self._exit: Callable[[int], NoReturn] | None = None
        atexit.register(step)

    def install(self) -> None:
        if self._exit is None:
            self._exit, os._exit = os._exit, self._exiting
        # Python lets only its main thread set a handler.
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            with suppress(ValueError):
                signal.signal(signal.SIGTERM, self._terminated)

    def _exiting(self, status: int) -> NoReturn:
        assert self._exit
        try:
            self._run_step()
        finally:
            self._exit(status)

    def _terminated(self, number: int, _: object) -> None:
        # A later handler that passes the signal on to this one has taken charge of the exit.
        if signal.getsignal(number) == self._terminated:
            signal.signal(number, signal.SIG_DFL)
            try:
                self._run_step()
            finally:
                os.kill(os.getpid(), number)

    def _run_step(self) -> None:
        """On a thread and with a time limit, since the interrupted code may hold any lock."""
        thread = threading.Thread(target=self._step, name="remand-exit", daemon=True)
        thread.start()
        thread.join(self._timeout_s)
