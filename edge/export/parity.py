"""The gate: an NPU build must give the verdicts that onnxruntime gives."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from remand.edge.manifest import Agreement
from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import RemandError
from remand.schemas.event import Event
from remand.workers.review.scoring.assessment import Scorer

MAX_DIFFERENT = 0.03
# With fewer, a single event is already more than the share allowed.
FEWEST_EVENTS = 34


class Decision(NamedTuple):
    """Laya's ruling, or where it would escalate, that of the referee's second look."""

    fails: bool
    escalates: bool
    risk: float


def telling_events(scorer: Scorer, events: Iterable[Event], limit: int) -> list[Event]:
    """The first events that make Laya use its encoder. The rest would agree with any build."""
    found = []
    for event in events:
        assessment = scorer.score(event) if scorer.applies(event) else None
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
    first = scorer.score(event)
    assert first
    if not settings.pass_below <= first.risk < settings.fail_above:
        return Decision(first.risk >= settings.fail_above, False, first.risk)
    second = scorer.rescore(event, earlier=first.claims)
    assert second
    return Decision(second.risk >= settings.threshold, True, first.risk)


def compare(expected: Sequence[Decision], found: Sequence[Decision]) -> Agreement:
    pairs = list(zip(expected, found, strict=True))
    return Agreement(
        events=len(pairs),
        verdicts_differ=sum(a.fails != b.fails for a, b in pairs),
        routes_differ=sum(a.escalates != b.escalates for a, b in pairs),
        largest_risk_change=round(max(abs(a.risk - b.risk) for a, b in pairs), 4),
    )


def passes(agreement: Agreement) -> bool:
    """Escalations count too: a broken build can end in the same verdicts on one-sided samples."""
    differ = max(agreement.verdicts_differ, agreement.routes_differ)
    return differ <= MAX_DIFFERENT * agreement.events
