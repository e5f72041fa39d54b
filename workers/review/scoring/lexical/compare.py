"""How one claim differs from its evidence, as numbers for the head and words for people."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from remand.rules.text.quantities import Quantity
from remand.workers.review.document.passages import Passage
from remand.workers.review.document.statements import Statement
from remand.workers.review.document.terms import (
    ABSOLUTES,
    ANTONYMS,
    BREAK,
    HEDGES,
    NEGATION,
    SYNONYMS,
    is_character,
    is_content,
    scope,
    term_of,
    terms_of,
)
from remand.workers.review.scoring.lexical.figures import Mention, dimension, is_derived, mentions
from remand.workers.review.scoring.lexical.index import SourceIndex, keys_of

_NEGATIONS = frozenset({NEGATION})
_QUANTITY_FEATURES = (
    "new_numbers",
    "new_counts",
    "far_numbers",
    "moved_numbers",
    "other_numbers",
    "derived",
)
_PERMITS_WITHIN = re.compile(r"(?:^Yes,|\b(?:can|may)\b(?!'t| not))[^.;]{0,80} within $")
_SPEAKER = frozenset({"_i", "_my", "_me", "_我"})
_ANSWER = re.compile(r"(?:yes|no|是的|不是|不行|不可以|不能|可以)\s*[,，]\s*", re.IGNORECASE)


@dataclass(slots=True)
class ClaimFeatures:
    """`conflicts` and `gaps` say in words what is contradicted and what is missing.

    `hypothesis` is the claim for the encoder, with quantities spelt as the sources spell them.
    """

    hypothesis: str
    features: dict[str, float] = field(default_factory=dict)
    new_terms: list[str] = field(default_factory=list)
    ranked: list[int] = field(default_factory=list)
    evidence: list[Passage] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


def compare(
    statement: Statement, words: list[str | Quantity], index: SourceIndex, query: list[str]
) -> ClaimFeatures:
    return _Comparer(statement, words, index, query).result


def _weight(term: str) -> float:
    return 0.55 if is_character(term) else 1.0


class _Comparer:
    def __init__(
        self,
        statement: Statement,
        words: list[str | Quantity],
        index: SourceIndex,
        query: list[str],
    ) -> None:
        self.text, self.words, self.index, self.asked = statement.plain, words, index, set(query)
        self.terms = terms_of(words)
        self.result = ClaimFeatures(statement.plain)
        self.features = self.result.features
        # The "no" of "No, it takes a week" answers the question, and negates nothing here.
        if _ANSWER.match(self.text):
            self.terms[: self.terms.index(BREAK)] = ["_yes"] * self.terms.index(BREAK)
        self._match_quantities()
        hints = keys_of(query) + [dimension(w) for w in words if isinstance(w, Quantity)]
        hints += map(term_of, statement.label.split())
        self.result.ranked = index.search(keys_of(self.terms), hints, 4)
        self.near = [index.passages[n] for n in self.result.ranked[:3]]
        self.near_terms = set().union(*(passage.terms for passage in self.near))
        self.content = [n for n, term in enumerate(self.terms) if is_content(term)]
        self._choose_evidence()
        self._fields()
        self._new_words()
        self._coverage()
        self._quantities()
        self._polarity()
        self._alignment()
        self._close_edits()
        if statement.label:
            self.result.hypothesis = f"{statement.label}: {self.result.hypothesis}"

    def _match_quantities(self) -> None:
        """Give each quantity the term of the figure that bears it out."""
        self.features["rounded"] = 0
        written = set(self.terms)
        for n, word in reversed(list(enumerate(self.words))):
            if not isinstance(word, Quantity):
                continue
            if figure := self.index.figures.equal(word):
                text = self.result.hypothesis
                spellings = figure.written, text[word.start : word.end]
                # A bare number may be the start of a range, whose unit comes later.
                is_whole = (word.unit or word.kind == "time") and not any(
                    map(str.isdigit, spellings)
                )
                if is_whole and spellings[0].isascii() >= spellings[1].isascii():
                    self.result.hypothesis = text[: word.start] + figure.written + text[word.end :]
                # What holds for 30 days may be done within them, which small encoders don't accept.
                if figure.lasts and _PERMITS_WITHIN.search(text, 0, word.start):
                    before, after = text[: word.start], self.result.hypothesis[word.start :]
                    self.result.hypothesis = f"{before.removesuffix('within ')}for {after}"
            elif figure := self.index.figures.implying(word, self.text[: word.start][-16:]):
                # In "room 12 costs $12", the source's 12 is the room and can't be the price too.
                if word.unit and figure.term.endswith(" number") and figure.term in written:
                    continue
                self.terms[n] = figure.term
                self.features["rounded"] += 1

    def _choose_evidence(self) -> None:
        left = {self.terms[n] for n in self.content}
        for passage in self.near:
            if not self.result.evidence or len(left.intersection(passage.terms)) > 1:
                self.result.evidence.append(passage)
                left.difference_update(passage.terms)

    def _fields(self) -> None:
        features, result = self.features, self.result
        self.explained: set[str] = set()
        counts = dict.fromkeys(("flag_wrong", "flag_null", "flag_maybe", "flag_right"), 0.0)
        in_prose = 0
        for flag, agrees, is_sure in self.index.flags.mentions(self.text, self.terms):
            self.explained.update(flag.subject)
            is_backed = self.index.prose_terms.issuperset(flag.subject)
            if agrees:
                counts["flag_right"] += 1
            elif is_sure or not (is_backed or len(flag.subject) > 1):
                counts["flag_null" if agrees is None else "flag_wrong"] += 1
                in_prose += is_backed
                result.evidence.insert(0, flag.passage)
                if agrees is None:
                    result.gaps.append(f"the source leaves “{flag.passage.text}” empty")
                else:
                    result.conflicts.append(f"the source's “{flag.passage.text}” says otherwise")
            else:
                counts["flag_maybe"] += 1
        features.update(counts, flag_in_prose=in_prose, records=self.index.has_records)
        hours = self.index.timetable.check(self.text)
        features.update(hours_right=hours.right, hours_wrong=min(hours.wrong_times, 2))
        features["days_wrong"] = min(hours.wrong_days, 2)
        if (hours.wrong_times or hours.wrong_days) and self.index.timetable.passage:
            result.conflicts.append("the source lists other opening hours")
            result.evidence.insert(0, self.index.timetable.passage)
        elif hours.right:
            self.explained.update(
                term for term in self.terms if term.endswith((" s", " time", "day"))
            )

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

    def _new_words(self) -> None:
        size = new = asked = run = longest = clause = worst = names = far_names = 0.0
        previous = 0
        shown: list[str] = []
        for n in self.content:
            term, word, newness = self.terms[n], self.words[n], self._newness(n)
            weight = _weight(term)
            size += weight
            if newness and term in self.asked:
                asked, newness = asked + weight * newness, 0
            if BREAK in self.terms[previous:n] or "_and" in self.terms[previous:n]:
                clause = 0
            previous = n
            new, clause = new + weight * newness, clause + weight * newness
            run = run + weight * newness if newness else 0
            longest, worst = max(longest, run), max(worst, clause)
            if not isinstance(word, str):
                continue
            is_name = word[0].isupper() and (
                word[1:2].isupper() or (n and self.terms[n - 1] != BREAK)
            )
            if newness == 1:
                self.result.new_terms.append(term)
                names += bool(is_name)
                shown += [word] * (not is_character(term))
            elif is_name and term not in self.near_terms and term not in self.asked:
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
            held = set().union(*(passage.terms for passage in passages))
            left = [term for term in left if term not in held]
            self.features[name] = sum(map(_weight, left)) / self.size
        self.features["scattered"] = sum(_weight(t) for t in left if t in self.index.terms)
        pairs = [
            key for key in keys_of(self.terms) if " " in key and key.count(" ") > key.count("#")
        ]
        missing = sum(not self.index.has(pair) for pair in pairs)
        self.features["new_pairs"] = missing / len(pairs) if pairs else self.features["new_share"]
        own = [self.terms[n] for n in self.content]
        close: set[tuple[str, str]] = set()
        for passage in self.near:
            given = passage.content
            for gap in (1, 2, 3):
                close.update(zip(given, given[gap:], strict=False))
        links = [(a, b) in close or (b, a) in close for a, b in pairwise(own)]
        known = [a in self.index.terms and b in self.index.terms for a, b in pairwise(own)]
        self.features["unlinked"] = 1 - sum(links) / len(links) if links else 0
        self.features["relinked"] = sum(
            k and not link for k, link in zip(known, links, strict=True)
        )

    def _quantities(self) -> None:
        counts = dict.fromkeys(_QUANTITY_FEATURES, 0)
        given: list[Mention] | None = None
        for claimed in mentions(self.text, self.words, self.terms):
            quantity, term = claimed.quantity, claimed.term
            if term in self.explained or self._is_rate(claimed.written):
                continue
            if given is None:
                given = [m for p in self.near for m in self.index.mentions(p)]
            rival = claimed.rival(other for other in given if other.term not in self.terms)
            if term in self.index.terms:
                # The figure is there, but another stands in this one's place.
                own = max((claimed.fit(m) for m in given if m.term == term), default=-1)
                counts["far_numbers"] += own < 0
                if rival and claimed.fit(rival) > max(own, 0):
                    counts["moved_numbers"] += 1
                    self.result.conflicts.append(claimed.clash(rival))
            elif is_derived(quantity, [m.quantity for m in given]) or (
                term in self.asked and not rival
            ):
                counts["derived"] += 1
            elif rival:
                counts["other_numbers"] += 1
                self.result.conflicts.insert(0, claimed.clash(rival))
            else:
                # A small count is often of things that the source lists.
                is_count = quantity.kind == "number" and not quantity.unit and quantity.value < 10
                counts["new_counts" if is_count else "new_numbers"] += 1
                self.result.gaps.insert(0, f"no source gives {claimed.written}")
        counts["new_numbers"] += counts["other_numbers"]
        self.features.update(counts)

    def _is_rate(self, written: str) -> bool:
        """Chinese says both 一天 and 每天 for "a day"."""
        return written[0] == "一" and any(
            f"每{written[1:]}" in p.text.replace("每日", "每天") for p in self.near
        )

    def _polarity(self) -> None:
        own, best = set(self.terms), self.near[0].terms if self.near else []
        denied = scope(self.terms, _NEGATIONS, 2) - self.explained
        denied_near = {term for p in self.near for term in scope(p.terms, _NEGATIONS, 4)}
        added = bool(denied & self.near_terms) and own.isdisjoint(denied_near)
        is_prose = bool(self.near) and not self.near[0].is_field
        dropped = is_prose and NEGATION not in own and self._dropped(best, _NEGATIONS)
        hedged = own.isdisjoint(HEDGES) and self._dropped(best, HEDGES)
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
            given = ["^", *passage.content, "$"]
            for before, term, after in zip(given, given[1:], given[2:], strict=False):
                if (before, after) in slots:
                    slots[before, after].add(term)
        for before, term, after in zip(own, own[1:], own[2:], strict=False):
            others = slots.get((before, after))
            if others and term not in others and others.isdisjoint(SYNONYMS.get(term, ())):
                swaps += 1
                name_swaps += term in names
        best = self.near[0].content if self.near else []
        places = [best.index(term) for term in own if best.count(term) == 1]
        self.features.update(
            swaps=swaps,
            name_swaps=name_swaps,
            reordered=sum(a > b for a, b in pairwise(places)),
            verbatim=any(self._is_copied_from(p) for p in self.near if p.content == own[1:-1]),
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

    def _is_copied_from(self, passage: Passage) -> bool:
        """Whether the claim is the whole passage, term for term."""
        given, own = ([t for t in terms if t != BREAK] for terms in (passage.terms, self.terms))
        return given == [t for t in own if t != "_yes"]
