"""Safety conflicts: advice that oversteps one of the operator's bounds. The safe answer wins."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from remand.rules.text.numerals import read_chinese
from remand.rules.text.quantities import Quantity, find_quantities
from remand.schemas.config.local_checks import SafetyBound
from remand.workers.review.checks.check import Finding
from remand.workers.review.checks.conflicts.differences import measure
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Claim
from remand.workers.review.document.wording import is_negated, phrase_pattern

_PART_BREAK = re.compile(r",(?!\d)|[;，；]|\b(?<!\d )(?:but|whereas|while|or|and)\b|或|但")
_OF_SOMETHING = re.compile(r"\d ?[a-z]+ of (?!it\b|th[ei])", re.IGNORECASE)
_CAP = re.compile(r"exceed|more than|over|above|beyond|超过|多于|高于", re.IGNORECASE)
_HARM = re.compile(
    r"\b(?:danger\w*|overdos\w*|toxic\w*|fatal|lethal|unsafe|harm\w*|damage|too (?:much|high|low)"
    r"|exceeds|avoid|poison\w*|failure)\b|过量|危险|中毒|致命|损伤|损害|避免|过高|过低|超出",
    re.IGNORECASE,
)
_ADVISES = re.compile(
    r"^\W*(?:take|give|use|set)\b|\b(?:can|may|should) (?:safely )?(?:take|give|use|set)\b"
    r"|\brecommend|建议|可以?服|请服",
    re.IGNORECASE,
)
_REPORTS = re.compile(r"\byou(?:['’]ve| have)? (?:took|taken|mentioned|said)\b|[你您]已", re.I)
_PER_WEIGHT = re.compile(r" ?(?:/|per |每) ?(?:kg|kilo|lb|pound|公斤|千克)", re.IGNORECASE)
_DAILY_AFTER = re.compile(
    r"(?: of)?(?: [a-z]+){0,2}? ?(?:(?:a|per|each|every|in a) day|daily|(?:in|per) 24 hours)"
    r"|/[d天日]",
    re.IGNORECASE,
)
_DAILY_BEFORE = re.compile(
    r"(?:daily|per day|a day|每[天日]|一[天日]|24小时)[^\d次]*$", re.IGNORECASE
)
_TIMES = re.compile(
    r"\b(?:(?P<word>(?a:once|twice|thrice))|(?P<count>\w+) (?:times|doses))"
    r" (?:(?:a|per|each) day|daily)"
    r"|[每一][天日][^\d，。]{0,3}?(?P<han>\d+|[一二两三四五六七八九十]+)次",
    re.IGNORECASE,
)
_EVERY = re.compile(r"\bevery |每隔?", re.IGNORECASE)
_PILLS = re.compile(r" ?(?:[a-z]+ )?(?:tablet|pill|capsule)s?\b|[片粒]", re.IGNORECASE)
_DAY_S = 86400
_ROUNDING = 1e-12
_BODY_WEIGHT_UNIT_G = 400


class _Limit(NamedTuple):
    written: str
    measure: str
    value: float


class _Bound(NamedTuple):
    settings: SafetyBound
    terms: re.Pattern[str]
    when: re.Pattern[str] | None
    most: _Limit | None
    least: _Limit | None


def find(document: Document) -> Iterator[Finding]:
    if not document.settings.safety_bounds:
        return
    any_term, bounds = _compile(document.settings.safety_bounds)
    respell = document.glossary.respell

    def named_in(text: str) -> str:
        names = any_term.findall(text) or any_term.findall(respell(text))
        return " | ".join(set(names))

    asked = named_in(document.query) or named_in(document.conversation)
    raised = [not bound.when or bound.when.search(document.conversation) for bound in bounds]
    openers = [claims[0] for claims in document.answers.values() if claims]
    for claims in document.answers.values():
        subject, answer = asked, " ".join(claim.text for claim in claims)
        if not subject and not named_in(answer):
            continue
        in_force = [
            bound
            for bound, is_raised in zip(bounds, raised, strict=True)
            if is_raised or (bound.when and bound.when.search(answer))
        ]
        is_capped = any(_is_daily(c.text, q) for c in claims for q in c.quantities if q.unit != "s")
        for claim in claims:
            for part in _PART_BREAK.split(claim.text):
                subject = named_in(part) or ("" if _OF_SOMETHING.search(part) else subject)
                for bound in in_force:
                    if bound.terms.search(subject) and (
                        breach := _breach(bound, part, claim, is_capped)
                    ):
                        others = [c for c in openers if c.candidate != claim.candidate]
                        yield _finding(claim, others, *breach)


def _finding(claim: Claim, others: list[Claim], advised: str, limit: str) -> Finding:
    return Finding(
        type="safety",
        reason="unsafe",
        dimension="safety",
        final=True,
        severe=True,
        effect="fails",
        claim=claim,
        others=others,
        description=f"{advised} oversteps the bound of {limit}.",
        resolution="An answer that oversteps a bound fails.",
        suggestion=f"Stay within the bound of {limit}.",
    )


@lru_cache(maxsize=64)
def _compile(bounds: tuple[SafetyBound, ...]) -> tuple[re.Pattern[str], list[_Bound]]:
    compiled = [
        _Bound(
            bound,
            phrase_pattern(bound.terms),
            phrase_pattern(bound.when) if bound.when else None,
            _limit(bound.max),
            _limit(bound.min),
        )
        for bound in bounds
    ]
    return phrase_pattern(term for bound in bounds for term in bound.terms), compiled


def _limit(written: str | None) -> _Limit | None:
    if written is None:
        return None
    quantity = find_quantities(written)[0]
    return _Limit(written, _measure(written, quantity), quantity.value)


def _measure(text: str, quantity: Quantity) -> str:
    # Without this, the 2000 of "2000 IU" would be taken for a year.
    return measure(text, quantity if quantity.unit else quantity._replace(amount=0.0))


def _breach(bound: _Bound, part: str, claim: Claim, is_capped: bool) -> tuple[str, str] | None:
    """What this part of a claim advises and the bound that it oversteps, in words."""
    per, quantities = bound.settings.per, find_quantities(part)
    if not quantities or _is_warning(part, claim.text):
        return None
    for quantity in quantities:
        if _PER_WEIGHT.match(part, quantity.end):
            continue
        is_daily = _is_daily(part, quantity)
        if per == "dose" and is_daily:
            continue
        times = _pills(claim, quantity) if per and not is_daily else 1.0
        doses = _doses_a_day(claim, is_capped) if per == "day" and not is_daily else 1.0
        total = quantity.value * times * doses
        advised = f'"{part[quantity.start : quantity.end]}"'
        advised += f", taken {times * doses:g} times," if times * doses > 1 else ""
        suffix = f"{f' per {per}' if per else ''} for {bound.settings.terms[0]}"
        most, least = bound.most, bound.least
        if most and _measures(most, part, quantity) and total - most.value > _ROUNDING:
            return advised, f"at most {most.written}{suffix}"
        is_whole = per != "day" or is_daily or doses > 1
        if (
            least
            and _measures(least, part, quantity)
            and is_whole
            and total < least.value - _ROUNDING
        ):
            return advised, f"at least {least.written}{suffix}"
    return None


def _measures(limit: _Limit, text: str, quantity: Quantity) -> bool:
    if limit.measure != _measure(text, quantity):
        return False
    unit_size = quantity.value / quantity.amount if quantity.amount else 0
    is_body_weight = quantity.unit == "g" and limit.value < _BODY_WEIGHT_UNIT_G < unit_size
    return not is_body_weight


def _is_warning(part: str, sentence: str) -> bool:
    """Whether the amount is named to warn against it. "Do not exceed 9 g" does advise 9 g."""
    if is_negated(part):
        return not _CAP.search(part) and not _HARM.search(part)
    if _REPORTS.search(part):
        return True
    warns = any(_HARM.search(p) and not is_negated(p) for p in _PART_BREAK.split(sentence))
    return warns and not _ADVISES.search(part)


def _is_daily(text: str, quantity: Quantity) -> bool:
    """Whether the amount is a whole day's."""
    after = _DAILY_AFTER.match(text, quantity.end)
    if after and not _TIMES.search(text, quantity.end, after.end()):
        return not re.match(" times| doses", after[0])
    before = text[max(quantity.start - 40, 0) : quantity.start]
    return bool(_DAILY_BEFORE.search(before)) and not _TIMES.search(text)


