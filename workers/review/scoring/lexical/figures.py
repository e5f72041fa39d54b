"""A claim's figures, dates and identifiers against those of the evidence."""

import math
import re
from difflib import get_close_matches
from itertools import pairwise

from remand.rules.text.quantities import Quantity
from remand.rules.text.words import NEGATION, is_identifier, split_words, terms_of
from remand.workers.review.document.arithmetic import equations, one_slip_from, plain_results
from remand.workers.review.document.derivation import NOT_DERIVED, coincidence
from remand.workers.review.document.document import Document
from remand.workers.review.document.figures import Figure, Mention, dimension, is_rough, mentions
from remand.workers.review.document.index import SAID
from remand.workers.review.document.values import FEW_FIGURES
from remand.workers.review.models.ngrams import chance_of
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures
from remand.workers.review.scoring.lexical.days import check_days

_COUNTED = """
values_right rounded said_values said_against derived by_chance new_ids near_ids new_numbers
new_amounts new_moments new_spans new_counts far_numbers moved_numbers other_numbers wrong_day
derived_unsaid derived_in_place swapped wrong_comparison not_looked_up wrong_total new_among_few
wrong_equation one_slip work_shown
"""
_PERMITS_WITHIN = re.compile(r"(?:^Yes,|\b(?:can|may)\b(?!'t| not))[^.;]{0,80} (within) $")
# A value that only shows a format is none of the agent's claims.
_FOR_EXAMPLE = re.compile(
    r"(?:\be\.g\.|\bfor example|\b(?:looks?|format) like|例如|比如)[^)）;；]{0,24}$"
)
_TOTAL = re.compile(r"total|sum\b|together|in all\b|[共总]|合计", re.IGNORECASE)
_COMPARES = re.compile(
    r"[^.;。；]{0,16}(?:\b(?:is|are|was)|[,，])[^.;,。；，]{0,12}?"
    r"(?:(?P<above>above|over|(?:more|higher) than|exceeds|超过|超出|高于)"
    r"|(?P<below>below|under|(?:less|lower) than|低于|少于))(?: the| your| our|了)? ?"
)
_RELATES = re.compile(r"\b(?:than|over|under|above|below)\b|比|^:$")
_PLAINLY_DERIVED, _SURELY_DERIVED = 0.2, 0.45
# Each costs about a millisecond.
_MAX_DERIVED = 200


