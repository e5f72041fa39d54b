"""One stay in a consumer group: reading, pausing, rebalancing and committing."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from operator import attrgetter

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition

from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.streams.clients import Trouble, make_consumer
from remand.streams.deletions import is_read_from_zero
from remand.streams.metrics import StreamMetrics
from remand.streams.offsets import PartitionId
from remand.streams.partition import Partition
from remand.streams.progress import Progress
from remand.streams.records import to_record
from remand.streams.results import Checkpoints
from remand.streams.topic_ids import TopicIds
from remand.streams.transactions import InDoubt, Transactions, raise_if_denied
from remand.streams.work import Work

log = logging.getLogger(__name__)

_BATCH = 500
_BATCH_BYTES = 8 * 1024 * 1024
# The client unpacks all that it fetches at once, and repetitive text can grow 250 times.
_FETCH_SETTINGS = {"max.partition.fetch.bytes": 128 * 1024}
_ASK_S = 5.0
# How often a worker that wants no records polls all the same, to hear of a rebalance.
_FULL_POLL_S = 0.5
# No topic is deleted, made again and found by the client in less time than this.
_SILENCE_S = 0.4

_partition_of = attrgetter("topic", "partition")


class Member:
    """Feeds `work` from the assigned partitions and commits what it finishes."""

    def __init__(
        self,
        config: Config,
        group: str,
        work: Work,
        transactions: Transactions,
        metrics: StreamMetrics,
        topic_ids: TopicIds,
    ) -> None:
        self.joined = False
        self.failed_commits = 0
        self._group = group
        self._work = work
        self._transactions = transactions
        self._metrics = metrics
        self._trouble = Trouble()
        self._topics = config.topics
        settings = {k: v for k, v in _FETCH_SETTINGS.items() if k not in config.kafka}
        self._consumer = make_consumer(config, group, {**settings, "error_cb": self._trouble})
        self._topic_ids = topic_ids
        self._heard_s: dict[str, float] = {}
        self._batch = 1
        self._unwanted_polls = 0
        self._committed: Checkpoints = {}
        self._member_id: str | None = None
        self._paused: set[PartitionId] = set()
        self._revoked: set[PartitionId] = set()
        self._polled_s = time.monotonic()
        self._failure: BaseException | None = None
        self._leaving = self._quiet = False

    @property
    def is_quiet(self) -> bool:
        """Whether there is nothing to do. A read then ends with the first record that comes."""
        return self._quiet and self._work.idle

    def join(self, topics: Sequence[str]) -> None:
        self._consumer.subscribe(
            list(topics),
            on_assign=self._guarded(self._assigned),
            on_revoke=self._guarded(self._revoking),
            on_lost=self._guarded(self._lost),
        )

    def read(self, wait_s: float, wanted: bool) -> None:
        """Queue more records if they are wanted. Either way, stay in the group."""
        partitions = self._work.partitions
        if wanted:
            self._unwanted_polls = 0
            self._pause_only({key for key, partition in partitions.items() if partition.blocked})
            # A poll returns early only with a full batch, so in quiet times ask for one record.
            self._poll(wait_s, at_once=self.is_quiet)
        elif time.monotonic() - self._polled_s > _FULL_POLL_S:
            self._poll_while_full()
        if self._topic_ids.changed.is_set():
            raise InDoubt("a topic was made anew")
        self._load_progress()

    def commit(self) -> bool:
        """Write what has finished; False if nothing has. After an abort it stays in hand."""
        self._work.tick()
        if self._work.put_off or self._topic_ids.changed.is_set():
            return True
        outputs, checkpoints = self._work.uncommitted(self._transactions.max_bytes)
        if not outputs and not checkpoints:
            self.failed_commits = 0
            self._transactions.rest()
            return False
        membership = self._consumer.consumer_group_metadata()
        # An evicted client forgets its member id before it tells us, and the broker would take
        # offsets with no member id from anyone. So look at the id after taking the membership.
        if checkpoints and self._consumer.memberid() != self._member_id:
            return True
        offsets = [TopicPartition(*key, *checkpoint) for key, checkpoint in checkpoints.items()]
        if self._transactions.write(outputs, offsets, membership):
            self.failed_commits = 0
            self._metrics.commits.inc()
            self._committed |= checkpoints
            self._work.committed(outputs)
        else:
            self.failed_commits += 1
            self._metrics.aborts.inc()
        return True

    def withdraw_notes(self) -> None:
        """For a worker that must end with its results unwritten, through no fault of a record."""
        offsets = []
        for key, checkpoint in self._committed.items():
            if (progress := Progress(*checkpoint)).note:
                progress.note = b""
                offsets.append(TopicPartition(*key, *progress.checkpoint()))
        # After a commit in doubt or a rebalance that broke off, these offsets may be out of date.
        if offsets and self._transactions.is_settled and not self._failure:
            with suppress(InDoubt, KafkaException, RemandError):
                membership = self._consumer.consumer_group_metadata()
                if self._consumer.memberid() == self._member_id:
                    self._transactions.write([], offsets, membership)

    def places(self) -> dict[PartitionId, tuple[int, int]]:
        """For each partition, the next offset to read and the number of records in hand."""
        held = {k: len(p.queue) + len(p.waiters) for k, p in self._work.partitions.items()}
        positions = self._consumer.position([TopicPartition(*key) for key in held]) if held else []
        return {_id(place): (place.offset, held[_id(place)]) for place in positions}

    def leave(self) -> None:
        """Commits nothing more."""
        self._leaving, self.joined = True, False
        self._work.drop(self._work.partitions)
        self._consumer.close()

    def _poll_while_full(self) -> None:
        """A pause throws away what was fetched ahead, and the client is a second slow to resume.

        So records are taken one at a time until they make a batch, unless urgent ones may be
        behind them.
        """
        partitions, is_urgent = self._work.partitions, self._work.is_urgent
        if self._unwanted_polls < self._batch and not any(is_urgent(k[0]) for k in partitions):
            self._unwanted_polls += 1
            self._poll(0, at_once=True)
        else:
            self._pause_only({k for k, p in partitions.items() if p.queue or not is_urgent(k[0])})
            self._poll(0)

    def _poll(self, wait_s: float, at_once: bool = False) -> None:
        self._revoked.clear()
        messages = self._consumer.consume(1 if at_once else self._batch, wait_s)
        self._polled_s, self._quiet = time.monotonic(), not messages
        if self._failure:
            raise self._failure
        records = []
        for message in messages:
            if error := message.error():
                raise_if_denied(error)
                if error.fatal():
                    raise InDoubt(error.str())
                self._trouble(error)
            else:
                records.append(to_record(message))
        partitions, mixed, read = self._work.partitions, set(), set()
        for key, run in groupby(records, _partition_of):
            if key in self._revoked:
                mixed.add(key)
            elif partition := partitions.get(key):
                partition.queue += run
                read.add(key)
        if read:
            largest = max([len(record.value) for record in records if record.value], default=1)
            self._check_after_silence({topic for topic, _ in read})
            self._batch = max(1, min(_BATCH, 4 * self._batch, _BATCH_BYTES // largest))
        for key in read:
            partitions[key].start = self._watermarks(key)[0]
        # Taken away and given back within one poll: its records may be from before or after.
        for key in mixed & partitions.keys():
            [commit] = self._consumer.committed([TopicPartition(*key)], _ASK_S)
            offset = commit.offset if commit.offset >= 0 else OFFSET_BEGINNING
            self._consumer.seek(TopicPartition(*key, offset))

    def _check_after_silence(self, topics: set[str]) -> None:
        """Before their records are begun, which would move a new topic's offsets on."""
        since_s = self._polled_s - _SILENCE_S
        if silent := [topic for topic in topics if self._heard_s.get(topic, since_s) <= since_s]:
            self._topic_ids.check(silent)
        self._heard_s |= dict.fromkeys(topics, time.monotonic())

    def _load_progress(self) -> None:
        """Done at a partition's first record, when its last owner's transaction is surely over."""
        partitions = self._work.partitions
        unloaded = [TopicPartition(*k) for k, p in partitions.items() if p.queue and not p.progress]
        try:
            for commit in self._consumer.committed(unloaded, _ASK_S) if unloaded else ():
                if commit.error:
                    raise KafkaException(commit.error)
                self._take_over(_id(commit), commit)
        except KafkaException as failure:
            raise_if_denied(failure.args[0])
            self._trouble(failure.args[0])
            time.sleep(0.1)
        for key, partition in list(partitions.items()):
            progress, queue = partition.progress, partition.queue
            if progress and queue and queue[0].offset < progress.position:
                self._went_back(key, partition, progress)

    def _take_over(self, key: PartitionId, commit: TopicPartition) -> None:
        partition = self._work.partitions[key]
        partition.end = self._watermarks(key)[1]
        if commit.offset < 0 and not is_read_from_zero(self._topics, key[0]):
            partition.progress = Progress(partition.queue[0].offset)
        else:
            partition.progress = Progress(commit.offset, commit.metadata)

    def _watermarks(self, key: PartitionId) -> tuple[int, int]:
        """Where the log started and ended at the last fetch."""
        return self._consumer.get_watermark_offsets(TopicPartition(*key), cached=True)

    def _went_back(self, key: PartitionId, partition: Partition, progress: Progress) -> None:
        """If the topic was cut or made anew, its low offsets hold records that we haven't seen."""
        start, end = self._consumer.get_watermark_offsets(TopicPartition(*key), _ASK_S)
        if end < progress.position:
            self._work.deletions.topic_replaced(key[0])
            self._work.drop([key])
            self._committed.pop(key, None)
            anew = Progress(partition.queue[0].offset)
            self._work.partitions[key] = Partition(anew, partition.queue, start, end)

    def _pause_only(self, keys: set[PartitionId]) -> None:
        if pausing := keys - self._paused:
            self._consumer.pause([TopicPartition(*key) for key in pausing])
        if resuming := self._paused - keys:
            self._consumer.resume([TopicPartition(*key) for key in resuming])
        self._paused = keys

    def _guarded(
        self, callback: Callable[[list[PartitionId]], None]
    ) -> Callable[[Consumer, list[TopicPartition]], None]:
        """An exception thrown through the client would leave its rebalance half done."""

        def guarded(_: Consumer, partitions: list[TopicPartition]) -> None:
            if not self._leaving and not self._failure:
                try:
                    callback([_id(partition) for partition in partitions])
                except BaseException as failure:
                    self._failure = failure

        return guarded

    def _assigned(self, keys: list[PartitionId]) -> None:
        member_id = self._consumer.memberid()
        if self._work.partitions and member_id != self._member_id:
            raise InDoubt("the worker was out of its group for a time")
        self._member_id, self.joined = member_id, True
        self._metrics.rebalances.inc()
        for key in keys:
            self._work.partitions[key] = Partition()
        if keys:
            log.info("%s is reading %d partitions", self._group, len(self._work.partitions))

    def _revoking(self, keys: list[PartitionId]) -> None:
        self._work.suspects.release(keys)
        self.commit()
        self._give_up(keys)

    def _lost(self, keys: list[PartitionId]) -> None:
        log.warning("put out of the group; the work in hand on %d partitions is dropped", len(keys))
        self.joined = False
        self._give_up(keys)

    def _give_up(self, keys: list[PartitionId]) -> None:
        # The client would keep a partition paused when it comes back.
        self._pause_only(self._paused - set(keys))
        self._revoked.update(keys)
        self._committed = {k: each for k, each in self._committed.items() if k not in keys}
        self._work.drop(keys)


def _id(partition: TopicPartition) -> PartitionId:
    return partition.topic, partition.partition
