"""Follow a topic on a thread, through outages, for state that a worker can do without."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord, RemandError
from remand.streams.handler import Record
from remand.streams.subscriber import follow

log = logging.getLogger(__name__)

_RETRY_S = 2.0


@contextmanager
def following(
    config: Config, topic: str, note: Callable[[Record], None], *, from_beginning: bool = False
) -> Iterator[None]:
    """Gives each record to `note`. One for which it raises BadRecord is logged and skipped."""
    stop = threading.Event()

    def read() -> None:
        with closing(follow(config, topic, from_beginning=from_beginning, stop=stop)) as records:
            for record in records:
                try:
                    note(record)
                except BadRecord as error:
                    place = f"{topic}[{record.partition}]@{record.offset}"
                    log.warning("%s is skipped: %s", place, error.cause)

    def keep_reading() -> None:
        failures = 0
        while not stop.is_set():
            try:
                read()
            except RemandError as error:
                # A few failures are usual, while the stream loop creates the topic.
                failures += 1
                if failures % 30 == 10:
                    log.warning("work goes on without %s: %s", topic, error)
                stop.wait(_RETRY_S)

    thread = threading.Thread(target=keep_reading, name="remand-follow", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        # It may be waiting for a broker that is down, which must not hold up a shutdown.
        thread.join(_RETRY_S)
