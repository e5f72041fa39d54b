"""Where the referee does its heavy work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import ContextVar
from functools import partial
from typing import ParamSpec, TypeVar

from remand.workers.runtime.scheduler import Scheduler, current_job

P = ParamSpec("P")
T = TypeVar("T")

# Set by a caller whose case must not wait behind others, to run its steps elsewhere.
chosen_threads: ContextVar[Executor | None] = ContextVar("remand_chosen_threads", default=None)


class CpuThread:
    """Keeps the event loop free for the judges. A cancelled case's queued steps never start."""

    def __init__(self) -> None:
        self.scheduler = Scheduler("remand-referee")

    async def run(self, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        call, threads = partial(step, *args, **kwargs), chosen_threads.get()
        future = threads.submit(call) if threads else self.scheduler.submit(current_job.get(), call)
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        self.scheduler.close()
