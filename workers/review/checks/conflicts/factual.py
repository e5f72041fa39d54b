"""Factual conflicts: different values for one fact. The sources decide, then the truth source."""

import re
from collections.abc import Iterator

from remand.workers.review.checks.check import Finding
from remand.workers.review.checks.conflicts.differences import (
    Difference,
    differ_in_subject,
    find_difference,
    has_all,
    lacks,
    restates,
)
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Claim, Passage
from remand.workers.review.document.wording import HAN, likeness, share, term, terms, words

_ASKS_FOR_A_NAME = re.compile(r"\b(?:who|whom|which|where|what)\b|谁|哪|什么", re.IGNORECASE)
_BARE_REPLY = re.compile(r"\W*(?:(yes|是的|对|可以|能|会)|no|不是|不对|不可以|不能|不会)\W*", re.I)
_SAME_FACT = 0.6
_MAX_NAME = 6


def find(document: Document) -> Iterator[Finding]:
    disputed = set()
    for claim, other_claim, values in _candidate_differences(document):
        finding = _settle(document, claim, other_claim, values)
        if finding.effect == "fails":
            disputed.add(claim)
        yield finding
    for claim in document.claims:
        if claim.quantities and claim not in disputed:
            yield from _against_sources(document, claim)


def _candidate_differences(document: Document) -> Iterator[tuple[Claim, Claim, Difference]]:
    if len(document.answers) < 2:
        return
    asks_for_a_name = bool(_ASKS_FOR_A_NAME.search(document.query))
    for claim, others in document.opponents():
        subject = document.subject(claim)
        is_opener = claim is document.answers[claim.candidate][0]
        for candidate in others:
            opener = document.answers[candidate][0]
            near = document.answer_indexes[candidate].covering(subject, _SAME_FACT / 2, limit=3)
            if is_opener and opener not in near:
                near.append(opener)
            for other in [other for other in near if has_all(other, claim)] or near:
                values = None
                if is_opener and other is opener:
                    values = _opener_difference(document, claim, other, asks_for_a_name)
                if values is None and _same_fact(document, claim, other):
                    values = find_difference(claim, other)
                if values:
                    yield claim, other, values
                    break


def _same_fact(document: Document, claim: Claim, other: Claim) -> bool:
    if likeness(claim.frame, other.frame) >= _SAME_FACT:
        return True
    # Short answers to one query may share no word but those that the query gave them.
    asked = document.query_terms
    are_short = all(len(document.answers[s.candidate]) == 1 for s in (claim, other))
    return are_short and likeness(claim.frame - asked, other.frame - asked, len(asked) + 1) >= 0.7


def _opener_difference(
    document: Document, claim: Claim, other: Claim, asks_for_a_name: bool
) -> Difference | None:
    """A yes against a no, or two names in answer to who, which or where."""
    replies = _BARE_REPLY.fullmatch(claim.text), _BARE_REPLY.fullmatch(other.text)
    if replies[0] and replies[1]:
        return (
            Difference(claim.text, other.text)
            if bool(replies[0][1]) != bool(replies[1][1])
            else None
        )
    if claim.negated or other.negated or not asks_for_a_name:
        return None
    ours, theirs = _new_name(document, claim, other), _new_name(document, other, claim)
    return Difference(ours, theirs) if ours and theirs and not terms(ours) & terms(theirs) else None


def _new_name(document: Document, claim: Claim, other: Claim) -> str | None:
    """The name, if it is all that the claim adds to the query and to the other claim."""
    added = claim.frame - document.query_terms - other.frame
    found = words(claim.wording)
    new = [i for i, word in enumerate(found) if term(word[0]) in added]
    if not new or new[-1] - new[0] >= _MAX_NAME or claim.frame & other.frame - document.query_terms:
        return None
    name = claim.wording[found[new[0]].start() : found[new[-1]].end()]
    is_name = HAN.match(name) or all(found[i][0][0].isupper() for i in new)
    return name if is_name and "#" not in name else None


def _settle(document: Document, claim: Claim, other_claim: Claim, values: Difference) -> Finding:
    ours = _backing(document, claim, other_claim, values.ours)
    theirs = _backing(document, other_claim, claim, values.theirs)
    first, second = sorted(values)
    finding = Finding(
        type="factual",
        effect="notes" if ours else "opens",
        claim=claim,
        others=[other_claim],
        description=f'Candidates disagree: "{first}" against "{second}".',
    )
    if ours and theirs:
        finding.resolution = "The sources give both."
    elif ours:
        finding.resolution, finding.evidence = f'The sources say "{values.ours}".', [ours]
        finding.effect = "clears" if restates(claim, ours, document) else "notes"
    elif theirs:
        finding.effect, finding.evidence = "fails", [theirs]
        finding.resolution = f'The sources say "{values.theirs}".'
        finding.suggestion = f'Replace "{values.ours}" with "{values.theirs}", as the source says.'
    return finding


def _backing(document: Document, claim: Claim, other_claim: Claim, value: str) -> Passage | None:
    """A passage on the disputed fact that gives the claim's value."""
    subject = (claim.frame & other_claim.frame) or document.query_terms
    for passage in document.passage_index.covering(subject, 0.5, limit=16):
        if value == claim.text:
            backs = bool(claim.frame) and share(claim.frame, passage.frame) >= _SAME_FACT
        elif stated := [q for q in claim.quantities if claim.spelling(q) == value]:
            backs = not lacks(passage, stated[0], claim)
        else:
            backs = value.lower() in passage.wording.lower()
        if backs and passage.negated == claim.negated and not differ_in_subject(claim, passage):
            return passage
    return None


def _against_sources(document: Document, claim: Claim) -> Iterator[Finding]:
    passages = document.passages_about(claim)
    if not passages or not (values := find_difference(claim, passages[0])):
        return
    if any(_holds(passage, claim, values.ours) for passage in passages):
        return
    yield Finding(
        type="factual",
        effect="notes",
        claim=claim,
        evidence=[passages[0]],
        description=f'The answer says "{values.ours}" where the source says "{values.theirs}".',
        suggestion=f'Replace "{values.ours}" with "{values.theirs}", as the source says.',
    )


def _holds(passage: Passage, claim: Claim, value: str) -> bool:
    stated = (quantity for quantity in claim.quantities if claim.spelling(quantity) == value)
    return passage.negated == claim.negated and not any(lacks(passage, q, claim) for q in stated)
