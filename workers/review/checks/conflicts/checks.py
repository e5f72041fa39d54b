"""The seven kinds of conflict as checks, with when each is worth Laya's time to look for."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from remand.workers.review.checks.check import Context, Finding, Findings
from remand.workers.review.checks.conflicts import (
    assumption,
    factual,
    granularity,
    logical,
    safety,
    temporal,
    terminology,
)
from remand.workers.review.document.document import Document

# In a longer answer, look-alike sentences mostly state different facts, so the scorer decides.
_SHORT_ANSWER = 3


class ConflictCheck(NamedTuple):
    search: Callable[[Document], Iterable[Finding]]
    is_worth_a_search: Callable[[Document, bool], bool]

    def applies(self, document: Document, scored: bool) -> bool:
        if not self.is_worth_a_search(document, scored) or not document.has_answer:
            return False
        if self.search is temporal.find and not document.is_small:
            return True
        return any(finding.effect != "notes" for finding in self.search(document))

    async def find(self, context: Context) -> Findings:
        return await context.compute(lambda: list(self.search(context.document)))


def _dates_differ(document: Document, scored: bool) -> bool:
    dates = set()
    for source in document.event.sources:
        if source.timestamp is not None:
            dates.add(source.timestamp)
    return len(dates) > 1


SAFETY = ConflictCheck(safety.find, lambda document, _: bool(document.settings.safety_bounds))
TEMPORAL = ConflictCheck(temporal.find, _dates_differ)
LOGICAL = ConflictCheck(logical.find, lambda _, scored: scored)
TERMINOLOGY = ConflictCheck(terminology.find, lambda _, scored: scored)
ASSUMPTION = ConflictCheck(assumption.find, lambda d, scored: scored or not d.event.sources)
GRANULARITY = ConflictCheck(granularity.find, lambda *_: False)


class FactualCheck:
    def applies(self, document: Document, scored: bool) -> bool:
        return False

    async def find(self, context: Context) -> Findings:
        # Values also differ where one is unsafe, outdated or wrongly concluded: that is one
        # conflict, and not two.
        explained = {
            finding.claim
            for finding in context.findings
            if finding.type in ("safety", "temporal", "logical") and finding.effect != "notes"
        }
        found = await context.compute(lambda: list(factual.find(context.document)))
        found = [
            finding for finding in found if explained.isdisjoint([finding.claim, *finding.others])
        ]
        long = {r.candidate for r in context.results() if len(r.claims) > _SHORT_ANSWER}
        for finding in found:
            if finding.effect == "fails" and finding.claim.candidate in long:
                finding.effect = "notes"
        return found
