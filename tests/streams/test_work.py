"""The loop's logic against a model of Kafka: any order of results, commits and crashes."""

import math
import time
from collections import Counter
from concurrent.futures import Future
from unittest import mock

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remand.schemas.config.load import parse_config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import BadRecord, Unavailable
from remand.schemas.verdict import Origin
from remand.streams import progress
from remand.streams.dead_letters import DeadLetters
from remand.streams.handler import ORIGIN_HEADER, Handler, Output, Record
from remand.streams.metrics import StreamMetrics
from remand.streams.progress import Progress
from remand.streams.work import Partition, Work

CONFIG = parse_config({"stream": {"record_bytes": 65536, "max_in_flight_bytes": 4000}})
TOPICS = CONFIG.topics
KEYS = [(TOPICS.outputs, 0), (TOPICS.escalations, 0)]


class Moody(Handler):
    """Does what the record's value says, and names the record's origin in its verdict."""

    def __init__(self):
        self.open, self.tried = [], set()

    def handle(self, record):
        verdict = [Output(TOPICS.verdicts, None, msgspec.json.encode(record.origin))]
        if record.value == b"bad":
            raise BadRecord("bad", "bad")
        if record.value == b"flaky" and (record.topic, record.offset) not in self.tried:
            self.tried.add((record.topic, record.offset))
            raise Unavailable
        if not record.value.startswith(b"slow"):
            return verdict
        self.open.append((Future(), verdict))
        return self.open[-1][0]

    def resolve(self, index, how):
        future, verdict = self.open.pop(index % len(self.open))
        if how == "cancel":
            future.cancel()
        elif future.set_running_or_notify_cancel():
            errors = {"down": Unavailable(), "crash": ZeroDivisionError()}
            future.set_exception(errors[how]) if how in errors else future.set_result(verdict)


class Model:
    def __init__(self, max_in_flight=4, clock=time.monotonic):
        self.logs = {key: [] for key in KEYS}
        self.commits = dict.fromkeys(KEYS, (0, ""))
        self.inputs, self.outcomes, self.handler = [], [], Moody()
        self.work = Work(
            CONFIG,
            "model",
            self.handler,
            StreamMetrics("m", None),
            max_in_flight,
            clock,
            retry_s=(0,),
        )
        self.cursors = {}
        for key in KEYS:
            self.reassign(key)

    def append(self, key, value, gap=0, headers=()):
        log = self.logs[key]
        record = Record(*key, (log[-1].offset + 1 if log else 0) + gap, None, value, headers, 1)
        log.append(record)
        if not headers:
            self.inputs.append(msgspec.json.encode(record.position))

    def reassign(self, key):
        self.work.drop([key])
        self.work.partitions[key] = Partition(Progress(*self.commits[key]))
        self.cursors[key] = self.commits[key][0]

    def read(self, key, count):
        for record in [r for r in self.logs[key] if r.offset >= self.cursors[key]][:count]:
            self.work.partitions[key].queue.append(record)
            self.cursors[key] = record.offset + 1
        self.work.collect()
        self.work.begin(math.inf)

    def commit(self, how="commits"):
        self.work.tick()
        outputs, checkpoints = self.work.uncommitted()
        if how in ("commits", "commits unheard"):
            self.commits |= checkpoints
            for output in outputs:
                self._write(output)
        if how == "commits":
            self.work.committed(outputs)
        elif how != "aborts":
            for key in KEYS:
                self.reassign(key)

    def _write(self, output):
        if output.topic == TOPICS.verdicts:
            self.outcomes.append(output.value)
        elif output.topic == TOPICS.dead_letters:
            letter = msgspec.json.decode(output.value, type=DeadLetter)
            self.outcomes.append(msgspec.json.encode(letter.origin))
        else:
            assert output.topic == TOPICS.escalations
            self.append(KEYS[1], output.value, headers=output.headers)


keys = st.sampled_from(KEYS)
kinds = st.sampled_from([b"quick", b"quick", b"slow", b"slow", b"bad", b"flaky"])
steps = st.one_of(
    st.tuples(st.just("read"), keys, st.integers(1, 12)),
    st.tuples(st.just("read"), keys, st.integers(1, 12)),
    st.tuples(
        st.just("resolve"), st.integers(0, 9), st.sampled_from(["ok", "down", "crash", "cancel"])
    ),
    st.tuples(st.just("commit"), st.sampled_from(["commits", "aborts", "commits unheard", "dies"])),
    st.just(("commit", "commits")),
    st.tuples(st.just("reassign"), keys),
)


