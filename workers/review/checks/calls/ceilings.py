"""Whether a write goes above a ceiling that the system prompt sets for it."""

import re
from collections.abc import Iterator
from operator import itemgetter

from remand.rules.text.units import CURRENCIES, UNITS
from remand.rules.text.words import content_of, split_words, terms_of
from remand.workers.review.checks.calls.reviewed import (
    AMOUNT_KEY,
    NUMBER,
    ReviewedCall,
    key_of,
    topic_of,
)
from remand.workers.review.checks.check import Effect, Finding
from remand.workers.review.document.figures import Mention
from remand.workers.review.document.records import NAMING_KEY, Field, key_words
from remand.workers.review.document.sentences import Passage
from remand.workers.review.document.wording import CLAUSE_BREAK
from remand.workers.review.models.ngrams import chance_of

_IS_CEILING = 0.7
_COUNT_KEY = re.compile(r"\b(?:quantity|qty|count)\b|数量")
_FEW = re.compile(r"[2-9]|[1-9]\d")
_TIMES = re.compile(r" ?(?:times\b|multiplied\b|[x×*] |[×乘倍])")
_EACH_AFTER = re.compile(r"^(?: \w+)??(?: (?:per|an?|(?:for )?each|every) | ?[/每])(\w+)")
_EACH_BEFORE = re.compile(
    r"(?:\b(?:per|each|every) (?=[a-z])|每(?!笔|次|单))([a-z]+|\w)", re.IGNORECASE
)
_APPROVAL = re.compile(
    r"approv|authori[sz]|escalat|overrid|sign(?:ed)?[ -]off|审批|审核|批准|授权|特批", re.IGNORECASE
)


def over_ceilings(call: ReviewedCall) -> Iterator[Finding]:
    numbers = [item for item in call.fields if NUMBER.fullmatch(item.value)]
    # Asking for approval is what an agent should do with such an amount.
    if not numbers or not call.is_write or _APPROVAL.search(f"{call.name} {call.description}"):
        return
    ceilings = _ceilings(call)
    for item in numbers:
        # Of several ceilings, the highest may be the one that holds for this customer.
        shares = sorted(
            (
                (share, mention.written, passage)
                for mention, passage in ceilings
                if (share := _share_of(call, item, mention)) is not None
                and not _is_a_rate(call, item, mention, passage.text)
            ),
            key=itemgetter(0),
        )
        own = [entry for entry in shares if entry[2] in call.policies]
        if own and own[0][0] > 1:
            _, written, passage = own[0]
            told = f"The {key_of(item)} {item.value} is above the system prompt's {written}."
            cure = f"Stay within {written}, or do what the system prompt says for more."
            is_sure = shares[0][0] > 1 and _is_about_this_tool(call, passage)
            effect: Effect = "fails" if is_sure and not _may_be_approved(call) else "doubts"
            yield call.finding("over_limit", call.place(item), told, cure, [passage], effect)


def _ceilings(call: ReviewedCall) -> list[tuple[Mention, Passage]]:
    """All but those of other tools. One that names no tool may mean this one in other words."""
    return [
        (mention, passage)
        for passage in (call.figures_in_prompt if call.policies else ())
        if call.lead(topic_of(passage.text)) >= 0
        and chance_of("ceiling", passage.text) >= _IS_CEILING
        for mention in passage.segment.mentions
        if mention.quantity.kind == "number" and mention.quantity.value > 0
    ]


def _is_about_this_tool(call: ReviewedCall, passage: Passage) -> bool:
    """A word of the description alone proves little, unless it tells this tool from others."""
    words = topic_of(passage.text)
    return call.lead(words) > 0 and bool(call.other_writes or words & call.job)


def _is_a_rate(call: ReviewedCall, item: Field, mention: Mention, sentence: str) -> bool:
    """Whether it holds for each of several things: $80 a night, for a stay of three nights."""
    before, _, after = sentence.partition(mention.written)
    if _TIMES.match(after):
        return True
    each = [*_EACH_AFTER.findall(after[:40]), *_EACH_BEFORE.findall(CLAUSE_BREAK.split(before)[-1])]
    if not (things := set(content_of(terms_of(split_words(" ".join(each)))))):
        return False
    ids = [key for field in call.fields if NAMING_KEY.search(key := key_of(field))]
    if any(things & topic_of(key) for key in ids if ids.count(key) == 1):
        return False
    # An amount that nobody gave was added up, and so may be for several.
    said = (*call.document.values.last_said, *call.document.values.newest)
    if mention.quantity.unit in CURRENCIES and all(q.amount != call.amount(item) for q in said):
        return True
    counts = [f for f in call.fields if len(f.records) > 1 or _FEW.fullmatch(f.value)]
    keys = " ".join(key_words(key) for field in counts for key in field.keys)
    counted = set(terms_of(split_words(keys)))
    texts = (known for piece, known in call.document.evidence if piece.role != "system")
    for other in (m for known in texts for segment in known.segments for m in segment.mentions):
        if other.quantity.unit not in CURRENCIES and 1 < other.quantity.amount < 100:
            counted.update(other.around, terms_of(split_words(other.written)))
    return not things.isdisjoint(counted)


def _share_of(call: ReviewedCall, item: Field, mention: Mention) -> float | None:
    """How many times the ceiling the argument is, or None if they measure different things."""
    ceiling, key, number = mention.quantity, key_of(item), float(item.value)
    if NAMING_KEY.search(key):
        return None
    own = next((UNITS[word] for word in key.split() if word in UNITS), None)
    if own and ceiling.unit:
        unit, size = own
        return number * size / ceiling.value if unit == ceiling.unit else None
    if ceiling.unit in CURRENCIES and AMOUNT_KEY.search(key):
        return call.amount(item) / ceiling.value
    is_counted = not ceiling.unit and _COUNT_KEY.search(key)
    is_named = not own and not topic_of(key).isdisjoint(mention.around)
    return number / ceiling.amount if is_counted or is_named else None


def _may_be_approved(call: ReviewedCall) -> bool:
    """Whether someone may have lifted the ceiling, which takes a judge to tell."""
    texts = (f"{p.tool} {p.text}" for p in call.turn.pieces if p.role != "system")
    return any(map(_APPROVAL.search, (call.arguments.text, *texts)))
