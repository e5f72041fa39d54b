"""The operator's glossary, ready for matching."""

from functools import lru_cache

from remand.schemas.config.local_checks import GlossaryEntry
from remand.workers.review.document.wording import phrase_pattern


class Glossary:
    def __init__(self, entries: tuple[GlossaryEntry, ...]) -> None:
        self._preferred = {
            name.strip().lower(): entry.term.strip()
            for entry in entries
            for name in (*entry.synonyms, entry.term)
        }
        self._pattern = phrase_pattern(self._preferred)

    def names_in(self, text: str) -> dict[str, set[str]]:
        """For each preferred term, the names that the text calls it by, in lower case."""
        found: dict[str, set[str]] = {}
        for name in map(str.lower, self._pattern.findall(text) if self._preferred else ()):
            found.setdefault(self._preferred.get(name, name), set()).add(name)
        return found

    def respell(self, text: str) -> str:
        if not self._preferred:
            return text
        return self._pattern.sub(lambda name: self._preferred.get(name[0].lower(), name[0]), text)


@lru_cache(maxsize=64)
def load_glossary(entries: tuple[GlossaryEntry, ...]) -> Glossary:
    return Glossary(entries)
