"""Hashes that make a re-sent event recognisable. Test vectors freeze them: never change them."""

from hashlib import sha256

import msgspec

from remand.schemas.event import Event

_canonical = msgspec.json.Encoder(order="sorted").encode


class _Content(msgspec.Struct, omit_defaults=True, gc=False):
    """What is hashed. A field that is None is left out, but for `output`."""

    output: object
    stage: object = None
    query: object = None
    sources: object = None
    tool_calls: object = None
    tools: object = None
    candidates: object = None
    model: object = None
    history: object = None
    metadata: object = None
    turns: object = None
    timestamp: object = None


def content_hash(event: Event) -> str:
    """SHA-256 over every field that a check or a judge reads. Empty fields are left out."""
    content = _Content(
        output=event.output,
        stage=event.stage,
        query=event.query or None,
        tool_calls=event.tool_calls or None,
        tools=event.tools or None,
        model=event.model or None,
        history=event.history or None,
        metadata=event.metadata or None,
        turns=event.turns if event.turns == "all" else None,
    )
    sources = []
    for s in event.sources:
        fields = (s.source_id, s.chunk_id, s.text, s.timestamp, s.retrieval_score)
        sources.append((*fields, True) if s.is_error else fields)
        if s.timestamp:
            # The event's time is read only to choose among dated sources.
            content.timestamp = event.timestamp or None
    content.sources = sources or None
    if event.candidates:
        content.candidates = [(c.model, c.output, c.tool_calls) for c in event.candidates]
    return sha256(_canonical(content)).hexdigest()


def verdict_id(agent: str, event_id: str, content_hash: str) -> str:
    """The id of the verdict on this content, sent by this agent under this event id."""
    return digest(agent, event_id, content_hash)


def digest(*parts: object) -> str:
    """128 bits of SHA-256 over the parts as canonical JSON, in hex."""
    return sha256(_canonical(parts)).hexdigest()[:32]


def fraction(purpose: str, key: str) -> float:
    """A repeatable draw from [0, 1). Draws for different purposes are independent."""
    return int.from_bytes(sha256(f"{purpose}:{key}".encode()).digest()[:6]) / 2**48
