"""Turn a record that could not be handled into a dead letter that is sure to fit."""

import logging
import time
import traceback
from contextlib import suppress

import msgspec

from remand.rules.redaction import redact_letter
from remand.schemas.config.load import anyone_redacts
from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import BadRecord
from remand.schemas.times import format_time
from remand.schemas.verdict import Origin
from remand.streams.handler import Output, Outputs, Record

log = logging.getLogger(__name__)

_DETAIL_CHARACTERS = 1000
_KEY_BYTES = 1024
_HEADER_BYTES = 4096
_LOG_EVERY_S = 1.0
_TRIGGERED = b'"triggered_rules":["'


class _Escalated(msgspec.Struct):
    origin: Origin | None = None


def cause_of(error: BaseException) -> str:
    return error.cause if isinstance(error, BadRecord) else "internal_error"


class DeadLetters:
    def __init__(self, config: Config, worker: str) -> None:
        self._topics = config.topics
        self._limit = config.stream.output_bytes
        self._worker = worker
        self._personal = anyone_redacts(config)
        self._logged_s: dict[str, float] = {}

    def outputs(self, record: Record, error: BaseException) -> Outputs:
        """No letter is written about a letter, since the reader of that topic would never end."""
        self._log(record, error)
        if record.topic == self._topics.dead_letters:
            return ()
        detail = str(error) if isinstance(error, BadRecord) else f"{type(error).__name__}: {error}"
        # Only the policy's rules could mask what they caught in an escalation.
        withheld = record.topic == self._topics.escalations and _TRIGGERED in (record.value or b"")
        letter = DeadLetter(
            cause=cause_of(error),
            detail=detail.encode(errors="replace").decode(),
            worker=self._worker,
            origin=self._origin(record),
            position=record.position,
            key=record.key,
            headers=_first_headers(record),
            record=None if withheld else record.value,
            record_bytes=len(record.value or b""),
            timestamp=format_time(time.time()),
        )
        # Masked before it is cut, since half of a key is no longer recognised.
        letter = redact_letter(letter, personal=self._personal)
        letter.detail = letter.detail[:_DETAIL_CHARACTERS]
        letter.key = letter.key and letter.key[:_KEY_BYTES]
        value, letter.record = letter.record, None
        key = f"{record.topic}:{record.partition}:{record.offset}".encode()
        room = (self._limit - len(key) - len(msgspec.json.encode(letter))) // 4 * 3
        letter.record = value and value[:room]
        letter.truncated = letter.record_bytes > len(letter.record or b"")
        return [Output(self._topics.dead_letters, key, msgspec.json.encode(letter))]

    def _origin(self, record: Record) -> Origin:
        origin = record.origin
        escalated = (self._topics.escalations, self._topics.attempt_escalations)
        if record.topic in escalated and record.value:
            with suppress(ValueError, RecursionError):
                origin = msgspec.json.decode(record.value, type=_Escalated).origin or origin
        # An origin that came out of a record can be of any size.
        return (
            origin if len(origin.topic or "") + len(origin.device or "") < 1000 else record.position
        )

    def _log(self, record: Record, error: BaseException) -> None:
        cause, now_s = cause_of(error), time.monotonic()
        if now_s < self._logged_s.get(cause, -_LOG_EVERY_S) + _LOG_EVERY_S:
            return
        self._logged_s[cause] = now_s
        place = f"{record.topic}[{record.partition}]@{record.offset}"
        if isinstance(error, BadRecord):
            log.warning("%s is a dead letter: %s", place, cause)
        else:
            # The exception's own message could quote reviewed text, so only its frames are logged.
            frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
            log.error("%s is a dead letter: %s\n%s", place, type(error).__name__, frames)


def _first_headers(record: Record) -> list[tuple[str, bytes | None]]:
    kept, room = [], _HEADER_BYTES
    for name, value in record.headers:
        size = len(name.encode()) + len(value or b"") + 10
        if size <= room:
            kept.append((name, value))
            room -= size
    return kept
