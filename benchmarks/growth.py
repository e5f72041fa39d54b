"""Time and memory at ten times the usual sizes, and refusals at the limits under a memory cap.

python -m benchmarks.growth
"""

import json
import random
import resource
import subprocess
import sys
import time
import tracemalloc

import remand
from benchmarks.pipeline import RULES_ONLY, Pipeline, broker_and_folder, peak_mb
from benchmarks.plain_events import VOCABULARY, events

# Ten times the input may cost ten times as much, and more for noise. A square would be 100.
MAX_GROWTH = 20
MAX_REFUSAL_COST = 3
MEMORY_CAP_BYTES = 1024**3
PAST_A_LIMIT = {
    "event_bytes": lambda: json.dumps({"output": "x" * 200_000_000}),
    "nesting": lambda: '{"output": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}",
    "candidates": lambda: json.dumps({"candidates": [{"output": "x"}] * 100_000}),
    "sources": lambda: json.dumps({"output": "x", "sources": ["x"] * 500_000}),
}


def review_cost(reviewer, output_sentences, source_sentences, repeats=3):
    """CPU ms for one event through both tiers, and the most MB that Python held for it."""
    draw = random.Random(f"{output_sentences} {source_sentences}")

    def event():
        def prose(count):
            return " ".join(
                " ".join(draw.choices(VOCABULARY.split(), k=15)).capitalize() + "."
                for _ in range(count)
            )

        return {"output": prose(output_sentences), "sources": [prose(source_sentences)]}

    batch = [event() for _ in range(repeats)]
    started_s = time.process_time()
    for each in batch:
        reviewer.review(each)
    cpu_ms = 1000 * (time.process_time() - started_s) / repeats
    tracemalloc.start()
    reviewer.review(event())
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return cpu_ms, peak


def backlog_cost(address, folder, count):
    """CPU ms beyond start-up, and peak MB, of a worker that finds this many events waiting."""
    with Pipeline(address, folder, **RULES_ONLY) as pipeline:
        batch = events(1000)
        for chunk in range(0, count, 1000):
            pipeline.publish(event | {"id": f"{chunk}-{event['id']}"} for event in batch)
        pipeline.start("laya")
        early = len(pipeline.collect(1))
        before_s = pipeline.cpu_s()
        pipeline.collect(count - early)
        cpu_ms = 1000 * (pipeline.cpu_s() - before_s) * count / (count - early)
        return cpu_ms, peak_mb(pipeline.workers[0].pid)


def report(name, usual, larger):
    time_ratio, memory_ratio = (b / a for a, b in zip(usual, larger, strict=True))
    print(f"{name:26} CPU {usual[0]:7.0f} to {larger[0]:7.0f} ms, x{time_ratio:4.1f}", end="   ")
    print(f"memory {usual[1]:6.1f} to {larger[1]:6.1f} MB, x{memory_ratio:4.1f}", flush=True)
    return max(time_ratio, memory_ratio) <= MAX_GROWTH


def capped_review(folder, text):
    """What `remand review` says of the record, and its CPU seconds."""
    (path := folder / "event.jsonl").write_text(text + "\n")
    (config := folder / "none.yaml").write_text("policy: {laya: {backend: none}}")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, "-m", "remand", "review", path, "--config", config],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES,) * 2),
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def refusals(folder):
    met, usual_s = [], capped_review(folder, '{"output": "x"}')[1]
    for limit, record in PAST_A_LIMIT.items():
        done, cpu_s = capped_review(folder, record())
        named = done.returncode == 1 and limit in done.stderr
        verdict = "refused by name" if named else f"NOT REFUSED: {done.stderr[-200:]}"
        print(f"past {limit:12} {verdict}, in {cpu_s / usual_s:.2f} times a one-word review's CPU")
        met.append(named and cpu_s <= MAX_REFUSAL_COST * usual_s)
    return met


def main():
    # Every event escalates, so that both tiers are measured at every size.
    policy = {"laya": {"pass_below": 0, "fail_above": 1}}
    with remand.Reviewer({"policy": policy}) as reviewer:
        review_cost(reviewer, 2, 2)
        usual, larger = review_cost(reviewer, 8, 30), review_cost(reviewer, 80, 300)
        met = [
            report("output x10", usual, review_cost(reviewer, 80, 30)),
            report("source x10", usual, review_cost(reviewer, 8, 300)),
            report("both x10", usual, larger),
            report("both x10 again", larger, review_cost(reviewer, 800, 3000, repeats=1)),
        ]
    with broker_and_folder() as (address, folder):
        costs = [backlog_cost(address, folder, count) for count in (10_000, 100_000)]
        met += [report("backlog x10", *costs), *refusals(folder)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
