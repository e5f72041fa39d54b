"""Where cached verdicts live: Redis, or a bounded map inside the process."""

import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Protocol, cast

import redis
from cachetools import TTLCache
from redis.backoff import NoBackoff
from redis.retry import Retry

from remand.schemas.config.root import Config
from remand.schemas.erasure import Identifiers, read_identifiers
from remand.schemas.errors import ConfigError, Unavailable
from remand.workers.review.cache.entry import Entry

_TIMEOUT_S = 0.5
_REST_S = 2.0
_SCAN_BATCH = 500
_HASH = re.compile(r'"([0-9a-f]{64})"')
# An entry that bears one of the marks of an erasure is refused.
_PUT_IF_HIGHER = """
for index = 5, #ARGV do
    local erased = redis.call('HGET', KEYS[2], ARGV[index])
    if erased and tonumber(ARGV[4]) <= tonumber(erased) then return end
end
local rank = redis.call('HGET', KEYS[1], 'rank')
if not rank or tonumber(rank) < tonumber(ARGV[1]) then
    redis.call('HSET', KEYS[1], 'rank', ARGV[1], 'value', ARGV[2])
    redis.call('EXPIRE', KEYS[1], ARGV[3])
end
"""

log = logging.getLogger(__name__)


class Store(Protocol):
    """Both methods may raise Unavailable."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, entries: Sequence[Entry]) -> None: ...


def open_store(config: Config) -> Store:
    return RedisStore(config.redis_url, config) if config.redis_url else MemoryStore(config)


class MemoryStore:
    def __init__(self, config: Config) -> None:
        self._entries: TTLCache[str, Entry] = TTLCache(
            config.cache.max_bytes, config.cache.ttl_s, getsizeof=_size
        )
        self._lock = threading.Lock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            entry = self._entries.get(key)
        return entry.value if entry else None

    def put(self, entries: Sequence[Entry]) -> None:
        with self._lock:
            for entry in entries:
                old = self._entries.get(entry.key)
                if (old is None or old.rank < entry.rank) and _size(entry) <= self._entries.maxsize:
                    self._entries[entry.key] = entry


def _identifiers(value: bytes) -> Identifiers | None:
    try:
        return read_identifiers(value)
    except ValueError:
        return None


def _size(entry: Entry) -> int:
    return len(entry.value)


class RedisStore:
    """After a failure it leaves Redis alone for a moment, so that no review waits on timeouts."""

    def __init__(self, url: str, config: Config) -> None:
        try:
            self._client = redis.Redis.from_url(
                url,
                socket_timeout=_TIMEOUT_S,
                socket_connect_timeout=_TIMEOUT_S,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError as error:
            raise ConfigError(f"`redis_url`: {error}") from None
        self._put = self._client.register_script(_PUT_IF_HIGHER)
        self._prefix = f"{config.topic_prefix}:"
        self._erased_key = f"{self._prefix}erased"
        self._ttl_s = config.cache.ttl_s
        self._failed_at: float | None = None

    def get(self, key: str) -> bytes | None:
        with self._attempt():
            return cast(bytes | None, self._client.hget(self._prefix + key, "value"))

    def put(self, entries: Sequence[Entry]) -> None:
        with self._attempt(), self._client.pipeline(transaction=False) as batch:
            for entry in entries:
                ids = _identifiers(entry.value)
                marks = [str(ids.published_s), *ids.marks()] if ids else []
                keys = [self._prefix + entry.key, self._erased_key]
                self._put(keys, [entry.rank, entry.value, self._ttl_s, *marks], batch)
            batch.execute()

    def erase(self, marks: dict[str, float], content_hashes: set[str], dry_run: bool) -> int:
        """Delete and count the entries with these marks or this content. The marks stay."""

        def is_erased(value: bytes) -> bool:
            if ids := _identifiers(value):
                return ids.content_hash in content_hashes or not ids.marks().isdisjoint(marks)
            # A group of similar outputs has their embeddings under their hashes.
            return not content_hashes.isdisjoint(_HASH.findall(value.decode(errors="replace")))

        with self._attempt():
            if not dry_run:
                self._client.hset(self._erased_key, mapping={key: str(marks[key]) for key in marks})
            erased_keys = set()
            for kind in ("verdict", "similar"):
                keys = self._client.scan_iter(f"{self._prefix}{kind}:*", count=_SCAN_BATCH)
                while some := list(islice(keys, _SCAN_BATCH)):
                    batch = self._client.pipeline(transaction=False)
                    for key in some:
                        batch.hget(key, "value")
                    values = zip(some, batch.execute(), strict=True)
                    if found := [key for key, value in values if value and is_erased(value)]:
                        erased_keys.update(found)
                        if not dry_run:
                            self._client.delete(*found)
        return len(erased_keys)

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        if self._failed_at is not None and time.monotonic() - self._failed_at < _REST_S:
            raise Unavailable("Redis is down")
        try:
            yield
        except redis.RedisError as error:
            if self._failed_at is None:
                log.warning("Redis is down, so review goes on without the cache: %s", error)
            self._failed_at = time.monotonic()
            raise Unavailable("Redis is down") from error
        if self._failed_at is not None:
            log.info("Redis is back")
            self._failed_at = None
