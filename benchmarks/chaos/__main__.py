"""Stream records through a three-broker cluster under faults, then count the outcomes.

python -m benchmarks.chaos [--short] [--seed N] [--no-transactions]

The seed fixes the traffic and the order of the faults, but not the timing of the processes.
"""

import argparse
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from benchmarks.chaos.checker import Checker
from benchmarks.chaos.faults import FAULTS, SESSION_S, TRANSACTION_S, plan
from benchmarks.chaos.stack import Stack, wait_for
from benchmarks.chaos.traffic import feed

WORKERS = ("laya", "laya", "laya", "referee", "referee", "corrector", "corrector", "cache")
# Shorter than the defaults, so that a hundred faults fit in ten minutes.
KAFKA = {
    "session.timeout.ms": SESSION_S * 1000,
    "transaction.timeout.ms": TRANSACTION_S * 1000,
    "topic.metadata.refresh.interval.ms": 3000,
}
# Records, faults, and seconds between faults.
FULL, SHORT = (100_000, 117, 3.5), (5000, 13, 2.0)
QUIET_S = 120


def inflict(name, draw, stack, over):
    """A fault that finds no victim tries again while there is traffic."""
    while not FAULTS[name](stack, draw):
        if over.wait(2):
            return None
    return name


def storm(stack, seed, records, faults, gap_s):
    """Returns the number of records acknowledged, and the faults that struck."""
    topic, stop, over = stack.config.topics.outputs, threading.Event(), threading.Event()
    with ThreadPoolExecutor(faults + 1) as pool:
        try:
            fed = pool.submit(feed, stack.address, topic, records, seed, (faults + 4) * gap_s, stop)
            blows = []
            for name, draw in islice(plan(seed), faults):
                time.sleep(gap_s)
                blows.append(pool.submit(inflict, name, draw, stack, over))
                if len(blows) % 13 == 0:
                    print(f"{len(blows)} of {faults} faults begun", file=sys.stderr)
            acknowledged = fed.result()
        finally:
            stop.set()
            over.set()
        return acknowledged, Counter(filter(None, (blow.result() for blow in blows)))


def settle(checker):
    """Wait until nothing is missing, or until nothing has come for a long time."""
    missing, changed_s = None, time.monotonic()
    while missing != 0 and time.monotonic() - changed_s < QUIET_S:
        time.sleep(1)
        checker.catch_up()
        found = checker.findings()
        if (now := found["lost"] + found["failed events with no ended chain"]) != missing:
            missing, changed_s = now, time.monotonic()


def run(folder, args):
    records, faults, gap_s = SHORT if args.short else FULL
    with Stack(folder, args.seed, 3, KAFKA, not args.no_transactions) as stack:
        stack.start()
        for name in WORKERS:
            stack.hire(name)
        wait_for(lambda: all("reading" in w.log.read_text() for w in stack.workers), 120)
        acknowledged, struck = storm(stack, args.seed, records, faults, gap_s)
        checker = Checker(stack.address, stack.config.topic_prefix)
        stack.callback(checker.close)
        settle(checker)
        crashed = stack.crashed()
        hung = stack.dismiss(*(worker for worker in stack.workers if not worker.ended))
        # A late duplicate could still lie behind a transaction that has yet to time out.
        time.sleep(TRANSACTION_S + 2)
        checker.catch_up()

    findings = checker.findings()
    findings["records not on the topic once"] = abs(records - acknowledged) + abs(
        records + checker.attempts - len(checker.inputs)
    )
    findings["workers that crashed or hung"] = len(crashed) + len(hung)
    rows = {"records": len(checker.inputs), **{f"  {k}": n for k, n in checker.tiers.items()}}
    rows |= {"  attempts among them": checker.attempts, "correction chains": len(checker.ends)}
    rows |= {"  with a passed attempt": len(checker.passed_attempts), "faults": struck.total()}
    rows |= {f"  {name}": struck[name] for name in FAULTS}
    for name, count in (rows | findings).items():
        print(f"{name:38}{count:>8,}")
    enough = args.short or (struck.total() >= 100 and len(struck) == len(FAULTS))
    if not enough or not struck:
        print("Too few faults struck to prove anything.")
    return enough and struck and not any(findings.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="5,000 records and each fault once")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-transactions", action="store_true", help="this run should fail")
    folder, started_s = Path(tempfile.mkdtemp(prefix="remand-chaos-")), time.monotonic()
    held = run(folder, parser.parse_args())
    print(f"{'Held' if held else 'FAILED'}, in {time.monotonic() - started_s:.0f} s.")
    if held:
        shutil.rmtree(folder)
    else:
        print(f"Logs and the brokers' data are in {folder}")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
