"""The names of Remand's topics."""

from functools import cache
from typing import NamedTuple, Self


class Topics(NamedTuple):
    outputs: str
    verdicts: str
    escalations: str
    corrections: str
    labels: str
    control: str
    dead_letters: str
    spans: str
    attempts: str
    attempt_escalations: str

    @property
    def heads(self) -> str:
        return self.control.removesuffix("control") + "heads"

    @property
    def head_updates(self) -> str:
        return self.control.removesuffix("control") + "head-updates"

    @property
    def learning(self) -> tuple[str, str]:
        """These are no fields, since only the learner needs them to exist."""
        return self.heads, self.head_updates

    def for_event(self, parent_id: object, attempt: object) -> str:
        """The answer to a correction request goes ahead of the other events."""
        return self.attempts if parent_id and attempt else self.outputs

    @classmethod
    @cache
    def with_prefix(cls, prefix: str) -> Self:
        return cls(*(f"{prefix}.{name.replace('_', '-')}" for name in cls._fields))
