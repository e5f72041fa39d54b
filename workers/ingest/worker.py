"""`remand worker ingest`: review the answers in OpenTelemetry spans, with no change to an agent."""

import logging

from remand.schemas.errors import ConfigError, require_extra
from remand.streams.clients import KafkaUnreachable, connect
from remand.workers.runtime.context import WorkerContext

log = logging.getLogger(__name__)


def run(context: WorkerContext) -> None:
    require_extra("otlp", "opentelemetry.proto")
    from remand.workers.ingest.handler import Ingest

    config, settings = context.config, context.config.ingest
    topics = [*settings.topics, *settings.log_topics]
    if own := {*topics, settings.evaluations_topic} & set(config.topics):
        raise ConfigError(f"ingest: {min(map(str, own))} is one of Remand's own topics")
    if settings.evaluations_topic:
        _require_topic(context, settings.evaluations_topic)
        topics.append(config.topics.verdicts)
    context.run_loop(
        [*topics, config.topics.spans],
        Ingest(config, context.registry),
        max_in_flight=2 * settings.buffer_records,
    )


def _require_topic(context: WorkerContext, topic: str) -> None:
    """A write to a missing topic would fail every transaction, and so hold up the events too."""
    while not context.stop.is_set():
        try:
            known = connect(context.config, context.stop)[1].topics
        except KafkaUnreachable as error:
            log.warning("still trying: %s", error)
            continue
        if topic not in known:
            raise ConfigError(f"ingest.evaluations_topic: there is no topic {topic}; create it")
        return
