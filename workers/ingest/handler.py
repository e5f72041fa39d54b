"""From the Collector's records to events, in two steps.

A Collector record holds spans of many traces, and a trace lies in many records. If those records
were held, a crash would bring back some of a trace's and not others, and its answer would go out
again without its sources. So each is first split into one record for each trace, on the spans
topic, keyed by trace id. Those are held, and all of one trace's finish in one transaction.
"""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future

import msgspec
from prometheus_client import CollectorRegistry, Counter, Gauge

from remand.schemas.config.root import Config
from remand.schemas.readers.traces.assemble import assemble
from remand.schemas.readers.traces.span import TracePart
from remand.schemas.verdict import Verdict
from remand.schemas.wire import decode_record
from remand.streams.handler import Handler, Output, Outputs, Record
from remand.workers.ingest.buffer import OpenTrace, TraceBuffer
from remand.workers.ingest.evaluations import evaluation
from remand.workers.ingest.otlp import read_logs, read_spans
from remand.workers.ingest.parts import split_by_trace

log = logging.getLogger(__name__)

# While the loop is stalled it reads no spans, so a stall mustn't count as a trace's silence.
_MAX_TICK_S = 1.0

_GAPS = {
    "no_content": "model spans hold no messages, so there is nothing to review: turn on content "
    "capture, as with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY",
    "no_document_text": "retrieved documents hold no text, so they can't be sources: add `content`",
    "cut_off": "spans lost attributes, or had them cut or hidden, so their evidence is partial: "
    "raise OTEL_ATTRIBUTE_COUNT_LIMIT and OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
}


class Ingest(Handler):
    def __init__(
        self,
        config: Config,
        registry: CollectorRegistry,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._settings = config.ingest
        self._topics = config.topics
        # Room is made before the loop's own limit is reached, where it would stop reading.
        self._buffer = TraceBuffer(config.ingest, config.stream.max_in_flight_bytes // 2)
        self._clock = clock
        self._ticked_s = clock()
        self._now_s = 0.0
        self._warned: set[str] = set()
        self._events = Counter(
            "remand_ingest_events_total", "Events made from spans", registry=registry
        )
        self._traces = Counter(
            "remand_ingest_traces_total", "Traces closed, by cause", ["cause"], registry=registry
        )
        self._gaps = Counter(
            "remand_ingest_gaps_total",
            "Traces that lacked text to review",
            ["gap"],
            registry=registry,
        )
        for cause in ("complete", "timeout", "full"):
            self._traces.labels(cause)
        for gap in _GAPS:
            self._gaps.labels(gap)
        open_traces = Gauge("remand_ingest_open_traces", "Traces being joined", registry=registry)
        open_traces.set_function(lambda: len(self._buffer))

    def handle(self, record: Record) -> Outputs | Future[Outputs]:
        if record.topic == self._topics.spans:
            return self._buffer.hold(decode_record(record.value, TracePart), record, self._now_s)
        if record.topic == self._topics.verdicts:
            return self._evaluation(decode_record(record.value, Verdict))
        read = read_logs if record.topic in self._settings.log_topics else read_spans
        return split_by_trace(self._topics.spans, read(record.value))

    def tick(self) -> Outputs:
        earlier_s, self._ticked_s = self._ticked_s, self._clock()
        self._now_s += min(self._ticked_s - earlier_s, _MAX_TICK_S)
        for trace, cause in self._buffer.due(self._now_s):
            # The loop cancels all of a partition's futures at once, when it loses the partition.
            if not trace.records[-1].done.cancelled():
                self._traces.labels(cause).inc()
                self._finish(trace)
        return ()

    def committed(self, outputs: Outputs) -> None:
        self._events.inc(sum(output.topic == self._topics.outputs for output in outputs))

    def stopping(self) -> None:
        self._buffer.abandon()

    def _finish(self, trace: OpenTrace) -> None:
        spans = [span for held in trace.records for span in held.spans]
        try:
            events = assemble(trace.trace_id, spans, self._settings)
            outputs = [
                Output(self._topics.outputs, str(event.id).encode(), msgspec.json.encode(event))
                for event in events
            ]
        except Exception as error:
            for held in trace.records:
                held.done.set_exception(error)
            return
        for index, held in enumerate(trace.records):
            held.done.set_result(() if index else outputs)
        asked = any(span.kind == "model" and not span.failed for span in spans)
        if asked and not any(span.output is not None or span.tool_calls for span in spans):
            self._note_gap("no_content")
        if any(span.textless_documents for span in spans):
            self._note_gap("no_document_text")
        if any(span.is_partial for span in spans):
            self._note_gap("cut_off")

    def _note_gap(self, gap: str) -> None:
        self._gaps.labels(gap).inc()
        if gap not in self._warned:
            self._warned.add(gap)
            log.warning(_GAPS[gap])

    def _evaluation(self, verdict: Verdict) -> Outputs:
        topic, value = self._settings.evaluations_topic, evaluation(verdict)
        return [Output(topic, str(verdict.trace_id).encode(), value)] if topic and value else ()
