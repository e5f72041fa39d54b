"""`worker referee`: the referee on the stream loop."""

import asyncio
from concurrent.futures import Future
from contextlib import closing

from prometheus_client import CollectorRegistry

from remand.schemas.escalation import Escalation
from remand.schemas.sizes import decoded_bytes
from remand.schemas.wire import decode_record
from remand.streams.handler import Handler, Outputs, Record
from remand.workers.heads import follow_heads
from remand.workers.review.policies import Policies
from remand.workers.review.referee.referee import Referee
from remand.workers.runtime.attempt_loop import attempt_loop
from remand.workers.runtime.background import Background
from remand.workers.runtime.context import WorkerContext
from remand.workers.runtime.intake import sender_of
from remand.workers.runtime.metrics import VerdictMetrics
from remand.workers.runtime.outcomes import outcome_output
from remand.workers.runtime.scheduler import Job, current_job

# What a case's sentences and indexes take, for each byte of its escalation.
_MEMORY_PER_BYTE = 20
_QUIET_S = 0.05
_LEAST_IN_HAND = 256


class RefereeHandler(Handler):
    defers_large_records = True

    def __init__(self, policies: Policies, referee: Referee, registry: CollectorRegistry) -> None:
        self._config = policies.config
        self._referee = referee
        self._metrics = VerdictMetrics(registry)
        self._background = Background()
        self._quiet: Future[None] | None = None
        self._starting = asyncio.Lock()

    def handle(self, record: Record) -> Future[Outputs]:
        self._quiet = None
        escalation = decode_record(record.value, Escalation)
        is_attempt = record.topic == self._config.topics.attempt_escalations
        event, size = escalation.event, len(record.value or b"")
        job = Job(event.agent, size, is_attempt or event.attempt > 0)
        return self._background.submit(self._decide(escalation, job))

    def memory_bytes(self, record: Record) -> int:
        value = record.value or b""
        return decoded_bytes(value) + _MEMORY_PER_BYTE * len(value)

    def sender(self, record: Record) -> str:
        return sender_of(record, escalated=True).agent

    def working(self) -> bool:
        """Until every case has finished or waits for a judge."""
        quiet = self._quiet = self._quiet or self._background.submit(self._await_quiet())
        return not quiet.done() or self._referee.scheduler.busy

    def committed(self, outputs: Outputs) -> None:
        self._metrics.committed(outputs)

    def close(self) -> None:
        self._background.submit(self._referee.aclose()).result()
        self._background.close()

    async def _await_quiet(self) -> None:
        """A case is between two steps for a moment, so one look at the scheduler is not enough."""
        scheduler, begun = self._referee.scheduler, -1
        while scheduler.busy or self._starting.locked() or begun != scheduler.steps_begun:
            begun = -1 if scheduler.busy else scheduler.steps_begun
            await asyncio.sleep(_QUIET_S)

    async def _decide(self, escalation: Escalation, job: Job) -> Outputs:
        current_job.set(job)
        # One case starts in each turn of the event loop. A crowd of them would keep the judges'
        # replies unread, and so their slots idle.
        async with self._starting:
            await asyncio.sleep(0)
        verdict = await self._referee.decide(escalation, hold=True)
        return [outcome_output(self._config, verdict, is_fresh=True)]


def cases_in_hand(policies: Policies) -> int:
    """One case in each judge's slot and one ready for it.

    More would be checked ahead of their turn, with CPU time that the judges' replies wait for.
    """
    slots: dict[tuple[str, ...], int] = {}
    for policy in policies.active:
        referee = policy.settings.referee
        panel = tuple(judge.label for judge in referee.judges)
        for judge in referee.judges:
            slots[panel] = max(slots.get(panel, 0), judge.concurrency or referee.concurrency)
    return max(_LEAST_IN_HAND, 2 * sum(slots.values()))


def run(context: WorkerContext) -> None:
    policies = Policies(context.config, context.config_path, context.registry)
    referee = Referee(policies, context.registry)
    with closing(RefereeHandler(policies, referee, context.registry)) as handler:
        policies.warm_up()
        policies.watch(context.stop)
        topics, most = context.config.topics, cases_in_hand(policies)
        with follow_heads(policies), attempt_loop(context, topics.attempt_escalations, handler):
            context.run_loop([topics.escalations], handler, max_in_flight=most)
