"""Whether two sentences on one subject disagree, and over what."""

import re
from itertools import pairwise
from typing import NamedTuple

from remand.rules.text.quantities import Quantity, same_quantity
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Sentence
from remand.workers.review.document.wording import (
    CLAUSE_BREAK,
    HAN,
    likeness,
    negations,
    share,
    term,
    terms,
    words,
)

_IMPLICITLY_NEGATIVE = re.compile(
    r"\b(?:if|unless|until|without|avoid\w*|unable|lacks?|fail\w*|refus\w*|only)\b"
    r"|如果|除非|避免|缺乏|拒绝|只有",
    re.IGNORECASE,
)
_NEXT_WORD = re.compile(r"[ -]?([一-鿿]|[^\W\d]+)")
_QUALIFIERS = frozenset({"for", "to", "in", "at", "from", "on", "of"})
_ROUNDING = 0.1
_SAME_STATEMENT = 0.75
_RESTATED = 0.8


class Difference(NamedTuple):
    """What each of two sentences says, in its own words."""

    ours: str
    theirs: str


def find_difference(ours: Sentence, theirs: Sentence) -> Difference | None:
    found = _difference(ours, theirs)
    return found if found and not differ_in_subject(ours, theirs) else None


def _difference(ours: Sentence, theirs: Sentence) -> Difference | None:
    if ours.negated != theirs.negated:
        denial, statement = (ours, theirs) if ours.negated else (theirs, ours)
        return Difference(ours.text, theirs.text) if _denies(denial, statement) else None
    our_kinds, their_kinds = ([measure(s.text, q) for q in s.quantities] for s in (ours, theirs))
    for mine, kind in zip(ours.quantities, our_kinds, strict=True):
        # Among several values of one kind, as in opening hours, there is no telling which is which.
        if our_kinds.count(kind) == their_kinds.count(kind) <= 2 and lacks(theirs, mine, ours):
            others = [
                other
                for other, other_kind in zip(theirs.quantities, their_kinds, strict=True)
                if other_kind == kind and lacks(ours, other, theirs)
            ]
            if len(others) == 1:
                return Difference(ours.spelling(mine), theirs.spelling(others[0]))
    return None


def _denies(denial: Sentence, statement: Sentence) -> bool:
    """Whether the negation falls on what the other says, and not on an aside or a condition."""
    negation = next(iter(negations(denial.wording)), None)
    denied = terms(CLAUSE_BREAK.split(denial.wording[negation.end() :])[0]) if negation else None
    return (
        denied is not None
        and (not denied or share(denied, statement.frame) >= _SAME_STATEMENT)
        and likeness(denial.frame, statement.frame) >= _SAME_STATEMENT
        and not _IMPLICITLY_NEGATIVE.search(f"{denial.text} {statement.text}")
        # "Not 30 days" agrees with "60 days", and "no more than 4 g" with "at most 4 g".
        and has_all(statement, denial)
        and not (denial.quantities and (denial.is_rough or statement.is_rough))
    )


def measure(text: str, quantity: Quantity) -> str:
    """What a quantity measures: its unit, or else the thing that it counts."""
    if quantity.kind != "number":
        return quantity.kind
    if quantity.unit:
        return quantity.unit
    if 1500 < quantity.amount < 2100:
        written = text[quantity.start : quantity.end]
        if written.isdecimal():
            return "date"
    counted = _NEXT_WORD.match(text, quantity.end)
    return (counted and term(counted[1])) or ""


def has_all(theirs: Sentence, ours: Sentence) -> bool:
    """Whether their sentence has every quantity of ours."""
    return not any(lacks(theirs, quantity, ours) for quantity in ours.quantities)


def lacks(theirs: Sentence, quantity: Quantity, ours: Sentence) -> bool:
    """Whether their sentence doesn't have this quantity of ours, even vaguely or rounded."""
    slack = _ROUNDING if ours.is_rough or theirs.is_rough else 0.0
    return not any(_agree(quantity, other, slack) for other in theirs.quantities)


def _agree(first: Quantity, second: Quantity, slack: float) -> bool:
    if same_quantity(first, second) or same_quantity(second, first):
        return True
    is_amount = first.kind == second.kind == "number" and first.unit == second.unit
    is_year = first.unit is None and 1500 < first.value < 2100
    largest = max(abs(first.value), abs(second.value))
    return is_amount and not is_year and abs(first.value - second.value) <= slack * largest


def differ_in_subject(ours: Sentence, theirs: Sentence) -> bool:
    """Whether each has its own word in one slot, as in "basic plan" and "pro plan"."""
    return bool(_slots(ours, theirs) & _slots(theirs, ours))


def _slots(ours: Sentence, theirs: Sentence) -> set[str]:
    """The places where we use a term that they lack, each named by the word beside it."""
    slots = set()
    found = [word[0] for word in words(ours.wording)]
    for position, (first, second) in enumerate(pairwise([*found, "the"])):
        own, following = term(first), term(second)
        if own and own not in theirs.frame:
            if following in theirs.frame:
                slots.add(f"before {following}")
            if position and found[position - 1] in _QUALIFIERS:
                slots.add(f"after {found[position - 1]}")
            if first[0].isupper() and (position or second in ("is", "was", "has", "had")):
                slots.add("name")
            if not position and HAN.match(first):
                slots.add("topic")
    return slots


def restates(claim: Sentence, passage: Sentence, document: Document) -> bool:
    """Whether the claim says what the passage says, and next to nothing else."""
    if not claim.frame and not claim.quantities:
        return False
    known = passage.frame | (claim.frame & document.query_terms)
    return (
        (not claim.frame or share(claim.frame, known) >= _RESTATED)
        and claim.negated == passage.negated
        and has_all(passage, claim)
        and not differ_in_subject(claim, passage)
    )
