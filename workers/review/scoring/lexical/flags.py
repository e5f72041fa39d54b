"""Claims about the yes, no and null fields of a JSON source."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from remand.rules.text.words import (
    NEGATION,
    is_content,
    split_words,
    term_of,
    terms_of,
)
from remand.workers.review.document.records import Field, key_words
from remand.workers.review.document.segments import Segment
from remand.workers.review.document.sentences import Passage
from remand.workers.review.document.turn import Piece

_VALUES = {"true": True, "yes": True, "false": False, "no": False, "null": None, "none": None}
_VALUES |= {"是": True, "否": False, "无": False}
# Words that a key adds to its subject, as in "wifi_enabled".
_FILLERS = frozenset(map(term_of, ["good", "available", "enabled", "allowed", "accepts", "flag"]))
_CLAUSE = re.compile(
    r"[;；，。]|\b(?:but|however|although|though|while|whereas|yet)\b"
    r"|(?:,|\band\b)(?= (?:and )?(?:it|they|the|there|has|have|is|offers?|provides?|with|which)\b)",
    re.IGNORECASE,
)
_UNKNOWN = re.compile(r"information|unknown|unclear|specified|mention|listed|未知|不详", re.I)
_COPULAS = frozenset({"_is", "_are", "_was", "_were"})
_MAX_PER_TERM = 8


class Flag(NamedTuple):
    """`subject` names the field, and `group` the object of like fields that holds it."""

    subject: tuple[str, ...]
    group: tuple[str, ...]
    value: bool | None
    passage: Passage


class Mention(NamedTuple):
    """`agrees` is None where the field is null. `is_sure` says that the whole name was used."""

    flag: Flag
    agrees: bool | None
    is_sure: bool


class Flags:
    def __init__(self) -> None:
        self._by_term: defaultdict[str, list[Flag]] = defaultdict(list)

    def add(self, piece: Piece, fields: list[Field]) -> None:
        objects: defaultdict[int, list[Field]] = defaultdict(list)
        for item in fields:
            if item.keys:
                objects[item.owner].append(item)
        for members in objects.values():
            for flag in _flags(piece, members):
                for term in {*flag.subject, "".join(flag.subject)}:
                    if len(self._by_term[term]) < _MAX_PER_TERM:
                        self._by_term[term].append(flag)

    def mentions(self, claim: str, claim_terms: list[str]) -> list[Mention]:
        if not self._by_term or self._by_term.keys().isdisjoint(_with_compounds(claim_terms)):
            return []
        found: dict[tuple[str, ...], Mention] = {}
        clauses = [(text, terms_of(split_words(text))) for text in _CLAUSE.split(claim)]
        said = {term for _, terms in clauses for term in _with_compounds(terms)}
        for text, terms in clauses:
            for position, term in enumerate(terms):
                compound = "".join(terms[position : position + 2]).replace("_", "")
                for flag in self._by_term.get(compound) or self._by_term.get(term, []):
                    named = said.issuperset(flag.subject) or "".join(flag.subject) in said
                    is_sure = named and (not flag.group or not said.isdisjoint(flag.group))
                    if _UNKNOWN.search(text):
                        continue
                    agrees = None if flag.value is None else flag.value != _denies(terms, position)
                    # Of several records with this field, the claim may be about any.
                    name = flag.group + flag.subject
                    if name not in found or (agrees and found[name].flag is not flag):
                        found[name] = Mention(flag, agrees, is_sure)
        return list(found.values())


def _with_compounds(terms: list[str]) -> list[str]:
    return terms + [(a + b).replace("_", "") for a, b in pairwise(terms)]


def _denies(terms: list[str], position: int) -> bool:
    """Whether a negation stands before the term, or follows as in "parking is not offered"."""
    if NEGATION in terms[:position] or terms[max(position - 2, 0) : position] == ["_out", "_of"]:
        return True
    after = terms[position + 1 : position + 7]
    if "_off" in after[:3]:
        return True
    return NEGATION in after and (
        after.index(NEGATION) < 2 or after[after.index(NEGATION) - 1] in _COPULAS
    )


def _subject(key: str) -> tuple[str, ...]:
    terms = terms_of(split_words(key_words(key).removeprefix("是否")))
    content = [term for term in terms if is_content(term) and term not in _FILLERS]
    # A particle belongs to its verb: "take out" is not "take".
    if content and terms[-1] in ("_out", "_in", "_up"):
        content[-1] += terms[-1][1:]
    return tuple(content)


def _flags(piece: Piece, members: list[Field]) -> Iterator[Flag]:
    flagged = [item for item in members if item.raw.lower() in _VALUES]
    subjects = [_subject(item.keys[-1]) for item in flagged]
    # A first word that several keys share is a namespace.
    prefixes = Counter(subject[0] for subject in subjects if len(subject) > 1)
    is_group = len(flagged) == len(members) > 2 and len(members[0].keys) > 1
    is_group = is_group and not prefixes
    group = _subject(members[0].keys[-2])[-1:] if is_group else ()
    values = [_VALUES[item.raw.lower()] for item in flagged]
    for item, subject, value in zip(flagged, subjects, values, strict=True):
        if len(subject) > 1 and prefixes[subject[0]] > 1:
            subject = subject[1:]
        passage = Passage(piece, Segment(item.start, item.end, key_words(item.keys[-1]), True))
        if subject:
            yield Flag(subject, group, value, passage)
    if group and not any(values) and len(members) < 30:
        name = key_words(members[0].keys[-2])
        passage = Passage(piece, Segment(members[0].start, members[-1].end, name, True))
        yield Flag(group, ("",), False if False in values else None, passage)
