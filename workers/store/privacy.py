"""Mask a record on its way into the store, or out of it.

A verdict is masked when it is made, but a record may be from an earlier release, or from before a
policy's `redact` was set.
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

import msgspec
from jsonpointer import resolve_pointer
from msgspec.structs import replace

from remand.rules.matching.pii import find_pii
from remand.rules.redaction import Masker, redact_letter
from remand.schemas.config.load import anyone_redacts, policy_for, policy_keys
from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.event import Event
from remand.schemas.feedback import Label
from remand.schemas.verdict import Issue, Verdict
from remand.workers.store.rows import AuditRecord

R = TypeVar("R", bound=AuditRecord)


class Privacy:
    """To follow the config file, give `adopt` to a ConfigWatch."""

    def __init__(self, config: Config) -> None:
        self.adopt(config)

    def protect(self, record: R) -> R:
        return cast(R, self._protect(record))

    def protect_event(self, event: Event, verdict: Verdict) -> Event:
        """For an event that was fetched for its verdict.

        A verdict lists only a rule's first findings, so one of them masks all personal data.
        """
        issues = verdict.issues + [issue for own in verdict.candidates for issue in own.issues]
        personal = self._redacts(event.agent) or any(map(_is_privacy, issues))
        return Masker(event, personal=personal, caught=_marked(issues, event))(event)

    def adopt(self, config: Config) -> tuple[Path, ...]:
        """Put the config in force. Returns the other files that this rests on, which are none."""
        names = {name for _, name in policy_keys(config)}
        self._anyone_redacts = anyone_redacts(config)
        # Labels and corrections don't say which arm they came from, so any arm's wish counts.
        self._redacts = lru_cache(1024)(
            lambda agent: any(policy_for(config, agent, name).redact for name in names)
        )
        return ()

    def _protect(self, record: AuditRecord) -> AuditRecord:
        if isinstance(record, DeadLetter):
            letter = redact_letter(record, personal=self._anyone_redacts)
            if self._anyone_redacts:
                # An unreadable record has no known agent, and its bytes can't be searched reliably.
                return replace(letter, record=None, key=None, headers=[], truncated=True)
            return letter
        caught = []
        if not isinstance(record, Label) and record.event:
            caught = [text for text in _marked(record.issues, record.event) if any(find_pii(text))]
        return Masker(record, personal=self._redacts(record.agent), caught=caught)(record)


def _is_privacy(issue: Issue) -> bool:
    return issue.dimension == "privacy"


def _marked(issues: list[Issue], event: Event) -> Iterator[str]:
    """The texts that privacy issues point at."""
    spans = [issue for issue in issues if _is_privacy(issue) and issue.start is not None]
    document = msgspec.to_builtins(event) if spans else None
    for issue in spans:
        if isinstance(text := resolve_pointer(document, issue.path or "", None), str):
            yield text[issue.start : issue.end]
