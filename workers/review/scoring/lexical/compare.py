"""How one claim's words differ from its evidence, as numbers for the head and text for people."""

from itertools import pairwise

from remand.rules.text.words import (
    ABSOLUTES,
    ANTONYMS,
    BREAK,
    HEDGES,
    NEGATION,
    SYNONYMS,
    is_character,
    is_content,
    is_identifier,
    scope,
    term_of,
)
from remand.workers.review.document.index import SAID, EvidenceIndex
from remand.workers.review.document.segments import keys_of
from remand.workers.review.document.sentences import Passage
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures

_NEGATIONS = frozenset({NEGATION})
# What "may be" done, one "can" do.
_HEDGES_OR_CAN = HEDGES | {"_can"}
_SPEAKER = frozenset({"_i", "_my", "_me", "_我"})


def compare_words(result: ClaimFeatures, index: EvidenceIndex) -> None:
    """Add the features of the claim's wording. Those of its values must be there already."""
    _Comparer(result, index)


def _weight(term: str) -> float:
    return 0.55 if is_character(term) else 1.0


class _Comparer:
    def __init__(self, result: ClaimFeatures, index: EvidenceIndex) -> None:
        self.result, self.features, self.index = result, result.features, index
        self.text, self.words, self.terms = result.text, result.words, result.terms
        self.near, self.explained = result.near, result.explained
        self.near_terms = set().union(*(passage.segment.terms for passage in self.near))
        self.content = [n for n, term in enumerate(self.terms) if is_content(term)]
        self._choose_evidence()
        self._new_words()
        self._coverage()
        self._polarity()
        self._alignment()
        self._close_edits()

    def _choose_evidence(self) -> None:
        left, is_first = {self.terms[n] for n in self.content}, True
        for passage in self.near:
            # Repeating an earlier reply is no invention, but that reply proves nothing.
            if passage.piece.role != "assistant" and (
                is_first or len(left.intersection(passage.segment.terms)) > 1
            ):
                self.result.evidence.append(passage)
                left.difference_update(passage.segment.terms)
                is_first = False

    def _newness(self, n: int) -> float:
        """From 0 for a term that the sources have to 1 for one with no trace in them."""
        terms, term, index = self.terms, self.terms[n], self.index
        if is_character(term):
            pairs = (" ".join(terms[m : m + 2]) for m in (n - 1, n) if 0 <= m < len(terms) - 1)
            return 0 if any(map(index.has, pairs)) else 0.5 if term in index.terms else 1
        if term in index.terms or term in self.explained:
            return 0
        joined = ("".join(terms[m : m + 2]).replace("_", "") for m in (n - 1, n) if m >= 0)
        if any(compound in index.terms for compound in joined):
            return 0
        if not self.near_terms.isdisjoint(SYNONYMS.get(term, ())):
            return 0.2
        return 0.4 if term[0] != "#" and index.has_relative(term) else 1

    def _was_said(self, n: int) -> bool:
        terms = self.terms
        if not is_character(terms[n]):
            return terms[n] in self.index.said_terms
        pairs = (" ".join(terms[m : m + 2]) for m in (n - 1, n) if 0 <= m < len(terms) - 1)
        return any(map(self.index.was_said, pairs))

    def _new_words(self) -> None:
        size = new = asked = run = longest = clause = worst = names = far_names = 0.0
        previous = 0
        shown: list[str] = []
        for n in self.content:
            term, word, newness = self.terms[n], self.words[n], self._newness(n)
            weight = _weight(term)
            size += weight
            if newness and self._was_said(n):
                asked, newness = asked + weight * newness, 0
            if BREAK in self.terms[previous:n] or "_and" in self.terms[previous:n]:
                clause = 0
            previous = n
            new, clause = new + weight * newness, clause + weight * newness
            run = run + weight * newness if newness else 0
            longest, worst = max(longest, run), max(worst, clause)
            if not isinstance(word, str) or is_identifier(term):
                continue
            is_name = word[0].isupper() and (
                word[1:2].isupper() or (n and self.terms[n - 1] != BREAK)
            )
            if newness == 1:
                self.result.new_terms.append(term)
                names += bool(is_name)
                shown += [word] * (not is_character(term))
            elif is_name and term not in self.near_terms and term not in self.index.said_terms:
                far_names += 1
        if shown:
            self.result.gaps.append(f"no source has {', '.join(f'“{w}”' for w in shown[:5])}")
        self.size = max(size, 0.5)
        self.features.update(
            size=size,
            source_size=self.index.size,
            new=new,
            new_share=new / self.size,
            asked_share=asked / self.size,
            new_run=longest,
            new_in_clause=worst,
            new_names=names,
            far_names=far_names,
            unspaced=sum(map(is_character, self.terms)) / len(self.terms),
            speaker=not _SPEAKER.isdisjoint(self.terms),
            lead_in=self.text.endswith((":", "：")),
        )

    def _coverage(self) -> None:
        left = [self.terms[n] for n in self.content]
        for name, passages in (("outside_best", self.near[:1]), ("outside_near", self.near[1:])):
            held = set().union(*(passage.segment.terms for passage in passages))
            left = [term for term in left if term not in held]
            self.features[name] = sum(map(_weight, left)) / self.size
        self.features["scattered"] = sum(_weight(t) for t in left if t in self.index.terms)
        pairs = [
            key for key in keys_of(self.terms) if " " in key and key.count(" ") > key.count("#")
        ]
        missing = sum(not self.index.has(pair) for pair in pairs)
        self.features["new_pairs"] = missing / len(pairs) if pairs else self.features["new_share"]
        own = [self.terms[n] for n in self.content if self.terms[n] not in self.explained]
        close: set[tuple[str, str]] = set()
        for passage in self.near:
            given = passage.segment.content
            for gap in (1, 2, 3):
                close.update(zip(given, given[gap:], strict=False))
        links = [(a, b) in close or (b, a) in close for a, b in pairwise(own)]
        known = [a in self.index.terms and b in self.index.terms for a, b in pairwise(own)]
        self.features["unlinked"] = 1 - sum(links) / len(links) if links else 0
        self.features["relinked"] = sum(
            k and not link for k, link in zip(known, links, strict=True)
        )

    def _polarity(self) -> None:
        own, best = set(self.terms), self.near[0].segment.terms if self.near else []
        denied = scope(self.terms, _NEGATIONS, 2) - self.explained
        denied_near = {term for p in self.near for term in scope(p.segment.terms, _NEGATIONS, 4)}
        added = bool(denied & self.near_terms) and own.isdisjoint(denied_near)
        is_prose = bool(self.near) and not self.near[0].segment.is_field
        # Where sources disagree, it is for the referee to say which holds.
        said = {self.terms[n] for n in self.content}
        affirmed = (set(p.segment.terms) for p in self.near if NEGATION not in p.segment.terms)
        is_prose = is_prose and not any(said <= terms for terms in affirmed)
        dropped = is_prose and NEGATION not in own and self._dropped(best, _NEGATIONS)
        # The "would" and "may" of a conversation are mostly manners.
        is_stated = bool(self.near) and self.near[0].piece.role not in SAID
        hedged = is_stated and own.isdisjoint(_HEDGES_OR_CAN) and self._dropped(best, HEDGES)
        opposed = [
            term
            for term in own & ANTONYMS.keys()
            if SYNONYMS[term].isdisjoint(best) and not (ANTONYMS[term] - own).isdisjoint(best)
        ]
        flips = added + dropped + bool(opposed)
        self.features.update(
            negation_added=added and flips == 1,
            negation_dropped=dropped if flips and not opposed else 0,
            opposite=bool(opposed) and not (added or dropped),
            hedge_dropped=hedged,
            absolute_added=bool((own & ABSOLUTES) - self.near_terms),
            negated=NEGATION in own,
        )
        if flips and not (opposed and (added or dropped)) and self.features["outside_best"] < 0.5:
            self.result.conflicts.append("the source says the opposite")
        if hedged:
            self.result.gaps.insert(0, "it drops the source's hedge")

    def _dropped(self, given: list[str], markers: frozenset[str]) -> float:
        """The share of what the markers govern in the passage that the claim repeats."""
        governed = scope(given, markers, 2)
        governed = {term for term in governed if given.count(term) == 1} - markers
        return len(governed.intersection(self.terms)) / len(governed) if governed else 0

    def _alignment(self) -> None:
        """Small edits: one term put in another's place, or known terms in a new order."""
        own = ["^", *(term for term in self.terms if is_content(term)), "$"]
        swaps = name_swaps = 0
        names = {term_of(w) for w in self.words[1:] if isinstance(w, str) and w[0].isupper()}
        slots: dict[tuple[str, str], set[str]] = {s: set() for s in zip(own, own[2:], strict=False)}
        for passage in self.near:
            given = ["^", *passage.segment.content, "$"]
            for before, term, after in zip(given, given[1:], given[2:], strict=False):
                if (before, after) in slots:
                    slots[before, after].add(term)
        for before, term, after in zip(own, own[1:], own[2:], strict=False):
            others = slots.get((before, after))
            if others and term not in others and others.isdisjoint(SYNONYMS.get(term, ())):
                swaps += 1
                name_swaps += term in names
        best = self.near[0].segment.content if self.near else []
        places = [best.index(term) for term in own if best.count(term) == 1]
        self.features.update(
            swaps=swaps,
            name_swaps=name_swaps,
            reordered=sum(a > b for a, b in pairwise(places)),
            verbatim=any(map(self._is_copied_from, self.near)),
        )

    def _close_edits(self) -> None:
        """A difference is the surer, the more the rest of the claim follows one passage."""
        features = self.features
        outside = max(features["outside_best"] * self.size - 1, 0) / max(self.size - 1, 1)
        closeness = max(1 - 2 * outside, 0)
        flipped = features["negation_added"] + features["negation_dropped"] + features["opposite"]
        features.update(
            close_number=closeness * bool(features["other_numbers"] + features["moved_numbers"]),
            close_flip=closeness * min(flipped, 1),
            close_hedge=closeness * features["hedge_dropped"],
            close_name=closeness * bool(features["name_swaps"]),
        )
        differs = features["other_numbers"] >= 1 or flipped >= 1 or features["hedge_dropped"] >= 1
        features["sole_difference"] = differs and self._restates_a_passage()

    def _restates_a_passage(self) -> bool:
        """Whether the claim has a passage's words, but for one figure or one opposite."""
        segment, own = self.near[0].segment, {self.terms[n] for n in self.content}
        if len(own) < 2 or self.near[0].piece.role in SAID or self.text.endswith(("?", "？")):
            return False
        added, left_out = own - set(segment.terms), set(segment.content) - own - HEDGES
        if self.features["other_numbers"]:
            return len(added) == 1 == self.features["new_numbers"] and len(left_out) <= 2 + len(own)
        # Anything else in the passage might be what its "not" or "may" is about.
        return len(added) == self.features["opposite"] >= len(left_out) and not segment.is_field

    def _is_copied_from(self, passage: Passage) -> bool:
        """Whether the claim is the passage term for term, or all of it before an "and"."""
        given, own = (
            [t for t in terms if t != BREAK] for terms in (passage.segment.terms, self.terms)
        )
        own = [t for t in own if t != "_yes"]
        return given[: len(own)] == own and given[len(own) :][:1] in ([], ["_and"])
