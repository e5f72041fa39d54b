"""`worker laya`: the cheap tier on the stream loop."""

import time
from concurrent.futures import Future
from contextlib import ExitStack

from prometheus_client import CollectorRegistry

from remand.schemas.escalation import Escalation
from remand.schemas.event import Event
from remand.schemas.sizes import decoded_bytes, size_class
from remand.schemas.verdict import Origin, Verdict
from remand.streams.handler import Handler, Outputs, Record
from remand.streams.input_reader import input_reader
from remand.workers.cache_follower import follow_verdicts
from remand.workers.heads import follow_heads
from remand.workers.monitor.advice import SamplingAdvice
from remand.workers.review.cache.verdict_cache import VerdictCache
from remand.workers.review.laya import Laya, Pending
from remand.workers.review.policies import Policies
from remand.workers.review.policies.patterns import PatternWatch
from remand.workers.runtime.attempt_loop import attempt_loop
from remand.workers.runtime.context import WorkerContext
from remand.workers.runtime.intake import input_topics, read_event, sender_of
from remand.workers.runtime.metrics import LayaMetrics
from remand.workers.runtime.outcomes import outcome_output
from remand.workers.runtime.scheduler import Job, Scheduler

_HOUSEKEEPING_S = 15

_Step = Verdict | Escalation | Pending


class LayaHandler(Handler):
    """A small event's rules run on the loop's thread, so that their verdicts don't queue.

    Its model work goes to the scheduler, and so does all the work on a large event.
    """

    defers_large_records = True

    def __init__(
        self, policies: Policies, laya: Laya, scheduler: Scheduler, registry: CollectorRegistry
    ) -> None:
        config = policies.config
        self._policies = policies
        self._laya = laya
        self._scheduler = scheduler
        self._config = config
        self._reader = input_reader(config)
        self._metrics = LayaMetrics(registry)
        self._patterns = PatternWatch(policies)
        self._housekeeping_s = 0.0
        registry.register(self._patterns)
        self._attempts_topic = config.topics.attempts
        self.stages = (self._read, self._open, laya.apply_rules, laya.route, self._answer)

    def handle(self, record: Record) -> Outputs | Future[Outputs]:
        size = len(record.value or b"")
        if not size_class(size):
            return self._answer(self._admit(record))
        sender = sender_of(record)
        job = Job(sender.agent, size, record.topic == self._attempts_topic or sender.attempt > 0)
        return self._scheduler.submit(job, lambda: self._outputs(self._admit(record)))

    def memory_bytes(self, record: Record) -> int:
        """A large event waits undecoded."""
        value = record.value or b""
        return len(value) + (0 if size_class(len(value)) else decoded_bytes(value))

    def sender(self, record: Record) -> str:
        return sender_of(record).agent

    def working(self) -> bool:
        return self._scheduler.busy

    def tick(self) -> Outputs:
        if time.monotonic() >= self._housekeeping_s:
            self._housekeeping_s = time.monotonic() + _HOUSEKEEPING_S
            self._metrics.declare_rules({i for p in self._policies.active for i in p.rules.ids})
            self._patterns.warn()
        return ()

    def committed(self, outputs: Outputs) -> None:
        self._metrics.committed(outputs)

    def stopping(self) -> None:
        self._scheduler.close()

    def _admit(self, record: Record) -> _Step:
        return self._laya.route(self._laya.apply_rules(self._open(self._read(record))))

    def _read(self, record: Record) -> tuple[Record, Event, Origin]:
        origin = record.origin
        return record, read_event(self._reader, record, origin), origin

    def _open(self, read: tuple[Record, Event, Origin]) -> Pending:
        record, event, origin = read
        self._patterns.count(event.agent)
        published_s = record.timestamp_ms / 1000 if record.timestamp_ms > 0 else time.time()
        case = self._laya.open(event, origin, published_s)
        case.size_bytes = len(record.value or b"")
        case.is_urgent = record.topic == self._attempts_topic or event.attempt > 0
        return case

    def _answer(self, step: _Step) -> Outputs | Future[Outputs]:
        if not isinstance(step, Pending):
            return [outcome_output(self._config, step, is_fresh=True)]
        job = Job(step.event.agent, step.size_bytes, step.is_urgent)
        return self._scheduler.submit(job, lambda: self._outputs(step))

    def _outputs(self, step: _Step) -> Outputs:
        outcome = self._laya.examine(step) if isinstance(step, Pending) else step
        return [outcome_output(self._config, outcome, is_fresh=True)]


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
        stack.enter_context(follow_heads(policies))
        advice = SamplingAdvice()
        stack.enter_context(advice.follow(config))
        scheduler = Scheduler("remand-laya")
        stack.callback(scheduler.close, wait=True)
        handler = LayaHandler(policies, Laya(policies, cache, advice.rate), scheduler, registry)
        stack.enter_context(attempt_loop(context, config.topics.attempts, handler))
        context.run_loop(input_topics(config), handler)
