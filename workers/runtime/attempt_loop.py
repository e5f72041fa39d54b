"""A second stream loop in a worker, so that new attempts go ahead of its backlog.

It has a consumer group of its own. In one group Kafka would count an idle partition of attempts as
equal to a busy one, and share the real work out unevenly.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from remand.streams.handler import Handler
from remand.streams.loop import StreamLoop
from remand.workers.runtime.context import WorkerContext

_MAX_IN_FLIGHT = 64


def attempt_worker(name: str) -> str:
    """The name that the worker's second loop has in its group, metrics and dead letters."""
    return f"{name}-attempts"


@contextmanager
def attempt_loop(context: WorkerContext, topic: str, handler: Handler) -> Iterator[None]:
    """Both loops call the handler, each from its own thread. If one ends, so does the other."""
    name, stop = attempt_worker(context.name), context.stop
    loop = StreamLoop(
        context.config, name, [topic], handler, context.registry, max_in_flight=_MAX_IN_FLIGHT
    )
    with ThreadPoolExecutor(1, f"remand-{name}") as thread:
        ended = thread.submit(loop.run, stop)
        ended.add_done_callback(lambda _: stop.set())
        try:
            yield
        finally:
            stop.set()
    ended.result()
