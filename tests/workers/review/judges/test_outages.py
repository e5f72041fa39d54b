"""Rate limits, outages, and cases that arrive together."""

import asyncio
import time
from email.utils import formatdate

import msgspec
import pytest

from remand.workers.review.judges.breaker import FAILURES_TO_OPEN, Breaker
from remand.workers.review.judges.faults import http_fault
from remand.workers.review.judges.pauses import Pauses
from tests.support.judge_server import Reply, Request
from tests.support.panels import SHORT_PAUSES, case, open_judges


def ask_many(c, count, **fields):
    return asyncio.gather(*(c.ask(case(f"Answer {n}.", **fields)) for n in range(count)))


async def until(predicate):
    async with asyncio.timeout(120):
        while not predicate():
            await asyncio.sleep(0.01)


async def test_a_429_storm_ends_in_200_real_verdicts(server):
    server.most_at_once, server.delay_s = 2, 0.02
    async with open_judges(server.judge()) as c:
        outcomes = await ask_many(c, 200)
    assert [outcome.verdict for outcome in outcomes] == ["PASS"] * 200
    assert 0 < server.throttled < 150
    assert c.metric("remand_judge_concurrency_limit", judge="stand-in") < 32


async def test_concurrency_grows_back_and_stops_at_its_setting(server):
    pauses = SHORT_PAUSES._replace(min_settle_s=0)
    server.queue(Reply(status=429))
    async with open_judges(server.judge(), concurrency=4, pauses=pauses) as c:
        await c.ask()
        assert c.metric("remand_judge_concurrency_limit", judge="stand-in") <= 2
        server.delay_s = 0.02
        await ask_many(c, 40)
        assert c.metric("remand_judge_concurrency_limit", judge="stand-in") == 4
    assert server.peak <= 4


async def test_timeouts_lower_concurrency_too(server):
    server.script = Reply(delay_s=500)
    async with open_judges(server.judge(), timeout_s=0.2, attempts=1) as c:
        await ask_many(c, 4)
        assert c.metric("remand_judge_concurrency_limit", judge="stand-in") == 1


async def test_retry_after_pauses_every_case(server):
    server.queue(Reply(status=429, headers={"Retry-After": "0.5"}))
    async with open_judges(server.judge(), concurrency=1) as c:
        await ask_many(c, 3)
    assert server.requests[1].at - server.requests[0].at >= 0.5


@pytest.mark.parametrize(
    ("headers", "wait_s"),
    [
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "-3"}, None),
        ({"retry-after": formatdate(2**32, usegmt=True)}, 3600),
    ],
)
def test_retry_after_in_its_several_forms(headers, wait_s):
    assert http_fault(429, headers).retry_after_s == wait_s


async def test_a_wait_longer_than_the_deadline_is_not_sat_out(server):
    server.script = Reply(status=429, headers={"Retry-After": "3000"})
    async with open_judges(server.judge(), concurrency=1) as c:
        outcomes = await ask_many(c, 5)
    assert ({h.reason for h in outcomes}, len(server.requests)) == ({"judge_rate_limited"}, 1)


async def test_calls_per_minute_spaces_the_calls(server):
    async with open_judges(server.judge(calls_per_minute=600)) as c:
        started = time.monotonic()
        await ask_many(c, 5)
    assert server.requests[-1].at - started >= 0.4


async def test_an_outage_is_held_through_and_drains_by_itself(server):
    server.script = Reply(status=503)
    async with open_judges(server.judge(), concurrency=8) as c:
        held = ask_many(c, 50, hold_until=time.time() + 500)
        await until(lambda: c.metric("remand_judge_held_cases") == 50)
        assert c.metric("remand_judge_breaker_open", judge="stand-in") == 1
        calls = len(server.requests)
        await until(lambda: len(server.requests) >= calls + 3)
        assert (await c.ask()).reason == "judge_unavailable", "a case with no hold doesn't wait"
        server.script = Request.passes
        assert [outcome.verdict for outcome in await held] == ["PASS"] * 50
        assert c.metric("remand_judge_breaker_open", judge="stand-in") == 0
        assert c.metric("remand_judge_held_cases") == 0


