"""What a policy keeps out of an event's verdict, and from the services that the referee asks."""

from collections.abc import Collection

import msgspec

from remand.rules.caught import caught_values
from remand.rules.redaction import MASK, Masker
from remand.schemas.escalation import Escalation, LayaOpinion
from remand.schemas.event import Event
from remand.schemas.verdict import Verdict
from remand.workers.review.document.document import Document
from remand.workers.review.policies import ActivePolicy

_MASKED = MASK.encode() * 6


def mask_verdict(verdict: Verdict, event: Event, policy: ActivePolicy) -> Verdict:
    """The verdict as anyone may see it. One that quotes nothing costs no search."""
    quotes = verdict.evidence_spans or verdict.issues or verdict.unreviewed or verdict.candidates
    if not (quotes or verdict.event or verdict.tier in ("referee", "human")):
        return verdict
    found_in = verdict if verdict.event else (verdict, event)
    caught = _caught(verdict, event, policy)
    return Masker(found_in, personal=policy.settings.redact, caught=caught)(verdict, event)


def as_requested(event: Event, policy: ActivePolicy) -> Event:
    """An attempt that was built on a masked request, with the same values masked in its answer.

    The agent may know such a value still, and nothing in the masked evidence could bear it out.
    """
    if not event.attempt or event.candidates:
        return event
    if _MASKED not in msgspec.json.encode((event.query, event.history, event.sources)):
        return event
    caught = _caught_by(policy.rules.ids, event, policy)
    return Masker(event, personal=policy.settings.redact, caught=caught)(event)


def outside_masker(escalation: Escalation, policy: ActivePolicy) -> Masker:
    """For judges, truth sources and remote parsers."""
    event = escalation.event
    caught = _caught(escalation.laya, event, policy)
    return Masker(event, personal=policy.settings.redact, caught=caught, card_endings=True)


def _caught(ruled: Verdict | LayaOpinion, event: Event, policy: ActivePolicy) -> set[str]:
    triggered = {rule for own in (ruled, *ruled.candidates) for rule in own.triggered_rules}
    return _caught_by(triggered, event, policy) if triggered else set()


def _caught_by(rules: Collection[str], event: Event, policy: ActivePolicy) -> set[str]:
    earlier = Document(event).earlier if event.turns == "all" else []
    turns = (event, *(turn.event for _, turn in earlier))
    return {value for turn in turns for value in caught_values(policy.rules, turn, rules)}
