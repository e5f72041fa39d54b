"""An edge device that works offline first: it answers at once and spools each outcome."""

import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge

from remand.edge.forwarder import Forwarder
from remand.edge.learning import DeviceLearning
from remand.edge.outcomes import decode_entry, provisional_verdict, undeliverable
from remand.edge.spool import Entry, Spool, SpoolFull
from remand.edge.textless import require_local_referee, without_text
from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord
from remand.schemas.escalation import Escalation
from remand.schemas.event import Event
from remand.schemas.times import format_time
from remand.schemas.verdict import Origin, Verdict
from remand.streams.handler import Output
from remand.workers.review.laya import Laya, Pending
from remand.workers.review.policies import Policies
from remand.workers.review.referee.referee import Referee
from remand.workers.runtime.background import Background
from remand.workers.runtime.metrics import LayaMetrics
from remand.workers.runtime.outcomes import outcome_output

_TYPICAL_ENTRY_BYTES = 4096


class Device:
    """No answer is given before its outcome is on disk. With no room, SpoolFull is raised."""

    def __init__(
        self, config: Config, path: Path | None, registry: CollectorRegistry, drain_s: float = 5
    ) -> None:
        self._config = config
        self._name = config.edge.device or socket.gethostname()
        self._referee: Referee | None = None
        self._metrics = LayaMetrics(registry)
        with ExitStack() as stack:
            self._spool = Spool(config.data_path / "edge", config.edge.spool_bytes)
            stack.callback(self._spool.close)
            self._policies = Policies(config, path, registry)
            self._laya = Laya(self._policies)
            self._model_thread = stack.enter_context(ThreadPoolExecutor(1, "remand-laya"))
            if config.edge.keep_text_on_device:
                self._policies.require(require_local_referee)
                self._referee = referee = Referee(self._policies, registry)
                self._background = Background()
                stack.callback(self._background.close)
                stack.callback(lambda: self._background.submit(referee.aclose()).result())
            self._forwarder = Forwarder(config, self._spool, self._to_output, registry)
            stack.callback(self._forwarder.close, drain_s)
            self._policies.warm_up()
            self.learning = DeviceLearning(self._policies, self._name)
            stack.enter_context(self.learning.follow())
            closed = threading.Event()
            self._policies.watch(closed)
            stack.callback(closed.set)
            self.close = stack.pop_all().close
        self._declare_metrics(registry)

    async def screen(self, event: Event) -> Verdict | Escalation:
        """The event's one outcome: Laya's verdict, or its escalation."""
        step = await asyncio.to_thread(self._laya.admit, event, None, time.time())
        if isinstance(step, Pending):
            step = await asyncio.wrap_future(self._model_thread.submit(self._laya.examine, step))
        if self._referee and isinstance(step, Escalation):
            step = await asyncio.wrap_future(self._background.submit(self._referee.decide(step)))
        return await asyncio.to_thread(self._keep, step)

    async def review(self, event: Event) -> Verdict:
        """The verdict, or for an escalation what is known until the referee rules."""
        outcome = await self.screen(event)
        if isinstance(outcome, Verdict):
            return outcome
        return provisional_verdict(outcome, self._policies.named(event.agent, outcome.policy_name))

    def ready(self) -> bool:
        """A lost link doesn't count: answering without one is the point."""
        try:
            self._spool.check_room(_TYPICAL_ENTRY_BYTES)
        except SpoolFull:
            return False
        return True

    def _keep(self, outcome: Verdict | Escalation) -> Verdict | Escalation:
        def encode(sequence: int) -> bytes:
            outcome.origin = Origin(device=self._name, sequence=sequence)
            output = self._output(outcome)
            if output.size > self._config.stream.output_bytes:
                raise BadRecord("output_too_large", "the outcome is over stream.record_bytes")
            return output.value

        kind = "verdict" if isinstance(outcome, Verdict) else "escalation"
        try:
            entry = self._spool.add(outcome.verdict_id, kind, encode)
        except SpoolFull:
            self._refused.inc()
            raise
        if outcome.origin is not None:
            self._forwarder.wake()
            self._metrics.count([outcome])
            return outcome
        # A repeat of an event that still waits gets the answer that Kafka will get.
        if self._referee is None:
            return decode_entry(entry)
        outcome.origin = Origin(device=self._name, sequence=entry.sequence)
        return outcome

    def _output(self, outcome: Verdict | Escalation) -> Output:
        if self._referee:
            assert isinstance(outcome, Verdict)
            outcome = without_text(outcome)
        return outcome_output(self._config, outcome)

    def _to_output(self, entry: Entry) -> Output:
        """Applies today's settings, since the entry may be older than `keep_text_on_device`."""
        try:
            outcome = decode_entry(entry)
        except BadRecord:
            return undeliverable(self._config, self._name, entry, "unreadable_spool_entry")
        if isinstance(outcome, Escalation):
            if self._referee:
                outcome = self._background.submit(self._referee.decide(outcome)).result()
            else:
                # The referee's deadline runs from here, and must not be spent while offline.
                outcome.escalated_at = format_time(time.time())
        output = self._output(outcome)
        if output.size > self._config.stream.output_bytes:
            return undeliverable(self._config, self._name, entry, "output_too_large")
        return output

    def _declare_metrics(self, registry: CollectorRegistry) -> None:
        self._refused = Counter(
            "remand_edge_refused_total", "Reviews refused for lack of room", registry=registry
        )
        for name, description, read in [
            ("remand_edge_spool_entries", "Outcomes that await Kafka", lambda: self._spool.entries),
            ("remand_edge_spool_bytes", "Their size", lambda: self._spool.bytes),
            (
                "remand_edge_spool_limit_bytes",
                "edge.spool_bytes",
                lambda: self._config.edge.spool_bytes,
            ),
        ]:
            Gauge(name, description, registry=registry).set_function(read)
