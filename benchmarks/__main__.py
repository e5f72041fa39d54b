"""Run the benchmarks one after another, each in a process of its own.

python -m benchmarks [DATA_FOLDER]

Those that need the public sets of docs/model-card.md run only if their folder is given. The soak
and the chaos run are commands of their own.
"""

import argparse
import subprocess
import sys
import time

SELF_CONTAINED = (
    *("worker_cpu", "publish", "rules_cost", "rules_peers", "judge_throughput", "growth"),
    *("interval_coverage", "audit_lookup", "edge_memory", "masking"),
)
ON_DATA = (
    "learning",
    *("cascade", "overload", "review_cpu", "turns", "accuracy", "arbitration", "graphs"),
    "rules_accuracy",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    data = parser.parse_args().data
    runs = [[name] for name in SELF_CONTAINED] + [[name, data] for name in ON_DATA if data]
    missed = []
    for name, *arguments in runs:
        print(f"\n== {name}", flush=True)
        started_s = time.monotonic()
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode:
            missed.append(name)
        print(f"({time.monotonic() - started_s:.0f} s)", flush=True)
    if not data:
        print(f"\nNot run, for want of a data folder: {', '.join(ON_DATA)}")
    print(f"\nMissed a target or failed: {', '.join(missed) or 'none'}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
