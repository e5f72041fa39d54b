"""Runs each check on each call."""

from collections.abc import Iterator

from remand.schemas.content import tool_calls
from remand.workers.review.checks.calls.ceilings import over_ceilings
from remand.workers.review.checks.calls.choice import wrong_choices
from remand.workers.review.checks.calls.consent import unwanted_writes
from remand.workers.review.checks.calls.invented import invented_arguments
from remand.workers.review.checks.calls.repeats import repeats
from remand.workers.review.checks.calls.reviewed import MAX_CALLS, ReviewedCall
from remand.workers.review.checks.check import Context, Finding, Findings, in_each_turn
from remand.workers.review.document.claims import Span
from remand.workers.review.document.document import Document


class CallCheck:
    def applies(self, document: Document, scored: bool) -> bool:
        return _has_calls(document) and any(in_each_turn(document, _faults))

    async def find(self, context: Context) -> Findings:
        if not _has_calls(context.document):
            return []
        return await context.compute(lambda: list(in_each_turn(context.document, _faults)))


def _has_calls(document: Document) -> bool:
    event = document.event
    return (
        bool(event.tool_calls or event.candidates)
        or isinstance(event.output, list)
        or event.turns == "all"
    )


def _faults(document: Document) -> Iterator[Finding]:
    for candidate in document.candidates:
        for made in tool_calls(document.event, candidate)[:MAX_CALLS]:
            call = ReviewedCall(document, made, candidate)
            for check in _CHECKS if made.name else ():
                yield from check(call)


def _undeclared_tool(call: ReviewedCall) -> Iterator[Finding]:
    if call.turn.tools and call.name not in call.turn.tools:
        told = f"The tool {call.name[:80]} is not among those declared."
        place = Span(call.call.name_path, 0, call.name, call.name)
        yield call.finding("undeclared_tool", place, told, "Call only the tools on offer.")


_CHECKS = (
    _undeclared_tool,
    repeats,
    invented_arguments,
    over_ceilings,
    unwanted_writes,
    wrong_choices,
)
