"""`worker corrector`: reads verdicts to extend chains, and its own requests to time them."""

from concurrent.futures import Future
from contextlib import closing

from prometheus_client import CollectorRegistry

from remand.schemas.config.correction import CorrectionSettings
from remand.schemas.config.load import policy_for
from remand.schemas.feedback import Correction
from remand.schemas.verdict import Verdict
from remand.schemas.wire import decode_record
from remand.streams.handler import Handler, Outputs, Record
from remand.workers.corrector.chain import concerns_chains, next_step
from remand.workers.corrector.held import HeldVerdicts
from remand.workers.corrector.metrics import CorrectorMetrics
from remand.workers.corrector.waiting import CorrectionOutput, WaitingRequests, correction_output
from remand.workers.review.policies.reload import ConfigWatch
from remand.workers.runtime.context import WorkerContext
from remand.workers.store.corrections import CorrectionStore
from remand.workers.store.database import await_database, open_database

# Each request waits in a slot of its own.
_MAX_WAITING = 10_000


class Corrector(Handler):
    def __init__(
        self, watch: ConfigWatch, store: CorrectionStore, registry: CollectorRegistry | None = None
    ) -> None:
        # Verdicts are what frees the waiting requests' slots.
        self.urgent_topics = [watch.config.topics.verdicts]
        self._watch = watch
        self._store = store
        self._waiting = WaitingRequests(watch.config, store)
        self._held = HeldVerdicts(lambda: watch.config, store)
        self._metrics = CorrectorMetrics(registry, self._waiting.__len__)

    def handle(self, record: Record) -> Outputs | Future[Outputs]:
        config = self._watch.config
        position = f"{record.topic}:{record.partition}:{record.offset}"
        if record.topic == config.topics.corrections:
            request = decode_record(record.value, Correction)
            if request.status != "requested":
                return ()
            policy = policy_for(config, request.agent, request.policy_name)
            return self._waiting.add(request, position, policy, record.timestamp_ms)

        verdict = decode_record(record.value, Verdict)
        if not concerns_chains(verdict):
            return ()
        settings = policy_for(config, verdict.agent, verdict.policy_name).correction
        return self._held.when_ready(
            verdict, settings, lambda: self._act(verdict, position, settings)
        )

    def tick(self) -> Outputs:
        self._held.poll()
        return self._waiting.poll()

    def committed(self, outputs: Outputs) -> None:
        for output in outputs:
            if isinstance(output, CorrectionOutput):
                self._metrics.committed(output.correction)

    def stopping(self) -> None:
        self._held.release()
        self._waiting.release()

    def close(self) -> None:
        self._waiting.close()

    def _act(self, verdict: Verdict, position: str, settings: CorrectionSettings) -> Outputs:
        step = next_step(verdict, position, settings, self._store)
        if isinstance(step, Correction):
            return [correction_output(self._watch.config, step)]
        if step:
            self._metrics.skipped(verdict.agent, step)
        return ()


def run(context: WorkerContext) -> None:
    config = context.config
    watch = ConfigWatch(config, context.config_path, context.registry)
    watch.watch(context.stop)
    engine = await_database(lambda: open_database(config.sql_url), context.stop)
    if engine is None:
        return
    with closing(Corrector(watch, CorrectionStore(engine), context.registry)) as corrector:
        topics = [config.topics.verdicts, config.topics.corrections]
        context.run_loop(topics, corrector, max_in_flight=_MAX_WAITING)
