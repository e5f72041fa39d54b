"""`worker monitor`: a Faust application that reads verdicts and writes sampling advice."""

import asyncio
import logging
import tempfile
import time
from contextlib import suppress
from typing import Any

import msgspec

from remand.schemas.errors import BadRecord, RemandError, require_extra
from remand.schemas.wire import decode_record
from remand.streams.clients import KafkaUnreachable
from remand.streams.handler import Output
from remand.streams.send import NotDelivered, Sender
from remand.streams.topics import ensure_topics
from remand.workers.monitor.advisor import Advisor
from remand.workers.monitor.trend import Observation
from remand.workers.review.policies.reload import ConfigWatch
from remand.workers.runtime.context import WorkerContext

log = logging.getLogger(__name__)

_STALLED_S = 120


class Monitor:
    def __init__(self, context: WorkerContext, sender: Sender) -> None:
        self._context = context
        self._sender = sender
        self._advisor = Advisor(context.config, context.registry)
        self._watch = ConfigWatch(context.config, context.config_path, context.registry)
        self._advised_at = time.monotonic()
        self._reading = False

    def alive(self) -> bool:
        interval_s = self._context.config.monitor.interval_s
        return time.monotonic() - self._advised_at < _STALLED_S + interval_s

    def ready(self) -> bool:
        return self._reading

    async def serve(self, folder: str) -> None:
        app = self._build_app(folder)
        self._context.health = self
        starting = asyncio.create_task(app.start())
        try:
            while not self._context.stop.is_set():
                cause = app.crash_reason or (starting.done() and starting.exception())
                if cause:
                    raise RemandError(f"the monitor stopped: {cause}")
                self._reading = starting.done() and not app.rebalancing
                await asyncio.sleep(0.1)
        finally:
            starting.cancel()
            await app.stop()

    def _build_app(self, folder: str) -> Any:
        import faust

        from remand.workers.monitor.driver import transport_for

        config = self._context.config
        transport = transport_for(config)

        class ReadOnly(faust.App.BootStrategy):  # type: ignore[valid-type,misc]
            enable_kafka_producer = False

        class App(faust.App):
            BootStrategy = ReadOnly
            logger = logging.getLogger("faust")

            def _new_transport(self) -> Any:
                return transport(self.conf.broker_consumer, self, loop=self.loop)

        app = App(
            f"{config.topic_prefix}.monitor",
            # Faust would let variables such as BROKER_URL override all of this.
            env={},
            datadir=folder,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_recovery_delay=0,
            stream_wait_empty=False,
            loop=asyncio.get_running_loop(),
        )
        verdicts = app.topic(
            config.topics.verdicts, key_serializer="raw", value_serializer="raw", acks=False
        )
        app.agent(verdicts, name="observe")(self._observe)
        app.timer(config.monitor.interval_s, name="advise")(self._advise)
        return app

    async def _observe(self, stream: Any) -> None:
        async for event in stream.events():
            with suppress(BadRecord):
                seen = decode_record(event.message.value, Observation)
                self._advisor.observe(seen, event.message.timestamp, time.time())

    async def _advise(self, _app: object) -> None:
        self._watch.refresh()
        self._advisor.config = self._watch.config
        topic = self._context.config.topics.control
        outputs = [
            Output(topic, control.agent.encode(), msgspec.json.encode(control))
            for control in self._advisor.advise(time.time())
        ]
        try:
            await asyncio.to_thread(self._sender.send, outputs)
        except NotDelivered as error:
            log.warning("Sampling advice was not written: %s", error)
        self._advised_at = time.monotonic()


def run(context: WorkerContext) -> None:
    require_extra("monitor", "faust")
    for chatty in ("faust", "mode", "remand.workers.monitor.driver"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    while not context.stop.is_set():
        try:
            ensure_topics(context.config, context.stop)
        except KafkaUnreachable as error:
            log.warning("%s", error)
            context.stop.wait(1)
            continue
        with (
            Sender(context.config, timeout_s=10) as sender,
            tempfile.TemporaryDirectory() as folder,
        ):
            asyncio.run(Monitor(context, sender).serve(folder))
