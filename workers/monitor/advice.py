"""Laya's side of the monitor: the sampling rates that it currently advises."""

import time
from contextlib import AbstractContextManager

from remand.schemas.config.policy import SamplingSettings
from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord
from remand.schemas.feedback import Control
from remand.schemas.times import parse_time
from remand.schemas.wire import decode_record
from remand.streams.following import following
from remand.streams.handler import Record


class SamplingAdvice:
    """With no fresh advice, the base rate holds."""

    def __init__(self) -> None:
        self._advice: dict[str, tuple[float, float]] = {}

    def follow(self, config: Config) -> AbstractContextManager[None]:
        return following(config, config.topics.control, self._note, from_beginning=True)

    def rate(self, agent: str, settings: SamplingSettings) -> float:
        """The advised rate, within the operator's bounds."""
        advice = self._advice.get(agent)
        if advice is None or advice[1] <= time.time():
            return settings.rate
        return max(settings.rate, min(advice[0], settings.max_rate))

    def _note(self, record: Record) -> None:
        if record.value is None:
            self._advice.pop((record.key or b"").decode(errors="replace"), None)
            return
        control = decode_record(record.value, Control)
        try:
            expires_at = parse_time(control.expires_at)
        except ValueError as error:
            raise BadRecord("invalid_record", "`expires_at` is no time") from error
        if expires_at > time.time():
            self._advice[control.agent] = (control.sampling_rate, expires_at)
        else:
            self._advice.pop(control.agent, None)
