"""What every worker is given: its settings, its metrics, and a way to run the stream loop."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from prometheus_client import CollectorRegistry

from remand.schemas.config.root import Config
from remand.streams.handler import Handler
from remand.streams.loop import StreamLoop


class Health(Protocol):
    def alive(self) -> bool: ...

    def ready(self) -> bool: ...


@dataclass
class WorkerContext:
    """Until `health` is set the worker is starting: alive, but not ready."""

    name: str
    config: Config
    config_path: Path | None = None
    registry: CollectorRegistry = field(default_factory=CollectorRegistry)
    stop: threading.Event = field(default_factory=threading.Event)
    health: Health | None = None

    def run_loop(
        self, topics: Sequence[str], handler: Handler, *, max_in_flight: int | None = None
    ) -> None:
        """Handle the topics' records until `stop` is set."""
        loop = StreamLoop(
            self.config, self.name, topics, handler, self.registry, max_in_flight=max_in_flight
        )
        self.health = loop
        loop.run(self.stop)

    def alive(self) -> bool:
        return self.health is None or self.health.alive()

    def ready(self) -> bool:
        return self.health is not None and self.health.ready()