@settings(max_examples=120)
@given(
    st.lists(st.tuples(keys, kinds, st.sampled_from([0, 0, 0, 1, 20])), min_size=15, max_size=50),
    st.lists(steps, min_size=15, max_size=50),
)
def test_every_record_has_exactly_one_outcome(records, plan):
    with mock.patch.object(progress, "MAX_SPAN", 8):
        play(records, plan)


def play(records, plan):
    model = Model()
    for record in records:
        model.append(*record)
    for name, *arguments in plan:
        if name != "resolve":
            getattr(model, name)(*arguments)
        elif model.handler.open:
            model.handler.resolve(*arguments)
        assert sum(len(p.waiters) for p in model.work.partitions.values()) <= 4
        assert all(int(m.split(":")[2]) <= 8 for _, m in model.commits.values() if m)
    for _ in range(3 * len(records)):
        for key in KEYS:
            model.read(key, 3)
        while model.handler.open:
            model.handler.resolve(0, "ok")
        model.commit()
    assert Counter(model.outcomes) == Counter(model.inputs)
    assert not model.work.full and not any(metadata for _, metadata in model.commits.values())


def test_large_records_fill_a_worker_before_their_count_does():
    model = Model(max_in_flight=100)
    for _ in range(10):
        model.append(KEYS[0], b"slow".ljust(1500))
    model.read(KEYS[0], 10)
    assert model.work.full and len(model.handler.open) == 3


def test_results_that_cannot_be_committed_push_back():
    model = Model()
    for _ in range(100):
        model.append(KEYS[0], b"quick".ljust(300))
    model.read(KEYS[0], 100)
    model.commit("aborts")
    model.read(KEYS[0], 100)
    assert model.work.full and len(model.work.uncommitted()[0]) == 3


def letter_for(record, error):
    [output] = DeadLetters(CONFIG, "referee").outputs(record, error)
    assert output.size <= CONFIG.stream.output_bytes
    return msgspec.json.decode(output.value, type=DeadLetter)


@given(st.integers(0, 70_000), st.integers(0, 70_000), st.integers(0, 3000), st.characters())
def test_a_dead_letter_always_fits(value_bytes, key_bytes, header_count, character):
    headers = [("\x01" * 30, b"x")] * header_count
    record = Record(TOPICS.outputs, 0, 7, b"k" * key_bytes, b"\xff" * value_bytes, headers, 1)
    letter = letter_for(record, ValueError(character * 100_000))
    assert letter.truncated == (letter.record != record.value)


@pytest.mark.parametrize(
    ("value", "headers", "origin"),
    [
        (b'{"origin": {"device": "b", "sequence": 4}}', (), Origin(device="b", sequence=4)),
        (b"\xff", [(ORIGIN_HEADER, b'{"offset": 2}')], Origin(offset=2)),
        (
            b"[" * 9999,
            [(ORIGIN_HEADER, b"\xff")],
            Origin(topic=TOPICS.escalations, partition=0, offset=7),
        ),
    ],
    ids=["in the escalation", "in a header", "unreadable"],
)
def test_a_dead_escalation_keeps_the_first_origin(value, headers, origin):
    letter = letter_for(Record(*KEYS[1], 7, None, value, headers, 1), BadRecord("bad", "bad"))
    assert (letter.origin, letter.position.offset) == (origin, 7)


def test_a_dead_letter_never_begets_another():
    record = Record(TOPICS.dead_letters, 0, 0, None, b"?", (), 1)
    assert not DeadLetters(CONFIG, "audit").outputs(record, BadRecord("bad", "bad"))


def test_only_results_of_a_long_wait_linger_and_only_while_more_are_coming():
    clock = mock.Mock(return_value=0.0)

    def run(*values):
        partition = model.work.partitions[KEYS[0]]
        for value in values:
            model.append(KEYS[0], value)
            partition.queue.append(model.logs[KEYS[0]][-1])
        model.work.begin(math.inf)

    def finish_one():
        model.handler.resolve(0, "result")
        model.work.collect()

    model = Model(clock=clock)
    run(b"slow", b"slow", b"slow")
    assert not model.work.may_linger(0)
    clock.return_value = 60.0
    finish_one()
    assert model.work.may_linger(60.4) and not model.work.may_linger(60.5)
    run(b"quick")
    assert not model.work.may_linger(60)

    model.work.committed(model.work.uncommitted()[0])
    finish_one()
    assert model.work.may_linger(60)
    finish_one()
    assert not model.work.may_linger(60)
