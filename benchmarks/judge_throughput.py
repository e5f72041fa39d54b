"""The referee worker against a slow judge, and three workers on one budget, over real Kafka.

python -m benchmarks.judge_throughput

The judge is a loopback stand-in that answers after one second. Local models are off. The rate is
taken between the first and the last tenth of the verdicts, so start-up and the tail count for none.
"""

import argparse
import sys
import time
import uuid
from collections import Counter
from contextlib import closing
from itertools import islice
from statistics import median

import msgspec
import psutil

from benchmarks.pipeline import broker_and_folder
from remand.schemas.config.load import parse_config
from remand.schemas.times import parse_time
from remand.streams.handler import Output
from remand.streams.local.redis import LocalRedis
from remand.streams.send import send
from remand.streams.subscriber import subscribe
from remand.streams.topics import ensure_topics
from remand.workers.review.reviewer import Reviewer
from tests.support.judge_server import JudgeServer, Reply
from tests.support.running import running
from tests.support.wait import wait_until

CONCURRENCY, JUDGE_S, PARTITIONS = 256, 1.0, 4
# On a slow core the worker's CPU sets the pace, and not the judge. So the pace is held against the
# lower of the two, and the CPU against that of Laya's rules on the same events.
LEAST_SHARE, MAX_TIMES_SCREENING = 0.85, 70
BUDGET_CALLS, QUIET_CASES = 100, 10
SOURCE = "Unused items can be returned within 30 days. Refunds go to the original card. " * 6


def pipeline(address, **referee):
    settings = {
        "kafka": {"bootstrap.servers": address},
        "topic_prefix": f"bench-{uuid.uuid4().hex[:8]}",
        "stream": {"partitions": PARTITIONS},
        "policy": {
            "judge_all": True,
            "laya": {"backend": "none"},
            "referee": {"graphs": {"parser": "none"}, **referee},
        },
    }
    ensure_topics(parse_config(settings))
    return settings


def escalate(settings, agents):
    """One escalation for each entry. No two are alike, so each needs a call of its own.

    Returns the CPU ms that screening one took.
    """
    config = parse_config(settings)
    with Reviewer(config) as reviewer:
        started_s = time.thread_time()
        escalations = [
            reviewer.screen(
                {
                    "agent": agent,
                    "query": f"Can I return order {number}?",
                    "output": f"Yes, unused items can be returned within 30 days. Thanks, {agent}!",
                    "sources": [SOURCE],
                }
            )
            for number, agent in enumerate(agents)
        ]
        screening_ms = 1000 * (time.thread_time() - started_s) / len(agents)
    topic = config.topics.escalations
    send(
        config, (Output(topic, e.verdict_id.encode(), msgspec.json.encode(e)) for e in escalations)
    )
    return screening_ms


def throughput(address, folder, count):
    with JudgeServer(delay_s=JUDGE_S) as server:
        settings = pipeline(address, judges=[server.judge()], concurrency=CONCURRENCY)
        screening_ms = escalate(settings, [f"agent-{number % 30}" for number in range(count)])
        with running(folder, settings, "referee") as [worker]:
            process = psutil.Process(worker.process.pid)
            marks = []
            for calls in (count // 10, count):
                wait_until(lambda calls=calls: len(server.requests) >= calls, timeout_s=900)
                marks.append((sum(process.cpu_times()[:2]), len(server.requests)))
            with closing(subscribe(settings, from_beginning=True, idle_timeout_s=120)) as verdicts:
                given = list(islice(verdicts, count))
    times = sorted(parse_time(v.timestamp) for v in given if v.verdict == "PASS" and v.cost.calls)
    if len(times) != count:
        sys.exit(f"only {len(times)} of {count} escalations got the judge's verdict")
    middle = times[count // 10 : -count // 10]
    (cpu_before, calls_before), (cpu_after, calls_after) = marks
    cpu_ms = 1000 * (cpu_after - cpu_before) / (calls_after - calls_before)
    # Slots are handed on in order, so each call takes over from the one CONCURRENCY calls before.
    calls_s = [request.at for request in server.requests]
    turns_s = [b - a for a, b in zip(calls_s, calls_s[CONCURRENCY:], strict=False)]
    idle_ms = 1000 * (median(turns_s) - JUDGE_S)
    return (len(middle) - 1) / (middle[-1] - middle[0]), idle_ms, cpu_ms, screening_ms, server.peak


def budget(address, folder):
    """A flood, then a quiet agent, then enough newcomers to use up whatever is left."""

    def every_fifth_fails(request):
        return Reply(status=503) if len(server.requests) % 5 == 0 else request.passes()

    limit = {"calls": BUDGET_CALLS, "burst": 1, "spot_check_share": 0, "period_s": 1e10}
    waves = [["loud"] * 600, ["quiet"] * QUIET_CASES, [f"new-{number}" for number in range(200)]]
    with JudgeServer(every_fifth_fails) as server, LocalRedis() as redis:
        settings = pipeline(address, judges=[server.judge()], budget=limit, hold_s=2)
        settings["redis_url"] = redis.url
        with (
            running(folder, settings, *["referee"] * 3) as workers,
            closing(subscribe(settings, idle_timeout_s=120)) as verdicts,
        ):
            wait_until(lambda: all(w.metric("remand_stream_partitions") for w in workers))
            judged = Counter()
            for wave in waves:
                escalate(settings, wave)
                judged.update(v.agent for v in islice(verdicts, len(wave)) if v.models)
            callers = sum(worker.metric("remand_judge_calls_total") > 0 for worker in workers)
        return len(server.requests), judged, callers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--escalations", type=int, default=5120)
    args = parser.parse_args()
    with broker_and_folder() as (address, folder):
        rate, idle_ms, cpu_ms, screening_ms, peak = throughput(address, folder, args.escalations)
        of_judge, times = rate * JUDGE_S / CONCURRENCY, cpu_ms / screening_ms
        share = max(of_judge, rate * cpu_ms / 1000)
        print(f"verdicts a second, one worker  {rate:7.1f}")
        print(f"share of what the judge allows {of_judge:7.1%}")
        print(f"share of that, or of one core  {share:7.1%}  at least {LEAST_SHARE:.0%}")
        print(f"median ms that a slot is idle  {idle_ms:7.1f}")
        print(f"worker CPU ms for each verdict {cpu_ms:7.2f}")
        print(f"times that of screening it     {times:7.1f}  at most {MAX_TIMES_SCREENING}")
        print(f"most calls at once             {peak:7d}  limit {CONCURRENCY}", flush=True)
        calls, judged, callers = budget(address, folder)
    print(f"calls by {callers} workers, retries too {calls:6d}  budget {BUDGET_CALLS}")
    print(f"judged for the flooding agent  {judged['loud']:7d}  of 600")
    print(f"judged for the quiet agent     {judged['quiet']:7d}  of {QUIET_CASES}")
    within_limits = peak <= CONCURRENCY and calls <= BUDGET_CALLS and times <= MAX_TIMES_SCREENING
    return int(not (share >= LEAST_SHARE and within_limits and judged["quiet"] == QUIET_CASES))


if __name__ == "__main__":
    sys.exit(main())
