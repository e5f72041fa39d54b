"""The transactional loop that every worker runs on."""

import logging
import math
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack

from confluent_kafka import KafkaException
from prometheus_client import CollectorRegistry

from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.streams.clients import KafkaUnreachable
from remand.streams.handler import Handler
from remand.streams.lag import LagWatch
from remand.streams.member import Member
from remand.streams.metrics import StreamMetrics
from remand.streams.pace import Pace
from remand.streams.refetch import Refetcher
from remand.streams.topic_ids import TopicIds
from remand.streams.topics import ensure_topics
from remand.streams.transactions import InDoubt, Transactions, raise_if_denied, usual_lifetime_s
from remand.streams.work import Work

log = logging.getLogger(__name__)

_POLL_S = 0.025
# Each time that an idle loop wakes, it takes the interpreter from the busy loop of its process.
_QUIET_POLL_S = 0.1
_FULL_WAIT_S = 0.005
_REPORT_S = 0.5
_MAX_GAP_S = 2.0
_BLOCKED_S = 5
_STALLED_S = 300
_LAST_COMMIT_S = 10


class StreamLoop:
    """Gives each record of `topics` to the handler, and writes its outputs exactly once.

    A topic that starts with ^ is a pattern. Loops of one name share the partitions.
    """

    def __init__(
        self,
        config: Config,
        name: str,
        topics: Sequence[str],
        handler: Handler,
        registry: CollectorRegistry | None = None,
        *,
        max_in_flight: int | None = None,
    ) -> None:
        self._config = config
        self._group = f"{config.topic_prefix}.{name}"
        self._transactional_id = f"{self._group}.{uuid.uuid4().hex}"
        self._topics = topics
        self._handler = handler
        self._metrics = StreamMetrics(name, registry)
        self._refetcher = Refetcher(config, self._group)
        self._work = Work(config, name, handler, self._metrics, self._refetcher, max_in_flight)
        self._pace = Pace(usual_lifetime_s(config))
        deletions = self._work.deletions
        self._topic_ids = TopicIds(config, deletions.topic_replaced)
        self._lag = LagWatch(config, self._group, self._metrics.lag, deletions, self._topic_ids)
        self._member: Member | None = None
        self._stop = threading.Event()
        self._beat_s = math.inf
        self._give_up_s = math.inf
        self._waiting_for_kafka = False

    def alive(self) -> bool:
        """False once the loop has ended or hangs. Waiting for Kafka is not hanging."""
        return time.monotonic() - self._beat_s < _STALLED_S

    def ready(self) -> bool:
        """True while the worker is in its group, and nothing blocks its records or commits."""
        member = self._member
        if member is None or self._stop.is_set() or self._waiting_for_kafka:
            return False
        is_blocked = self._work.stalled or time.monotonic() - self._beat_s > _BLOCKED_S
        return member.joined and member.failed_commits < 3 and not is_blocked

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set, then finish what is begun. Waits for a broker that is down."""
        self._stop = stop
        try:
            if self._await_topics():
                self._lag.start()
            while not stop.is_set():
                try:
                    self._serve()
                except (InDoubt, KafkaException) as doubt:
                    if isinstance(doubt, KafkaException):
                        raise_if_denied(doubt.args[0])
                    self._metrics.aborts.inc()
                    log.warning("work goes on from the last commit: %s", doubt)
                    stop.wait(0.5)
        finally:
            self._beat_s = -math.inf
            self._lag.ended.set()
            self._refetcher.close()

    def _await_topics(self) -> bool:
        while not self._stop.is_set():
            self._beat_s = time.monotonic()
            try:
                ensure_topics(self._config, self._stop)
            except KafkaUnreachable as error:
                if not self._stop.is_set():
                    log.warning("still trying: %s", error)
                self._stop.wait(1)
            else:
                return True
        return False

    def _serve(self) -> None:
        """One pair of clients, from settling the last pair's transaction to leaving the group."""
        with ExitStack() as clients:
            transactions = Transactions(
                self._config, self._transactional_id, self._keep_trying, self._pace
            )
            clients.callback(transactions.close)
            transactions.open()
            self._topic_ids.changed.clear()
            member = Member(
                self._config, self._group, self._work, transactions, self._metrics, self._topic_ids
            )
            clients.callback(member.leave)
            self._member = member
            member.join(self._topics)
            try:
                self._flow(member)
                self._drain(member)
            except RemandError:
                member.withdraw_notes()
                raise

    def _flow(self, member: Member) -> None:
        work, interval_s = self._work, self._config.stream.commit_interval_s
        commit_at_s = report_at_s = 0.0
        rested = left_over = False
        while not self._stop.is_set():
            self._beat_s, self._waiting_for_kafka = time.monotonic(), False
            full = work.full
            if full or work.held_back:
                time.sleep(_FULL_WAIT_S)
            longest_s = _QUIET_POLL_S if member.is_quiet else _POLL_S
            wait_s = min(longest_s, max(commit_at_s - self._beat_s, 0.001))
            if work.may_linger(self._beat_s):
                wait_s = _POLL_S
            member.read(wait_s, wanted=not full and not work.has_queued)
            work.collect()
            work.begin(until_s=max(commit_at_s, time.monotonic() + _POLL_S))
            now_s = time.monotonic()
            stuck = member.failed_commits or work.put_off
            # After an interval with nothing to write, the next result need not wait for another.
            early = work.commit_is_pressing or (rested and work.has_finished)
            early = early or work.suspects.needs_commit or left_over
            if (now_s >= commit_at_s or (early and not stuck)) and not work.may_linger(now_s):
                rested, left_over = not member.commit(), work.results.has_more
                gap_s = interval_s * min(1 + member.failed_commits, 20)
                if work.has_queued and not work.full:
                    # Behind a slow broker, a backlog would otherwise spend its time on commits.
                    gap_s = max(gap_s, min(4 * (time.monotonic() - now_s), _MAX_GAP_S))
                commit_at_s = time.monotonic() + gap_s
            if now_s >= report_at_s:
                report_at_s = now_s + _REPORT_S
                work.report()
                self._lag.places = member.places()

    def _drain(self, member: Member) -> None:
        settings = self._config.stream
        deadline_s = time.monotonic() + settings.drain_s
        self._give_up_s = deadline_s + _LAST_COMMIT_S
        self._handler.stopping()
        while True:
            self._work.suspects.release(self._work.partitions)
            member.commit()
            waiting = self._work.has_futures or self._work.results.has_more or member.failed_commits
            if not waiting or time.monotonic() >= deadline_s:
                return
            time.sleep(min(settings.commit_interval_s, 0.1))
            member.read(0, wanted=False)

    def _keep_trying(self) -> bool:
        self._beat_s, self._waiting_for_kafka = time.monotonic(), True
        if self._stop.is_set():
            self._give_up_s = min(self._give_up_s, self._beat_s + _LAST_COMMIT_S)
        return self._beat_s < self._give_up_s
