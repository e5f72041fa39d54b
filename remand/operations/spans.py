"""Find the text that a verdict's issues and evidence point at."""

from typing import Any

import msgspec
from jsonpointer import JsonPointerException, resolve_pointer

from remand.schemas.verdict import Verdict


def as_text(value: Any) -> str:
    """A string as it is, and any other JSON value as indented JSON."""
    if isinstance(value, str):
        return value
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def quoted_issues(verdict: Verdict) -> list[str | None]:
    """For each issue, the text at its path and offsets, or None if it points at nothing."""
    event = msgspec.to_builtins(verdict.event)
    quotes: list[str | None] = []
    for issue in verdict.issues:
        try:
            value = resolve_pointer(event, issue.path, None) if event and issue.path else None
        except JsonPointerException:
            value = None
        quotes.append(None if value is None else as_text(value)[issue.start : issue.end])
    return quotes
