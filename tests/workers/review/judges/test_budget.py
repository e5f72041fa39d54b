import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack, aclosing

import pytest
import redis

from remand.schemas.config.judges import BudgetSettings
from remand.schemas.config.load import parse_config
from remand.schemas.errors import ConfigError
from remand.workers.review.judges.budget import Budget
from remand.workers.review.judges.faults import Fault
from remand.workers.review.judges.metrics import JudgeMetrics
from remand.workers.review.judges.spend import MemorySpendCounter, RedisSpendCounter
from tests.support.judge_server import Reply
from tests.support.panels import case, open_judges

# All of it at once, in a period that no test outlives.
UNPACED = {"burst": 1, "spot_check_share": 0, "period_s": 1e10}


class Period:
    """A budget on a clock that the test sets, as a share of the period."""

    def __init__(self, counter, **settings):
        self.elapsed = 0.0
        settings = BudgetSettings(period_s=1000, **settings)
        self._budget = Budget(
            settings, counter, "t", JudgeMetrics(None), lambda: self.elapsed * 1000
        )

    async def granted(self, agent, wanted, spot_check=False):
        for count in range(wanted):
            try:
                await self._budget.reserve(agent, spot_check, {"calls": 1, "tokens": 9, "usd": 0.1})
            except Fault:
                return count
        return wanted


@pytest.fixture(params=["memory", "redis"])
async def counter(request):
    if request.param == "memory":
        opened = MemorySpendCounter()
    else:
        opened = RedisSpendCounter(request.getfixturevalue("redis_server").url)
    yield opened
    await opened.aclose()


async def test_spending_is_paced_nearly_all_used_and_renewed(counter):
    period = Period(counter, calls=200, spot_check_share=0)
    total = 0
    for step in range(100):
        period.elapsed = step / 100
        total += await period.granted("only", 500)
        assert total <= 200 * (0.1 + 0.9 * period.elapsed)
    assert 180 <= total <= 200
    period.elapsed = 1.0
    assert 0 < await period.granted("only", 500) <= 20


async def test_floods_share_evenly_and_a_quiet_agent_gets_all_it_asks(counter):
    period = Period(counter, calls=400, spot_check_share=0)
    got = Counter()
    for step in range(400):
        period.elapsed = step / 400
        got["loud"] += await period.granted("loud", 10)
        got["busy"] += await period.granted("busy", 1)
        got["quiet"] += await period.granted("quiet", step % 8 == 0)
    assert got["quiet"] == 50
    assert got["busy"] >= 0.9 * got["loud"]
    assert 370 <= got.total() <= 400


async def test_an_agent_that_comes_after_a_flood_finds_room(counter):
    period = Period(counter, calls=100, burst=1, spot_check_share=0)
    assert await period.granted("loud", 500) == 50
    assert await period.granted("late", 20) == 20


async def test_spot_checks_keep_their_share_and_cannot_crowd_out_escalations(counter):
    period = Period(counter, calls=100, burst=1, spot_check_share=0.2)
    period.elapsed = 0.99
    escalations = await period.granted("a", 500)
    spot_checks = await period.granted("a", 500, spot_check=True)
    assert escalations <= 80 and spot_checks >= 20 and escalations + spot_checks <= 100
    period.elapsed = 1.0
    for agent in "abcd":
        await period.granted(agent, 500, spot_check=True)
    assert await period.granted("a", 20) == 20


@pytest.mark.parametrize("limit", [{"tokens": 95}, {"usd": 1.05}])
async def test_the_tightest_unit_binds(counter, limit):
    period = Period(counter, calls=1000, burst=1, spot_check_share=0, **limit)
    assert sum([await period.granted(f"agent{n}", 1) for n in range(30)]) == 10


