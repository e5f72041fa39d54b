"""What a parser of sentences into meaning graphs must do."""

from collections.abc import Sequence
from typing import Protocol

from remand.workers.review.checks.graphs.meaning import Meaning


class ParserUnavailable(Exception):
    """The parser can't be reached just now. The message never quotes reviewed text."""


class Parser(Protocol):
    """`remote` says that it waits on a server, and so should stay off the thread for CPU work."""

    name: str
    remote: bool

    def parse(self, sentences: Sequence[str]) -> list[Meaning | None]:
        """A graph for each sentence, or None for one that it could not read."""
        ...
