"""The lexical look at one output: its claims, each compared with the sources."""

from dataclasses import dataclass
from heapq import nlargest

from remand.schemas.content import reviewed_texts
from remand.schemas.event import Event, Source
from remand.workers.review.document.passages import Passage
from remand.workers.review.document.questions import stated_by
from remand.workers.review.document.statements import Statement, find_statements
from remand.workers.review.document.terms import is_content, split_words, terms_of
from remand.workers.review.scoring.lexical.compare import ClaimFeatures, compare
from remand.workers.review.scoring.lexical.index import SourceIndex, keys_of
from remand.workers.review.scoring.lexical.windows import window

_MAX_CLAIMS = 2000
_MAX_QUERY = 2000
_MAX_QUERY_TERMS = 200


@dataclass(slots=True)
class Analysis:
    """A statement that is repeated counts once, at its first place."""

    statements: list[Statement]
    comparisons: list[ClaimFeatures]
    passages: list[Passage]

    def pair(self, claim: int, tokens: int) -> tuple[str, str]:
        """The premise and hypothesis that the encoder reads for a claim."""
        comparison = self.comparisons[claim]
        return window(self.passages, comparison.ranked, tokens), comparison.hypothesis


def analyse(event: Event, candidate: int | None = None) -> Analysis | None:
    """None where there is no text, or no source to hold it against."""
    texts = [text for text in reviewed_texts(event, candidate) if text.text.strip()]
    if event.stage == "input" or not texts or not any(s.text.strip() for s in event.sources):
        return None
    query = terms_of(split_words((event.query or "")[-_MAX_QUERY:]))[-_MAX_QUERY_TERMS:]
    wanted = set(keys_of(query))
    distinct: dict[tuple[str, str], Statement] = {}
    for statement in find_statements(texts):
        distinct.setdefault((statement.label, statement.plain), statement)
    claims = []
    for statement in _most_novel(list(distinct.values()), event.sources):
        if len(distinct) == 1 and (stated := stated_by(statement.plain, event.query or "")):
            statement = statement._replace(plain=stated)
        words = split_words(statement.plain)
        terms = terms_of(words)
        if size := sum(map(is_content, terms)):
            label = [term for term in terms_of(split_words(statement.label)) if is_content(term)]
            claims.append((statement, words, label if size < 3 else []))
            wanted.update(keys_of(terms), label)
    if not claims:
        return Analysis([], [], [])
    index = SourceIndex(event.sources, wanted)
    # A short value under a key that no source has is bookkeeping, such as "status": "ok".
    claims = [claim for claim in claims if not claim[2] or not index.terms.isdisjoint(claim[2])]
    comparisons = [compare(statement, words, index, query) for statement, words, _ in claims]
    _add_context(comparisons)
    return Analysis([claim[0] for claim in claims], comparisons, index.passages)


def _most_novel(statements: list[Statement], sources: list[Source]) -> list[Statement]:
    """Of very many claims, those with the most terms that no source has. Figures count most."""
    if len(statements) <= _MAX_CLAIMS:
        return statements
    known = SourceIndex(sources, set()).terms

    def novelty(n: int) -> int:
        terms = set(terms_of(split_words(statements[n].plain))) - known
        return sum(5 if term[0] == "#" else is_content(term) for term in terms)

    return [statements[n] for n in sorted(nlargest(_MAX_CLAIMS, range(len(statements)), novelty))]


def _add_context(comparisons: list[ClaimFeatures]) -> None:
    """Invention comes in runs, so a claim's neighbours say something of it."""
    shares = [comparison.features["new_share"] for comparison in comparisons]
    mean = sum(shares) / max(len(shares), 1)
    for n, comparison in enumerate(comparisons):
        around = shares[max(n - 1, 0) : n + 2]
        comparison.features.update(
            new_around=sum(around) / len(around),
            new_overall=mean,
            claims=min(len(shares), 8),
            place=min(n, 8),
        )
