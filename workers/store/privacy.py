"""Mask what an agent's policy says must not be stored."""

from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from remand.rules.redaction import redact
from remand.schemas.config.load import compose_policy, policy_for, policy_keys
from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.event import Event
from remand.schemas.feedback import Label
from remand.workers.store.rows import AuditRecord


class Privacy:
    """To follow the config file, give `adopt` to a ConfigWatch."""

    def __init__(self, config: Config) -> None:
        self.adopt(config)

    def protect(self, record: AuditRecord) -> AuditRecord:
        if isinstance(record, DeadLetter):
            # An unreadable record has no known agent, and its bytes can't be searched reliably.
            if self._anyone_redacts:
                return replace(record, record=None, key=None, headers=[], truncated=True)
        elif self._redacts(record.agent):
            if isinstance(record, Label):
                return replace(record, note=record.note and redact(record.note))
            return redact(record)
        return record

    def protect_event(self, event: Event) -> Event:
        return redact(event) if self._redacts(event.agent) else event

    def adopt(self, config: Config) -> tuple[Path, ...]:
        """Put the config in force. Returns the other files that this rests on, which are none."""
        keys = policy_keys(config)
        names = {name for _, name in keys}
        self._anyone_redacts = any(compose_policy(config, *key).redact for key in keys)
        # Labels and corrections don't say which arm they came from, so any arm's wish counts.
        self._redacts = lru_cache(1024)(
            lambda agent: any(policy_for(config, agent, name).redact for name in names)
        )
        return ()
