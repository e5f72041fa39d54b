"""Real worker processes on a set of topics of their own, for the benchmarks that time them."""

import json
import os
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import DEVNULL

import msgspec
import numpy as np
import psutil
from confluent_kafka import TopicPartition

from remand.schemas.config.load import parse_config
from remand.streams.clients import connect, make_consumer, make_producer
from remand.streams.local.children import start_child, stop_child
from remand.streams.local.kafka import LocalKafka
from remand.streams.topics import ensure_topics

PATIENCE_S = 300
NO_CACHE = {"cache": {"enabled": False}}
RULES_ONLY = {"policy": {"laya": {"backend": "none"}}}
# Between them they reach the referee, its parsers, and both languages' word lists and models.
_FIRST_EVENTS = [
    {"id": "first-en", "output": "Ann paid Bob $5.", "sources": ["Bob paid Ann $5."]},
    {"id": "first-zh", "output": "小王付给小李5元。", "sources": ["小李付给小王5元。"]},
    {"id": "first-rivals", "candidates": ["In 3 days.", "In 5 days."], "sources": ["In 3 days."]},
]


@contextmanager
def broker_and_folder():
    """A broker's address and a scratch folder. As in the tests, REMAND_TEST_KAFKA saves a start."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        address = os.environ.get("REMAND_TEST_KAFKA")
        yield address or stack.enter_context(LocalKafka(Path(name, "kafka"))).address, Path(name)


class Pipeline(ExitStack):
    def __init__(self, address, folder, compression="lz4", **settings):
        super().__init__()
        prefix = f"b{uuid.uuid4().hex[:8]}"
        kafka = {"bootstrap.servers": address, "client.id": prefix}
        settings |= {"kafka": kafka, "topic_prefix": prefix}
        self.path = folder / f"{prefix}.yaml"
        self.path.write_text(json.dumps(settings))
        self.config = parse_config(settings)
        self.workers = []
        self.callback(self._delete, ensure_topics(self.config))
        feeding = {"client.id": "feeder", "compression.type": compression}
        self._producer = make_producer(self.config, feeding)
        self._reader = make_consumer(self.config, "reader", {"fetch.wait.max.ms": 500})
        self.callback(self._reader.close)
        topics, partitions = self.config.topics, range(self.config.stream.partitions)
        places = [(name, n) for name in (topics.verdicts, topics.escalations) for n in partitions]
        self._reader.assign([TopicPartition(*p, 0) for p in [*places, (topics.dead_letters, 0)]])

    def start(self, *names):
        for name in names:
            self.start_module("remand", "worker", name, "--config", self.path)

    def start_module(self, *arguments):
        environment = {**os.environ, "REMAND_LOG": "error"}
        child = start_child([sys.executable, "-m", *arguments], env=environment, stdout=DEVNULL)
        self.callback(stop_child, child, grace_s=0)
        self.workers.append(psutil.Process(child.pid))

    def cpu_s(self):
        return sum(sum(worker.cpu_times()[:2]) for worker in self.workers)

    def publish(self, events, partition=-1):
        topic = self.config.topics.outputs
        for event in events:
            self._producer.produce(topic, msgspec.json.encode(event), event["id"], partition)
        self._producer.poll(0)

    def poll(self, timeout_s, escalations=False):
        """The records that have become readable, each with the time at which it was read."""
        if not all(worker.is_running() for worker in self.workers):
            raise RuntimeError("a worker has ended")
        messages = self._reader.consume(1000, timeout_s)
        now, topics, found = time.time(), self.config.topics, []
        for message in messages:
            if not message.error() and (escalations or message.topic() != topics.escalations):
                record = msgspec.json.decode(message.value())
                if message.topic() == topics.dead_letters:
                    raise RuntimeError(f"an event became a dead letter: {record['detail']}")
                found.append((record, now))
        return found

    def collect(self, count, escalations=False):
        found, last_seen_s = [], time.monotonic()
        while len(found) < count:
            if records := self.poll(0.05, escalations):
                found += records
                last_seen_s = time.monotonic()
            elif time.monotonic() - last_seen_s > PATIENCE_S:
                raise RuntimeError(f"only {len(found)} of {count} outcomes came")
        return found

    def cpu_for(self, events):
        """The CPU seconds that the workers take for these events, and their verdicts."""
        before_s = self.cpu_s()
        self.publish(events)
        verdicts = [verdict for verdict, _ in self.collect(len(events))]
        return self.cpu_s() - before_s, verdicts

    def warm_up(self):
        """Have both tiers load what they load on first use. Returns the events that it took."""
        self.cpu_for(_FIRST_EVENTS)
        return _FIRST_EVENTS

    def waits_ms(self, bunches, rate, on_other=None):
        """Each event's verdict and its delay, when the bunches come at random, `rate` a second.

        `on_other` is called for each verdict on any other event.
        """
        sent, timed = {}, []

        def hear(timeout_s):
            for verdict, read_s in self.poll(timeout_s):
                if verdict["event_id"] in sent:
                    timed.append((verdict, 1000 * (read_s - sent[verdict["event_id"]])))
                else:
                    on_other()

        gaps_s = np.random.default_rng(0).exponential(1 / rate, len(bunches))
        for bunch, due_s in zip(bunches, time.time() + 1 + gaps_s.cumsum(), strict=True):
            while (left_s := due_s - time.time()) > 0:
                hear(min(left_s, 0.01))
            sent |= {event["id"]: time.time() for event in bunch}
            self.publish(bunch)
        deadline_s = time.monotonic() + PATIENCE_S
        while len(timed) < len(sent):
            if time.monotonic() > deadline_s:
                raise RuntimeError(f"only {len(timed)} of {len(sent)} verdicts came")
            hear(0.01)
        return timed

    def _delete(self, topics):
        admin = connect(self.config)[0]
        for deletion in admin.delete_topics(topics).values():
            deletion.result()


def peak_mb(pid):
    """The most resident memory that a running process has had. Linux only."""
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
