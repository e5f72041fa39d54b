"""Stream loops on threads, and plain ways to fill and read topics."""

import threading
from concurrent.futures import Future

from prometheus_client import CollectorRegistry

from remand.streams.cluster_info import ClusterInfo
from remand.streams.handler import Handler, Output
from remand.streams.loop import StreamLoop
from remand.streams.progress import Progress
from remand.streams.scan import scan
from tests.support.wait import wait_until


def start_thread(work):
    """A future of the work's result. The thread is a daemon, so a hang can't outlast the tests."""
    ended = Future()

    def run():
        try:
            ended.set_result(work())
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return ended


class RunningLoop:
    """A context manager. A failure of the loop fails the test."""

    def __init__(self, config, handler, topics=None, name="test", **options):
        self.name, self.registry, self.stop = name, CollectorRegistry(), threading.Event()
        topics = topics or [config.topics.outputs]
        self.loop = StreamLoop(config, name, topics, handler, self.registry, **options)
        self.ended = start_thread(lambda: self.loop.run(self.stop))

    def metric(self, name, **labels):
        return self.registry.get_sample_value(f"remand_{name}", {"worker": self.name, **labels})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop.set()
        self.ended.result(120)


class Copier(Handler):
    """Copies records to the verdict topic, at once unless `is_slow` says so of the value."""

    def __init__(self, config, is_slow=lambda value: False):
        self.topic, self.is_slow = config.topics.verdicts, is_slow
        self.seen, self.open = [], []

    def handle(self, record):
        self.seen.append(record)
        outputs = [Output(self.topic, record.key, record.value)]
        if not self.is_slow(record.value):
            return outputs
        self.open.append((Future(), outputs))
        return self.open[-1][0]

    def release(self):
        while self.open:
            future, outputs = self.open.pop()
            if future.set_running_or_notify_cancel():
                future.set_result(outputs)


def values(config, topic):
    return sorted(record.value for record in scan(config, topic))


def await_records(config, topic, count, timeout_s=180):
    """The topic's committed records, once there are at least `count`."""

    def enough():
        records = list(scan(config, topic))
        return len(records) >= count and records

    return wait_until(enough, timeout_s, interval_s=0.2)


def has_finished(config, worker, topics):
    """Whether the worker's group has committed every record that is on these topics."""
    progress = ClusterInfo(config).progress_of(worker, topics)
    return all(
        progress.get((topic, record.partition), Progress()).is_finished(record.offset)
        for topic in topics
        for record in scan(config, topic)
    )
