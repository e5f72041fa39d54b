"""The words of a sentence as sets, for the checks that compare wording."""

import re
from collections.abc import Iterable, Iterator

from remand.rules.text.words import BREAK, NEGATION, WORD, is_content, term_of

HAN = re.compile("[一-鿿]")
CLAUSE_BREAK = re.compile(r",(?!\d)|[;，；。！？!?]|\.(?!\d)")


def strings_in(value: object) -> Iterator[str]:
    """Every string in a JSON value, keys aside."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def words(text: str) -> list[re.Match[str]]:
    """Each word, or in Chinese each character."""
    return [word for word in WORD.finditer(text) if term_of(word[0]) != BREAK]


def term(word: str) -> str | None:
    """A word without its ending, or None if it carries no content."""
    found = term_of(word)
    return found if is_content(found) else None


def terms(text: str) -> frozenset[str]:
    return frozenset(filter(is_content, map(term_of, WORD.findall(text))))


def negations(text: str) -> list[re.Match[str]]:
    """Each negation, and each prefix that negates a predicate."""
    return [
        word
        for word in WORD.finditer(text)
        if term_of(word[0]) == NEGATION or (word[0] == "in" and text[word.end() :][:1].isalpha())
    ]


def is_negated(text: str) -> bool:
    return len(negations(text)) % 2 == 1


def share(part: frozenset[str], whole: frozenset[str]) -> float:
    """How much of `part` is in `whole`."""
    return len(part & whole) / len(part) if part else 0.0


def likeness(first: frozenset[str], second: frozenset[str], shared: int = 0) -> float:
    """Dice's coefficient, as if the two also had `shared` more terms in common."""
    common = len(first & second) + shared
    return 2 * common / (len(first) + len(second) + 2 * shared) if common else 0.0


def phrase_pattern(phrases: Iterable[str]) -> re.Pattern[str]:
    """Matches any phrase as whole words, in any case, with the phrase in group 1."""
    ordered = sorted({phrase.strip() for phrase in phrases}, key=lambda p: (-len(p), p))
    choices = "|".join(
        rf"(?<![a-z]){re.escape(p)}(?=s?(?![a-z]))" if p.isascii() else re.escape(p)
        for p in ordered
    )
    return re.compile(f"({choices or '(?!)'})", re.IGNORECASE)
