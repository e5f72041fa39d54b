"""The Reviewer of the Python API, which adds the promoted heads to the review core's."""

from contextlib import ExitStack

from prometheus_client import CollectorRegistry

from remand.schemas.config.load import ConfigSource
from remand.workers.heads import follow_named_broker
from remand.workers.review import reviewer


class Reviewer(reviewer.Reviewer):
    """Reviews events as the workers would. Share one between threads and event loops.

    `config` is a path, a mapping in the form of remand.yaml, or None for the defaults. Given a
    path, the policy follows changes to it. If the config names a broker, the heads that are
    promoted there are used. An event that can't be read raises ValueError.
    """

    def __init__(
        self, config: ConfigSource = None, *, registry: CollectorRegistry | None = None
    ) -> None:
        super().__init__(config, registry=registry)
        self._following = ExitStack()
        self._following.enter_context(follow_named_broker(self.policies))

    def close(self) -> None:
        self._following.close()
        super().close()
