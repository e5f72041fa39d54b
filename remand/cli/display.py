"""Verdicts for a person at a terminal."""

import regex
from rich.text import Text

from remand.schemas.verdict import Verdict

_COLOURS = {"PASS": "green", "FAIL": "red", "INCONCLUSIVE": "yellow"}
# Control and direction characters in reviewed text could otherwise command the terminal.
_UNPRINTABLE = regex.compile(r"[\s\p{Cc}\p{Cf}]+")


def plain(text: object, style: str = "", limit: int = 400) -> Text:
    """One line that rich won't read as markup."""
    line = _UNPRINTABLE.sub(" ", str(text)[: 2 * limit]).strip()
    return Text(line if len(line) <= limit else line[: limit - 1] + "…", style)


def outcome(verdict: Verdict) -> Text:
    return Text(verdict.verdict, f"bold {_COLOURS[verdict.verdict]}")


def risk(verdict: Verdict) -> str:
    return "-" if verdict.risk is None else f"{verdict.risk:.2f}"


def why(verdict: Verdict) -> str:
    """The first thing that a person would want to know."""
    winner = "no candidate" if verdict.winner is None else f"candidate {verdict.winner}"
    if verdict.conflicts:
        conflict = verdict.conflicts[0]
        lead = f"{winner} wins; " if verdict.candidates else ""
        return f"{lead}{conflict.type} conflict: {conflict.description}"
    if verdict.issues:
        return verdict.issues[0].description
    return f"{winner} wins" if verdict.candidates else ""