def test_an_open_breaker_lets_one_probe_through_after_each_longer_pause():
    now = 100.0
    breaker = Breaker(Pauses(first_probe_s=1, max_probe_s=4), clock=lambda: now)
    for _ in range(FAILURES_TO_OPEN):
        assert breaker.admits
        breaker.failed(http_fault(503, {}), started_at=now)
    for pause_s in (1, 2, 4, 4):
        now += pause_s - 0.25
        assert not breaker.admits
        now += 0.25
        assert breaker.admits and breaker.enter()
        assert not breaker.admits
        breaker.failed(http_fault(503, {}), started_at=now)
        breaker.end_probe()


async def test_a_hold_ends_at_its_age(server):
    server.script = Reply(status=503)
    async with open_judges(server.judge()) as c:
        hold_until = time.time() + 0.7
        outcome = await c.ask(case(hold_until=hold_until))
    assert time.time() >= hold_until
    assert (outcome.verdict, outcome.reason) == ("INCONCLUSIVE", "judge_unavailable")


async def test_a_case_past_its_hold_still_gets_its_attempts(server):
    server.queue(Reply(status=503))
    async with open_judges(server.judge()) as c:
        assert (await c.ask(case(hold_until=1))).verdict == "PASS"


async def test_a_case_that_breaks_a_healthy_judge_is_not_held(server):
    server.script = lambda r: Reply(status=500) if r.output == "Poison." else r.passes()
    async with open_judges(server.judge()) as c:
        poison = asyncio.create_task(c.ask(case("Poison.", hold_until=time.time() + 5000)))
        async with asyncio.timeout(120):
            while not poison.done():
                await c.ask(case(hold_until=time.time() + 5000))
    assert poison.result().reason == "judge_unavailable"


async def test_policies_that_name_one_server_share_its_breaker(server):
    server.script = Reply(status=429, headers={"Retry-After": "3000"})
    async with open_judges(server.judge()) as c:
        await c.ask()
        other = msgspec.structs.replace(c.settings, guidance="Be brief.", concurrency=2)
        outcome = await c.pool.ask(other, case())
    assert (outcome.reason, len(server.requests)) == ("judge_rate_limited", 1)


async def test_identical_cases_in_flight_make_one_call_and_pay_once(server):
    server.script = Request.fails
    async with open_judges(server.judge()) as c:
        outcomes = await asyncio.gather(*(c.ask(case(id=str(n))) for n in range(20)))
        assert len(server.requests) == sum(outcome.cost.calls for outcome in outcomes) == 1
        assert sum(len(outcome.calls) for outcome in outcomes) == 1
        assert {outcome.verdict for outcome in outcomes} == {"FAIL"}
        assert len({id(outcome.issues[0]) for outcome in outcomes}) == 20
        await asyncio.gather(c.ask(), c.ask(case(sources=["Other."])), c.ask(case(agent="b")))
    assert len(server.requests) == 4


async def test_cancelling_one_of_two_identical_cases_leaves_the_other_its_result(server):
    async with open_judges(server.judge()) as c:
        first, second = asyncio.create_task(c.ask()), asyncio.create_task(c.ask())
        await asyncio.sleep(0)
        first.cancel()
        outcome = await second
    assert (outcome.verdict, outcome.cost.calls, len(server.requests)) == ("PASS", 1, 1)


async def test_cancelled_cases_give_their_slots_back(server):
    server.queue(Reply(delay_s=500))
    async with open_judges(server.judge(), concurrency=1, timeout_s=500) as c:
        abandoned = ask_many(c, 5)
        await until(lambda: server.in_flight)
        abandoned.cancel()
        await until(lambda: not server.in_flight)
        assert (await c.ask()).verdict == "PASS"
    assert len(server.requests) == 2
