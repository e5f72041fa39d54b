"""Where spending is counted: in Redis for all workers, or in this process."""

import time
import uuid
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from cachetools import LRUCache

Amounts = Mapping[str, float]

_PAGES_REMEMBERED = 256


class SpendCounterDown(Exception):
    """Spending can't be counted just now."""


class Account(NamedTuple):
    """One spender's line on the page of one pool and period.

    The page is kept for `keep_s`, and named in `listing`.
    """

    page: str
    name: str
    keep_s: int
    listing: str


class SpendCounter(Protocol):
    async def take(
        self, account: Account, amounts: Amounts, allowances: Amounts, headroom: float
    ) -> tuple[bool, Amounts]:
        """Charges the amounts, in one step, if each unit that has an allowance can bear it.

        What is left afterwards must be at least `headroom` times what the account has had so far.
        Returns whether it did, and the page's totals.
        """

    async def adjust(self, account: Account, amounts: Amounts) -> None:
        """Adds to what was charged, or with negative amounts gives back."""

    async def aclose(self) -> None: ...


class MemorySpendCounter:
    def __init__(self) -> None:
        self._pages: dict[str, tuple[float, defaultdict[str, float]]] = {}

    async def take(
        self, account: Account, amounts: Amounts, allowances: Amounts, headroom: float
    ) -> tuple[bool, Amounts]:
        page = self._page(account)
        granted = all(
            allowance - page[unit] - amounts[unit]
            >= headroom * page.get(f"{unit}:{account.name}", 0)
            for unit, allowance in allowances.items()
        )
        if granted:
            await self.adjust(account, amounts)
        return granted, {unit: page[unit] for unit in allowances}

    async def adjust(self, account: Account, amounts: Amounts) -> None:
        page = self._page(account)
        for unit, amount in amounts.items():
            page[unit] += amount
            page[f"{unit}:{account.name}"] += amount

    async def aclose(self) -> None:
        self._pages.clear()

    def _page(self, account: Account) -> defaultdict[str, float]:
        if account.page not in self._pages:
            now = time.monotonic()
            self._pages = {name: page for name, page in self._pages.items() if page[0] > now}
            self._pages[account.page] = (now + account.keep_s, defaultdict(float))
        return self._pages[account.page][1]


# A page has no expiry, since a full Redis evicts the keys that have one. KEYS[2] lists the pages by
# the time at which they may go. A page that was lost all the same has a new `id`, and is given back
# the highest total that any worker remembers of it.
# ARGV: account, seconds to keep, headroom, the id last seen, an id for a new page, and then for
# each unit its name, amount, allowance (or "") and the total last seen.
_TAKE = """
if redis.call('HSETNX', KEYS[1], 'id', ARGV[5]) == 1 then
  local now = tonumber(redis.call('TIME')[1])
  for _, old in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], 0, now)) do
    if old ~= KEYS[1] then redis.call('DEL', old) end
  end
  redis.call('ZREMRANGEBYSCORE', KEYS[2], 0, now)
  redis.call('ZADD', KEYS[2], now + ARGV[2], KEYS[1])
end
redis.call('PERSIST', KEYS[1])
local granted, totals, id = 1, {}, redis.call('HGET', KEYS[1], 'id')
for i = 6, #ARGV, 4 do
  local restored = 'restored:' .. ARGV[4] .. ':' .. ARGV[i]
  local missing = ARGV[i + 3] - (redis.call('HGET', KEYS[1], restored) or 0)
  if id ~= ARGV[4] and missing > 0 then
    redis.call('HINCRBYFLOAT', KEYS[1], ARGV[i], missing)
    redis.call('HSET', KEYS[1], restored, ARGV[i + 3])
  end
  local allowance = tonumber(ARGV[i + 2])
  if allowance then
    local spent = redis.call('HMGET', KEYS[1], ARGV[i], ARGV[i] .. ':' .. ARGV[1])
    local left = allowance - (tonumber(spent[1]) or 0) - tonumber(ARGV[i + 1])
    if left < tonumber(ARGV[3]) * (tonumber(spent[2]) or 0) then granted = 0 end
  end
end
for i = 6, #ARGV, 4 do
  if granted == 1 then
    redis.call('HINCRBYFLOAT', KEYS[1], ARGV[i], ARGV[i + 1])
    redis.call('HINCRBYFLOAT', KEYS[1], ARGV[i] .. ':' .. ARGV[1], ARGV[i + 1])
  end
  table.insert(totals, redis.call('HGET', KEYS[1], ARGV[i]) or '0')
end
return {granted, totals, id}
"""


class RedisSpendCounter:
    def __init__(self, url: str) -> None:
        from redis.asyncio import BlockingConnectionPool, Redis

        pool = BlockingConnectionPool.from_url(
            url, max_connections=16, timeout=5, socket_timeout=5, socket_connect_timeout=2
        )
        self._redis = Redis.from_pool(pool)
        self._take = self._redis.register_script(_TAKE)
        self._seen: LRUCache[str, tuple[str, Amounts]] = LRUCache(_PAGES_REMEMBERED)

    async def take(
        self, account: Account, amounts: Amounts, allowances: Amounts, headroom: float
    ) -> tuple[bool, Amounts]:
        from redis import RedisError

        page_id, seen = self._seen.get(account.page, ("", {}))
        arguments: list[str | float] = [account.name, account.keep_s, headroom]
        arguments += [page_id, uuid.uuid4().hex]
        for unit, amount in amounts.items():
            arguments += [unit, amount, allowances.get(unit, ""), seen.get(unit, 0)]
        try:
            granted, totals, new_id = await self._take([account.page, account.listing], arguments)
        except (RedisError, OSError) as error:
            raise SpendCounterDown(type(error).__name__) from None
        seen = dict(zip(amounts, map(float, totals), strict=True))
        self._seen[account.page] = new_id.decode(), seen
        return bool(granted), seen

    async def adjust(self, account: Account, amounts: Amounts) -> None:
        await self.take(account, amounts, {}, 0)

    async def aclose(self) -> None:
        await self._redis.aclose()
