"""`worker referee`: the referee on the stream loop."""

from concurrent.futures import Future
from contextlib import closing

from prometheus_client import CollectorRegistry

from remand.schemas.escalation import Escalation
from remand.schemas.wire import decode_record
from remand.streams.handler import Handler, Outputs, Record
from remand.workers.review.policies import Policies
from remand.workers.review.referee.referee import Referee
from remand.workers.runtime.attempt_loop import attempt_loop
from remand.workers.runtime.background import Background
from remand.workers.runtime.context import WorkerContext
from remand.workers.runtime.metrics import VerdictMetrics
from remand.workers.runtime.outcomes import outcome_output


class RefereeHandler(Handler):
    def __init__(self, policies: Policies, referee: Referee, registry: CollectorRegistry) -> None:
        self._config = policies.config
        self._referee = referee
        self._metrics = VerdictMetrics(registry)
        self._background = Background()

    def handle(self, record: Record) -> Future[Outputs]:
        return self._background.submit(self._decide(decode_record(record.value, Escalation)))

    def committed(self, outputs: Outputs) -> None:
        self._metrics.committed(outputs)

    def close(self) -> None:
        self._background.submit(self._referee.aclose()).result()
        self._background.close()

    async def _decide(self, escalation: Escalation) -> Outputs:
        return [outcome_output(self._config, await self._referee.decide(escalation, hold=True))]


def run(context: WorkerContext) -> None:
    policies = Policies(context.config, context.config_path, context.registry)
    referee = Referee(policies, context.registry)
    with closing(RefereeHandler(policies, referee, context.registry)) as handler:
        policies.warm_up()
        policies.watch(context.stop)
        # Enough work in hand that no judge's slot is idle while a commit is under way.
        slots = max(policy.settings.referee.concurrency for policy in policies.active)
        topics = context.config.topics
        with attempt_loop(context, topics.attempt_escalations, handler):
            context.run_loop([topics.escalations], handler, max_in_flight=max(256, 4 * slots))