class FigureReader:
    """First `match` each claim of an answer, then `derive`, and then `settle` each.

    A figure that the evidence lacks may follow from those that the answer's other claims give.
    """

    def __init__(self, document: Document) -> None:
        self._document, self._values = document, document.values
        self._shown: list[tuple[int, Quantity]] = []
        self._states: dict[int, dict[int, str]] = {}
        self._chances: dict[tuple[int, int], float] = {}
        self._derived = 0

    def match(self, number: int, result: ClaimFeatures) -> None:
        """Give each value the term of the one that bears it out."""
        result.features.update(dict.fromkeys(_COUNTED.split(), 0.0))
        states = self._states[number] = {}
        written = set(result.terms)
        for n, word in enumerate(result.words):
            if isinstance(word, str):
                if is_identifier(result.terms[n]):
                    self._match_identifier(result, n, word)
                continue
            found = self._values.match(word, result.text)
            figure = found.figure if found else None
            # In "room 12 costs $12", the source's 12 is the room and can't be the price too.
            is_taken = (
                figure and word.unit and figure.term.endswith(" number") and figure.term in written
            )
            states[n] = found.how if found and not is_taken else "new"
            if states[n] != "new":
                self._shown.append((number, word))
                result.features["rounded"] += states[n] == "vaguer"
                if figure:
                    result.terms[n] = figure.term
                    _respell(result, word, figure, is_equal=states[n] == "given")
                else:
                    result.explained.add(result.terms[n])
        check_days(result, self._document)
        self._check_equations(number, result)

    def derive(self, number: int, result: ClaimFeatures) -> None:
        """Try to compute each figure that is still new. One may follow from a later claim's."""
        near = [m.quantity for passage in result.near for m in passage.segment.mentions]
        for n, state in self._states[number].items():
            quantity, known = result.words[n], self._chances.get((number, n), NOT_DERIVED)
            if (
                state != "new"
                or isinstance(quantity, str)
                or known < _PLAINLY_DERIVED
                or self._derived >= _MAX_DERIVED
            ):
                continue
            self._derived += 1
            others = [(m, q) for m, q in self._shown if q is not quantity]
            shown = [q for m, q in others if m <= number][-12:] + [
                q for m, q in others if m > number
            ][:6]
            rough = is_rough(quantity, result.text)
            operands = self._values.operands(shown, near)
            # A figure that is called rough may still be right to its last digit.
            chance = min(coincidence(quantity, operands, own) for own in {False, rough})
            self._chances[number, n] = min(chance, known)
            if chance < _SURELY_DERIVED <= known:
                self._shown.append((number, quantity))
                self._shown.sort(key=lambda entry: (entry[0], entry[1].start))

    def settle(self, number: int, result: ClaimFeatures) -> None:
        features, given = result.features, [m for p in result.near for m in p.segment.mentions]
        facts = [m for p in result.near if p.piece.role not in SAID for m in p.segment.mentions]
        found = mentions(result.text, result.words, result.terms)
        stated = {abs(claimed.quantity.amount or claimed.quantity.value) for claimed in found}
        unstated = [
            m
            for m in facts
            if m.term not in result.terms
            and abs(m.quantity.amount or m.quantity.value) not in stated
        ]
        prompt = (p for p in result.near if p.piece.role == "system" and self._document.turn.calls)
        policy = [m for passage in prompt for m in passage.segment.mentions]
        for claimed, (n, state) in zip(found, self._states[number].items(), strict=True):
            is_example = state == "new" and _FOR_EXAMPLE.search(
                result.text, 0, claimed.quantity.start
            )
            if claimed.term in result.explained or is_example or _is_rate(claimed.written, result):
                continue
            # A policy is full of figures, so beside results only one in like words can be meant.
            other = claimed.counterpart(m for m in unstated if m not in policy or claimed.fit(m))
            if state == "said":
                features[
                    "said_against" if other and claimed.fit(other) >= 0.5 else "said_values"
                ] += 1
            elif state == "new":
                chance = self._chances.get((number, n), NOT_DERIVED)
                # A result would be called by other words than the figure that it came from.
                if (
                    chance > _PLAINLY_DERIVED
                    and len(found) == 1
                    and other
                    and claimed.repeats(other)
                ):
                    chance = NOT_DERIVED
                before = features["new_amounts"]
                _settle_new(result, claimed, other, chance)
                # From a few figures, all that can be computed has been tried.
                if len(self._values.newest) <= FEW_FIGURES:
                    features["new_among_few"] += features["new_amounts"] - before
                if chance > _PLAINLY_DERIVED and claimed.quantity.kind == "number":
                    self._look_for_a_slip(number, result, claimed, unstated, chance)
            else:
                own = max((claimed.fit(m) for m in given if m.term == claimed.term), default=-1)
                features["far_numbers" if own < 0 else "values_right"] += 1
                # The figure is there, but another stands in this one's place.
                if other and claimed.fit(other) > max(own, 0) and claimed.quantity.amount < 1e6:
                    features["moved_numbers"] += 1
                    result.conflicts.append(claimed.difference(other))
        for first, second in pairwise(found):
            if (
                dimension(first.quantity) == dimension(second.quantity)
                and first.term != second.term
            ):
                _compare_neighbours(result, first, second, facts)

    def _check_equations(self, number: int, result: ClaimFeatures) -> None:
        quantities = [word for word in result.words if isinstance(word, Quantity)]
        for equation in equations(result.text, quantities):
            stated = equation.stated
            if equation.holds:
                self._chances[number, result.words.index(stated)] = 0
                self._shown.append((number, stated))
            else:
                result.features["wrong_equation"] += 1
                written = result.text[stated.start : stated.end]
                result.conflicts.append(f"that comes to {abs(equation.result):.10g}, not {written}")

    def _look_for_a_slip(
        self,
        number: int,
        result: ClaimFeatures,
        claimed: Mention,
        given: list[Mention],
        chance: float,
    ) -> None:
        """A figure that can't be retraced is surely wrong if the right one is in plain sight."""
        quantity, features = claimed.quantity, result.features
        shown = [q for m, q in self._shown if m == number and q is not quantity]
        features["work_shown"] += chance * (len(shown) > 1 and quantity.amount > 12)
        like = [m.quantity.amount for m in given if m.quantity.unit in (quantity.unit, None)]
        # Many figures differ in one digit, so for a copied one only the digits' order counts.
        meant = one_slip_from(quantity.amount, plain_results(shown)) or one_slip_from(
            quantity.amount, like, only_order=True
        )
        if meant:
            features["one_slip"] += chance
            result.conflicts.insert(0, f"it says {claimed.written} where they give {meant:.10g}")
        if chance == NOT_DERIVED and _TOTAL.search(result.text):
            features["wrong_total"] += self._is_near_a_total(quantity, number)

    def _is_near_a_total(self, claimed: Quantity, number: int) -> bool:
        """A slip in adding up lands near the sum of a list, or of the figures shown before it."""
        shown = [
            abs(q.amount)
            for m, q in self._shown
            if m <= number and q.unit == claimed.unit and q is not claimed
        ]
        totals = [*self._values.operands([], []).totals, *[sum(shown)] * (len(shown) > 1)]
        return any(0.01 < abs(total - claimed.amount) < 0.15 * total for total in totals)

    def _match_identifier(self, result: ClaimFeatures, n: int, written: str) -> None:
        if found := self._values.match_identifier(written):
            result.features["said_values" if found.how == "said" else "values_right"] += 1
            result.explained.add(result.terms[n])
            return
        if _FOR_EXAMPLE.search(result.text, 0, result.text.find(written)):
            return
        if len(written) < 4:
            result.features["new_counts"] += 1
            return
        result.features["new_ids"] += 1
        term, index = result.terms[n], self._document.index
        known = (
            t for t in (*index.terms, *index.said_terms) if t[0] == "@" and len(t) == len(term)
        )
        if self._derived < _MAX_DERIVED:
            self._derived += 1
            result.features["near_ids"] += bool(
                get_close_matches(term, sorted(known)[:300], 1, 0.5)
            )
        result.gaps.insert(0, f"no source has {written}")


