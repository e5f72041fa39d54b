"""The stream loop on real Kafka."""

import threading

import msgspec
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic

from remand.schemas.config.load import parse_config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import BadRecord, RemandError, Unavailable
from remand.streams import member, transactions
from remand.streams.clients import connect, make_consumer, make_producer
from remand.streams.handler import Output
from remand.streams.progress import MAX_SPAN
from remand.streams.send import send
from tests.support.loops import Copier, RunningLoop, await_records, has_finished, values
from tests.support.wait import free_port, wait_until


@pytest.fixture
def config(kafka_settings):
    return parse_config({**kafka_settings, "stream": {"drain_s": 0.2}})


def numbers(count, start=0):
    return [b"%06d" % number for number in range(start, start + count)]


def feed(config, payloads, topic=None, key=None):
    send(config, [Output(topic or config.topics.outputs, key or p, p) for p in payloads])


def verdicts(config, count):
    return sorted(record.value for record in await_records(config, config.topics.verdicts, count))


def test_an_urgent_topic_is_read_while_the_loop_is_full(config):
    handler = Copier(config, lambda value: value != b"urgent")
    handler.urgent_topics = [config.topics.labels]
    feed(config, numbers(2000))
    topics = [config.topics.outputs, config.topics.labels]
    with RunningLoop(config, handler, topics, max_in_flight=3):
        wait_until(lambda: len(handler.open) == 3)
        feed(config, [b"urgent"], config.topics.labels)
        assert verdicts(config, 1) == [b"urgent"]
        assert len(handler.open) == 3


def test_records_behind_a_slow_one_are_committed_and_never_handled_again(config):
    feed(config, numbers(100), key=b"one partition")
    first = Copier(config, lambda value: value in (b"000003", b"000050"))
    with RunningLoop(config, first) as running:
        assert len(verdicts(config, 98)) == 98
        wait_until(lambda: running.metric("stream_in_flight_records") == 2)
        wait_until(lambda: running.metric("stream_lag_records") == 2)
        assert running.metric("stream_oldest_waiting_seconds") > 0
        assert running.loop.ready() and running.loop.alive()
    assert not running.loop.ready() and not running.loop.alive()
    assert all(future.cancelled() for future, _ in first.open)

    second = Copier(config)
    with RunningLoop(config, second):
        assert verdicts(config, 100) == numbers(100)
    assert [record.value for record in second.seen] == [b"000003", b"000050"]


def test_stopping_waits_for_open_futures(kafka_settings):
    config = parse_config({**kafka_settings, "stream": {"drain_s": 100}})
    feed(config, numbers(10))
    handler = Copier(config, lambda _: True)
    handler.stopping = lambda: threading.Timer(0.3, handler.release).start()
    with RunningLoop(config, handler):
        wait_until(lambda: len(handler.open) == 10)
    assert values(config, config.topics.verdicts) == numbers(10)


def test_a_full_worker_stays_in_its_group_past_the_poll_interval(kafka_settings):
    quick = {"max.poll.interval.ms": 4000}
    config = parse_config({**kafka_settings, "kafka": {**kafka_settings["kafka"], **quick}})
    feed(config, numbers(2000))
    handler = Copier(config, lambda _: True)
    with RunningLoop(config, handler, max_in_flight=5) as running:
        wait_until(lambda: running.metric("stream_lag_records") == 2000)
        wait_until(lambda: running.metric("stream_oldest_waiting_seconds") > 6)
        assert len(handler.seen) == 5
        handler.is_slow = lambda _: False
        handler.release()
        assert verdicts(config, 2000) == numbers(2000)
        assert running.metric("stream_rebalances_total") == 1
    assert len(handler.seen) == 2000


def test_a_full_worker_takes_one_more_batch_before_it_pauses(config, monkeypatch):
    monkeypatch.setattr(member, "_FULL_POLL_S", 0.01)
    monkeypatch.setattr(member, "_BATCH", 40)
    pause_only, queued = member.Member._pause_only, []

    def watched(self, keys):
        if keys:
            queued.append(sum(len(p.queue) for p in self._work.partitions.values()))
        pause_only(self, keys)

    monkeypatch.setattr(member.Member, "_pause_only", watched)
    feed(config, numbers(300), key=b"one partition")
    handler = Copier(config, lambda _: True)
    with RunningLoop(config, handler, max_in_flight=5):
        wait_until(lambda: len(queued) > 5)
        assert 20 < queued[0] <= max(queued) <= 80
        handler.is_slow = lambda _: False
        handler.release()
        assert verdicts(config, 300) == numbers(300)
    assert len(handler.seen) == 300


