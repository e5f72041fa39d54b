"""The stream loop on real Kafka, under large records, slow links and deletions."""

import json
import sys
import time

import msgspec
import pytest
from confluent_kafka import TopicPartition

from remand.operations.reconcile import reconcile
from remand.schemas.config.load import parse_config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import ConfigError, Unavailable
from remand.streams import loop, transactions
from remand.streams.clients import connect
from remand.streams.cluster_info import ClusterInfo
from remand.streams.handler import Output
from remand.streams.local.children import start_child, stop_child
from remand.streams.pace import Pace
from remand.streams.send import send
from remand.streams.topics import ensure_topics
from tests.support.loops import Copier, RunningLoop, await_records, values
from tests.support.wait import wait_until


@pytest.fixture
def config(kafka_settings):
    stream = {"drain_s": 0.2, "partitions": 2, "max_in_flight_bytes": 400_000}
    return parse_config({**kafka_settings, "stream": stream})


def feed(config, payloads):
    send(config, [Output(config.topics.outputs, b"one partition", p) for p in payloads])


def named(name, count, size=0):
    return [(b"%b %04d" % (name, number)).ljust(size) for number in range(count)]


def delete_all(config, topic):
    admin, _ = connect(config)
    deletions = admin.delete_records([TopicPartition(topic, number, -1) for number in (0, 1)])
    for deletion in deletions.values():
        deletion.result(120)


def letters(config, count):
    records = await_records(config, config.topics.dead_letters, count)
    return [msgspec.json.decode(record.value, type=DeadLetter) for record in records]


def test_large_records_wait_outside_memory_and_hold_back_no_small_one(config):
    handler = Copier(config, lambda value: len(value) > 100)
    handler.defers_large_records = True
    large, lost = named(b"large", 30, 90_000), named(b"lost", 5, 90_000)
    feed(config, [*large, b"small"])
    with RunningLoop(config, handler) as running:
        assert await_records(config, config.topics.verdicts, 1)[0].value == b"small"
        assert len(handler.open) == 2
        wait_until(lambda: running.metric("stream_deferred_records") == 28)
        wait_until(lambda: handler.release() or running.metric("stream_records_total") == 31)
        assert values(config, config.topics.verdicts) == [*large, b"small"]

        feed(config, lost)
        wait_until(lambda: running.metric("stream_deferred_records") == 3)
        delete_all(config, config.topics.outputs)
        handler.release()
        found = {(letter.cause, letter.origin.offset) for letter in letters(config, 3)}
        assert found == {("deleted_unread", offset) for offset in (33, 34, 35)}


def test_transactions_shrink_until_they_fit_a_slow_link(kafka_settings, monkeypatch):
    class Narrow(transactions.Producer):
        """A transaction of over 300 KB is held until the broker has timed it out."""

        def begin_transaction(self):
            super().begin_transaction()
            self.size = 0

        def produce(self, topic, value, key):
            super().produce(topic, value, key)
            self.size += len(value)

        def commit_transaction(self, timeout):
            time.sleep(4 if self.size > 300_000 else 0)
            super().commit_transaction(timeout)

    monkeypatch.setattr(transactions, "Producer", Narrow)
    kafka_settings["kafka"]["transaction.timeout.ms"] = 2000
    config, payloads = parse_config(kafka_settings), named(b"r", 20, 50_000)
    feed(config, payloads)
    handler = Copier(config, lambda _: True)
    with RunningLoop(config, handler) as running:
        wait_until(lambda: len(handler.open) == 20)
        handler.is_slow = lambda _: False
        handler.release()
        await_records(config, config.topics.verdicts, 20)
        assert running.metric("stream_aborts_total") >= 1
    assert values(config, config.topics.verdicts) == payloads


