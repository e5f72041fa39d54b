"""Conflicts of granularity: both true, one vaguer. More supported information wins."""

from collections.abc import Iterator
from itertools import permutations

from remand.rules.text.quantities import date_parts
from remand.workers.review.checks.check import Finding
from remand.workers.review.checks.conflicts.differences import lacks
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Claim
from remand.workers.review.document.wording import HAN, share

_INCLUDED = 0.9
_MOSTLY_SUPPORTED = 0.75
_MORE = 1.25
_PASSAGE_SHARE = 0.3


def find(document: Document) -> Iterator[Finding]:
    if len(document.answers) < 2 or not document.event.sources:
        return
    stated = {c: _information(document, claims) for c, claims in document.answers.items() if claims}
    for vague, precise in permutations(stated, 2):
        (little, doubtful), (much, unsupported) = stated[vague], stated[precise]
        added = much - little
        if (
            (not little or share(little, much) >= _INCLUDED)
            and not any(item[0] == "#" for item in doubtful)
            and _weight(added) >= 1
            and len(much) >= _MORE * len(little)
            and len(added) >= _MOSTLY_SUPPORTED * (len(added) + len(unsupported - doubtful))
        ):
            yield Finding(
                type="granularity",
                effect="demotes",
                claim=document.answers[vague][0],
                others=[document.answers[precise][0]],
                description="A candidate says what another does, and more that the sources back.",
                resolution="The more informative answer wins.",
            )


def _weight(information: frozenset[str]) -> float:
    """A quantity is news in itself. It takes two words, or four Chinese characters."""
    return sum(1 if item[0] == "#" else 0.25 if HAN.match(item) else 0.5 for item in information)


def _information(document: Document, claims: list[Claim]) -> tuple[frozenset[str], frozenset[str]]:
    """The terms and quantities that an answer adds to the query: in the sources, and not."""
    supported: set[str] = set()
    unsupported: set[str] = set()
    for claim in claims:
        for term in claim.frame - document.query_terms:
            (supported if term in document.passage_index else unsupported).add(term)
        if not claim.quantities:
            continue
        passages = document.passage_index.covering(document.subject(claim), _PASSAGE_SHARE)
        for quantity in claim.quantities:
            # A date counts part by part, so that a day says more than its year.
            parts = date_parts(quantity) if quantity.kind == "date" else (quantity.value,)
            items = {f"#{place}:{part:g}" for place, part in enumerate(parts) if part}
            is_given = not all(lacks(passage, quantity, claim) for passage in passages)
            (supported if is_given else unsupported).update(items)
    return frozenset(supported), frozenset(unsupported)
