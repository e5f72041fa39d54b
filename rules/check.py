"""What a check is. A package adds its own under the entry-point group `remand.checks`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from remand.rules.matching.view import Finding
from remand.rules.subject import Subject
from remand.schemas.event import Stage

__all__ = ["Check", "Finding", "Locate", "Subject", "Undecided"]

# Gives the path of a file that a rule names, and has the file watched and hashed into the policy.
Locate = Callable[[str], Path]

ANSWER_STAGES: tuple[Stage, ...] = ("output", "tool_call")


class Undecided(Exception):
    """The check can't tell, and says why without quoting reviewed text. It is never a pass."""


class Check(Struct, kw_only=True, forbid_unknown_fields=True, dict=True):
    """A named check. Its fields are its settings, which a rule gives under `with`.

    `find` may run on several threads at once, and must depend on nothing but the subject and the
    settings, since verdicts are cached.
    """

    dimension: ClassVar[str] = "rule"
    suggestion: ClassVar[str | None] = None
    stages: ClassVar[tuple[Stage, ...]] = ("output", "input", "tool_call", "tool_result")

    def prepare(self, locate: Locate) -> None:
        """Called once, at load. Raise ValueError for settings that can't be used."""

    def find(self, subject: Subject) -> Iterable[Finding]:
        """Each violation. Any exception leaves the verdict INCONCLUSIVE."""
        raise Undecided(f"{type(self).__name__} defines no `find` method")
