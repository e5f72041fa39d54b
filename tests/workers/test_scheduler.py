import os
import threading
from contextlib import closing

import pytest

from remand.workers.runtime.scheduler import Job, Scheduler

HUGE, LARGE = 1_000_000, 200_000


class Steps:
    """Steps that take a given time on a clock of their own, queued behind one that waits."""

    def __init__(self):
        self.now_s, self.order, self.futures = 0.0, [], []
        self.scheduler = Scheduler("test", lambda: self.now_s)
        self.gate = threading.Event()

    def block(self, job):
        self.futures.append(self.scheduler.submit(job, self.gate.wait))

    def add(self, job, cost_s=1.0, times=1):
        def step():
            self.now_s += cost_s
            self.order.append(job.agent)

        self.futures += [self.scheduler.submit(job, step) for _ in range(times)]
        return self.futures[-1]

    def run(self):
        self.gate.set()
        for future in self.futures:
            future.cancelled() or future.result(60)
        return "".join(self.order)

    def close(self):
        self.gate.set()
        self.scheduler.close(wait=True)


@pytest.fixture
def steps():
    with closing(Steps()) as made:
        yield made


def test_agents_get_equal_time_whatever_they_send_and_whenever(steps):
    steps.block(Job())
    steps.add(Job("a"), cost_s=3, times=20)
    steps.add(Job("b"), cost_s=1, times=6)
    assert steps.run().startswith("abbbabbbaa")


def test_attempts_go_first_but_cannot_shut_others_out(steps):
    steps.block(Job())
    steps.add(Job("a"), times=3)
    steps.add(Job("u", urgent=True), times=50)
    assert steps.run().startswith("uuuuuauaua")


def test_an_attempt_goes_ahead_of_its_own_agents_backlog(steps):
    steps.block(Job())
    steps.add(Job("a"), times=3)
    ahead = steps.scheduler.submit(Job("a", urgent=True), lambda: len(steps.order))
    steps.run()
    assert ahead.result() == 0


def test_a_huge_event_holds_up_no_smaller_one_but_its_own_agents_large_ones(steps):
    steps.block(Job("a", HUGE))
    own = steps.add(Job("a", LARGE))
    for job in (Job("a"), Job("b"), Job("b", LARGE)):
        steps.add(job).result(60)
    assert steps.scheduler.busy and not own.running() and not own.done()
    assert steps.run() == "abba"


def test_a_cancelled_step_never_starts_and_closing_cancels_the_rest(steps):
    steps.block(Job())
    steps.add(Job("a")).cancel()
    steps.add(Job("b"))
    assert steps.run() == "b"
    steps.gate.clear()
    steps.block(Job())
    waiting = steps.add(Job("c"))
    steps.scheduler.close()
    assert waiting.cancelled() and steps.add(Job("d")).cancelled()


def test_only_large_events_run_at_a_lower_priority():
    def niceness():
        return os.getpriority(os.PRIO_PROCESS, 0)

    own = niceness()
    with closing(Scheduler("test")) as scheduler:
        large, small = (scheduler.submit(Job("a", n), niceness).result(60) for n in (HUGE, 0))
    assert (large, small, niceness()) == (min(own + 10, 19), own, own)