def test_a_full_worker_hears_of_a_rebalance_behind_what_was_fetched_ahead(config):
    topic = config.topics.outputs
    feed(config, numbers(3000))
    first, second = Copier(config, lambda _: True), Copier(config)
    with RunningLoop(config, first, max_in_flight=50):
        wait_until(lambda: len(first.open) == 50)
        with RunningLoop(config, second):
            wait_until(lambda: second.seen)
            first.is_slow = lambda _: False
            wait_until(lambda: first.release() or has_finished(config, "test", [topic]))
    assert values(config, config.topics.verdicts) == numbers(3000)


def test_a_second_worker_takes_over_part_of_a_backlog_in_hand(config):
    feed(config, numbers(200))
    first, second = Copier(config, lambda _: True), Copier(config)
    with RunningLoop(config, first):
        wait_until(lambda: len(first.open) == 200)
        with RunningLoop(config, second):
            wait_until(lambda: second.seen)
            first.release()
            assert verdicts(config, 200) == numbers(200)
    assert 50 < len(second.seen) < 150
    assert values(config, config.topics.verdicts) == numbers(200)


def test_a_stuck_escalation_moves_to_the_end_and_keeps_its_origin(config):
    topic = config.topics.escalations
    feed(config, numbers(MAX_SPAN + 10), topic, key=b"one partition")
    handler = Copier(config, lambda value: value == b"000000" and len(handler.seen) == 1)
    with RunningLoop(config, handler, [topic]) as running:
        assert verdicts(config, MAX_SPAN + 10) == numbers(MAX_SPAN + 10)
        assert running.metric("stream_requeued_total") == 1
    original, copy = handler.seen[0], handler.seen[-1]
    assert copy.value == original.value and copy.offset > MAX_SPAN
    assert copy.origin == original.position


def test_a_stuck_record_on_a_shared_topic_pauses_only_its_partition(config):
    feed(config, numbers(MAX_SPAN + 1000), key=b"a")
    handler = Copier(config, lambda value: value == b"000000")
    with RunningLoop(config, handler) as running:
        wait_until(lambda: running.metric("stream_records_total") == MAX_SPAN - 1)
        producer = make_producer(config)
        producer.produce(config.topics.outputs, b"other", partition=1 - handler.seen[0].partition)
        producer.flush()
        wait_until(lambda: handler.seen[-1].value == b"other")
        assert len(handler.seen) == MAX_SPAN + 1
        handler.release()
        assert verdicts(config, MAX_SPAN + 1001) == [*numbers(MAX_SPAN + 1000), b"other"]
    assert len(values(config, config.topics.outputs)) == MAX_SPAN + 1001


def test_faults_become_dead_letters_and_the_partition_moves_on(config, caplog):
    class Picky(Copier):
        def handle(self, record):
            if record.value.startswith(b"\xff"):
                raise BadRecord("not_utf8", "the record is not UTF-8")
            if record.value == b"crash":
                raise KeyError(record.value.decode() + " secret")
            if record.value == b"swell":
                return [Output(self.topic, None, b"x" * config.stream.record_bytes)]
            return super().handle(record)

    huge = b"\xff" * (7 * 1024 * 1024)
    feed(config, [b"first", huge, b"crash", b"swell", b"last"], key=b"k")
    with RunningLoop(config, Picky(config)) as running:
        assert verdicts(config, 2) == [b"first", b"last"]
        wait_until(lambda: running.metric("dead_letters_total", cause="not_utf8") == 1)
    records = await_records(config, config.topics.dead_letters, 3)
    letters = [msgspec.json.decode(record.value, type=DeadLetter) for record in records]
    assert [(letter.cause, letter.origin.offset, letter.truncated) for letter in letters] == [
        ("not_utf8", 1, True),
        ("internal_error", 2, False),
        ("output_too_large", 3, False),
    ]
    assert letters[0].record_bytes == len(huge) and huge.startswith(letters[0].record)
    assert "KeyError" in caplog.text and "crash secret" not in caplog.text


def test_nothing_is_committed_while_outside_state_cannot_be_flushed(config):
    class Flusher(Copier):
        down = True

        def tick(self):
            if self.down and self.seen:
                raise Unavailable("the database is down")
            return ()

    feed(config, numbers(10))
    handler = Flusher(config)
    with RunningLoop(config, handler) as running:
        wait_until(lambda: handler.seen and not running.loop.ready())
        assert values(config, config.topics.verdicts) == []
        handler.down = False
        assert verdicts(config, 10) == numbers(10)
        wait_until(running.loop.ready)


