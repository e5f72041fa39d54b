"""Clauses of a policy or contract: their conditions, and whether the stated facts meet them."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from remand.rules.text.quantities import Quantity, find_quantities
from remand.workers.review.checks.conflicts.differences import measure
from remand.workers.review.document.wording import CLAUSE_BREAK, HAN, is_negated, share, terms

_EXCEPTION = re.compile(
    r"\b(?:unless|except(?: when| if| where| for)?)\b(?P<after>[^,;]+)"
    r"|除非(?P<chufei>[^，；。]+)|[，；]但?(?P<before>[^，；。]+?)的?除外",
    re.IGNORECASE,
)
_IF = "(?:if|when|provided(?: that)?|as long as|on condition that)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"\W*{_IF}\b(?P<terms>.+),(?P<grant>[^,]+)",
        rf"(?P<grant>.+?)\b{_IF}\b(?P<terms>.+)",
        r"\W*to (?P<grant>[^,]+),(?P<terms>.*\bmust\b.+)",
        r"(?P<terms>.*\bmust\b.+?) to (?P<grant>(?:be|qualify|get|receive|claim|apply|rent)\b.+)",
        r"(?P<terms>.+?)，?(?:则|即|才|方|均)?(?P<grant>(?:不?可以?|不?能|不予|不得|有权|享有|享受).+)",
    )
]
_GRANTS = re.compile(r"\b(?:can|may|eligible|entitled|qualif\w+|allowed|accepted|taken)\b", re.I)
_AND = re.compile(r"\b(?:and|but)\b|,(?!\d)|并且|而且|且|并|，|、", re.IGNORECASE)
_OR = re.compile(r"\bor\b(?! (?:more|less|fewer|older|younger|over|under|above|below))|或者?", re.I)
_UN = re.compile(r"\b(?:un(?=[a-z]{2,}(?:ed|en|rn|id)\b)|non-)", re.IGNORECASE)
_AGE = re.compile(r"\b(?:old|older|younger|aged?)\b|岁|年龄", re.IGNORECASE)
_GENERIC = terms(
    "item product goods order customer user still 商品 产品 用户 顾客 客户 须 需 如果 若 只"
)
_MONTH_S = 30.44 * 86400
# How far from a quantity the words that make it a bound can stand.
_REACH = 40

Compare = Callable[[float, float], bool]
# The first that matches wins, so a negated form stands before its plain one.
_COMPARISONS: list[tuple[re.Pattern[str], Compare]] = [
    (re.compile(pattern, re.IGNORECASE), compare)
    for pattern, compare in (
        (r"(?:within|at most|up to|not? (?:more|later) than|not exceed)[^#]{0,6}#", operator.le),
        (r"[不未]超过 ?#|# ?(?:以内|之内|内|及?以下)", operator.le),
        (r"(?:at least|not? less than|minimum of)[^#]{0,6}#", operator.ge),
        (r"(?:不少于|不低于|至少|(?<![未不])满|达到) ?#|# ?及?以上", operator.ge),
        (r"#[^#]{0,8}or (?:less|fewer|younger|under|below)", operator.le),
        (r"#[^#]{0,8}or (?:more|older|over|above)", operator.ge),
        (r"(?:under|below|(?:less|fewer|younger) than|未满|不满|不足|低于|少于) ?#", operator.lt),
        (r"(?:over|above|(?:more|older) than|exceed\w*|超过|高于|大于) ?#", operator.gt),
    )
]


class Bound(NamedTuple):
    kind: str
    value: float
    compare: Compare


class Statement(NamedTuple):
    """A condition of a clause, or a fact in a query. It sets a `bound`, or else gives `values`.

    `plain_terms` and `negated` read "unopened" as "not opened".
    """

    text: str
    terms: frozenset[str]
    plain_terms: frozenset[str]
    negated: bool
    bound: Bound | None
    values: list[tuple[str, float]]


class Clause(NamedTuple):
    """A grant follows if each condition has an alternative that holds, and no exception holds.

    `topic` has the terms of what is granted. Unless it `permits`, the grant is a ban.
    """

    topic: frozenset[str]
    permits: bool
    conditions: list[list[Statement]]
    exceptions: list[Statement]


class Outcome(NamedTuple):
    """Whether the clause applies, and the conditions that decided it."""

    applies: bool | None
    because: str


def read_facts(query: str) -> list[Statement]:
    return [_read(text) for part in CLAUSE_BREAK.split(query) for text in _AND.split(part)]


# An agent's few policies are retrieved for one query after another.
@lru_cache(maxsize=1024)
def parse_clause(text: str) -> Clause | None:
    exceptions = []
    if found := _EXCEPTION.search(text):
        exceptions = _alternatives(found[found.lastgroup or 0])
        text = text[: found.start()] + text[found.end() :]
    for form in _FORMS:
        if parts := form.match(text):
            grant, wanted = parts["grant"], _AND.split(parts["terms"])
            break
    else:
        if not _GRANTS.search(text) and not exceptions:
            return None
        grant, wanted = text, []
    # A bound may stand in the grant itself, as in "can be returned within 30 days".
    wanted += [part for part in _AND.split(grant) if _bound(part, find_quantities(part))]
    conditions = [_alternatives(part) for part in wanted if terms(part) - _GENERIC]
    if not conditions and not exceptions:
        return None
    return Clause(terms(grant), not is_negated(grant), conditions, exceptions)


def apply_clause(clause: Clause, facts: list[Statement]) -> Outcome:
    for exception in clause.exceptions:
        if _holds(exception, facts, clause.topic):
            return Outcome(False, f'the exception "{_trim(exception.text)}" applies')
    unknown = False
    for alternatives in clause.conditions:
        results = [_holds(condition, facts, clause.topic) for condition in alternatives]
        if all(result is False for result in results):
            written = " or ".join(condition.text for condition in alternatives)
            return Outcome(False, f'"{_trim(written)}" does not hold')
        unknown = unknown or not any(results)
    if unknown or not clause.conditions:
        return Outcome(None, "")
    return Outcome(True, "every condition holds")


def _trim(text: str) -> str:
    return " ".join(text.split()).strip(" .。，,")


def _alternatives(text: str) -> list[Statement]:
    return [_read(part) for part in _OR.split(text)]


def _read(text: str) -> Statement:
    plain, quantities = _UN.sub("not ", text), find_quantities(text)
    bound = _bound(text, quantities)
    values = [] if bound else [_scaled(text, quantity) for quantity in quantities]
    return Statement(text, terms(text), terms(plain), is_negated(plain), bound, values)


def _bound(text: str, quantities: list[Quantity]) -> Bound | None:
    for quantity in quantities:
        before = text[max(quantity.start - _REACH, 0) : quantity.start]
        marked = f"{before}#{text[quantity.end : quantity.end + _REACH]}"
        for pattern, compare in _COMPARISONS:
            if pattern.search(marked):
                return Bound(*_scaled(text, quantity), compare)
    return None


def _holds(condition: Statement, facts: list[Statement], topic: frozenset[str]) -> bool | None:
    """What the facts say of the condition, if they all say the same."""
    if bound := condition.bound:
        stated = {
            (len(fact.terms & condition.terms), bound.compare(value, bound.value))
            for fact in facts
            for kind, value in fact.values
            if kind == bound.kind
        }
        # Of several quantities of its kind, those count that are worded most like the condition.
        nearest = max((overlap for overlap, _ in stated), default=0)
        readings = {reading for overlap, reading in stated if overlap == nearest}
    else:
        wanted = condition.plain_terms - topic - _GENERIC
        needed = 0.6 if HAN.search(condition.text) else 0.5
        readings = {
            fact.negated == condition.negated
            for fact in facts
            if share(wanted, fact.plain_terms) > needed
        }
    return readings.pop() if len(readings) == 1 else None


def _scaled(text: str, quantity: Quantity) -> tuple[str, float]:
    """Ages are a kind of their own, and other spans of time are all in seconds."""
    is_age = _AGE.search(text) or re.search(r"\bI(?: am|['’]m) $", text[: quantity.start])
    if is_age and quantity.unit in ("month", None):
        return "age", quantity.value / 12 if quantity.unit else quantity.value
    if quantity.unit == "month":
        return "s", quantity.value * _MONTH_S
    return measure(text, quantity), quantity.value
