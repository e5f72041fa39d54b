"""Notice that a topic was deleted and made again under its old name.

The client doesn't say so. It reads on from its old offset, past the new topic's first records.
"""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress

from confluent_kafka import KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

from remand.schemas.config.root import Config
from remand.streams.clients import common_settings, make

_TIMEOUT_S = 1


class TopicIds:
    """`changed` is set for the loop, which clears it once it has new clients."""

    def __init__(self, config: Config, replaced: Callable[[str], None]) -> None:
        self.changed = threading.Event()
        self._config, self._replaced = config, replaced
        self._admin: AdminClient | None = None
        self._ids: dict[str, list[str]] = {}
        self._lock = threading.Lock()

    def check(self, topics: Collection[str]) -> None:
        """A topic that no broker describes in time is taken to be the same."""
        with self._lock:
            if self._admin is None:
                settings = {**common_settings(self._config), "error_cb": lambda _: None}
                self._admin = make(AdminClient, settings)
        self._admin.poll(0)
        asked = TopicCollection(list(topics))
        for topic, answer in self._admin.describe_topics(asked, request_timeout=_TIMEOUT_S).items():
            with suppress(KafkaException, TimeoutError):
                self._see(topic, str(answer.result(_TIMEOUT_S).topic_id))

    def _see(self, topic: str, topic_id: str) -> None:
        with self._lock:
            # A broker that is behind may still give an id of the past.
            if topic_id not in (seen := self._ids.setdefault(topic, [topic_id])):
                seen.append(topic_id)
                self._replaced(topic)
                self.changed.set()