async def test_three_workers_stay_within_100_calls_retries_included(server, redis_server):
    server.script = lambda r: "Sorry." if len(server.requests) % 3 == 0 else r.passes()
    shared = {"config": {"redis_url": redis_server.url}, "budget": {"calls": 100, **UNPACED}}
    async with AsyncExitStack() as stack:
        workers = [
            await stack.enter_async_context(open_judges(server.judge(), **shared)) for _ in "abc"
        ]
        outcomes = await asyncio.gather(
            *(workers[n % 3].ask(case(f"Answer {n}.", agent=f"a{n % 150}")) for n in range(300))
        )
    assert 95 <= len(server.requests) <= 100
    assert sum(outcome.cost.calls for outcome in outcomes) == len(server.requests)
    assert all(outcome.over_budget == (outcome.cost.calls == 0) for outcome in outcomes)


async def test_tokens_are_reserved_at_their_most_and_settled_at_what_was_used(server):
    used = {"budget": "default", "pool": "general", "unit": "tokens"}
    async with open_judges(server.judge(), budget={"tokens": 10_000, **UNPACED}) as c:
        assert [(await c.ask()).verdict for _ in range(5)] == ["PASS"] * 5
        # With no word of what it used, a call keeps all that it reserved.
        server.queue(Reply(usage=None))
        assert [(await c.ask()).over_budget for _ in range(2)] == [False, True]
        assert 0.5 < c.metric("remand_judge_budget_used_ratio", **used) <= 1


async def test_after_a_failed_call_an_empty_budget_leaves_a_fault(server):
    server.script = Reply(status=503)
    async with open_judges(server.judge(), budget={"calls": 1, **UNPACED}) as c:
        failed = await c.ask(case(hold_until=time.time() + 0.3))
        unheard = await c.ask()
    assert (failed.reason, failed.over_budget) == ("judge_unavailable", False)
    assert (unheard.reason, unheard.over_budget, len(server.requests)) == ("over_budget", True, 1)


async def test_without_redis_no_call_is_made_until_it_is_back(server, redis_server):
    config = {"redis_url": redis_server.url}
    async with open_judges(server.judge(), config=config, budget={"calls": 100, **UNPACED}) as c:
        assert (await c.ask()).verdict == "PASS"
        redis_server.stop()
        assert (await c.ask()).over_budget
        assert len(server.requests) == 1
        assert c.metric("remand_judge_budget_refusals_total", cause="redis_down") == 1
        redis_server.start()
        assert (await c.ask()).verdict == "PASS"


def test_a_money_budget_without_a_price_is_refused():
    referee = {"judges": [{"kind": "openai", "model": "mystery"}], "budget": {"usd": 5}}
    with pytest.raises(ConfigError, match="mystery has no price"):
        parse_config({"policy": {"referee": referee}})


async def test_a_cache_that_fills_redis_evicts_no_count_and_old_counts_still_go(redis_server):
    client = redis.Redis.from_url(redis_server.url)
    client.config_set("maxmemory", client.info("memory")["used_memory"] + 1_500_000)
    client.zadd("t:budget:v1:pages", {"old page": 1})
    client.hset("old page", "calls", 5)

    async def granted_to_a_new_worker():
        async with aclosing(RedisSpendCounter(redis_server.url)) as counter:
            return await Period(counter, calls=20, burst=1, spot_check_share=0).granted("a", 99)

    assert await granted_to_a_new_worker() == 10
    for number in range(400):
        client.set(f"entry {number}", b"x" * 20_000, ex=3600)
    assert client.info("stats")["evicted_keys"] > 200 and not client.exists("old page")
    assert all(client.ttl(key) == -1 for key in client.keys("t:budget:*"))
    assert await granted_to_a_new_worker() == 0


async def test_a_count_that_redis_has_lost_is_put_back_once(redis_server):
    counters = [RedisSpendCounter(redis_server.url) for _ in range(2)]
    workers = [Period(counter, calls=40, burst=1, spot_check_share=0) for counter in counters]
    for number in range(30):
        assert await workers[number % 2].granted(f"early {number}", 1)
    redis.Redis.from_url(redis_server.url).flushall()
    assert sum([await workers[n % 2].granted(f"late {n}", 1) for n in range(30)]) == 10
    for counter in counters:
        await counter.aclose()
