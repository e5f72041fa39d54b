"""The whole cascade inside one process, with no broker."""

import asyncio
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import msgspec
from prometheus_client import CollectorRegistry

from remand.schemas.config.load import ConfigSource, as_config
from remand.schemas.escalation import Escalation
from remand.schemas.event import Event
from remand.schemas.readers.decode import EventReader
from remand.schemas.sizes import size_class
from remand.schemas.verdict import Origin, Verdict
from remand.workers.review.cache.verdict_cache import VerdictCache
from remand.workers.review.laya import Laya, Pending
from remand.workers.review.policies import Policies
from remand.workers.review.policies.patterns import PatternWatch
from remand.workers.review.referee.referee import Referee
from remand.workers.runtime.background import Background, in_order
from remand.workers.runtime.scheduler import Job, Scheduler, current_job

EventLike = Event | Mapping[str, Any]


class Reviewer:
    """Reviews events as the workers would. Share one between threads and event loops.

    `config` is a path, a mapping in the form of remand.yaml, or None for the defaults. Given a
    path, the policy follows changes to it. An event that can't be read raises ValueError.
    """

    def __init__(
        self, config: ConfigSource = None, *, registry: CollectorRegistry | None = None
    ) -> None:
        path = Path(config) if isinstance(config, str | PathLike) else None
        config = as_config(config)
        self._reader = EventReader(config.input, config.limits)
        self.policies = Policies(config, path, registry)
        self._patterns = PatternWatch(self.policies)
        self._cache = VerdictCache(config, registry) if config.cache.enabled else None
        self._laya = Laya(self.policies, self._cache)
        self._referee = Referee(self.policies, registry)
        self._scheduler = Scheduler("remand-laya")
        self._background = Background()
        self._closed = threading.Event()
        if path:
            self.policies.watch(self._closed)

    def review(self, event: EventLike) -> Verdict:
        return self._submit(event).result()

    async def areview(self, event: EventLike) -> Verdict:
        return await asyncio.wrap_future(self._submit(event))

    def review_all(self, events: Iterable[EventLike]) -> Iterator[Verdict]:
        """The events' verdicts in order, with as many under way as the judges allow."""
        ahead = max(policy.settings.referee.concurrency for policy in self.policies.active)
        return in_order(map(self._submit, events), ahead)

    def screen(self, event: EventLike, origin: Origin | None = None) -> Verdict | Escalation:
        """Laya alone: its verdict, or the escalation that it would send the referee."""
        outcome = self._laya.review(self._read(event), origin)
        if isinstance(outcome, Verdict):
            self._remember(outcome)
        return outcome

    async def ascreen(self, event: EventLike) -> Verdict | Escalation:
        """`screen`, in its turn among the reviews."""
        outcome = await asyncio.wrap_future(
            self._background.submit(self._screen(self._read(event)))
        )
        if isinstance(outcome, Verdict):
            await asyncio.to_thread(self._remember, outcome)
        return outcome

    def warm_up(self) -> None:
        """Fetch and load the models now, so that the first review needn't."""
        self.policies.warm_up()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._patterns.warn()
            self._background.submit(self._referee.aclose()).result()
            self._background.close()
            self._scheduler.close(wait=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _submit(self, event: EventLike) -> Future[Verdict]:
        return self._background.submit(self._review(self._read(event)))

    def _read(self, event: EventLike) -> Event:
        if self._closed.is_set():
            raise RuntimeError("this Reviewer is closed")
        read = self._reader.read(event, uuid.uuid4().hex)
        self._patterns.count(read.agent)
        return read

    async def _screen(self, event: Event) -> Verdict | Escalation:
        job = Job(event.agent, len(msgspec.json.encode(event)), event.attempt > 0)
        current_job.set(job)
        admit = partial(self._laya.admit, event, None, time.time())
        is_large = size_class(job.size_bytes) > 0
        step = (
            await asyncio.wrap_future(self._scheduler.submit(job, admit)) if is_large else admit()
        )
        if isinstance(step, Pending):
            examine = partial(self._laya.examine, step)
            return await asyncio.wrap_future(self._scheduler.submit(job, examine))
        return step

    async def _review(self, event: Event) -> Verdict:
        step = await self._screen(event)
        verdict = await self._escalate(step) if isinstance(step, Escalation) else step
        self._remember(verdict)
        return verdict

    async def _escalate(self, escalation: Escalation) -> Verdict:
        return await self._referee.decide(escalation)

    def _remember(self, verdict: Verdict) -> None:
        if self._cache:
            self._cache.remember(verdict)
