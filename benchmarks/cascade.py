"""The default cascade through Kafka: outputs a day for each core, latency, and a second worker.

python -m benchmarks.cascade DATA_FOLDER [--parts cpu latency scaling] [--events N]

The cache is off, so that every event is reviewed. Latency and scaling are wall-clock figures, so
run this on a quiet machine.
"""

import argparse
import sys
import time
from collections import defaultdict
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from benchmarks.pipeline import NO_CACHE, Pipeline, broker_and_folder, peak_mb
from benchmarks.public_events import agent_turns, ragtruth
from remand import Reviewer
from remand.streams.clients import connect
from tests.support.wait import wait_until

MAX_TIMES_DIRECT = 1.5
LEAST_SCALING = 1.25
MAX_RULE_WAIT_MS = 600

ruling = itemgetter("verdict", "reason", "risk")


def compare_cpu(address, folder, data, count):
    """A `Reviewer` here reviews the same events at the same time, to meet the same machine."""
    traffic = {"RAGTruth": ragtruth(data)[:count], "agents' turns": agent_turns(data, 2 * count)}
    holds = True
    with Pipeline(address, folder, **NO_CACHE) as pipeline, Reviewer(NO_CACHE) as reviewer:
        pipeline.start("laya", "referee")
        reviewer.warm_up()
        for event in pipeline.warm_up():
            reviewer.review(event)
        for name, events in traffic.items():
            streamed_s, direct_s = -pipeline.cpu_s(), -time.process_time()
            pipeline.publish(events)
            direct = [reviewer.review(event) for event in events]
            direct_s += time.process_time()
            streamed = {v["verdict_id"]: v for v, _ in pipeline.collect(len(events))}
            streamed_s += pipeline.cpu_s()
            same = sum(
                (v.verdict, v.reason, v.risk) == ruling(streamed[v.verdict_id]) for v in direct
            )
            escalated = np.mean([verdict.tier == "referee" for verdict in direct])
            print(
                f"{name}: {86_400 * len(events) / streamed_s:,.0f} outputs a day for each core. "
                f"Both workers take {1000 * streamed_s / len(events):.0f} ms an event, "
                f"{streamed_s / direct_s:.2f} times a Reviewer's CPU (at most {MAX_TIMES_DIRECT}). "
                f"{same} of {len(events)} verdicts are equal; {escalated:.0%} are the referee's.",
                flush=True,
            )
            holds &= same == len(events) and streamed_s <= MAX_TIMES_DIRECT * direct_s
        laya_mb, referee_mb = (peak_mb(worker.pid) for worker in pipeline.workers)
    print(f"Peak memory: Laya {laya_mb:.0f} MB, referee {referee_mb:.0f} MB")
    return holds


def measure_latency(address, folder, data, count):
    """Each event with sources is paired with one without, which only the rules see."""
    rows, waits = ragtruth(data), defaultdict(list)
    with Pipeline(address, folder, **NO_CACHE) as pipeline:
        pipeline.start("laya", "referee")
        pipeline.warm_up()
        rate = 0.5 * 20 / pipeline.cpu_for(rows[-20:])[0]
        pairs = [[row, {"id": f"r-{row['id']}", "output": row["output"]}] for row in rows[:count]]
        for verdict, wait_ms in pipeline.waits_ms(pairs, rate):
            waits[verdict["tier"]].append(wait_ms)
    print(f"From publish to a readable verdict, at {rate:.1f} events with sources a second")
    for tier, times in waits.items():
        p50, p99 = np.percentile(times, [50, 99])
        print(f"  {tier:8}{len(times):6} verdicts   p50 {p50:6.0f} ms   p99 {p99:6.0f} ms")
    return np.percentile(waits["rules"], 99) <= MAX_RULE_WAIT_MS


def await_even_shares(pipeline):
    admin, group = connect(pipeline.config)[0], f"{pipeline.config.topic_prefix}.laya"
    workers = len(pipeline.workers)
    share = pipeline.config.stream.partitions // workers

    def is_even():
        members = admin.describe_consumer_groups([group])[group].result().members
        return [len(m.assignment.topic_partitions) for m in members] == [share] * workers

    pipeline.cpu_for([{"id": "first", "output": "The group exists once this has its verdict."}])
    wait_until(is_even, timeout_s=300, interval_s=0.2)


def drain_s(pipeline, rows):
    """Each partition gets all the rows, so that a short backlog is shared as a long one is."""
    partitions, started_s = pipeline.config.stream.partitions, time.time()
    for partition in range(partitions):
        pipeline.publish((row | {"id": f"{partition}-{row['id']}"} for row in rows), partition)
    return pipeline.collect(partitions * len(rows), escalations=True)[-1][1] - started_s


def measure_scaling(address, folder, data, count):
    """One worker and two take turns on the same backlogs, so that both meet the same machine."""
    rows = iter(ragtruth(data))
    with Pipeline(address, folder, **NO_CACHE) as one, Pipeline(address, folder, **NO_CACHE) as two:
        one.start("laya")
        two.start("laya", "laya")
        for side in (one, two):
            await_even_shares(side)
        size = max(count // 12, 1)
        backlogs = [list(islice(rows, size)) for _ in range(2)]
        times_s = np.sum(
            [[drain_s(side, each) for side in (one, two)] for each in backlogs], axis=0
        )
        rates = 2 * size * one.config.stream.partitions / times_s
    gain = rates[1] / rates[0]
    print(f"Laya on a backlog: one worker {rates[0]:.1f} events a second, two {rates[1]:.1f}")
    print(f"The second gives {gain:.2f} times the throughput (at least {LEAST_SCALING})")
    return gain >= LEAST_SCALING


PARTS = {"cpu": compare_cpu, "latency": measure_latency, "scaling": measure_scaling}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--events", type=int, default=100, help="of RAGTruth, for each part")
    args = parser.parse_args()
    with broker_and_folder() as (address, folder):
        holds = [PARTS[part](address, folder, args.data, args.events) for part in args.parts]
    return not all(holds)


if __name__ == "__main__":
    sys.exit(main())
