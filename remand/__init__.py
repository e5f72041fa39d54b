"""Remand reviews what AI agents say.

Names load on first use, so that an agent that only publishes imports no model code.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from remand.integrations.answers import answer_corrections
    from remand.integrations.reruns import answering
    from remand.schemas.errors import RemandError
    from remand.schemas.event import Event, Source
    from remand.schemas.feedback import Correction
    from remand.schemas.verdict import Verdict
    from remand.streams.publisher import Publisher
    from remand.streams.subscriber import subscribe
    from remand.workers.reviewer import Reviewer

__all__ = [
    "Correction",
    "Event",
    "Publisher",
    "RemandError",
    "Reviewer",
    "Source",
    "Verdict",
    "answer_corrections",
    "answering",
    "subscribe",
]

_MODULES = {
    "Correction": "schemas.feedback",
    "Event": "schemas.event",
    "Publisher": "streams.publisher",
    "RemandError": "schemas.errors",
    "Reviewer": "workers.reviewer",
    "Source": "schemas.event",
    "Verdict": "schemas.verdict",
    "answer_corrections": "integrations.answers",
    "answering": "integrations.reruns",
    "subscribe": "streams.subscriber",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'remand' has no attribute {name!r}")
    return getattr(importlib.import_module(f"remand.{_MODULES[name]}"), name)
