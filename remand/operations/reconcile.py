"""Prove from the topics that each input record has one first verdict or one dead letter."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from remand.schemas.config.root import Config
from remand.schemas.verdict import Origin
from remand.streams.cluster_info import ClusterInfo
from remand.streams.handler import Record
from remand.streams.scan import scan
from remand.workers.runtime.attempt_loop import attempt_worker

FAULTS = ("lost", "duplicated")
UNPROVEN = ("pending", "expired")

# An outcome's timestamp comes from another machine's clock than its input's.
_CLOCK_SKEW_S = 3600
_REVIEWERS = ("laya", "referee", attempt_worker("laya"), attempt_worker("referee"))


class Gap(msgspec.Struct):
    """Neighbouring input records, from offset `first` to `last`, that are in the same state."""

    state: str
    topic: str
    partition: int
    first: int
    last: int
    records: int = 1


class Reconciliation(NamedTuple):
    """`states` counts input records: verdict, dead_letter, or one of FAULTS and UNPROVEN."""

    states: Counter[str]
    gaps: list[Gap]


class _Outcome(msgspec.Struct):
    """What matters here of a verdict, a dead letter or an escalation."""

    origin: Origin | None = None
    revision: int = 1
    worker: str = "laya"


@dataclass
class _Partition:
    """Arrays, since a day is a million records."""

    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    times_ms: "array[int]" = field(default_factory=lambda: array("q"))


def reconcile(
    config: Config, since_s: float | None = None, until_s: float | None = None
) -> Reconciliation:
    """The state of each input record with a timestamp in this range. Workers may keep running."""
    result = _reconcile(config, since_s, until_s, since_s and since_s - _CLOCK_SKEW_S)
    if result.states["lost"] and since_s:
        return _reconcile(config, since_s, until_s, None)
    return result


def _reconcile(
    config: Config, since_s: float | None, until_s: float | None, outcomes_since_s: float | None
) -> Reconciliation:
    topics, cluster = config.topics, ClusterInfo(config)
    input_topics = cluster.topics([topics.outputs, topics.attempts, *config.input.topics])
    escalated = [topics.escalations, topics.attempt_escalations]
    # In this order: whatever a worker had finished by then has its outcome on a topic below.
    read_by_laya = _finished_by(cluster, "laya", input_topics, topics.attempts)
    read_by_referee = _finished_by(cluster, "referee", escalated, topics.attempt_escalations)
    cluster.await_stable([*escalated, topics.verdicts, topics.dead_letters])

    inputs: dict[tuple[str, int], _Partition] = defaultdict(_Partition)
    for topic in input_topics:
        for record in scan(config, topic, since_s, until_s):
            inputs[topic, record.partition].offsets.append(record.offset)
            inputs[topic, record.partition].times_ms.append(record.timestamp_ms)

    def count(records: Iterator[Record]) -> dict[tuple[str, int], bytearray]:
        return _count_by_origin(inputs, records)

    escalations = (r for topic in escalated for r in scan(config, topic, outcomes_since_s))
    waiting = count(r for r in escalations if not read_by_referee(r.topic, r.partition, r.offset))
    verdicts = count(scan(config, topics.verdicts, outcomes_since_s))
    letters = count(scan(config, topics.dead_letters, outcomes_since_s))
    horizon_ms = 1000 * max(map(cluster.complete_since, (topics.verdicts, topics.dead_letters)))

    result = Reconciliation(Counter(), [])
    for key, partition in sorted(inputs.items()):
        previous = ""
        for index, offset in enumerate(partition.offsets):
            if outcomes := verdicts[key][index] + letters[key][index]:
                only = "verdict" if verdicts[key][index] else "dead_letter"
                state = only if outcomes == 1 else "duplicated"
            elif waiting[key][index] or not read_by_laya(*key, offset):
                state = "pending"
            else:
                state = "expired" if 0 <= partition.times_ms[index] < horizon_ms else "lost"
            result.states[state] += 1
            if state in FAULTS + UNPROVEN and state != previous:
                result.gaps.append(Gap(state, *key, offset, offset))
            elif state in FAULTS + UNPROVEN:
                result.gaps[-1].last = offset
                result.gaps[-1].records += 1
            previous = state
    return result


def _finished_by(
    cluster: ClusterInfo, worker: str, topics: list[str], attempts: str
) -> Callable[[str, int, int], bool]:
    main = cluster.finished_by(worker, topics)
    ahead = cluster.finished_by(attempt_worker(worker), [attempts])
    return lambda topic, *place: (ahead if topic == attempts else main)(topic, *place)


def _count_by_origin(
    inputs: dict[tuple[str, int], _Partition], records: Iterator[Record]
) -> dict[tuple[str, int], bytearray]:
    """For each input, how many of the records name it as their origin: 0, 1, or 2 for more."""
    counts = {key: bytearray(len(partition.offsets)) for key, partition in inputs.items()}
    decode = msgspec.json.Decoder(_Outcome).decode
    for record in records:
        try:
            outcome = decode(record.value or b"")
        except (ValueError, RecursionError):
            continue
        origin = outcome.origin
        if origin is None or outcome.revision != 1 or outcome.worker not in _REVIEWERS:
            continue
        if origin.topic is None or origin.partition is None or origin.offset is None:
            continue
        if (key := (origin.topic, origin.partition)) in counts:
            offsets = inputs[key].offsets
            index = bisect_left(offsets, origin.offset)
            if index < len(offsets) and offsets[index] == origin.offset:
                counts[key][index] = min(counts[key][index] + 1, 2)
    return counts