def _settle_new(
    result: ClaimFeatures, claimed: Mention, other: Mention | None, chance: float
) -> None:
    quantity, features = claimed.quantity, result.features
    # A sum that can't be retraced may still be right. A figure that was looked up must be there.
    computed = (
        0.0
        if result.claim.label and not _TOTAL.search(result.claim.label)
        else chance_of("computed", result.text)
    )
    is_count = quantity.kind == "number" and not quantity.unit and quantity.value in range(13)
    # "A day" and 一吨 are mostly rates or manners of speech.
    is_count = is_count or (quantity.amount == 1 and claimed.written[0] in "aA一")
    if not is_count and quantity.unit not in ("s", "month"):
        features["not_looked_up"] = max(
            features["not_looked_up"], (1 - computed) * min(2 * chance, 1)
        )
    if chance < NOT_DERIVED:
        features["derived_unsaid"] += 1 - computed
        features["derived_in_place"] += bool(other and claimed.fit(other) >= 1.2)
        if chance < _SURELY_DERIVED / (1 if computed > 0.5 else 2):
            result.computed.append(claimed.written)
    if chance < _SURELY_DERIVED:
        features["derived"] += 1
        features["by_chance"] += max(chance - 0.15, 0)
        result.explained.add(claimed.term)
        return
    # A small count is often of things that the source lists, and advice is full of minutes.
    if is_count:
        features["new_counts"] += 1
    elif chance < NOT_DERIVED:
        features["by_chance"] += chance
    else:
        amount = "new_spans" if quantity.unit in ("s", "month") else "new_amounts"
        features[amount if quantity.kind == "number" else "new_moments"] += 1
        features["new_numbers"] += 1
    if other:
        features["other_numbers"] += chance
        result.conflicts.insert(0, claimed.difference(other))
    else:
        result.gaps.insert(0, f"no source gives {claimed.written}")


def _compare_neighbours(
    result: ClaimFeatures, first: Mention, second: Mention, facts: list[Mention]
) -> None:
    """Two like figures may have changed places, or be said to compare as they don't."""
    between = result.text[first.quantity.end : second.quantity.start]
    if (said := _COMPARES.fullmatch(between)) and NEGATION not in terms_of(split_words(between)):
        if bool(said["above"]) != (first.quantity.value > second.quantity.value):
            result.features["wrong_comparison"] += 1
            result.conflicts.insert(
                0, f"{first.written} is not {said['above'] or said['below']} {second.written}"
            )
        return

    def fit(claimed: Mention, term: str) -> float:
        return max((claimed.fit(m) for m in facts if m.term == term), default=math.nan)

    # Long numbers are ids, and a comparison names both figures in the other's words.
    if first.quantity.amount > 1e6 or _RELATES.search(between):
        return
    if fit(first, second.term) > fit(first, first.term) and fit(second, first.term) > fit(
        second, second.term
    ):
        result.features["swapped"] += 1
        result.conflicts.insert(0, f"{first.written} and {second.written} have changed places")


def _respell(result: ClaimFeatures, claimed: Quantity, figure: Figure, is_equal: bool) -> None:
    """Small encoders don't know that $1.5 million is $1,500,000, or that 14:00 is 2 pm."""
    spellings = figure.written, result.text[claimed.start : claimed.end]
    # A bare number may be the start of a range, whose unit comes later.
    is_whole = (
        not any(map(str.isdigit, spellings)) and spellings[0].isascii() >= spellings[1].isascii()
    )
    is_day = claimed.kind == "date" and claimed.value % 100 and figure.term.endswith(" date")
    if is_whole and ((is_equal and claimed.unit) or claimed.kind == "time" or is_day):
        result.respellings.append((claimed.start, claimed.end, figure.written))
    # What holds for 30 days may be done within them.
    if (
        is_equal
        and figure.lasts
        and (within := _PERMITS_WITHIN.search(result.text, 0, claimed.start))
    ):
        result.respellings.append((*within.span(1), "for"))


def _is_rate(written: str, result: ClaimFeatures) -> bool:
    """Chinese says both 一天 and 每天 for "a day"."""
    return written[0] == "一" and any(
        f"每{written[1:]}" in passage.text.replace("每日", "每天") for passage in result.near
    )