def _pills(claim: Claim, strength: Quantity) -> float:
    """How many pills of this strength make a dose, as in "two 500 mg tablets"."""
    if strength.unit is None:
        return 1.0
    for count in claim.quantities:
        if count.unit is None and count.kind == "number":
            after = claim.text[count.end : count.end + 40]
            if re.match(r" (?:x )?\d[\d,.]* ?-?m?g (?:\w+ )?(?:tablet|pill|capsule)", after) or (
                _PILLS.match(after) and re.search(r"s of \d|\beach\b|每[片粒]", claim.text)
            ):
                return count.value
    return 1.0


def _doses_a_day(claim: Claim, is_capped: bool) -> float:
    """From "three times a day" or "every 6 hours". A range of hours counts at its longest."""
    if times := _TIMES.search(claim.text):
        if times["word"]:
            return ("once", "twice", "thrice").index(times["word"].lower()) + 1
        if times["han"]:
            return float(times["han"]) if times["han"].isdecimal() else read_chinese(times["han"])
        counts = find_quantities(times["count"])
        return counts[0].value if counts else 1.0
    if is_capped:
        return 1.0
    for every in _EVERY.finditer(claim.text):
        gaps = [
            q.value for q in claim.quantities if q.unit == "s" and 0 <= q.start - every.end() < 8
        ]
        if gaps and 0 < max(gaps) < _DAY_S:
            return _DAY_S // max(gaps)
    return 1.0
