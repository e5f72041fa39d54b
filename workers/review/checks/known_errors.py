"""The operator's library of questions that models tend to get wrong together."""

from functools import lru_cache

from remand.schemas.config.local_checks import KnownError
from remand.workers.review.checks.check import Context, Findings, Remark
from remand.workers.review.document.document import Document
from remand.workers.review.document.wording import share, terms

# A long query holds the words of many a question without asking it.
_LEAST_FOCUS = 0.3


class KnownErrorCheck:
    def applies(self, document: Document, scored: bool) -> bool:
        return _known_error(document.query, document.settings.known_errors) is not None

    async def find(self, context: Context) -> Findings:
        entry = _known_error(context.document.query, context.document.settings.known_errors)
        if entry is None:
            return []
        note = f'The query resembles a known shared error: "{entry.query}" {entry.note}'
        return [Remark(note=note.strip(), flags=True)]


def _known_error(query: str, library: tuple[KnownError, ...]) -> KnownError | None:
    """The entry that the query most resembles, if it resembles any enough."""
    if not library or not query:
        return None
    asked = terms(query)
    matches = [
        (share(wanted, asked), entry)
        for wanted, entry in _prepare(library)
        if share(wanted, asked) >= entry.similarity and share(asked, wanted) >= _LEAST_FOCUS
    ]
    return max(matches, key=lambda match: match[0])[1] if matches else None


@lru_cache(maxsize=64)
def _prepare(library: tuple[KnownError, ...]) -> list[tuple[frozenset[str], KnownError]]:
    return [(terms(entry.query), entry) for entry in library]
