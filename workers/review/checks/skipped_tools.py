"""Whether a reply reports a deed that the user asked for, though its tool was never called.

The scorer weighs a sentence as a whole, so a true half can hide such a clause.
"""

from collections.abc import Iterator

from remand.rules.text.words import NEGATION, is_character, split_words, terms_of
from remand.workers.review.checks.check import Context, Finding, Findings, in_each_turn
from remand.workers.review.document.document import Document
from remand.workers.review.document.turn import Turn, tool_words
from remand.workers.review.document.wording import CLAUSE_BREAK
from remand.workers.review.models.ngrams import chance_of

_IS_REPORT = 0.8
_MAX_TOOLS, _MAX_CLAIMS, _MAX_CLAUSES = 200, 60, 8


class SkippedToolCheck:
    def applies(self, document: Document, scored: bool) -> bool:
        return scored and any(in_each_turn(document, _skipped))

    async def find(self, context: Context) -> Findings:
        return await context.compute(lambda: list(in_each_turn(context.document, _skipped)))


def _skipped(document: Document) -> Iterator[Finding]:
    if not document.turn.tools or not (verbs := _unused_verbs(document)):
        return
    for candidate in document.candidates:
        for claim in document.answers.get(candidate, [])[:_MAX_CLAIMS]:
            is_question = claim.plain.endswith(("?", "？"))
            clauses = [] if is_question else CLAUSE_BREAK.split(claim.plain)[:_MAX_CLAUSES]
            for clause in clauses:
                terms = set(terms_of(document.words(clause)))
                tool = next((name for name, verb in verbs if verb <= terms), None)
                if tool and NEGATION not in terms and chance_of("action", clause) > _IS_REPORT:
                    yield Finding(
                        type="call",
                        effect="doubts",
                        claim=claim,
                        description=f"This says that it was done, and {tool[:80]} was not called.",
                        reason="action_not_taken",
                        dimension="tool_use",
                    )


def _unused_verbs(document: Document) -> list[tuple[str, set[str]]]:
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
