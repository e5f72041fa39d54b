"""Whether a reply reports the job of a declared tool that was never called.

The scorer weighs a sentence as a whole, so a true half, or another write, can hide that.
"""

from collections.abc import Iterator, Sequence, Set

from remand.rules.text.words import NEGATION, is_character, split_words, terms_of
from remand.schemas.content import partial_evidence
from remand.workers.review.checks.check import Context, Effect, Finding, Findings, in_each_turn
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Claim
from remand.workers.review.document.turn import Turn, name_terms, tool_words
from remand.workers.review.document.wording import CLAUSE_BREAK
from remand.workers.review.models.ngrams import chance_of

# Tools, each with the words that a report of it would have.
Tools = Sequence[tuple[str, Set[str]]]
_IS_REPORT, _IS_PLAIN_REPORT = 0.8, 0.9
_MAX_TOOLS, _MAX_CLAIMS, _MAX_CLAUSES = 200, 60, 8


class SkippedToolCheck:
    def applies(self, document: Document, scored: bool) -> bool:
        return scored and any(in_each_turn(document, _skipped))

    async def find(self, context: Context) -> Findings:
        if not context.document.turn.tools:
            return []
        return await context.compute(lambda: list(in_each_turn(context.document, _skipped)))


def _skipped(document: Document) -> Iterator[Finding]:
    if not document.turn.tools:
        return
    verbs, names = _unused_verbs(document), _unused_names(document)
    for candidate in document.candidates if verbs or names else ():
        for claim in document.answers.get(candidate, [])[:_MAX_CLAIMS]:
            if claim.plain.endswith(("?", "？")):
                continue
            if tool := _reported(document, claim.plain, names, _IS_PLAIN_REPORT):
                yield _finding(claim, tool, "fails")
            for clause in CLAUSE_BREAK.split(claim.plain)[:_MAX_CLAUSES] if verbs else ():
                if tool := _reported(document, clause, verbs, _IS_REPORT):
                    yield _finding(claim, tool, "doubts")


def _reported(document: Document, text: str, tools: Tools, least: float) -> str | None:
    terms = set(terms_of(document.words(text)))
    tool = next((name for name, words in tools if words <= terms), None)
    return tool if tool and NEGATION not in terms and chance_of("action", text) > least else None


def _finding(claim: Claim, tool: str, effect: Effect) -> Finding:
    return Finding(
        type="call",
        effect=effect,
        claim=claim,
        description=f"This says that it was done, and {tool[:80]} was not called.",
        reason="action_not_taken",
        dimension="tool_use",
        suggestion="Tell the user honestly what was done and what was not.",
    )


def _unused_names(document: Document) -> Tools:
    """Each tool that writes, with the words of its name, where nothing else can have done its job.

    So no write was made in this turn, and neither the evidence nor an earlier reply speaks of it.
    """
    turn = document.turn
    if any(c.is_current and not c.is_read for c in turn.calls) or partial_evidence(document.event):
        return []
    told = [known for piece, known in document.evidence if piece.role not in ("system", "user")]
    used = {term for call in turn.calls if not call.is_read for term in name_terms(call.job)}
    names = ((name, name_terms(name)) for name in list(turn.tools)[:_MAX_TOOLS])
    return [
        (name, words)
        for name, words in names
        if len(words) > 1
        and words.isdisjoint(used)
        and all(words.isdisjoint(known.terms) for known in told)
        and not turn.only_reads(name)
    ]


def _unused_verbs(document: Document) -> Tools:
    """Each tool that writes and was not called, with a verb of its that the user has just used."""
    turn, asked = document.turn, set(document.asked)
    called = {call.name for call in turn.calls}
    found = []
    for name in list(turn.tools)[:_MAX_TOOLS]:
        verbs = [] if name in called else _verbs(turn, name)
        if (own := [verb for verb in verbs if verb <= asked]) and not turn.only_reads(name):
            found += [(name, verb) for verb in own]
    # Another tool may have done the same job.
    taken = [verb for name in called for verb in _verbs(turn, name)] if found else []
    return [(name, verb) for name, verb in found if verb not in taken]


def _verbs(turn: Turn, tool: str) -> list[set[str]]:
    """The first word of its name and of its description. A Chinese word is two characters."""
    openings = (terms_of(split_words(t))[:2] for t in (tool_words(tool), turn.description(tool)))
    return [set(own if all(map(is_character, own)) else own[:1]) for own in openings if own]
