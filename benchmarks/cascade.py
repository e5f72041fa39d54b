"""The default cascade through Kafka: its CPU against `remand review`, latency, and a second worker.

python -m benchmarks.cascade DATA_FOLDER [--parts cpu latency scaling]

Latency and scaling are wall-clock figures, so run this on a quiet machine.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil

from benchmarks.pipeline import Pipeline, peak_mb
from remand.lab.fit import thresholds
from remand.schemas.readers.files import read_rows
from remand.streams.local.kafka import LocalKafka

LEAST_EFFICIENCY = 0.85
LEAST_SCALING = 1.6
MAX_RULE_WAIT_MS = 500
LATENCY_RUN_S = 60
BACKLOG_ROWS, SCALING_ROUNDS = 40, 3
NO_CACHE = {"cache": {"enabled": False}}
REMAND = [sys.executable, "-m", "remand"]


def ruling(verdict):
    return verdict["verdict"], verdict["reason"], verdict["risk"]


def compare_cpu(broker, folder, path, rows):
    """The two sides run at once, to meet the same machine. Both count their start-up."""
    java, lines = psutil.Process(broker.process.pid), folder / "verdicts.jsonl"
    with Pipeline(broker.address, folder) as pipeline, lines.open("wb") as sink:
        broker_s = -sum(java.cpu_times()[:2])
        subprocess.run([*REMAND, "produce", path, "--config", pipeline.path], check=True)
        review = subprocess.Popen([*REMAND, "review", path], stdout=sink)
        pipeline.callback(review.kill)
        pipeline.start("laya", "referee")
        streamed = {v["verdict_id"]: v for v, _ in pipeline.collect(len(rows))}
        streamed_s, broker_s = pipeline.cpu_s(), broker_s + sum(java.cpu_times()[:2])
        memory = " and ".join(f"{peak_mb(worker.pid):.0f}" for worker in pipeline.workers)
        usage = os.wait4(review.pid, 0)[2]
    direct = [json.loads(line) for line in lines.read_bytes().splitlines()]
    direct_s = usage.ru_utime + usage.ru_stime
    escalated = sum(verdict["tier"] == "referee" for verdict in direct) / len(direct)
    same = sum(ruling(v) == ruling(streamed[v["verdict_id"]]) for v in direct)
    f1 = thresholds.f1(
        np.array([v["verdict"] != "PASS" for v in direct]),
        np.array([r["label"] == "FAIL" for r in rows]),
    )
    count, efficiency = len(direct), direct_s / streamed_s
    print(f"{len(streamed)} verdicts through Kafka; {same} equal those of `remand review`")
    print(f"The referee ruled on {escalated:.1%}, spot checks included")
    print(f"F1 {f1:.3f}, which flatters if the weights were fitted on this file")
    print(f"CPU ms an event: review {1000 * direct_s / count:.1f}", end=", ")
    print(f"workers {1000 * streamed_s / count:.1f}, broker {1000 * broker_s / count:.1f}")
    print(f"Through Kafka: {efficiency:.0%} of the events a CPU-second (target {LEAST_EFFICIENCY})")
    print(f"One core reviews {86_400 * count / streamed_s:,.0f} a day. Peak memory {memory} MB")
    return same == count and efficiency >= LEAST_EFFICIENCY


def shuffled(rows):
    """The file's tasks differ in cost, and are not spread evenly through it."""
    return random.Random(0).sample(rows, len(rows))


def backlog_rate(pipeline, rows, escalations):
    """Events a second, between the first and the last tenth of a backlog.

    Each partition gets all the rows. A short backlog is then as evenly shared as a long one is.
    """
    partitions = pipeline.config.stream.partitions
    for partition in range(partitions):
        pipeline.publish((row | {"id": f"{partition}-{row['id']}"} for row in rows), partition)
    times = [read_s for _, read_s in pipeline.collect(partitions * len(rows), escalations)]
    middle = times[len(times) // 10 : -len(times) // 10]
    return (len(middle) - 1) / (middle[-1] - middle[0])


def measure_latency(broker, folder, path, rows):
    """Each event with sources is paired with one without, which only the rules see."""
    rows = shuffled(rows)
    with Pipeline(broker.address, folder, **NO_CACHE) as pipeline:
        pipeline.start("laya", "referee")
        # The first backlog loads the models.
        backlog_rate(pipeline, rows[:20], escalations=False)
        rate = backlog_rate(pipeline, rows[20:120], escalations=False) / 2

        events = rows[120:][: int(rate * LATENCY_RUN_S)]
        gaps = np.random.default_rng(0).exponential(1 / rate, len(events))
        sent, found = {}, []
        for number, (event, due_s) in enumerate(
            zip(events, time.time() + gaps.cumsum(), strict=True)
        ):
            while (wait_s := due_s - time.time()) > 0:
                found += pipeline.poll(min(wait_s, 0.01))
            pair = [event | {"id": f"m{number}"}, {"id": f"r{number}", "output": event["output"]}]
            sent |= {each["id"]: time.time() for each in pair}
            pipeline.publish(pair)
        found += pipeline.collect(len(sent) - len(found))
    waits = defaultdict(list)
    for verdict, read_s in found:
        waits[verdict["tier"]].append(1000 * (read_s - sent[verdict["event_id"]]))
    print(
        f"From publish to a readable verdict, at {rate:.1f} sourced events a second (half of peak)"
    )
    for tier, times in waits.items():
        p50, p99 = np.percentile(times, [50, 99])
        print(f"  {tier:8}{len(times):6} verdicts   p50 {p50:6.0f} ms   p99 {p99:6.0f} ms")
    return np.percentile(waits["rules"], 99) <= MAX_RULE_WAIT_MS


def measure_scaling(broker, folder, path, rows):
    """One worker and two take turns on the same backlogs, so that both meet the same machine."""
    rows = shuffled(rows)
    with (
        Pipeline(broker.address, folder, **NO_CACHE) as one,
        Pipeline(broker.address, folder, **NO_CACHE) as two,
    ):
        one.start("laya")
        two.start("laya", "laya")
        # The first round only waits for the models to load and the partitions to be shared.
        backlogs = [rows[n * BACKLOG_ROWS :][:BACKLOG_ROWS] for n in range(1 + SCALING_ROUNDS)]
        rounds = [[backlog_rate(side, each, True) for side in (one, two)] for each in backlogs]
    rates = np.mean(rounds[1:], axis=0)
    gain = rates[1] / rates[0]
    print(f"Laya on a backlog: one worker {rates[0]:.1f} events a second, two {rates[1]:.1f}")
    print(f"The second gives {gain:.2f} times the throughput (target {LEAST_SCALING})")
    return gain >= LEAST_SCALING


PARTS = {"cpu": compare_cpu, "latency": measure_latency, "scaling": measure_scaling}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ragtruth.dev.jsonl.gz")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    path = args.data / "ragtruth.dev.jsonl.gz"
    rows = [json.loads(row.data) for row in read_rows(path)]
    with tempfile.TemporaryDirectory() as folder, LocalKafka(Path(folder, "kafka")) as broker:
        met = [PARTS[part](broker, Path(folder), path, rows) for part in args.parts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
