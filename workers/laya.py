"""`worker laya`: the cheap tier on the stream loop."""

import time
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack

from prometheus_client import CollectorRegistry

from remand.schemas.escalation import Escalation
from remand.schemas.readers.decode import EventReader
from remand.schemas.verdict import Verdict
from remand.streams.handler import Handler, Outputs, Record
from remand.workers.cache_follower import follow_verdicts
from remand.workers.monitor.advice import SamplingAdvice
from remand.workers.review.cache.verdict_cache import VerdictCache
from remand.workers.review.laya import Laya, Pending
from remand.workers.review.policies import Policies
from remand.workers.review.policies.patterns import PatternWatch
from remand.workers.runtime.attempt_loop import attempt_loop
from remand.workers.runtime.context import WorkerContext
from remand.workers.runtime.intake import input_topics, read_event
from remand.workers.runtime.metrics import LayaMetrics
from remand.workers.runtime.outcomes import outcome_output

_HOUSEKEEPING_S = 15


class LayaHandler(Handler):
    """Rules run on the loop's thread and models on another, so rule verdicts don't queue."""

    def __init__(
        self, policies: Policies, laya: Laya, model_thread: Executor, registry: CollectorRegistry
    ) -> None:
        config = policies.config
        self._policies = policies
        self._laya = laya
        self._model_thread = model_thread
        self._attempt_thread = ThreadPoolExecutor(1, "remand-laya-attempts")
        self._config = config
        self._reader = EventReader(config.input, config.limits)
        self._metrics = LayaMetrics(registry)
        self._patterns = PatternWatch(policies)
        self._housekeeping_s = 0.0
        registry.register(self._patterns)

    def handle(self, record: Record) -> Outputs | Future[Outputs]:
        origin = record.origin
        event = read_event(self._reader, record, origin)
        self._patterns.count(event.agent)
        published_s = record.timestamp_ms / 1000 if record.timestamp_ms > 0 else time.time()
        step = self._laya.admit(event, origin, published_s)
        if isinstance(step, Pending):
            is_attempt = record.topic == self._config.topics.attempts
            thread = self._attempt_thread if is_attempt else self._model_thread
            return thread.submit(lambda: self._outputs(self._laya.examine(step)))
        return self._outputs(step)

    def tick(self) -> Outputs:
        if time.monotonic() >= self._housekeeping_s:
            self._housekeeping_s = time.monotonic() + _HOUSEKEEPING_S
            self._metrics.declare_rules({i for p in self._policies.active for i in p.rules.ids})
            self._patterns.warn()
        return ()

    def committed(self, outputs: Outputs) -> None:
        self._metrics.committed(outputs)

    def stopping(self) -> None:
        self._model_thread.shutdown(wait=False, cancel_futures=True)
        self._attempt_thread.shutdown(wait=False, cancel_futures=True)

    def _outputs(self, outcome: Verdict | Escalation) -> Outputs:
        return [outcome_output(self._config, outcome)]


def run(context: WorkerContext) -> None:
    config, registry = context.config, context.registry
    policies = Policies(config, context.config_path, registry)
    policies.warm_up()
    policies.watch(context.stop)
    with ExitStack() as stack:
        cache = None
        # Rules alone cost less than a cache of our own would.
        costly = any(p.scorer or p.settings.referee.judges for p in policies.active)
        if config.cache.enabled and (config.redis_url or costly):
            cache = VerdictCache(config, registry)
            if not config.redis_url:
                stack.enter_context(follow_verdicts(config, cache))
        advice = SamplingAdvice()
        stack.enter_context(advice.follow(config))
        model_thread = ThreadPoolExecutor(1, "remand-laya")
        stack.callback(model_thread.shutdown, cancel_futures=True)
        handler = LayaHandler(policies, Laya(policies, cache, advice.rate), model_thread, registry)
        stack.enter_context(attempt_loop(context, config.topics.attempts, handler))
        context.run_loop(input_topics(config), handler)
