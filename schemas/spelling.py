"""The suggestion that follows an unknown name in an error."""

from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The nearest known name or, failing that, all of them, as the tail of a sentence."""
    by_lower_case = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"; did you mean `{by_lower_case[close[0]]}`?"
    return f"; choose from {', '.join(by_lower_case.values())}" if by_lower_case else ""
