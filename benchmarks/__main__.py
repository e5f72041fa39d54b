"""Run the benchmarks one after another, each in a process of its own.

python -m benchmarks [DATA_FOLDER] [--only NAME ...]

Each fails if a figure is past its limit. Those that need the public sets of docs/model-card.md run
only if their folder is given. `rules_peers` installs other projects, so it runs only when named.
The soak and the chaos run are commands of their own.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

SELF_CONTAINED = (
    *("worker_cpu", "publish", "judge_throughput", "quota", "rules_cost", "growth", "edge_memory"),
    *("audit_lookup", "console_pages", "interval_coverage", "regressions", "hard_cases"),
)
ON_DATA = (
    *("cascade", "overload", "rules_accuracy", "graphs"),
    *("review_cpu", "turns", "accuracy", "arbitration", "learning"),
)
ON_REQUEST = ("rules_peers",)


def machine():
    """Linux only, as the memory figures are. VNNI instructions speed up the encoder."""
    info = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", info)
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()} "
        f"{'with' if 'vnni' in info else 'without'} VNNI, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, Python {platform.python_version()}, "
        f"load average {os.getloadavg()[0]:.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    every = (*SELF_CONTAINED, *ON_DATA, *ON_REQUEST)
    parser.add_argument("--only", nargs="+", choices=every, metavar="NAME", help=", ".join(every))
    args = parser.parse_args()
    if args.data and not args.data.is_dir():
        parser.error(f"{args.data} is no folder")
    names = args.only or (*SELF_CONTAINED, *(ON_DATA if args.data else ()))
    if not args.data and (needy := [name for name in names if name in ON_DATA]):
        parser.error(f"{needy[0]} needs DATA_FOLDER, which goes before --only")
    print(f"Machine: {machine()}")
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", *[args.data] * (name in ON_DATA)]
        started_s = time.monotonic()
        if subprocess.run(command).returncode:
            failed.append(name)
        outcome = "FAILED" if name in failed else "passed"
        print(f"({outcome}, in {time.monotonic() - started_s:.0f} s)", flush=True)
    if not args.data and not args.only:
        print(f"\nNot run, for want of a data folder: {', '.join(ON_DATA)}")
    print(f"\nFailed: {', '.join(failed) or 'none'}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
