"""Prove from the topics that each input record has one first verdict or one dead letter."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from remand.operations.outcome_counts import Inputs, OutcomeCounts, read_outcomes
from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DELETED_UNREAD
from remand.streams.cluster_info import ClusterInfo
from remand.streams.deletions import is_read_from_zero, may_hold_records
from remand.streams.offsets import PartitionId
from remand.streams.progress import Progress
from remand.streams.scan import scan
from remand.workers.runtime.attempt_loop import attempt_worker

FAULTS = ("lost", "duplicated", "deleted")
UNPROVEN = ("pending", "expired")

# An outcome's timestamp comes from another machine's clock than its input's.
_CLOCK_SKEW_S = 3600


class Gap(msgspec.Struct):
    """Neighbouring input records, from offset `first` to `last`, that are in the same state."""

    state: str
    topic: str
    partition: int
    first: int
    last: int
    records: int = 1


class Reconciliation(NamedTuple):
    """`states` counts input records: verdict, dead_letter, or one of FAULTS and UNPROVEN.

    `replaced_topics` were made anew, and the outcomes of their earlier records are left out.
    """

    states: Counter[str]
    gaps: list[Gap]
    replaced_topics: list[str]


def reconcile(
    config: Config, since_s: float | None = None, until_s: float | None = None
) -> Reconciliation:
    """The state of each input record with a timestamp in this range. Workers may keep running."""
    result = _reconcile(config, since_s, until_s, since_s and since_s - _CLOCK_SKEW_S)
    if (result.states["lost"] or result.states["deleted"]) and since_s:
        return _reconcile(config, since_s, until_s, None)
    return result


def _reconcile(
    config: Config, since_s: float | None, until_s: float | None, outcomes_since_s: float | None
) -> Reconciliation:
    topics, cluster = config.topics, ClusterInfo(config)
    input_topics = cluster.topics([topics.outputs, topics.attempts, *config.input.topics])
    escalated = [topics.escalations, topics.attempt_escalations]
    # In this order: whatever a worker had finished by then has its outcome on a topic below.
    starts = cluster.starts([*input_topics, *escalated])
    progress = _progress(cluster, "laya", input_topics, topics.attempts)
    progress |= _progress(cluster, "referee", escalated, topics.attempt_escalations)
    cluster.await_stable([*escalated, topics.verdicts, topics.dead_letters])

    def is_finished(key: PartitionId, offset: int) -> bool:
        return key in progress and progress[key].is_finished(offset)

    inputs: dict[PartitionId, Inputs] = defaultdict(Inputs)
    for topic in input_topics:
        for record in scan(config, topic, since_s, until_s):
            inputs[topic, record.partition].offsets.append(record.offset)
            inputs[topic, record.partition].times_ms.append(record.timestamp_ms)

    deleted = _deleted(config, progress, starts, since_s)
    gone = {key: [s for s in each if s.stop <= starts.get(key, 0)] for key, each in deleted.items()}
    escalations = (r for topic in escalated for r in scan(config, topic, outcomes_since_s))
    unfinished = (r for r in escalations if not is_finished((r.topic, r.partition), r.offset))
    waiting = OutcomeCounts(inputs, gone, unfinished)
    verdicts = OutcomeCounts(inputs, gone, scan(config, topics.verdicts, outcomes_since_s))
    letters = OutcomeCounts(inputs, gone, scan(config, topics.dead_letters, outcomes_since_s))
    horizon_ms = 1000 * max(map(cluster.complete_since, (topics.verdicts, topics.dead_letters)))
    counts, ends = (waiting, verdicts, letters), cluster.ends(input_topics)
    replaced = {topic for each in counts for topic in each.replaced_topics}
    for each in counts:
        replaced |= {key[0] for key, end in ends.items() if each.highest.get(key, -1) >= end}

    def states(key: PartitionId, partition: Inputs) -> Iterator[tuple[int, str]]:
        # With no sign of an earlier topic, an outcome older than its input is a matter of clocks.
        doubtful = key[0] not in replaced
        for index, offset in enumerate(partition.offsets):
            with_verdict = verdicts.of(key, index, doubtful)
            if outcomes := with_verdict + letters.of(key, index, doubtful):
                only = "verdict" if with_verdict else "dead_letter"
                yield offset, only if outcomes == 1 else "duplicated"
            elif waiting.of(key, index, doubtful) or not is_finished(key, offset):
                yield offset, "pending"
            else:
                yield offset, "expired" if 0 <= partition.times_ms[index] < horizon_ms else "lost"

    result = Reconciliation(Counter(), [], sorted(replaced))
    for key, stretches in sorted(deleted.items()):
        reviewed = set().union(*(each.among_deleted[key] for each in counts))
        for stretch in stretches:
            _add_deleted(result, key, stretch, reviewed)
    for key, partition in sorted(inputs.items()):
        _add_states(result, key, states(key, partition))
    return result


def _progress(
    cluster: ClusterInfo, worker: str, topics: list[str], attempts: str
) -> dict[PartitionId, Progress]:
    main = cluster.progress_of(worker, [topic for topic in topics if topic != attempts])
    return main | cluster.progress_of(attempt_worker(worker), [attempts])


def _deleted(
    config: Config,
    progress: dict[PartitionId, Progress],
    starts: dict[PartitionId, int],
    since_s: float | None,
) -> dict[PartitionId, list[range]]:
    """What a worker has reported as deleted unread, and what it has yet to find."""
    found: dict[PartitionId, list[range]] = defaultdict(list)
    letters = read_outcomes(scan(config, config.topics.dead_letters, since_s))
    for key, offset, letter, _ in letters:
        if letter.cause == DELETED_UNREAD:
            found[key].append(range(offset, offset + letter.offsets))
    for key, start in starts.items():
        if key in progress or is_read_from_zero(config.topics, key[0]):
            stretch = progress.get(key, Progress()).unfinished_below(start)
            # The worker may have reported it since its progress was read.
            is_reported = any(stretch.start in each for each in found.get(key, ()))
            if may_hold_records(config.topics, key[0], stretch) and not is_reported:
                found[key].append(stretch)
    return found


def _add_deleted(
    result: Reconciliation, key: PartitionId, stretch: range, reviewed: set[int]
) -> None:
    first = stretch.start
    for end in [*sorted(offset for offset in reviewed if offset in stretch), stretch.stop]:
        if first < end:
            result.states["deleted"] += end - first
            result.gaps.append(Gap("deleted", *key, first, end - 1, end - first))
        first = end + 1


def _add_states(
    result: Reconciliation, key: PartitionId, states: Iterable[tuple[int, str]]
) -> None:
    previous = ""
    for offset, state in states:
        result.states[state] += 1
        if state in FAULTS + UNPROVEN and state != previous:
            result.gaps.append(Gap(state, *key, offset, offset))
        elif state in FAULTS + UNPROVEN:
            result.gaps[-1].last = offset
            result.gaps[-1].records += 1
        previous = state
