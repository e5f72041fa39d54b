"""The one thread on which the referee does its heavy work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# Set by a caller whose case must not wait behind others, to run its steps elsewhere.
chosen_threads: ContextVar[Executor | None] = ContextVar("remand_chosen_threads", default=None)


class CpuThread:
    """Keeps the event loop free for the judges. A cancelled case's queued steps never start."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="remand-referee")

    async def run(self, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        loop = asyncio.get_running_loop()
        threads = chosen_threads.get() or self._executor
        return await loop.run_in_executor(threads, partial(step, *args, **kwargs))

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
