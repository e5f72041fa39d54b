"""`remand worker learner`: a pass over the agents each `learning.interval_s`."""

import logging
import time
from contextlib import closing

from prometheus_client import Gauge

from remand.schemas.errors import RemandError
from remand.streams.topics import ensure_topics
from remand.workers.learner.learner import Learner
from remand.workers.review.policies import Policies
from remand.workers.runtime.context import WorkerContext
from remand.workers.store.store import AuditStore

log = logging.getLogger(__name__)

_RETRY_S = 60


class _Stopped(BaseException):
    """Ends a pass early. Like KeyboardInterrupt, it is no fault of the agent in hand."""


class _Running:
    """A restart mends no outage, so the probes stay green and an alert tells of a stall."""

    def alive(self) -> bool:
        return True

    def ready(self) -> bool:
        return True


def run(context: WorkerContext) -> None:
    config, registry, stop = context.config, context.registry, context.stop
    interval_s = config.learning.interval_s
    policies = Policies(config, context.config_path, registry)
    policies.watch(stop)
    due_s = time.time()
    Gauge(
        "remand_learner_overdue_seconds",
        "How long ago a pass was due that has not yet gone well",
        registry=registry,
    ).set_function(lambda: max(time.time() - due_s, 0))

    def progress() -> None:
        if stop.is_set():
            raise _Stopped

    with closing(AuditStore(config)) as store:
        learner = Learner(policies, store, registry, progress)
        context.health = _Running()
        while not stop.is_set():
            wait_s = interval_s
            try:
                ensure_topics(config, stop, config.topics.learning)
                if learner.run_once():
                    due_s = time.time() + interval_s
            except _Stopped:
                return
            except RemandError as error:
                log.warning("no learning this time: %s", error)
                wait_s = min(interval_s, _RETRY_S)
            stop.wait(wait_s)
