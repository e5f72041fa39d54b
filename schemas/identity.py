"""Hashes that make a re-sent event recognisable. Test vectors freeze them: never change them."""

from hashlib import sha256

import msgspec

from remand.schemas.event import Event

_canonical = msgspec.json.Encoder(order="sorted").encode


def content_hash(event: Event) -> str:
    """SHA-256 over every field that a check or a judge reads. Empty fields are left out."""
    sources, is_dated = [], False
    for s in event.sources:
        fields = [s.source_id, s.chunk_id, s.text, s.timestamp, s.retrieval_score]
        sources.append([*fields, True] if s.is_error else fields)
        is_dated = is_dated or bool(s.timestamp)
    content = {
        "stage": event.stage,
        "query": event.query,
        "sources": sources,
        "tool_calls": event.tool_calls,
        "tools": event.tools,
        "candidates": [[c.model, c.output, c.tool_calls] for c in event.candidates],
        "model": event.model,
        "history": event.history,
        "metadata": event.metadata,
        "turns": event.turns if event.turns == "all" else None,
        # The event's time is read only to choose among dated sources.
        "timestamp": event.timestamp if is_dated else None,
    }
    present = {name: value for name, value in content.items() if value}
    present["output"] = event.output
    return sha256(_canonical(present)).hexdigest()


def verdict_id(agent: str, event_id: str, content_hash: str) -> str:
    """The id of the verdict on this content, sent by this agent under this event id."""
    return digest(agent, event_id, content_hash)


def digest(*parts: object) -> str:
    """128 bits of SHA-256 over the parts as canonical JSON, in hex."""
    return sha256(_canonical(parts)).hexdigest()[:32]


def fraction(purpose: str, key: str) -> float:
    """A repeatable draw from [0, 1). Draws for different purposes are independent."""
    return int.from_bytes(sha256(f"{purpose}:{key}".encode()).digest()[:6]) / 2**48
