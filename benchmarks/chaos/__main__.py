"""Stream records through a three-broker cluster under faults, then count the outcomes.

python -m benchmarks.chaos [--short] [--network] [--model] [--only WORD ...] [--records N]
    [--small] [--seed N] [--no-transactions]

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
from benchmarks.chaos.network import Network
from benchmarks.chaos.pressure import COSTLY, NETWORK, PRESSURE
from benchmarks.chaos.stack import Stack, wait_for
from benchmarks.chaos.traffic import feed
from remand.programs import conda_prefix
from remand.schemas.config.laya import LayaSettings
from remand.streams.local.jars import kafka_jars
from remand.workers.review.scoring.loading import load_scorer
from tests.support.database_fixtures import Postgres

WORKERS = ("laya", "laya", "laya", "referee", "referee", "corrector", "corrector", "cache")
# Shorter than the defaults, so that a hundred faults fit in ten minutes.
KAFKA = {
    "session.timeout.ms": SESSION_S * 1000,
    "transaction.timeout.ms": TRANSACTION_S * 1000,
    "topic.metadata.refresh.interval.ms": 3000,
}
# Records, faults, and seconds between faults. A short run has each fault once.
FULL, SHORT = (100_000, 119, 3.5), (5000, None, 2.0)
QUIET_S = 120
ALL_FAULTS = FAULTS | PRESSURE | NETWORK


def inflict(name, draw, stack, over):
    """A fault that finds no victim tries again while there is traffic."""
    while not ALL_FAULTS[name](stack, draw):
        if over.wait(2):
            return None
    return name


def storm(stack, seed, names, records, faults, gap_s):
    """Returns the number of records acknowledged, and the faults that struck."""
    topic, stop, over = stack.config.topics.outputs, threading.Event(), threading.Event()
    with ThreadPoolExecutor(faults + 1) as pool:
        try:
            fed = pool.submit(feed, stack.address, topic, records, seed, (faults + 4) * gap_s, stop)
            blows = []
            for name, draw in islice(plan(seed, names, COSTLY), faults):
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


def chosen_faults(args):
    if args.only:
        return [name for name in ALL_FAULTS if any(word in name for word in args.only)]
    return [*FAULTS, *([] if args.short else PRESSURE), *(NETWORK if args.network else [])]


def equip(stack, names, model):
    """All that has to be fetched comes first, since the test network has no way out."""
    kafka_jars()
    conda_prefix("redis-server")
    if model:
        stack.backend = LayaSettings().backend
        load_scorer(LayaSettings()).warm_up()
    if "PostgreSQL stopped" in names:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.postgres = Postgres(folder)
        with (folder / "data" / "pg_hba.conf").open("a") as access:
            access.write("host all all 127.0.0.0/8 trust\n")
    if NETWORK.keys() & names:
        stack.hosts = stack.enter_context(Network(stack.folder)).hosts


def supervise(stack, settled):
    while not settled.wait(0.5):
        stack.replace_killed()


def run(folder, args):
    names, settled = chosen_faults(args), threading.Event()
    records, faults, gap_s = SHORT if args.short else FULL
    if args.short:
        faults = len(names) + any(name.startswith("SIGSTOP") for name in names)
    records = args.records or records
    with Stack(folder, args.seed, 1 if args.small else 3, KAFKA, not args.no_transactions) as stack:
        equip(stack, names, args.model)
        stack.start()
        stack.callback(settled.set)
        threading.Thread(target=supervise, args=(stack, settled), daemon=True).start()
        for name in dict.fromkeys(WORKERS) if args.small else WORKERS:
            stack.hire(name)
        wait_for(lambda: all("reading" in w.log.read_text() for w in stack.workers), 120)
        acknowledged, struck = storm(stack, args.seed, names, records, faults, gap_s)
        checker = Checker(stack.address, stack.config.topic_prefix)
        stack.callback(checker.close)
        settle(checker)
        settled.set()
        crashed = stack.crashed()
        hung = stack.dismiss(*(worker for worker in stack.workers if not worker.ended))
        # A late duplicate could still lie behind a transaction that has yet to time out.
        time.sleep(TRANSACTION_S + 2)
        checker.catch_up()

    findings = checker.findings()
    findings["records not on the topic once"] = abs(records - acknowledged) + abs(
        records + stack.injected.total() + checker.attempts - len(checker.inputs)
    )
    findings["killers not set aside"] = max(0, stack.injected["killer"] - len(checker.blamed))
    findings["workers that crashed or hung"] = len(crashed) + len(hung)
    rows = {"records": len(checker.inputs), **{f"  {k}": n for k, n in checker.tiers.items()}}
    rows |= {"  attempts among them": checker.attempts, "correction chains": len(checker.ends)}
    rows |= {"  with a passed attempt": len(checker.passed_attempts), "faults": struck.total()}
    rows |= {f"  {name}": struck[name] for name in names}
    for name, count in (rows | findings).items():
        print(f"{name:38}{count:>8,}")
    enough = args.short or (struck.total() >= 100 and len(struck) == len(names))
    if not enough or not struck:
        print("Too few faults struck to prove anything.")
    return enough and struck and not any(findings.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="5,000 records and each crash once")
    parser.add_argument("--network", action="store_true", help="also partitions and delay, as root")
    parser.add_argument("--model", action="store_true", help="the default model, not `lexical`")
    parser.add_argument("--only", nargs="+", metavar="WORD", help="the faults with these words")
    parser.add_argument("--small", action="store_true", help="one broker, one worker of each kind")
    parser.add_argument("--records", type=int)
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
