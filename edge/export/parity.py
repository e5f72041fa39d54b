"""The parity check: an NPU build must give the verdicts that onnxruntime gives."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from remand.edge.manifest import Agreement
from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import RemandError
from remand.schemas.event import Event
from remand.schemas.verdict import Outcome
from remand.workers.review.document.document import Document
from remand.workers.review.scoring.assessment import Scorer

MAX_DIFFERENT = 0.03
# With fewer, a single event is already more than the share allowed.
FEWEST_EVENTS = 34


class Decision(NamedTuple):
    """Laya's outcome, or where it would escalate, that of the referee's second look."""

    outcome: Outcome
    escalates: bool
    risk: float


def events_using_encoder(scorer: Scorer, events: Iterable[Event], limit: int) -> list[Event]:
    """The first events that make Laya use its encoder. The rest would agree with any build."""
    found = []
    for event in events:
        assessment = scorer.score(Document(event)) if scorer.applies(event) else None
        if assessment and any(claim.read for claim in assessment.claims):
            found.append(event)
        if len(found) == limit:
            break
    if len(found) < FEWEST_EVENTS:
        raise RemandError(
            f"the check needs {FEWEST_EVENTS} sample events whose claims the encoder reads, and "
            f"found {len(found)}: give --samples more events with sources"
        )
    return found


def decide(scorer: Scorer, settings: LayaSettings, event: Event) -> Decision:
    document = Document(event)
    first = scorer.score(document)
    assert first
    if (outcome := first.outcome(settings, last_look=False)) != "INCONCLUSIVE":
        return Decision(outcome, False, first.risk)
    second = scorer.rescore(document, earlier=first.claims)
    assert second
    return Decision(second.outcome(settings, last_look=True), True, first.risk)


def compare(expected: Sequence[Decision], found: Sequence[Decision]) -> Agreement:
    pairs = list(zip(expected, found, strict=True))
    return Agreement(
        events=len(pairs),
        verdicts_differ=sum(a.outcome != b.outcome for a, b in pairs),
        routes_differ=sum(a.escalates != b.escalates for a, b in pairs),
        largest_risk_change=round(max(abs(a.risk - b.risk) for a, b in pairs), 4),
    )


def passes(agreement: Agreement) -> bool:
    """Escalations count too: a broken build can end in the same verdicts on one-sided samples."""
    differ = max(agreement.verdicts_differ, agreement.routes_differ)
    return differ <= MAX_DIFFERENT * agreement.events
