"""The cache as the review tiers use it. When its store is down, every look-up misses."""

from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter

from remand.schemas.config.root import Config
from remand.schemas.errors import Unavailable
from remand.schemas.event import Event
from remand.schemas.verdict import Verdict
from remand.workers.review.cache.entry import decode_entry, entry_key, to_entry
from remand.workers.review.cache.stores import open_store


class VerdictCache:
    def __init__(self, config: Config, registry: CollectorRegistry | None = None) -> None:
        self._store = open_store(config)
        lookups = Counter(
            "remand_cache_lookups_total", "Cache look-ups, by result", ["result"], registry=registry
        )
        self._results = {name: lookups.labels(name) for name in ("hit", "similar", "miss", "error")}
        self._similar = None
        if config.cache.similarity:
            from remand.workers.review.cache.similar import SimilarOutputs

            self._similar = SimilarOutputs(config.cache.similarity, self._store)

    def lookup(self, verdict: Verdict) -> Verdict | None:
        """The verdict on the same content, from the same agent, under the same policy."""
        try:
            found = self._get(verdict, verdict.content_hash)
        except Unavailable:
            self._results["error"].inc()
            return None
        self._results["hit" if found else "miss"].inc()
        return found

    def lookup_similar(self, verdict: Verdict, event: Event) -> Verdict | None:
        """A PASS on a mere rewording. A FAIL isn't reused: its issues point into other text."""
        if self._similar is None:
            return None
        with suppress(Unavailable):
            for content_hash in self._similar.neighbours(event, verdict):
                found = self._get(verdict, content_hash)
                if found and found.verdict == "PASS" and not found.issues:
                    self._results["similar"].inc()
                    return found
        return None

    def remember(self, verdict: Verdict) -> None:
        if entry := to_entry(verdict):
            with suppress(Unavailable):
                self._store.put([entry])

    def _get(self, verdict: Verdict, content_hash: str) -> Verdict | None:
        value = self._store.get(entry_key(verdict.agent, verdict.policy_version, content_hash))
        return None if value is None else decode_entry(value)
