"""Watch over committed requests until they are answered or expire.

A request's record stays unfinished meanwhile, so the timer survives a crash: whoever reads the
record next takes it over.
"""

import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass

import msgspec

from remand.schemas.config.policy import Policy
from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.schemas.feedback import Correction
from remand.schemas.times import parse_time
from remand.streams.handler import Output, Outputs
from remand.workers.corrector.attempts import attempt_output
from remand.workers.corrector.chain import fallback
from remand.workers.corrector.rewriters import Rewriters
from remand.workers.runtime.background import Background
from remand.workers.store.corrections import CorrectionStore

# After downtime a request may look overdue while its answer's verdict is next in line.
_GRACE_S = 10
_CHECK_EVERY_S = 0.5

log = logging.getLogger(__name__)


class CorrectionOutput(Output, gc=False, kw_only=True):
    """An output that remembers what it encodes, to be counted once it is committed."""

    correction: Correction


def correction_output(config: Config, record: Correction) -> CorrectionOutput:
    key, value = record.chain_id.encode(), msgspec.json.encode(record)
    return CorrectionOutput(config.topics.corrections, key, value, correction=record)


@dataclass
class _Wait:
    request: Correction
    position: str
    policy: Policy
    due_s: float
    done: Future[Outputs]
    rewrite: Future[Event | None] | None = None


class WaitingRequests:
    """Used from the stream loop's thread alone."""

    def __init__(self, config: Config, store: CorrectionStore) -> None:
        self._config = config
        self._store = store
        self._background = Background()
        self._rewriters = Rewriters(config.limits.event_bytes)
        self._waits: dict[str, _Wait] = {}
        self._checked_s = 0.0

    def __len__(self) -> int:
        return len(self._waits)

    def add(self, request: Correction, position: str, policy: Policy) -> Outputs | Future[Outputs]:
        settings = policy.correction
        settled_by = self._store.settled([request.correction_id]).get(request.correction_id)
        if settled_by not in (None, position):
            return ()
        expires_s = parse_time(request.expires_at or request.timestamp)
        due_s = max(expires_s, time.time() + min(_GRACE_S, settings.timeout_s))
        wait = _Wait(request, position, policy, due_s, Future())
        if settled_by is None and (settings.model or settings.webhook):
            wait.rewrite = self._background.submit(self._rewriters.rewrite(request, policy))
        self._drop(position)
        self._waits[position] = wait
        return wait.done

    def poll(self) -> Outputs:
        """Finish the waits that are over, and return the new attempts that are ready."""
        now = time.time()
        if self._waits and now - self._checked_s >= _CHECK_EVERY_S:
            self._finish_waits(now)
            self._checked_s = now
        attempts = []
        for wait in self._waits.values():
            if wait.rewrite and wait.rewrite.done():
                rewrite, wait.rewrite = wait.rewrite, None
                attempts += self._attempt(wait.request, rewrite)
        return attempts

    def release(self) -> None:
        """Leave the waits to the next reader of their records."""
        for position, wait in list(self._waits.items()):
            wait.done.cancel()
            self._drop(position)

    def close(self) -> None:
        self._background.submit(self._rewriters.aclose()).result()
        self._background.close()

    def _attempt(self, request: Correction, rewrite: Future[Event | None]) -> list[Output]:
        """The record of a finished rewrite. Without one, the request waits until it expires."""
        if error := rewrite.exception():
            # An error's text can quote the answer, so only its kind is logged.
            cause = type(error).__name__
        elif (event := rewrite.result()) is None:
            return []
        else:
            output = attempt_output(self._config.topics.outputs, request, event)
            if output.size <= self._config.stream.output_bytes:
                return [output]
            cause = "the new attempt is larger than stream.record_bytes"
        log.error("rewriting failed: %s", cause, extra={"correction_id": request.correction_id})
        return []

    def _finish_waits(self, now: float) -> None:
        settled = self._store.settled([w.request.correction_id for w in self._waits.values()])
        for position, wait in list(self._waits.items()):
            request = wait.request
            if wait.done.cancelled():
                self._drop(position)
            elif request.correction_id in settled or now >= wait.due_s:
                silent = self._store.settle(request.correction_id, position)
                ends = [fallback(request, "no_answer", wait.policy.correction)] if silent else []
                wait.done.set_result([correction_output(self._config, end) for end in ends])
                self._drop(position)

    def _drop(self, position: str) -> None:
        wait = self._waits.pop(position, None)
        if wait and wait.rewrite:
            wait.rewrite.cancel()
