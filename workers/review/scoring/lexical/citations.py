"""Whether a claim cites a source that the agent wasn't given."""

import re

from remand.workers.review.document.document import Document

_NUMBERS = re.compile(r"(?<![\w\]])\[\^?(\d{1,2}(?:, ?\d{1,2})*)\](?![(:])")
_LOOKED_AT = 20_000


def missing_source(document: Document, claim: str) -> int | None:
    """A cited number past the last source. A result may list many pages, so it tells nothing."""
    cited = [int(n) for found in _NUMBERS.findall(claim) for n in found.split(",")]
    sources = document.event.sources
    if not cited or max(cited) <= len(sources) or len(sources) < 2 or document.turn.calls:
        return None
    # The sources may be numbered in a way of their own, or hold the marks that were copied.
    given = [f"{s.source_id} {s.chunk_id}" for s in sources]
    marks = [s.text[:_LOOKED_AT] for s in sources] + [document.conversation[-_LOOKED_AT:]]
    is_named = any(re.search(rf"(?<!\d){max(cited)}(?!\d)", name) for name in given)
    is_marked = any(re.search(rf"(?m)\[\^?{max(cited)}\]|^\W*{max(cited)}\b", t) for t in marks)
    return None if is_named or is_marked else max(cited)
