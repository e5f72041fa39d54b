"""Find earlier outputs that this one merely rewords.

Embeddings barely notice a changed number, name or negation. So outputs are compared only within
a group that agrees on all of those, and on everything else in the event, sources included.
"""

import time

import msgspec
import numpy as np
import regex
from numpy.typing import NDArray

from remand.rules.text.quantities import find_quantities
from remand.schemas.config.cache import SimilaritySettings
from remand.schemas.event import Event
from remand.schemas.identity import content_hash, digest
from remand.schemas.verdict import Verdict
from remand.workers.review.cache.entry import FORMAT, Entry
from remand.workers.review.cache.stores import Store
from remand.workers.review.models.embedding import Embedder

_GROUP_SIZE = 16
_PINNED = regex.compile(
    r"""
      \w*\d\w*
    | \b(?i: no|not|never|none|nothing|nobody|nowhere|neither|nor|without|cannot|except|unless
           | only|hardly|may|might|must|(?:un|non|dis|in|im|il|ir)\w{3,}|\w+n['’]t|\w+less )\b
    | \b(?!(?:The|An?|It|This|That|These|Those|There|We|You|Your|Our|I)\b)\w*\p{Lu}\w*
    # Scripts without capitals don't mark their names, so every letter but a particle counts.
    | (?![的了吗呢吧啊呀哦])\p{Lo}
    """,
    regex.VERBOSE,
)

Group = dict[str, bytes]


class SimilarOutputs:
    def __init__(self, settings: SimilaritySettings, store: Store) -> None:
        self._embedder = Embedder(settings.model)
        self._settings = settings
        self._store = store

    def neighbours(self, event: Event, verdict: Verdict) -> list[str]:
        """Content hashes of the close outputs, closest first. This one then joins its group."""
        if not isinstance(event.output, str) or event.stage != "output":
            return []
        vector = self._embedder.embed(event.output)
        if vector is None:
            return []
        key = f"similar:{FORMAT}:" + digest(
            verdict.agent,
            verdict.policy_version,
            self._embedder.name,
            content_hash(msgspec.structs.replace(event, output=None)),
            pinned_terms(event.output),
        )
        stored = self._store.get(key)
        group = msgspec.json.decode(stored, type=Group) if stored else {}
        cosines = {other: float(_vector(data) @ vector) for other, data in group.items()}
        close = [other for other in cosines if cosines[other] >= self._settings.min_cosine]
        group[verdict.content_hash] = vector.astype("<f2").tobytes()
        newest = dict(list(group.items())[-_GROUP_SIZE:])
        self._store.put([Entry(key, time.time_ns() // 1000, msgspec.json.encode(newest))])
        return sorted(close, key=cosines.__getitem__, reverse=True)


def pinned_terms(text: str) -> list[object]:
    """The numbers, names and negations, in order, so that swapping two also counts as a change."""
    quantities = [(found.kind, found.value, found.unit) for found in find_quantities(text)]
    return [quantities, [term.casefold() for term in _PINNED.findall(text)]]


def _vector(data: bytes) -> NDArray[np.float32]:
    return np.frombuffer(data, "<f2").astype(np.float32)
