"""Real worker processes on a set of topics of their own, for the benchmarks that time them."""

import json
import os
import sys
import time
import uuid
from contextlib import ExitStack

import msgspec
import psutil
from confluent_kafka import TopicPartition

from remand.schemas.config.load import parse_config
from remand.streams.clients import make_consumer, make_producer
from remand.streams.local.children import start_child, stop_child
from remand.streams.topics import ensure_topics

PATIENCE_S = 300


class Pipeline(ExitStack):
    def __init__(self, address, folder, **settings):
        super().__init__()
        prefix = f"b{uuid.uuid4().hex[:8]}"
        kafka = {"bootstrap.servers": address, "client.id": prefix}
        settings |= {"kafka": kafka, "topic_prefix": prefix}
        self.path = folder / f"{prefix}.yaml"
        self.path.write_text(json.dumps(settings))
        self.config = parse_config(settings)
        self.workers = []
        ensure_topics(self.config)
        self._producer = make_producer(self.config, {"client.id": "feeder"})
        self._reader = make_consumer(self.config, "reader", {"fetch.wait.max.ms": 500})
        self.callback(self._reader.close)
        topics = (self.config.topics.verdicts, self.config.topics.escalations)
        partitions = range(self.config.stream.partitions)
        self._reader.assign([TopicPartition(topic, n, 0) for topic in topics for n in partitions])

    def start(self, *names):
        for name in names:
            command = [sys.executable, "-m", "remand", "worker", name, "--config", self.path]
            child = start_child(command, env={**os.environ, "REMAND_LOG": "error"})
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
        messages = self._reader.consume(1000, timeout_s)
        now, verdicts = time.time(), self.config.topics.verdicts
        wanted = [m for m in messages if not m.error() and (escalations or m.topic() == verdicts)]
        return [(msgspec.json.decode(message.value()), now) for message in wanted]

    def collect(self, count, escalations=False):
        found, last_seen_s = [], time.monotonic()
        while len(found) < count:
            if records := self.poll(0.05, escalations):
                found, last_seen_s = found + records, time.monotonic()
            elif time.monotonic() - last_seen_s > PATIENCE_S:
                raise RuntimeError(f"only {len(found)} of {count} outcomes came")
        return found


def peak_mb(pid):
    """The most resident memory that a running process has had. Linux only."""
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
