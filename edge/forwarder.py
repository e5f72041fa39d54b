"""Moves the spool's entries to Kafka, oldest first, whenever the link is up."""

import logging
import sqlite3
import threading
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter

from remand.edge.spool import Entry, Spool
from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.streams.handler import Output
from remand.streams.send import Sender

# Long enough for a slow uplink. A batch that times out is sent again, whole.
_SEND_TIMEOUT_S = 120
_RETRY_S = 2

log = logging.getLogger(__name__)


class Forwarder:
    """At least once: an entry leaves the spool only after Kafka has acknowledged it."""

    def __init__(
        self,
        config: Config,
        spool: Spool,
        to_output: Callable[[Entry], Output],
        registry: CollectorRegistry | None = None,
    ) -> None:
        self._spool = spool
        self._to_output = to_output
        self._sender = Sender(config, _SEND_TIMEOUT_S)
        self._forwarded = Counter(
            "remand_edge_forwarded_total", "Outcomes that Kafka acknowledged", registry=registry
        )
        # Kept apart from the spool, so that failing to remove a batch doesn't send it again.
        self._sent = self._removed = 0
        self._given_up = False
        self._wake = threading.Event()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="remand-forwarder", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Say that the spool has a new entry."""
        self._wake.set()

    def close(self, drain_s: float) -> None:
        """Forward for `drain_s` more. What is left stays in the spool for the next start."""
        self._stop.set()
        self._wake.set()
        self._thread.join(drain_s)
        self._given_up = True
        while self._thread.is_alive():
            self._sender.cancel()
            self._thread.join(0.1)
        self._sender.close()

    def _run(self) -> None:
        failure = None
        while True:
            self._wake.clear()
            stopping = self._stop.is_set()
            try:
                self._drain()
            except Exception as error:
                if failure != str(error) and not self._given_up:
                    expected = isinstance(error, RemandError | sqlite3.Error)
                    log.warning("forwarding waits: %s", error, exc_info=not expected)
                failure = str(error)
                if self._stop.wait(_RETRY_S):
                    return
                continue
            failure = None
            if stopping:
                return
            self._wake.wait()

    def _drain(self) -> None:
        while not self._given_up and (batch := self._spool.oldest(after=self._sent)):
            self._forwarded.inc(self._sender.send([self._to_output(entry) for entry in batch]))
            self._sent = batch[-1].sequence
            self._remove_sent()
        self._remove_sent()

    def _remove_sent(self) -> None:
        if self._removed < self._sent:
            self._spool.remove(through=self._sent)
            self._removed = self._sent
