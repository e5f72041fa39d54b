"""A new attempt: its record, the time that there is for it, and how its verdict is known again."""

import msgspec

from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.schemas.feedback import Correction
from remand.schemas.identity import content_hash, digest, verdict_id
from remand.schemas.times import parse_time
from remand.streams.handler import Output


def attempt_output(config: Config, request: Correction, attempt: Event) -> Output:
    key = request.correction_id.encode()
    return Output(config.topics.attempts, key, msgspec.json.encode(attempt))


def answer_by(request: Correction, written_ms: int) -> float:
    """The request's time runs from when it was written, which an outage may have put off."""
    asked_s = parse_time(request.timestamp)
    allowed_s = parse_time(request.expires_at or request.timestamp) - asked_s
    return max(asked_s, written_ms / 1000) + allowed_s


def attempt_key(verdict_id: str, parent_id: str | None, attempt: int) -> str:
    """An agent may send the same words under the same id for each try."""
    return digest(verdict_id, parent_id, attempt)


def key_of(event: Event) -> str:
    """The `attempt_key` of the verdict that this event will get."""
    identity = verdict_id(event.agent, event.id or "", content_hash(event))
    return attempt_key(identity, event.parent_id, event.attempt)
