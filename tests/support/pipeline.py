"""Real workers on threads, and typed reading of their topics."""

import threading
from contextlib import ExitStack, contextmanager

import msgspec

from remand.cli.worker import run_worker
from remand.integrations.answers import answer_corrections
from remand.schemas.feedback import Correction
from remand.schemas.verdict import Verdict
from remand.streams.handler import Output
from remand.streams.send import send
from remand.workers.runtime.context import WorkerContext
from tests.support.loops import await_records, start_thread
from tests.support.wait import wait_until


@contextmanager
def on_thread(work, stop):
    """Runs `work` until the block ends and sets `stop`. Its failure fails the test."""
    ended = start_thread(work)
    try:
        yield ended
    finally:
        stop.set()
        ended.result(120)


@contextmanager
def workers(config, *names, path=None):
    """Yields each worker's context by name, once all are ready."""
    contexts = {name: WorkerContext(name, config, path) for name in names}
    with ExitStack() as stack:
        runs = [
            stack.enter_context(on_thread(lambda c=context: run_worker(c), context.stop))
            for context in contexts.values()
        ]
        wait_until(lambda: any(r.done() for r in runs) or all(c.ready() for c in contexts.values()))
        for run in runs:
            assert not run.done(), run.result()
        yield contexts


def answering(config, rewrite, agent="bot"):
    stop = threading.Event()
    return on_thread(lambda: answer_corrections(agent, rewrite, config, stop=stop), stop)


def publish(config, *records, topic=None):
    topic = topic or config.topics.outputs
    send(config, [Output(topic, b"key", msgspec.json.encode(record)) for record in records])


def await_verdicts(config, count):
    return _decoded(await_records(config, config.topics.verdicts, count), Verdict)


def await_corrections(config, count):
    return _decoded(await_records(config, config.topics.corrections, count), Correction)


def _decoded(records, kind):
    decoded = [msgspec.json.decode(record.value, type=kind) for record in records]
    return sorted(decoded, key=lambda record: record.timestamp)
