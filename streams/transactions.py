"""Write outputs and offsets in one transaction."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition

from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.streams.clients import make, producer_settings
from remand.streams.handler import Outputs
from remand.streams.pace import Pace

log = logging.getLogger(__name__)

_STEP_S = 5.0
_DENIED = (
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
)


class InDoubt(Exception):
    """What is in memory may no longer match Kafka. Only new clients and a fresh read will do."""


def raise_if_denied(error: KafkaError) -> None:
    """No retry mends a missing permission."""
    if error.code() in _DENIED:
        raise RemandError(f"Kafka refused this worker: {error.str()}")


def usual_lifetime_s(config: Config) -> float:
    """Short, because readers wait this long behind a killed worker's open transaction."""
    return int(config.kafka.get("transaction.timeout.ms", 10_000)) / 1000


class Transactions:
    """`keep_trying` is asked between the tries of a step, for as long as no broker answers.

    `is_settled` says that the outcome of every transaction so far is known.
    """

    def __init__(
        self, config: Config, transactional_id: str, keep_trying: Callable[[], bool], pace: Pace
    ) -> None:
        self.is_settled = True
        self._keep_trying = keep_trying
        self._pace, self._lifetime_s = pace, pace.lifetime_s
        self._refusals: list[KafkaError] = []
        self._sending: Future[None] | None = None
        settings = {
            "retry.backoff.ms": 10,
            **producer_settings(config),
            "transactional.id": transactional_id,
            "transaction.timeout.ms": round(self._lifetime_s * 1000),
            "delivery.report.only.error": True,
            "on_delivery": self._refused,
        }
        self._producer = make(Producer, settings)

    @property
    def max_bytes(self) -> float:
        """How many bytes of outputs the next transaction should hold at most."""
        return self._pace.max_bytes

    def open(self) -> None:
        """Fence any earlier producer with this id, which settles the transaction it left."""
        self._must(self._producer.init_transactions)

    def write(self, outputs: Outputs, offsets: list[TopicPartition], membership: bytes) -> bool:
        """True if all was committed, False if none was. Anything else raises InDoubt.

        The broker checks `membership` against the group, which fences a worker that was replaced.
        """
        if self._lifetime_s != self._pace.lifetime_s:
            raise InDoubt(f"transactions now need {self._pace.lifetime_s:g} s, and a new producer")
        started_s, committed, self.is_settled = time.monotonic(), False, False
        try:
            committed = self._write(outputs, offsets, membership)
            self.is_settled = True
        finally:
            size = sum(len(output.value) for output in outputs)
            self._pace.note(size, time.monotonic() - started_s, committed)
        return committed

    def _write(self, outputs: Outputs, offsets: list[TopicPartition], membership: bytes) -> bool:
        producer = self._producer
        self._refusals.clear()
        try:
            producer.begin_transaction()
            self._produce(outputs)
            if offsets:
                self._step(partial(self._send_offsets, offsets, membership))
            while producer.flush(_STEP_S):
                self._go_on()
            if self._refusals:
                raise KafkaException(self._refusals[0])
        except KafkaException as failure:
            error = self._refusals[0] if self._refusals else failure.args[0]
            if error.code() in _DENIED:
                with suppress(KafkaException):
                    producer.abort_transaction(_STEP_S)
                    self.is_settled = True
            raise_if_denied(error)
            # A rebalance that overtakes a commit is routine.
            level = logging.INFO if error.code() == KafkaError.ILLEGAL_GENERATION else logging.WARN
            log.log(level, "a transaction is aborted, to be tried again: %s", error.str())
            self._must(producer.abort_transaction)
            return False
        # From here on a failure proves nothing: an earlier try may have got through.
        self._must(producer.commit_transaction)
        return True

    def rest(self) -> None:
        """Hear the client's complaints, which would otherwise pile up while nothing is written."""
        self._producer.poll(0)

    def close(self) -> None:
        """A producer with a call stuck inside it is left to that call's thread, which frees it."""
        self._producer.purge(blocking=False)
        if not self._sending or self._sending.done():
            self._producer.close()

    def _send_offsets(
        self, offsets: list[TopicPartition], membership: bytes, timeout_s: float
    ) -> None:
        """On a thread, since librdkafka can ignore this timeout for ever after a broker's death.

        See https://github.com/confluentinc/librdkafka/issues/5511.
        """
        sending = self._sending = Future()

        def send() -> None:
            try:
                self._producer.send_offsets_to_transaction(offsets, membership, timeout_s)
            except Exception as error:
                sending.set_exception(error)
            else:
                sending.set_result(None)

        # Not an executor's thread, which would hold up the end of the process.
        threading.Thread(target=send, name="remand-offsets", daemon=True).start()
        try:
            sending.result(max(self._lifetime_s, timeout_s + 1))
        except TimeoutError:
            raise InDoubt("the client hung while it sent the offsets") from None

    def _produce(self, outputs: Outputs) -> None:
        produce = self._producer.produce
        for output in outputs:
            while True:
                try:
                    if output.headers:
                        produce(output.topic, output.value, output.key, headers=[*output.headers])
                    else:
                        produce(output.topic, output.value, output.key)
                    break
                except BufferError:
                    self._producer.flush(_STEP_S)
                    self._go_on()

    def _refused(self, error: KafkaError | None, _: Message) -> None:
        if error:
            self._refusals.append(error)

    def _must(self, step: Callable[[float], None]) -> None:
        try:
            self._step(step)
        except KafkaException as failure:
            raise_if_denied(failure.args[0])
            raise InDoubt(failure.args[0].str()) from failure

    def _step(self, step: Callable[[float], None]) -> None:
        while True:
            try:
                return step(_STEP_S)
            except KafkaException as failure:
                if not failure.args[0].retriable():
                    raise
            self._go_on()

    def _go_on(self) -> None:
        self._producer.poll(0)
        if not self._keep_trying():
            raise InDoubt("Kafka did not answer before the worker had to stop")
