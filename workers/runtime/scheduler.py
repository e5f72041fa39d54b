"""Shares the CPU between agents, and keeps small events from waiting behind large ones."""

import itertools
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from remand.schemas.sizes import SIZE_CLASSES, size_class

T = TypeVar("T")

# Urgent steps go first until their agent has had this much more time than the others. Without an
# end to it, an agent that marked every event as an attempt would shut the others out.
_HEAD_START_S = 5.0


class Job(NamedTuple):
    """The review that a step belongs to. A correction's new attempt is `urgent`."""

    agent: str = ""
    size_bytes: int = 0
    urgent: bool = False


# The job of the running coroutine, for code that submits steps without knowing the event.
current_job: ContextVar[Job] = ContextVar("current_job", default=Job())  # noqa: B039


class _Step(NamedTuple):
    number: int
    call: Callable[[], Any]
    future: Future[Any]


@dataclass
class _Lane:
    """The steps of one size class, run one at a time by start-time fair queueing.

    `used_s` is the time that each agent has had, on a clock that stands at `now_s`. One that was
    idle starts from there, so it saves nothing up.
    """

    queues: dict[tuple[str, bool], deque[_Step]]
    used_s: dict[str, float]
    now_s: float = 0.0
    running: str | None = None

    def start_s(self, agent: str) -> float:
        return max(self.used_s.get(agent, 0.0), self.now_s)

    def rank(self, key: tuple[str, bool]) -> tuple[float, int]:
        agent, urgent = key
        return self.start_s(agent) - urgent * _HEAD_START_S, self.queues[key][0].number


def _lower_priority() -> None:
    """On busy cores, small events then get the CPU first. Only Linux has this for one thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, 0, os.getpriority(os.PRIO_PROCESS, os.getpid()) + 10)


class Scheduler:
    """Each size class has a thread, on which the agent that has had the least time goes next.

    An agent has at most one thread besides that of the small events. A step whose future is
    cancelled never starts.
    """

    def __init__(self, name: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.steps_begun = 0
        self._clock = clock
        self._threads = [
            ThreadPoolExecutor(1, f"{name}-{n}", _lower_priority if n else None)
            for n in range(SIZE_CLASSES)
        ]
        self._lanes = [_Lane({}, {}) for _ in range(SIZE_CLASSES)]
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._closed = False

    @property
    def busy(self) -> bool:
        with self._lock:
            return any(lane.running is not None for lane in self._lanes)

    def submit(self, job: Job, call: Callable[[], T]) -> Future[T]:
        """After `close`, the future is cancelled."""
        future: Future[T] = Future()
        with self._lock:
            if self._closed:
                future.cancel()
                return future
            lane = self._lanes[size_class(job.size_bytes)]
            queue = lane.queues.setdefault((job.agent, job.urgent), deque())
            queue.append(_Step(next(self._numbers), call, future))
            if lane.running is None:
                self._dispatch()
        return future

    def close(self, wait: bool = False) -> None:
        """Cancel the steps that have not started."""
        with self._lock:
            self._closed = True
            steps = [s for lane in self._lanes for queue in lane.queues.values() for s in queue]
            for lane in self._lanes:
                lane.queues.clear()
        for step in steps:
            step.future.cancel()
        for thread in self._threads:
            thread.shutdown(wait)

    def _dispatch(self) -> None:
        while choices := [c for n in range(SIZE_CLASSES) if (c := self._choice(n))]:
            # An agent's oldest step goes first, so that its own smaller ones can't starve it.
            _, index, key = min(choices)
            lane = self._lanes[index]
            lane.now_s = max(lane.now_s, lane.rank(key)[0])
            step = lane.queues[key].popleft()
            if not lane.queues[key]:
                del lane.queues[key]
            if step.future.set_running_or_notify_cancel():
                lane.running = key[0]
                self.steps_begun += 1
                self._threads[index].submit(self._run, lane, key[0], step)

    def _choice(self, index: int) -> tuple[int, int, tuple[str, bool]] | None:
        lane = self._lanes[index]
        if lane.running is not None or not lane.queues:
            return None
        taken = {other.running for other in self._lanes[1:]} if index else set()
        key = min((k for k in lane.queues if k[0] not in taken), key=lane.rank, default=None)
        return key and (lane.queues[key][0].number, index, key)

    def _run(self, lane: _Lane, agent: str, step: _Step) -> None:
        started_s = self._clock()
        try:
            step.future.set_result(step.call())
        except BaseException as error:
            step.future.set_exception(error)
        with self._lock:
            lane.used_s[agent] = lane.start_s(agent) + self._clock() - started_s
            lane.running = None
            if not lane.queues:
                lane.used_s.clear()
            elif len(lane.used_s) > 2 * len(lane.queues) + 100:
                waiting = {name for name, _ in lane.queues}
                lane.used_s = {a: s for a, s in lane.used_s.items() if a in waiting}
            self._dispatch()
