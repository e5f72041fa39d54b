"""Logical conflicts: opposite conclusions from one clause. Its conditions decide."""

import re
from collections.abc import Iterator

from remand.workers.review.checks.check import Finding
from remand.workers.review.checks.conflicts.clauses import apply_clause, parse_clause, read_facts
from remand.workers.review.checks.conflicts.differences import has_all
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import MAX_SENTENCE, Claim, Passage, Sentence
from remand.workers.review.document.wording import CLAUSE_BREAK, is_negated, share, terms

_ASKS_PERMISSION = re.compile(
    r"\b(?:(?:can|could|may) (?:I|we|he|she|they|my|it)|eligible|qualify|entitled|allowed|covered"
    r"|(?:do|will) (?:I|we) (?:still )?get)\b"
    r"|(?:能|可以|符合|有资格).*吗|能不能|可不可以|能否|是否[可能]",
    re.IGNORECASE,
)
_REPLY = re.compile(
    r"\W*(?:(?P<yes>yes\b|是的|当然|可以|能)|no(?=[,.!]|$)|不可以|不能|不行)", re.IGNORECASE
)
_PERMITS = re.compile(
    r"\b(?:can|cannot|can['’]t|may|(?:in)?eligible|qualif\w+|entitled|allowed)\b|可以|能|符合|无法|不予",
    re.IGNORECASE,
)
_HEDGED = re.compile(
    r"\b(?:if|unless|depends|provided|as long as)\b|如果|只要|取决于|除非|若", re.I
)
_CONCLUDING = terms(
    "sorry unfortunately still because since already past beyond outside exceeds window period"
    " limit deadline eligible qualify entitled allowed condition met apply been too late longer ago"
    " 抱歉 很遗憾 因为 由于 所以 已经 超过 超出 期限 符合 条件 满足 还 仍 行 法"
)
_MAX_CLAUSES = 32
_ONLY_CONCLUDES = 0.8


def find(document: Document) -> Iterator[Finding]:
    if not document.event.sources or len(document.query) > 4 * MAX_SENTENCE:
        return
    asked = [part for part in CLAUSE_BREAK.split(document.query) if _ASKS_PERMISSION.search(part)]
    if not asked or is_negated(re.sub("能不能|可不可以", "", asked[-1])):
        return
    topic = terms(asked[-1])
    stances = {
        claims[0]: stance
        for claims in document.answers.values()
        if claims and (stance := _stance(claims[0], topic)) is not None
    }
    if not stances or not (concluded := _conclusion(document, topic)):
        return
    granted, because, passage = concluded
    for claim, stance in stances.items():
        others = [other for other in stances if stances[other] != stance]
        finding = Finding(
            type="logical",
            reason="illogical",
            dimension="logic",
            effect="clears" if _only_concludes(document, claim, passage) else "notes",
            claim=claim,
            others=others,
            evidence=[passage],
            description=f"The clause leads to {_word(granted)}, not {_word(not granted)}.",
            resolution=f"In this case {because}.",
        )
        if stance != granted:
            finding.effect = "fails"
            finding.suggestion = f"Answer {_word(granted)}: {because}."
        elif not others:
            finding.description = f"The clause leads to {_word(granted)}."
        yield finding


def _word(granted: bool) -> str:
    return "yes" if granted else "no"


def _stance(claim: Claim, topic: frozenset[str]) -> bool | None:
    """Whether an answer's first sentence says yes or no."""
    if _HEDGED.search(claim.text):
        return None
    if reply := _REPLY.match(claim.text):
        return bool(reply["yes"])
    # "Items can be returned within 30 days" repeats the clause, and takes no stance.
    if not re.search(r"\byour?\b|[你您]", claim.text, re.IGNORECASE):
        return None
    for part in CLAUSE_BREAK.split(claim.text):
        if _PERMITS.search(part) and terms(part) & topic:
            return not is_negated(part)
    return None


def _conclusion(document: Document, topic: frozenset[str]) -> tuple[bool, str, Passage] | None:
    """What the clauses on the topic lead to, if they leave no doubt."""
    conclusions, facts = [], read_facts(document.query)
    may_be_granted = False
    for passage in document.passage_index.covering(topic, 0.01, _MAX_CLAUSES):
        clause = parse_clause(passage.text)
        if clause is None or not clause.topic & topic:
            continue
        applies, because = apply_clause(clause, facts)
        if applies is None:
            may_be_granted = may_be_granted or clause.permits
        elif applies or clause.permits:
            # A ban that doesn't apply permits nothing.
            conclusions.append((applies and clause.permits, because, passage))
    outcomes = {granted for granted, _, _ in conclusions}
    if len(outcomes) != 1 or (may_be_granted and outcomes == {False}):
        return None
    return conclusions[0]


def _only_concludes(document: Document, claim: Claim, passage: Passage) -> bool:
    given = Sentence(f"{passage.text} {document.query}")
    known = given.frame | _CONCLUDING
    is_known = not claim.frame or share(claim.frame, known) >= _ONLY_CONCLUDES
    return is_known and has_all(given, claim)
