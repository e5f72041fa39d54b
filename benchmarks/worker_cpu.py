"""CPU for each 2 KB event over real Kafka: the Laya worker, against programs that only copy.

python -m benchmarks.worker_cpu

The worker runs `builtin:default` with no model, exactly once. Each program is warmed up, and then
they take turns at bursts of events. The figures are medians over those rounds.
"""

import sys
from contextlib import ExitStack
from statistics import median

from benchmarks.pipeline import RULES_ONLY, Pipeline, broker_and_folder
from benchmarks.plain_events import events

MAX_TIMES_BARE = 12
LEAST_FAUST_TIMES = 4
ROUNDS = 5
# Each program's title and burst. A slow one needs fewer events for the same precision.
PROGRAMS = {
    "laya": ("Laya worker, exactly once", 20_000),
    "bare": ("bare transactional copy loop", 20_000),
    "faust": ("Faust agent that only copies", 2000),
}


def start(pipeline, name, address, folder):
    if name == "laya":
        pipeline.start("laya")
    else:
        topics = pipeline.config.topics.outputs, pipeline.config.topics.verdicts
        pipeline.start_module("benchmarks.copiers", name, address, *topics, folder)


def main():
    batch, costs_us = events(20_000), {name: [] for name in PROGRAMS}
    with broker_and_folder() as (address, folder), ExitStack() as stack:
        pipelines = {}
        for name in PROGRAMS:
            # Uncompressed, because Faust would need a further package to read lz4.
            pipelines[name] = stack.enter_context(Pipeline(address, folder, "none", **RULES_ONLY))
            start(pipelines[name], name, address, folder)
            pipelines[name].cpu_for(batch[:2000])
        for _ in range(ROUNDS):
            for name, (_, count) in PROGRAMS.items():
                costs_us[name].append(1e6 * pipelines[name].cpu_for(batch[:count])[0] / count)
    for name, (title, _) in PROGRAMS.items():
        print(f"{title:32}{median(costs_us[name]):8.0f} µs")

    def ratio(first, second):
        return median(a / b for a, b in zip(costs_us[first], costs_us[second], strict=True))

    over_bare, faust = ratio("laya", "bare"), ratio("faust", "laya")
    print(f"The worker takes {over_bare:.1f} times the bare loop's CPU (at most {MAX_TIMES_BARE})")
    print(f"Faust takes {faust:.1f} times the worker's (at least {LEAST_FAUST_TIMES})")
    return over_bare > MAX_TIMES_BARE or faust < LEAST_FAUST_TIMES


if __name__ == "__main__":
    sys.exit(main())
