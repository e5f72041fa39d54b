"""The agent's side of correction."""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from remand.schemas.config.load import ConfigSource, as_config
from remand.schemas.config.root import Config
from remand.schemas.content import message_calls
from remand.schemas.errors import BadRecord
from remand.schemas.event import Event, given_fields
from remand.schemas.feedback import Correction
from remand.schemas.identity import digest
from remand.schemas.readers.decode import EventReader
from remand.schemas.wire import decode_record
from remand.streams.attempt_scope import Fields, attempt_scope
from remand.streams.handler import Handler, Outputs, Record
from remand.streams.loop import StreamLoop
from remand.workers.corrector.attempts import answer_by, attempt_output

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
    None to give up. If it raises, the request becomes a dead letter and the chain falls back. What
    it publishes, as through the agent's hooks, belongs to the chain and starts no other.
    """
    config = as_config(config)
    name = f"answers.{re.sub(r'[^A-Za-z0-9_-]', '_', agent)[:64]}.{digest(agent)[:8]}"
    with ThreadPoolExecutor(concurrency, "remand-rewrite") as threads:
        handler = _Answerer(agent, rewrite, config, threads)
        StreamLoop(config, name, [config.topics.corrections], handler).run(
            stop or threading.Event()
        )


class _Answerer(Handler):
    def __init__(self, agent: str, rewrite: Rewrite, config: Config, threads: Executor) -> None:
        self._agent = agent
        self._rewrite = rewrite
        self._config = config
        self._reader = EventReader(config.input, config.limits)
        self._threads = threads

    def handle(self, record: Record) -> Outputs | Future[Outputs]:
        request = decode_record(record.value, Correction)
        if request.agent != self._agent or request.status != "requested":
            return ()
        return self._threads.submit(self._answer, request, record.timestamp_ms)

    def _answer(self, request: Correction, written_ms: int) -> Outputs:
        if request.expires_at and answer_by(request, written_ms) < time.time():
            return ()
        with attempt_scope(request) as published:
            output = self._rewrite(request)
        rerun = self._last_reply(published)
        if output is None:
            # With a `parent_id`, it has been published as the attempt already.
            if rerun is None or rerun.parent_id:
                return ()
            output = request.answer(rerun.output, rerun.tool_calls)
        attempt = _linked(output, request) if isinstance(output, Event) else request.answer(output)
        attempt = _with_evidence(attempt, rerun, self._config.limits.sources) if rerun else attempt
        return [attempt_output(self._config, request, attempt)]

    def _last_reply(self, published: list[Fields]) -> Event | None:
        for fields in reversed(published):
            with suppress(BadRecord):
                event = self._reader.read(fields, "")
                if event.agent == self._agent and event.stage == "output" and not event.candidates:
                    return event
        return None


def _linked(event: Event, request: Correction) -> Event:
    """An event that `request.answer` did not make is the answer all the same."""
    links = ("id", "agent", "root_id", "parent_id", "attempt")
    own = {name: value for name, value in given_fields(event).items() if name not in links}
    return replace(request.answer(event.output, event.tool_calls), **own)


def _with_evidence(attempt: Event, rerun: Event, max_sources: int) -> Event:
    """Add what the agent looked up anew. Its prompt stays out, as that quotes the failed answer."""
    known = {(source.source_id, source.text) for source in attempt.sources}
    sources = [source for source in rerun.sources if (source.source_id, source.text) not in known]
    calls = [
        message
        for message in rerun.history
        if isinstance(message, dict)
        and (message_calls(message) or message.get("role") == "tool")
        and message not in attempt.history
    ]
    sources = [*attempt.sources, *sources][-max_sources:]
    return replace(attempt, sources=sources, history=attempt.history + calls)
