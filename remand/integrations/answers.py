"""The agent's side of correction."""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from remand.schemas.config.load import ConfigSource, as_config
from remand.schemas.feedback import Correction
from remand.schemas.identity import digest
from remand.schemas.times import parse_time
from remand.schemas.wire import decode_record
from remand.streams.handler import Handler, Outputs, Record
from remand.streams.loop import StreamLoop
from remand.workers.corrector.attempts import attempt_output

Rewrite = Callable[[Correction], Any]


def answer_corrections(
    agent: str,
    rewrite: Rewrite,
    config: ConfigSource = None,
    *,
    concurrency: int = 8,
    stop: threading.Event | None = None,
) -> None:
    """Answer the agent's correction requests until `stop` is set. Copies share the work.

    `rewrite` runs on a thread. It returns the new output, an Event from `request.answer(...)`, or
    None to give up. If it raises, the request becomes a dead letter and the chain falls back.
    """
    config = as_config(config)
    name = f"answers.{re.sub(r'[^A-Za-z0-9_-]', '_', agent)[:64]}.{digest(agent)[:8]}"
    with ThreadPoolExecutor(concurrency, "remand-rewrite") as threads:
        handler = _Answerer(agent, rewrite, config.topics.outputs, threads)
        StreamLoop(config, name, [config.topics.corrections], handler).run(
            stop or threading.Event()
        )


class _Answerer(Handler):
    def __init__(self, agent: str, rewrite: Rewrite, topic: str, threads: Executor) -> None:
        self._agent = agent
        self._rewrite = rewrite
        self._topic = topic
        self._threads = threads

    def handle(self, record: Record) -> Outputs | Future[Outputs]:
        request = decode_record(record.value, Correction)
        if request.agent != self._agent or request.status != "requested":
            return ()
        return self._threads.submit(self._answer, request)

    def _answer(self, request: Correction) -> Outputs:
        if request.expires_at and parse_time(request.expires_at) < time.time():
            return ()
        output = self._rewrite(request)
        return () if output is None else [attempt_output(self._topic, request, output)]
