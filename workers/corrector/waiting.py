"""Watch over committed requests until they are settled, or prove to have no answer.

A request's record stays unfinished meanwhile, so the timer survives a crash: whoever reads the
record next takes it over.
"""

import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

import msgspec

from remand.rules.redaction import redact
from remand.schemas.config.policy import Policy
from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord, Unavailable
from remand.schemas.event import Event
from remand.schemas.feedback import Correction
from remand.schemas.readers.decode import EventReader
from remand.schemas.times import DAY_S, format_time, parse_time
from remand.streams.handler import Output, Outputs
from remand.workers.corrector.attempts import answer_by, attempt_output, key_of
from remand.workers.corrector.daemon import on_daemon_thread
from remand.workers.corrector.published import PublishedAttempts
from remand.workers.corrector.records import ending, fallback
from remand.workers.corrector.rewriters import Rewriters
from remand.workers.runtime.background import Background
from remand.workers.store.corrections import CorrectionStore

# After an outage or a restart, an answer that was held up with us gets this long to arrive.
_GRACE_S = 10
_STALLED_S = 5
_CHECK_EVERY_S = 0.5
_LOOK_EVERY_S = 3
# A verdict that takes longer than this has been lost, to retention or with a deleted topic.
_LOST_AFTER_S = DAY_S
_ABANDONED = ("too_old", "no_verdict")

log = logging.getLogger(__name__)


class CorrectionOutput(Output, gc=False, kw_only=True):
    """An output that remembers what it encodes, to be counted once it is committed."""

    correction: Correction


def correction_output(config: Config, record: Correction) -> CorrectionOutput:
    # Its verdict may be from a release that masked nothing.
    record = redact(record, personal=False)
    key, value = record.chain_id.encode(), msgspec.json.encode(record)
    return CorrectionOutput(config.topics.corrections, key, value, correction=record)


@dataclass
class _Wait:
    """`attempts` are the keys of those that are known, each with whether it is a dead letter."""

    request: Correction
    position: str
    policy: Policy
    due_s: float
    done: Future[Outputs] = field(default_factory=Future)
    rewrite: Future[Event | None] | None = None
    attempts: dict[str, bool] = field(default_factory=dict)
    looked_s: float = 0.0

    @property
    def age_s(self) -> float:
        return time.time() - parse_time(self.request.timestamp)


