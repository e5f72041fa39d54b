"""Verdicts that can't be acted on yet: their event must be fetched, or they may prove reruns."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from remand.schemas.config.correction import CorrectionSettings
from remand.schemas.config.root import Config
from remand.schemas.errors import Unavailable
from remand.schemas.verdict import Verdict
from remand.streams.handler import Outputs
from remand.workers.corrector.chain import asks_for_a_chain, refusal
from remand.workers.corrector.daemon import on_daemon_thread
from remand.workers.corrector.reruns import may_prove_a_rerun
from remand.workers.store.corrections import CorrectionStore
from remand.workers.store.originals import Originals, is_fetchable

# A hook publishes its copy of an attempt just before the attempt itself is published.
_RERUN_WAIT_S = 5
_CHECK_EVERY_S = 0.25
# For the key, and the fields that a request adds to what it copies from a verdict.
_SPARE_BYTES = 16_384


@dataclass(eq=False)
class _Held:
    verdict: Verdict
    settings: CorrectionSettings
    act: Callable[[], Outputs]
    needs_event: bool
    until_s: float
    done: Future[Outputs] = field(default_factory=Future)


class HeldVerdicts:
    """Used from the stream loop's thread alone."""

    def __init__(self, config: Callable[[], Config], store: CorrectionStore) -> None:
        self._config = config
        self._store = store
        self._held: list[_Held] = []
        self._fetching: list[_Held] = []
        self._fetch: Future[None] | None = None
        self._checked_s = 0.0

    def when_ready(
        self, verdict: Verdict, settings: CorrectionSettings, act: Callable[[], Outputs]
    ) -> Outputs | Future[Outputs]:
        """The result of `act`, now if that is possible."""
        starts = asks_for_a_chain(verdict, settings) and not refusal(verdict, settings)
        needs_event = is_fetchable(verdict) and (starts or verdict.truncated)
        is_unlinked = starts and verdict.revision == 1 and verdict.parent_id is None
        until_s = time.monotonic() + _RERUN_WAIT_S if is_unlinked else 0.0
        held = _Held(verdict, settings, act, needs_event, until_s)
        if self._is_ready(held):
            return act()
        self._held.append(held)
        return held.done

    def poll(self) -> None:
        if not self._held or time.monotonic() - self._checked_s < _CHECK_EVERY_S:
            return
        self._checked_s = time.monotonic()
        self._fetch_events()
        # During an outage they stay held, and one failed try stands for all.
        with suppress(Unavailable):
            for held in self._held:
                if not held.done.done() and self._is_ready(held):
                    self._act(held)
        self._held = [held for held in self._held if not held.done.done()]

    def release(self) -> None:
        for held in self._held:
            held.done.cancel()

    def _is_ready(self, held: _Held) -> bool:
        if held.needs_event:
            return False
        is_late = time.monotonic() >= held.until_s
        return is_late or not may_prove_a_rerun(held.verdict, held.settings, self._store)

    def _act(self, held: _Held) -> None:
        try:
            held.done.set_result(held.act())
        except Unavailable:
            raise
        except Exception as error:
            held.done.set_exception(error)

    def _fetch_events(self) -> None:
        if self._fetch and self._fetch.done():
            error, self._fetch = self._fetch.exception(), None
            for held in self._fetching:
                held.needs_event = False
                if error and not held.done.done():
                    held.done.set_exception(Unavailable(f"can't fetch an event: {error}"))
        if self._fetch is None:
            self._fetching = [h for h in self._held if h.needs_event and not h.done.done()]
            if verdicts := [held.verdict for held in self._fetching]:
                self._fetch = on_daemon_thread(lambda: _attach(self._config(), verdicts))


def _attach(config: Config, verdicts: list[Verdict]) -> None:
    """Give each verdict its event, if that is still on its topic and a request has room for it."""
    originals = Originals(config)
    # One call serves each position once, and two revisions of a verdict share theirs.
    while found := originals.attach(verdicts):
        verdicts = [verdict for verdict in verdicts if verdict.event is None]
        for verdict in found:
            if len(msgspec.json.encode(verdict)) > config.stream.output_bytes - _SPARE_BYTES:
                verdict.event = None
