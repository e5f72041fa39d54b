"""What heavy events cost, and what they do to the workers' memory and to other agents.

python -m benchmarks.overload DATA_FOLDER [--parts cost memory latency] [--events N]

Both tiers run with the default config, less the cache. Latency is a wall-clock figure, so run this
on a quiet machine.
"""

import argparse
import itertools
import random
import sys
from pathlib import Path

import numpy as np

from benchmarks import heavy_events
from benchmarks.pipeline import NO_CACHE, Pipeline, broker_and_folder, peak_mb
from benchmarks.public_events import ragtruth

MAX_COST = 150
MAX_MEMORY_MB = 1100
MAX_SLOWDOWN = 5
SIZES = (400_000, heavy_events.LIMIT_BYTES)
# The share of one core that the other agents' events take.
LOAD = 0.35
# Of fewer than a hundred events, the p99 would be the slowest one.
PASSES = 2
# More than a worker has room for, so that the heavy agent's backlog reaches back into Kafka.
HEAVY_BACKLOG = 24


class Tiers:
    """Both workers, warmed up, and what an average RAGTruth event costs them."""

    def __init__(self, pipeline, usual):
        self.pipeline, self.usual = pipeline, usual
        self._draw, self._numbers = random.Random(1), itertools.count()
        pipeline.start("laya", "referee")
        pipeline.warm_up()
        self.usual_s = pipeline.cpu_for(usual)[0] / len(usual)
        print(f"An average RAGTruth event: {1000 * self.usual_s:.0f} ms of CPU", flush=True)

    def heavy(self, kind, size):
        return self.renamed(kind(self._draw, size) | {"agent": "heavy"})

    def renamed(self, event):
        return event | {"id": f"event-{next(self._numbers)}"}

    def memory_holds(self):
        peaks = [peak_mb(worker.pid) for worker in self.pipeline.workers]
        print(f"Peak memory so far: Laya {peaks[0]:.0f} MB, referee {peaks[1]:.0f} MB", flush=True)
        return max(peaks) < MAX_MEMORY_MB


def cost(tiers):
    ratios = []
    for kind in heavy_events.KINDS:
        cpu_s, [verdict] = tiers.pipeline.cpu_for([tiers.heavy(kind, SIZES[-1])])
        ratios.append(cpu_s / tiers.usual_s)
        print(
            f"{kind.__name__:13}4 MB {cpu_s:6.1f} s, x{ratios[-1]:4.0f}   "
            f"{verdict['verdict']} {verdict['reason']}, {len(verdict['unreviewed'])} unreviewed",
            flush=True,
        )
    print(f"The dearest costs {max(ratios):.0f} average events (at most {MAX_COST})")
    return tiers.memory_holds() and max(ratios) <= MAX_COST


def memory(tiers):
    print(f"A backlog of {HEAVY_BACKLOG} events of 500 KB, each with three candidates")
    backlog = [tiers.heavy(heavy_events.long_answers, 500_000) for _ in range(HEAVY_BACKLOG)]
    tiers.pipeline.cpu_for(backlog)
    return tiers.memory_holds()


def latency(tiers):
    kinds = [tiers.heavy(kind, size) for size in SIZES for kind in heavy_events.KINDS]
    flood, p99s = map(tiers.renamed, itertools.cycle(kinds)), []

    def send_heavy():
        tiers.pipeline.publish([next(flood)])

    for name, backlog in (("alone", 0), ("beside the heavy agent", HEAVY_BACKLOG)):
        for _ in range(backlog):
            send_heavy()
        singles = [[tiers.renamed(event)] for event in tiers.usual * PASSES]
        timed = tiers.pipeline.waits_ms(singles, LOAD / tiers.usual_s, on_other=send_heavy)
        p50, p99 = np.percentile([wait_ms for _, wait_ms in timed], [50, 99])
        print(f"{len(timed)} events {name:23} p50 {p50:6.0f} ms   p99 {p99:6.0f} ms", flush=True)
        p99s.append(p99)
    print(f"The p99 is {p99s[1] / p99s[0]:.1f} times as long (at most {MAX_SLOWDOWN})")
    return tiers.memory_holds() and p99s[1] <= MAX_SLOWDOWN * p99s[0]


# Latency comes last, since it leaves the heavy agent's backlog behind.
PARTS = {"cost": cost, "memory": memory, "latency": latency}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--events", type=int, default=80, help="of RAGTruth, to compare with")
    args = parser.parse_args()
    with broker_and_folder() as (address, folder), Pipeline(address, folder, **NO_CACHE) as both:
        tiers = Tiers(both, ragtruth(args.data)[: args.events])
        holds = [part(tiers) for name, part in PARTS.items() if name in args.parts]
    return not all(holds)


if __name__ == "__main__":
    sys.exit(main())