class WaitingRequests:
    """Used from the stream loop's thread alone."""

    def __init__(self, config: Config, store: CorrectionStore) -> None:
        self._config = config
        self._store = store
        self._background = Background()
        self._rewriters = Rewriters(config.limits.event_bytes)
        self._reader = EventReader(config.input, config.limits)
        self._published = PublishedAttempts(config)
        self._waits: dict[str, _Wait] = {}
        self._look: Future[dict[str, dict[str, bool]]] | None = None
        self._checked_s = time.time()
        self._look_began_s = self._next_look_s = 0.0

    def __len__(self) -> int:
        return len(self._waits)

    def add(
        self, request: Correction, position: str, policy: Policy, written_ms: int = 0
    ) -> Outputs | Future[Outputs]:
        settings = policy.correction
        step = self._store.settled([request.correction_id]).get(request.correction_id)
        if step and step.settled_by != position:
            return ()
        now = time.time()
        due_s = max(answer_by(request, written_ms), now + min(_GRACE_S, settings.timeout_s))
        wait = _Wait(request, position, policy, due_s)
        if not step and (settings.model or settings.webhook) and wait.age_s <= settings.max_age_s:
            # However late we are, the rewriter has only now been asked.
            wait.due_s = now + settings.timeout_s
            asked = msgspec.structs.replace(request, expires_at=format_time(wait.due_s))
            wait.rewrite = self._background.submit(self._rewriters.rewrite(asked, policy))
        self._drop(position)
        self._waits[position] = wait
        return wait.done

    def poll(self) -> Outputs:
        """Finish the waits that are over, and return the new attempts that are ready."""
        attempts = []
        for wait in self._waits.values():
            if wait.rewrite and wait.rewrite.done():
                rewrite, wait.rewrite = wait.rewrite, None
                attempts += self._attempt(wait, rewrite)
        now = time.time()
        if now - self._checked_s >= _CHECK_EVERY_S:
            if now - self._checked_s > _STALLED_S:
                self._allow_for_delay()
            self._checked_s = now
            try:
                self._check(now)
            except Unavailable as error:
                # Raising it would put off the commit of the requests and attempts in hand.
                log.debug("requests go on waiting: %s", error)
        return attempts

    def release(self) -> None:
        """Leave the waits to the next reader of their records."""
        for position, wait in list(self._waits.items()):
            wait.done.cancel()
            self._drop(position)

    def close(self) -> None:
        self._background.submit(self._rewriters.aclose()).result()
        self._background.close()

    def _attempt(self, wait: _Wait, rewrite: Future[Event | None]) -> list[Output]:
        """The record of a finished rewrite. Without one, the request waits until it expires."""
        request = wait.request
        if error := rewrite.exception():
            # An error's text can quote the answer, so only its kind is logged.
            cause = type(error).__name__
        elif (event := rewrite.result()) is None:
            return []
        elif (output := attempt_output(self._config, request, event)).size > (
            self._config.stream.output_bytes
        ):
            cause = "the new attempt is larger than stream.record_bytes"
        else:
            try:
                # It counts at once: its commit may still be to come when the time is up.
                wait.attempts[key_of(self._reader.read(output.value, ""))] = False
            except BadRecord as refusal:
                cause = str(refusal)
            else:
                return [output]
        log.error("rewriting failed: %s", cause, extra={"correction_id": request.correction_id})
        return []

    def _check(self, now: float) -> None:
        for position in [p for p, wait in self._waits.items() if wait.done.cancelled()]:
            self._drop(position)
        if not self._waits:
            return
        self._take_look()
        overdue = [wait for wait in self._waits.values() if now >= wait.due_s]
        for wait in overdue:
            if wait.rewrite and wait.rewrite.cancel():
                wait.rewrite = None
        looked = [wait for wait in overdue if wait.looked_s >= wait.due_s and not wait.rewrite]
        reviewed = self._store.claimed([key for wait in looked for key in wait.attempts])
        for wait in looked:
            if reason := _reason_to_give_up(wait, reviewed):
                self._store.settle(wait.request.correction_id, wait.position, reason)
        self._finish_settled()
        is_needed = any(wait.position in self._waits for wait in overdue)
        if is_needed and self._look is None and now >= self._next_look_s:
            requests = [wait.request for wait in self._waits.values()]
            self._look_began_s = now
            self._look = on_daemon_thread(lambda: self._published.look(requests))

    def _take_look(self) -> None:
        if self._look is None or not self._look.done():
            return
        look, self._look = self._look, None
        self._next_look_s = time.time() + _LOOK_EVERY_S
        if error := look.exception():
            log.warning("can't tell yet whether requests were answered: %s", error)
            self._allow_for_delay()
            return
        found = look.result()
        for wait in self._waits.values():
            if wait.request.correction_id in found:
                wait.attempts |= found[wait.request.correction_id]
                wait.looked_s = self._look_began_s

    def _finish_settled(self) -> None:
        settled = self._store.settled([w.request.correction_id for w in self._waits.values()])
        for position, wait in list(self._waits.items()):
            if step := settled.get(wait.request.correction_id):
                ends = [_end(wait, step.outcome)] if step.settled_by == position else []
                wait.done.set_result([correction_output(self._config, end) for end in ends])
                self._drop(position)

    def _allow_for_delay(self) -> None:
        """We were held up or cut off, and so perhaps were the answers."""
        for wait in self._waits.values():
            grace_s = min(_GRACE_S, wait.policy.correction.timeout_s)
            wait.due_s = max(wait.due_s, time.time() + grace_s)

    def _drop(self, position: str) -> None:
        wait = self._waits.pop(position, None)
        if wait and wait.rewrite:
            wait.rewrite.cancel()


def _reason_to_give_up(wait: _Wait, reviewed: set[str]) -> str | None:
    """For a request whose time is up. None while one of its attempts awaits a verdict."""
    unreviewed = [is_dead for key, is_dead in wait.attempts.items() if key not in reviewed]
    if not all(unreviewed):
        return "no_verdict" if time.time() - wait.due_s > _LOST_AFTER_S else None
    settings = wait.policy.correction
    if wait.age_s > settings.max_age_s + settings.timeout_s:
        return "too_old"
    return "unreviewable" if unreviewed else "no_answer"


def _end(wait: _Wait, reason: str | None) -> Correction:
    if reason in _ABANDONED:
        return ending(wait.request, "abandoned", reason)
    return fallback(wait.request, reason or "no_answer", wait.policy.correction)
