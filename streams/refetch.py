"""Read deferred records again, on a thread and a consumer of their own."""

import queue
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import closing, suppress

from confluent_kafka import Consumer, KafkaException, TopicPartition

from remand.schemas.config.root import Config
from remand.streams.clients import make_consumer
from remand.streams.handler import Record
from remand.streams.records import to_record

_POLL_S = 0.2
# Up to this many offsets ahead, reading on is quicker than a new fetch.
_MAX_WALK = 8
_SETTINGS = {
    "queued.min.messages": 2,
    "max.partition.fetch.bytes": 128 * 1024,
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 2,
    # The loop's own consumer reports the same faults.
    "error_cb": lambda _: None,
}

_Request = tuple[Record, Future[Record | None]]


class Refetcher:
    """Connects at the first request, and tries each until it is answered or cancelled."""

    def __init__(self, config: Config, group: str) -> None:
        self._config, self._group = config, group
        self._requests: queue.SimpleQueue[_Request] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def __call__(self, place: Record) -> Future[Record | None]:
        future: Future[Record | None] = Future()
        self._requests.put((place, future))
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="remand-refetch", daemon=True)
            self._thread.start()
        return future

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        # It never joins the group.
        with closing(make_consumer(self._config, self._group, _SETTINGS)) as consumer:
            while not self._closed.is_set():
                with suppress(queue.Empty):
                    requests = [self._requests.get(timeout=_POLL_S)]
                    requests += [self._requests.get() for _ in range(self._requests.qsize())]
                    self._answer(consumer, requests)

    def _answer(self, consumer: Consumer, requests: list[_Request]) -> None:
        last: Record | None = None
        for place, future in sorted(requests, key=lambda r: (*_key(r[0]), r[0].offset)):
            try:
                last = self._read(consumer, place, future, last)
            except KafkaException:
                last = None
                time.sleep(_POLL_S)
                self._requests.put((place, future))
                continue
            # A topic that was made anew holds some other record there.
            found = last and (last.offset, last.timestamp_ms) == (place.offset, place.timestamp_ms)
            with suppress(InvalidStateError):
                future.set_result(last if found else None)
        consumer.unassign()

    def _read(
        self, consumer: Consumer, place: Record, future: Future[Record | None], last: Record | None
    ) -> Record | None:
        """The first record at or after the place, or None if retention has taken all of them."""
        if not (last and _key(last) == _key(place) and 0 < place.offset - last.offset <= _MAX_WALK):
            consumer.assign([TopicPartition(*_key(place), place.offset)])
        while not future.cancelled():
            if self._closed.is_set():
                future.cancel()
            elif (message := consumer.poll(_POLL_S)) is None:
                marks = consumer.get_watermark_offsets(TopicPartition(*_key(place)), 5)
                if marks and marks[0] > place.offset:
                    break
            elif error := message.error():
                raise KafkaException(error)
            elif (record := to_record(message)).offset >= place.offset:
                return record
        return None


def _key(record: Record) -> tuple[str, int]:
    return record.topic, record.partition