@pytest.mark.parametrize(("rate", "record_bytes"), [(5e5, 5e4), (2e4, 5e4), (1e5, 4e6), (1e9, 5e4)])
def test_the_pace_settles_on_what_the_link_carries(rate, record_bytes):
    pace, written, spent_s = Pace(10), 0, 0
    for _ in range(200):
        size = int(max(1, pace.max_bytes // record_bytes) * record_bytes)
        fits = size / rate <= pace.lifetime_s
        took_s = min(size / rate, pace.lifetime_s) + 0.01
        pace.note(size, took_s, fits)
        written, spent_s = written + size * fits, spent_s + took_s
    assert written / spent_s > 0.8 * rate
    assert (pace.lifetime_s > 10) == (record_bytes / rate > 10)


def test_records_deleted_unread_are_counted_and_named_before_and_after_a_worker_comes(config):
    feed(config, named(b"gone", 200))
    delete_all(config, config.topics.outputs)

    def gaps():
        return [
            (g.first, g.last, g.records) for g in reconcile(config).gaps if g.state == "deleted"
        ]

    assert gaps() == [(0, 199, 200)]
    with RunningLoop(config, Copier(config), name="laya") as running:
        wait_until(lambda: running.metric("stream_deleted_unread_total") == 200)
        feed(config, [b"kept"])
        [letter] = letters(config, 1)
        assert (letter.cause, letter.origin.offset, letter.offsets) == ("deleted_unread", 0, 200)
        assert running.metric("stream_deleted_unread_total") == 200
    assert gaps() == [(0, 199, 200)]

    # Retention that takes only what was finished is no loss.
    delete_all(config, config.topics.outputs)
    feed(config, [b"later"])
    with RunningLoop(config, Copier(config), name="laya") as running:
        await_records(config, config.topics.verdicts, 2)
        assert running.metric("stream_deleted_unread_total") == 0
    assert gaps() == [(0, 199, 200)]


def test_a_topic_made_anew_under_a_running_worker_is_read_from_its_start(config):
    topic, old, new = config.topics.outputs, named(b"a", 20), named(b"b", 30)
    feed(config, old)
    with RunningLoop(config, Copier(config)) as running:
        await_records(config, config.topics.verdicts, 20)
        admin, _ = connect(config)
        admin.delete_topics([topic])[topic].result(120)
        wait_until(lambda: topic in ensure_topics(config))
        feed(config, new)
        await_records(config, config.topics.verdicts, 50)
        assert running.metric("stream_topics_replaced_total") >= 1
    assert values(config, config.topics.verdicts) == old + new


@pytest.mark.parametrize("blocked_by", ["errors", "a call that hangs"])
def test_a_worker_whose_records_are_blocked_is_not_ready(config, monkeypatch, blocked_by):
    class Blocked(Copier):
        down = True

        def handle(self, record):
            self.seen.append(record)
            if self.down and blocked_by == "errors":
                raise Unavailable("the database is down")
            wait_until(lambda: not self.down)
            return super().handle(record)

    if blocked_by != "errors":
        monkeypatch.setattr(loop, "_BLOCKED_S", 0.5)
    handler = Blocked(config)
    with RunningLoop(config, handler) as running:
        wait_until(running.loop.ready)
        feed(config, [b"a"])
        wait_until(lambda: handler.seen and not running.loop.ready(), 20)
        assert running.loop.alive()
        handler.down = False
        await_records(config, config.topics.verdicts, 1)
        wait_until(running.loop.ready)


def test_a_worker_that_ends_for_a_fault_in_its_set_up_leaves_no_record_in_suspicion(config):
    class Misconfigured(Copier):
        def tick(self):
            if self.seen:
                raise ConfigError("the table has other columns")
            return ()

    feed(config, [b"innocent"])
    with pytest.raises(ConfigError):
        RunningLoop(config, Misconfigured(config)).ended.result(120)
    [progress] = ClusterInfo(config).progress_of("test", [config.topics.outputs]).values()
    assert (progress.checkpoint(), values(config, config.topics.verdicts)) == ((0, ""), [])


MORTAL_WORKER = """
import json, os, signal, sys, threading
from remand.schemas.config.load import parse_config
from remand.streams.loop import StreamLoop
from tests.support.loops import Copier

class Mortal(Copier):
    def handle(self, record):
        if record.value == b"kills":
            os.kill(os.getpid(), signal.SIGKILL)
        return super().handle(record)

config = parse_config(json.loads(sys.argv[1]))
StreamLoop(config, "test", [config.topics.outputs], Mortal(config)).run(threading.Event())
"""


def test_a_record_that_kills_its_worker_is_set_aside_and_no_other(kafka_settings):
    config, innocent = parse_config(kafka_settings), named(b"r", 200)
    payloads = [*innocent[:120], b"kills", *innocent[120:]]
    send(config, [Output(config.topics.outputs, payload, payload) for payload in payloads])
    # A static member takes its partitions back at once, with no wait for the dead one's session.
    kafka_settings["kafka"]["group.instance.id"] = "only"
    command = [sys.executable, "-c", MORTAL_WORKER, json.dumps(kafka_settings)]
    starts = [start_child(command)]

    def is_done():
        if starts[-1].poll() is not None:
            starts.append(start_child(command))
        return len(starts) > 5 or len(values(config, config.topics.verdicts)) == len(innocent)

    try:
        wait_until(is_done, 300, interval_s=0.3)
        assert 4 <= len(starts) <= 5
        [letter] = letters(config, 1)
    finally:
        stop_child(starts[-1], grace_s=0)
    assert (letter.cause, letter.record) == ("killed_worker", b"kills")
    assert values(config, config.topics.verdicts) == innocent
