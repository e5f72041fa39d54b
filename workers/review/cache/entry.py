"""What the cache keeps of a verdict, and how a hit becomes a verdict again."""

import msgspec
from msgspec import Struct

from remand.schemas.errors import BadRecord
from remand.schemas.event import Event
from remand.schemas.identity import digest
from remand.schemas.times import parse_time
from remand.schemas.verdict import Cost, Verdict
from remand.schemas.wire import decode_record

FORMAT = "v1"


class Entry(Struct, frozen=True):
    """A cached result. It replaces another under the same key only if its `rank` is higher."""

    key: str
    rank: int
    value: bytes


def entry_key(agent: str, policy_version: str, content_hash: str) -> str:
    return f"verdict:{FORMAT}:{digest(agent, policy_version, content_hash)}"


def to_entry(verdict: Verdict) -> Entry | None:
    """None for a verdict that says nothing lasting about its content."""
    if verdict.verdict == "INCONCLUSIVE" or verdict.laya_policy_version:
        return None
    if verdict.tier == "human" and verdict.revision > 1:
        # The latest result wins, whichever of the identical events it was made on.
        rank = int(parse_time(verdict.timestamp) * 1000)
    elif verdict.degraded or verdict.cached or verdict.tier == "rules":
        return None
    else:
        rank = int(verdict.tier == "referee")
    # The event that hits has the same sources, so offsets are enough.
    spans = [
        span if span.source_index is None else msgspec.structs.replace(span, text="")
        for span in verdict.evidence_spans
    ]
    kept = msgspec.structs.replace(
        verdict, event=None, evidence_spans=spans, judge_calls=[], cost=Cost(), sampling=None
    )
    key = entry_key(verdict.agent, verdict.policy_version, verdict.content_hash)
    return Entry(key, rank, msgspec.json.encode(kept))


def decode_entry(value: bytes) -> Verdict | None:
    """An unreadable value is a miss."""
    try:
        return decode_record(value, Verdict)
    except BadRecord:
        return None


_CACHED_FIELDS = (
    *("verdict", "reason", "tier", "risk", "confidence_score", "flagged", "severe", "suggestion"),
    *("issues", "evidence_spans", "candidates", "winner", "conflicts", "models"),
)


def adopt(verdict: Verdict, cached: Verdict, event: Event) -> None:
    """Give `verdict` the cached result."""
    for name in _CACHED_FIELDS:
        setattr(verdict, name, getattr(cached, name))
    for span in verdict.evidence_spans:
        if span.source_index is not None:
            span.text = event.sources[span.source_index].text[span.start : span.end]
    verdict.cached = True
    verdict.reasoning_trace = [
        *cached.reasoning_trace,
        f"The outcome of verdict {cached.verdict_id} was taken from the cache.",
    ]
