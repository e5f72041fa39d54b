"""Picks the few pairs of sentences that are worth parsing, without parsing any."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Claim, Passage, Sentence, SentenceIndex
from remand.workers.review.document.wording import HAN, likeness, term, words

_PASSIVE = re.compile(r"\b\w+(?:ed|en|t|ld|wn|de|rn|un) (?:[a-z]+ )?by\b|被|由(?!于)|遭")
_MODAL = re.compile(r"\b(?:may|might|could|should|must)\b|可能|建议|应当|应该|必须|禁止|需")
_SAME_WORDS = 0.8
_MAX_WORDS = 60
_FEWEST_TERMS = 3
_MUCH_ALIKE = 0.5
_MAX_COPIED_TERMS = 10


class Pair(NamedTuple):
    """A claim, and the passage or other candidate's claim that has nearly all its words."""

    claim: Claim
    other: Claim | Passage
    reordered: bool


def suspect_pairs(
    claims: Iterable[Claim], index: SentenceIndex[Claim] | SentenceIndex[Passage]
) -> list[Pair]:
    """Pairs whose words agree while their order, voice, polarity, modality or numbers don't."""
    pairs = []
    for claim in claims:
        if len(claim.rough_terms) < _FEWEST_TERMS or not _is_short(claim):
            continue
        others: Sequence[Claim | Passage] = index.covering(claim.frame, _SAME_WORDS, limit=4)
        judged = [(other, _is_reordered(claim, other)) for other in others]
        unlike = [Pair(claim, o, moved) for o, moved in judged if moved or _is_changed(claim, o)]
        # One passage that says it the claim's way is enough, whatever the others say.
        if unlike and len(unlike) == len(judged) and _is_short(unlike[0].other):
            pairs.append(unlike[0])
    return sorted(pairs, key=lambda pair: not pair.reordered)


def may_hide_a_swap(document: Document) -> bool:
    """Whether a short claim has a passage's very words in another order, which fools a scorer."""
    short = [c for c in document.claims if _FEWEST_TERMS <= len(c.rough_terms) <= _most_terms(c)]
    if not short:
        return False
    # Only a passage with a claim's longest word can have them all, so no other is indexed.
    longest = {max((word[0] for word in words(claim.text)), key=len).lower() for claim in short}
    lowered = ((passage, passage.text.lower()) for passage in document.passages)
    index = SentenceIndex(p for p, text in lowered if any(word in text for word in longest))
    copied = [claim for claim in short if index.covering(claim.rough_terms, 1.0, limit=1)]
    return any(
        pair.reordered and likeness(pair.claim.frame, pair.other.frame) >= _MUCH_ALIKE
        for pair in suspect_pairs(copied, index)
    )


def _most_terms(claim: Claim) -> int:
    return _MAX_COPIED_TERMS * (2 if HAN.search(claim.text) else 1)


def _is_short(sentence: Sentence) -> bool:
    most = 2 * _MAX_WORDS if HAN.search(sentence.text) else _MAX_WORDS
    return len(sentence.text) < 10 * _MAX_WORDS and len(words(sentence.text)) <= most


def _is_reordered(claim: Claim, other: Sentence) -> bool:
    """Whether two terms have changed sides, or have kept them while the voice has changed."""
    ours, theirs = _PASSIVE.search(claim.wording), _PASSIVE.search(other.wording)
    if ours and not theirs:
        return _keeps_sides(ours, _sequence(other.wording))
    if theirs and not ours:
        return _keeps_sides(theirs, _sequence(claim.wording))
    place = {found: n for n, found in enumerate(_sequence(other.wording))}
    places = [place[found] for found in _sequence(claim.wording) if found in place]
    # A falling run of three: one inversion alone is only a phrase that has moved.
    middles = range(1, len(places) - 1)
    return any(max(places[:n]) > places[n] > min(places[n + 1 :]) for n in middles)


def _keeps_sides(passive: re.Match[str], active: list[str]) -> bool:
    before = [t for t in _sequence(passive.string[: passive.start()]) if t in active]
    after = [t for t in _sequence(passive.string[passive.end() :]) if t in active]
    return bool(before and after) and active.index(before[-1]) < active.index(after[0])


def _sequence(text: str) -> list[str]:
    """Its terms in order, with the small words that mark a role."""
    found = (word[0] for word in words(text))
    marked = (word if word in ("to", "than", "被", "把") else term(word) for word in found)
    return list(dict.fromkeys(filter(None, marked)))


def is_revoiced(claim: Claim, other: Sentence) -> bool:
    """Whether they have the same terms, and just one of them is in the passive."""
    voices = {bool(_PASSIVE.search(sentence.wording)) for sentence in (claim, other)}
    return claim.frame == other.frame and len(voices) == 2


def _is_changed(claim: Claim, other: Sentence) -> bool:
    theirs = {quantity.value for quantity in other.quantities}
    return (
        claim.negated != other.negated
        or is_revoiced(claim, other)
        or set(_MODAL.findall(claim.text)) != set(_MODAL.findall(other.text))
        or bool(theirs and {quantity.value for quantity in claim.quantities} - theirs)
    )