@pytest.mark.parametrize("got_through", [True, False])
def test_a_commit_of_unknown_outcome_is_settled_before_work_goes_on(
    config, monkeypatch, got_through
):
    class Doubtful(transactions.Producer):
        doubts = 1

        def commit_transaction(self, timeout):
            if got_through or not Doubtful.doubts:
                super().commit_transaction(60)
            if Doubtful.doubts:
                Doubtful.doubts -= 1
                error = transactions.KafkaError(transactions.KafkaError._FENCED, fatal=True)
                raise transactions.KafkaException(error)

    monkeypatch.setattr(transactions, "Producer", Doubtful)
    feed(config, numbers(50))
    with RunningLoop(config, Copier(config)) as running:
        wait_until(lambda: running.metric("stream_aborts_total") == 1)
        feed(config, numbers(50, 50))
        verdicts(config, 100)
    assert values(config, config.topics.verdicts) == numbers(100)


def test_a_client_that_hangs_while_it_sends_offsets_is_replaced_and_fenced(
    kafka_settings, monkeypatch
):
    wake, refused = threading.Event(), threading.Event()

    class Hanging(transactions.Producer):
        hung = False

        def send_offsets_to_transaction(self, *arguments):
            if Hanging.hung:
                return super().send_offsets_to_transaction(*arguments)
            Hanging.hung = True
            self.flush(60)
            wake.wait()
            with pytest.raises(transactions.KafkaException, match="fenced"):
                super().send_offsets_to_transaction(*arguments)
            refused.set()

    monkeypatch.setattr(transactions, "Producer", Hanging)
    quick = {"transaction.timeout.ms": 5000}
    config = parse_config({**kafka_settings, "kafka": {**kafka_settings["kafka"], **quick}})
    feed(config, numbers(50))
    with RunningLoop(config, Copier(config)):
        verdicts(config, 50)
        wake.set()
        assert refused.wait(60)
    assert values(config, config.topics.verdicts) == numbers(50)


def test_a_worker_that_was_replaced_while_it_hung_commits_nothing(kafka_settings):
    quick = {"max.poll.interval.ms": 3000}
    config = parse_config(kafka_settings)
    hasty = parse_config({**kafka_settings, "kafka": {**kafka_settings["kafka"], **quick}})
    feed(config, numbers(40))
    wake = threading.Event()

    class Hanging(Copier):
        def tick(self):
            if self.seen:
                wake.wait()
            return ()

    hanging = Hanging(config)
    with RunningLoop(hasty, hanging) as replaced:
        wait_until(lambda: hanging.seen)
        with RunningLoop(config, Copier(config)):
            verdicts(config, 40)
            wake.set()
            wait_until(lambda: replaced.metric("stream_rebalances_total") > 1)
    assert values(config, config.topics.verdicts) == numbers(40)


def test_a_pattern_and_a_topic_that_appears_later_are_read(kafka_settings):
    quick = {"topic.metadata.refresh.interval.ms": 300}
    config = parse_config({**kafka_settings, "kafka": {**kafka_settings["kafka"], **quick}})
    prefix = config.topic_prefix
    topics = [config.topics.outputs, f"^{prefix}-team-.*", f"{prefix}-late"]
    with RunningLoop(config, Copier(config), topics) as running:
        wait_until(running.loop.ready)
        admin, _ = connect(config)
        for name in (f"{prefix}-team-a", f"{prefix}-late"):
            admin.create_topics([NewTopic(name, 1)])[name].result()
            feed(config, [name.encode()], name)
        assert len(verdicts(config, 2)) == 2


def commit(config, offset, metadata):
    consumer = make_consumer(config, f"{config.topic_prefix}.test")
    places = [TopicPartition(config.topics.outputs, n, offset, metadata) for n in (0, 1)]
    consumer.commit(offsets=places, asynchronous=False)
    consumer.close()


def test_a_topic_that_ends_before_the_committed_offset_is_read_anew(config):
    commit(config, 5000, "")
    feed(config, numbers(20))
    with RunningLoop(config, Copier(config)):
        assert verdicts(config, 20) == numbers(20)


def test_offsets_in_a_later_format_stop_the_worker(config):
    commit(config, 0, "remand/2:whatever")
    feed(config, numbers(5))
    with pytest.raises(RemandError, match="upgrade Remand"):
        RunningLoop(config, Copier(config)).ended.result(120)
    assert values(config, config.topics.verdicts) == []


def test_with_no_broker_the_loop_waits_and_can_be_stopped(caplog):
    nowhere = {"bootstrap.servers": f"127.0.0.1:{free_port()}"}
    config = parse_config({"kafka": nowhere, "stream": {"connect_timeout_s": 0.1}})
    with RunningLoop(config, Copier(config)) as running:
        wait_until(lambda: "no Kafka broker answers" in caplog.text)
        assert running.loop.alive() and not running.loop.ready()
