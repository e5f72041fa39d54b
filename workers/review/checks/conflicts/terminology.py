"""Conflicts of terminology: different names for one thing. The operator's glossary decides."""

from collections.abc import Iterator

from remand.workers.review.checks.check import Finding
from remand.workers.review.checks.conflicts.differences import restates
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Claim


def find(document: Document) -> Iterator[Finding]:
    if not document.settings.glossary:
        return
    # For each preferred term and each answer: the first claim to name it, and all names used.
    uses: dict[str, dict[int | None, tuple[Claim, set[str]]]] = {}
    for claim in document.claims:
        for preferred, names in document.glossary.names_in(claim.text).items():
            first = uses.setdefault(preferred, {}).setdefault(claim.candidate, (claim, set()))
            first[1].update(names)
            yield from _against_sources(document, claim, preferred, names)
    for preferred, answers in uses.items():
        proper = [claim for claim, names in answers.values() if preferred.lower() in names]
        for claim, names in answers.values():
            differing = [other for other, used in answers.values() if not used & names]
            if differing and preferred.lower() not in names:
                yield Finding(
                    type="terminology",
                    effect="demotes" if proper else "notes",
                    claim=claim,
                    others=proper or differing,
                    description=f'"{min(names)}" and the other term name the same thing.',
                    resolution=f'The glossary prefers "{preferred}".',
                    suggestion=f'Say "{preferred}" for "{min(names)}".',
                )


def _against_sources(
    document: Document, claim: Claim, preferred: str, names: set[str]
) -> Iterator[Finding]:
    for passage in document.passages_about(claim):
        theirs = document.glossary.names_in(passage.text).get(preferred)
        if theirs and not theirs & names:
            yield Finding(
                type="terminology",
                effect="clears" if restates(claim, passage, document) else "notes",
                claim=claim,
                evidence=[passage],
                description=f'The answer says "{min(names)}", and the source "{min(theirs)}".',
                resolution="By the glossary they name the same thing.",
            )
        if theirs:
            return
