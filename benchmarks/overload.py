"""What heavy events cost, what they do to other agents, and a backlog under a quota.

python -m benchmarks.overload DATA_FOLDER [--parts cost memory latency quota] [--small]

Both tiers run with the default config, less the cache. Latency is a wall-clock figure, so run this
on a quiet machine.
"""

import argparse
import base64
import itertools
import json
import random
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks import heavy_events
from benchmarks.cascade import NO_CACHE, shuffled
from benchmarks.pipeline import Pipeline, peak_mb
from benchmarks.quota import QUOTA_BYTES_PER_S, quota
from remand.schemas.readers.files import read_rows
from remand.streams.local.kafka import LocalKafka

MAX_COST = 150
MAX_MEMORY_MB = 1024
MAX_SLOWDOWN = 5
LEAST_SHARE_OF_QUOTA = 0.5
SIZES = (400_000, 850_000, heavy_events.LIMIT_BYTES)
# The share of one core that the other agents' events take.
LOAD = 0.2
# More than a worker has room for, so that the heavy agent's backlog reaches back into Kafka.
HEAVY_BACKLOG = 24


class Tiers:
    """Both workers, warmed up, and what an average RAGTruth event costs them."""

    def __init__(self, pipeline, rows, small):
        self.pipeline, self.small, self.draw = pipeline, small, random.Random(1)
        self._rows, self._numbers = itertools.cycle(shuffled(rows)), itertools.count()
        pipeline.start("laya", "referee")
        self.cpu_for([*self.usual(10), self.heavy(heavy_events.long_answers, 5000)])
        count = 60 if small else 300
        self.usual_s = self.cpu_for(self.usual(count))[0] / count
        print(f"An average RAGTruth event: {1000 * self.usual_s:.0f} ms of CPU", flush=True)

    def usual(self, count):
        rows = itertools.islice(self._rows, count)
        named = ((row, next(self._numbers)) for row in rows)
        return [row | {"id": f"usual-{n}", "agent": f"agent-{n % 30}"} for row, n in named]

    def heavy(self, kind, size):
        return kind(self.draw, size) | {"id": f"heavy-{next(self._numbers)}", "agent": "heavy"}

    def cpu_for(self, events):
        before_s = self.pipeline.cpu_s()
        self.pipeline.publish(events)
        verdicts = [verdict for verdict, _ in self.pipeline.collect(len(events))]
        return self.pipeline.cpu_s() - before_s, verdicts

    def memory_holds(self):
        peaks = [peak_mb(worker.pid) for worker in self.pipeline.workers]
        print(f"Peak memory so far: Laya {peaks[0]:.0f} MB, referee {peaks[1]:.0f} MB", flush=True)
        return max(peaks) < MAX_MEMORY_MB


def cost(tiers):
    ratios = []
    for kind, size in itertools.product(heavy_events.KINDS, SIZES[-1:] if tiers.small else SIZES):
        cpu_s, [verdict] = tiers.cpu_for([tiers.heavy(kind, size)])
        ratios.append(cpu_s / tiers.usual_s)
        print(
            f"{kind.__name__:13}{size / 1e6:4.1f} MB {cpu_s:6.1f} s, x{ratios[-1]:4.0f}   "
            f"{verdict['verdict']} {verdict['reason']}, {len(verdict['unreviewed'])} unreviewed",
            flush=True,
        )
    return tiers.memory_holds() and max(ratios) <= MAX_COST


def memory(tiers):
    count = 8 if tiers.small else HEAVY_BACKLOG
    print(f"A backlog of {count} events of 500 KB, each with three candidates")
    tiers.cpu_for([tiers.heavy(heavy_events.long_answers, 500_000) for _ in range(count)])
    return tiers.memory_holds()


def waits_ms(tiers, events, heavy):
    """How long each event's verdict took. `heavy` is sent over and over meanwhile."""
    pipeline, sent, waits, numbers = tiers.pipeline, {}, [], itertools.count()

    def send_heavy():
        number = next(numbers)
        pipeline.publish([heavy[number % len(heavy)] | {"id": f"flood-{number}"}])

    def hear(timeout_s):
        for verdict, read_s in pipeline.poll(timeout_s):
            if verdict["agent"] == "heavy":
                send_heavy()
            else:
                waits.append(1000 * (read_s - sent[verdict["event_id"]]))

    for _ in range(HEAVY_BACKLOG if heavy else 0):
        send_heavy()
    gaps = np.random.default_rng(0).exponential(tiers.usual_s / LOAD, len(events))
    for event, due_s in zip(events, time.time() + 1 + gaps.cumsum(), strict=True):
        while (left_s := due_s - time.time()) > 0:
            hear(min(left_s, 0.01))
        sent[event["id"]] = time.time()
        pipeline.publish([event])
    while len(waits) < len(events):
        hear(0.01)
    return np.percentile(waits, [50, 99])


def latency(tiers):
    events = tiers.usual(80 if tiers.small else 500)
    heavy = [tiers.heavy(kind, size) for size in SIZES[::-2] for kind in heavy_events.KINDS]
    quiet = waits_ms(tiers, events, [])
    flooded = waits_ms(tiers, [event | {"id": f"again-{event['id']}"} for event in events], heavy)
    for name, (p50, p99) in (("alone", quiet), ("beside the heavy agent", flooded)):
        print(f"{len(events)} events {name:23} p50 {p50:6.0f} ms   p99 {p99:6.0f} ms")
    print(f"The p99 is {flooded[1] / quiet[1]:.1f} times as long (at most {MAX_SLOWDOWN})")
    return tiers.memory_holds() and flooded[1] <= MAX_SLOWDOWN * quiet[1]


def drain_under_quota(address, folder, count=600, size=50_000):
    """Each event fails a rule, so its verdict holds it."""
    draw = random.Random(1)
    with Pipeline(address, folder, policy={"laya": {"backend": "none"}}) as pipeline:
        pages = (base64.b85encode(draw.randbytes(size * 4 // 5)).decode() for _ in range(count))
        pipeline.publish({"id": str(n), "output": "", "query": p} for n, p in enumerate(pages))
        with quota(address, pipeline.config.kafka["client.id"]):
            pipeline.start("laya")
            found = pipeline.collect(count)
    took_s = found[-1][1] - found[0][1]
    share = sum(len(json.dumps(verdict)) for verdict, _ in found) / took_s / QUOTA_BYTES_PER_S
    distinct = len({verdict["event_id"] for verdict, _ in found})
    print(f"{distinct} of {count} verdicts in {took_s:.0f} s, at {share:.0%} of a 512 KiB/s quota")
    return distinct == len(found) == count and share >= LEAST_SHARE_OF_QUOTA


# Latency comes last, since it leaves the heavy agent's backlog behind.
PARTS = {"cost": cost, "memory": memory, "latency": latency}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ragtruth.dev.jsonl.gz")
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "quota"], default=[*PARTS, "quota"])
    parser.add_argument("--small", action="store_true", help="fewer events, and the largest size")
    parser.add_argument("--kafka", metavar="ADDRESS", help="a test broker that is already running")
    args, met = parser.parse_args(), []
    rows = [json.loads(row.data) for row in read_rows(args.data / "ragtruth.dev.jsonl.gz")]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = args.kafka or stack.enter_context(LocalKafka(folder / "kafka")).address
        if "quota" in args.parts:
            met.append(drain_under_quota(address, folder))
        if parts := [part for name, part in PARTS.items() if name in args.parts]:
            pipeline = stack.enter_context(Pipeline(address, folder, **NO_CACHE))
            tiers = Tiers(pipeline, rows, args.small)
            met += [part(tiers) for part in parts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
