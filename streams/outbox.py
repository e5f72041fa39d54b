"""The buffer behind a Publisher: it counts what it can't deliver, and is emptied at exit."""

import ctypes
import logging
import os
import threading
import time
import weakref
from collections.abc import Mapping
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from remand.streams.clients import make
from remand.streams.exits import BeforeExit

log = logging.getLogger(__name__)

EXIT_WAIT_S = 5.0
_LOG_EVERY_S = 10.0
_PATIENCE_S = 3.0
_UNANSWERED = (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT, KafkaError._MSG_TIMED_OUT)


class Losses:
    """Counts every lost event, and logs the count now and then."""

    def __init__(self) -> None:
        self.count = 0
        self._logged = 0
        self._quiet_until_s = 0.0
        self._cause = ""
        self._lock = threading.RLock()

    def add(self, cause: str) -> None:
        with self._lock:
            self.count += 1
            self._cause = cause
        self.report()

    def report(self, at_once: bool = False) -> None:
        with self._lock:
            if self.count > self._logged and (at_once or time.monotonic() >= self._quiet_until_s):
                self._logged, self._quiet_until_s = self.count, time.monotonic() + _LOG_EVERY_S
                log.warning("events not sent for review: %d so far (%s)", self.count, self._cause)


class Outbox:
    """A producer and the thread that hears its reports. It outlives its owner until it is empty."""

    def __init__(self, settings: Mapping[str, Any], losses: Losses, owner: object) -> None:
        unanswered = f"no broker at {settings['bootstrap.servers']} took them in time"

        def reported(error: KafkaError | None, _: Message) -> None:
            if error:
                losses.add(unanswered if error.code() in _UNANSWERED else error.str())

        self._producer = make(Producer, {**settings, "on_delivery": reported})
        self.produce = self._producer.produce
        self.retired = False
        self._losses = losses
        self._owner = weakref.ref(owner)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._listen, name="remand-publisher", daemon=True)
        self._thread.start()
        _open.add(self)
        _before_exit.install()

    def flush(self, timeout_s: float) -> bool:
        try:
            return self._producer.flush(timeout_s) == 0
        except KafkaException as error:
            # Only a fatal error is raised. The owner then opens another outbox.
            log.warning("Kafka: %s", error.args[0].str())
            self.retired = True
            return False

    def close(self, timeout_s: float) -> None:
        self.retired = True
        self._closing.set()
        self._thread.join(1)
        if not self.flush(timeout_s):
            self._producer.purge()
            self.flush(1)
        self._losses.report(at_once=True)
        _open.discard(self)

    def _listen(self) -> None:
        waiting, moved_s, warned = 0, time.monotonic(), False
        while not self._closing.wait(0.2):
            # Looked at first: once the owner is gone, nothing can be added after the flush.
            abandoned = self.retired or self._owner() is None
            empty = self.flush(0)
            self._losses.report(at_once=abandoned and empty)
            if abandoned and empty:
                _open.discard(self)
                return
            # Nothing can be said after SIGKILL, so what it would lose is said beforehand.
            before, waiting = waiting, len(self._producer)
            if waiting < before or empty:
                moved_s, warned = time.monotonic(), False
            elif not warned and time.monotonic() - moved_s > _PATIENCE_S:
                warned = True
                log.warning(
                    "%d events wait for Kafka, and are lost if this process is killed", waiting
                )


_open: set[Outbox] = set()


def _close_all() -> None:
    deadline_s = time.monotonic() + EXIT_WAIT_S
    for outbox in list(_open):
        outbox.close(max(0.0, deadline_s - time.monotonic()))


_before_exit = BeforeExit(_close_all, EXIT_WAIT_S + 2)


def _forget_all() -> None:
    """After a fork a client's threads are gone, and freeing it would wait for them for ever."""
    for outbox in _open:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(outbox))
    _open.clear()


os.register_at_fork(after_in_child=_forget_all)
