"""Upgrade a running stack of the first release in place, and count what is lost or doubled.

python -m benchmarks.upgrade [--kafka ADDRESS] [--postgres] [--records N] [--keep-old-audit]

It follows the steps in CHANGELOG.md, on real Kafka and Redis, with the lexical backend and a
stand-in judge. Laya, the referee and the corrector each run old and new in one group for a time.
"""

import argparse
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from benchmarks.chaos.stack import wait_for
from benchmarks.chaos.traffic import publish
from benchmarks.upgrade import checker
from benchmarks.upgrade.checker import KEYS, open_chains, read_stored, read_topic, release_of
from benchmarks.upgrade.stack import Stack, require
from benchmarks.upgrade.traffic import attempt, pair, traffic, unanswered
from remand.workers.review.cache.entry import decode_entry

MIXED = ("referee", "laya", "corrector")
# How each open chain is to end after the upgrade, and how many of its tries fail before it.
CHAINS = {
    f"{status}-{failed}-{n}": (status, failed)
    for status in ("corrected", "overturned")
    for failed in (0, 1)
    for n in range(3)
}
SPOOLED, LABELLED = 30, 10
QUIET_S = 60


class Run:
    def __init__(self, stack, records):
        self.stack, self.config, self.records = stack, stack.config, records
        self.traffic = traffic(seed=1)
        self.forwarded = set()

    def fill_with_the_old_release(self):
        stack = self.stack
        stack.command("old", "topics")
        stack.start_agent("old")
        stack.start("old", "audit", "cache", "gateway", *MIXED)
        # Kafka gives a second corrector one whole topic, and a third some of each.
        stack.start("old", "corrector 2")
        self.send([*islice(self.traffic, self.records), ("poison", b'{"output": ')])
        self.send(map(pair, map(unanswered, CHAINS)))
        require(lambda: len(self.requests()) == len(CHAINS), "the chains are open")
        retried = [request for name, request in self.requests().items() if CHAINS[name][1]]
        self.send(attempt(request, " ") for request in retried)
        require(
            lambda: sum(r["attempt"] == 2 for r in self.requests().values()) == len(retried),
            "the second requests are made",
        )
        verdicts = read_topic(self.config, "verdicts")
        passes = dict.fromkeys(v["verdict_id"] for v in verdicts if v["reason"] == "supported")
        self.labelled = list(passes)[:LABELLED]
        for verdict_id in self.labelled:
            stack.label("old", verdict_id, "PASS")
        self.spooled = self.fill_the_spool()
        self.before = read_stored(self.config)

    def fill_the_spool(self):
        """Returns the origins that the device gave its callers."""
        self.stack.start_edge("old", online=False)
        origins = set()
        for number in range(SPOOLED):
            event = {"id": f"edge-{number}", "agent": "edge", "output": f"It is {number % 3} km."}
            event["sources"] = ["It is 1 km."]
            reply = self.stack.request("old", "edge", "POST", "/v1/review", json=event)
            origins.add(tuple(reply.raise_for_status().json()["origin"].values()))
        self.stack.stop(("old", "edge"))
        return origins

    def upgrade(self, keep_old_audit):
        stack = self.stack
        with self.steady_traffic():
            stack.command("new", "topics")
            stack.stop(("old", "cache"), *([] if keep_old_audit else [("old", "audit")]))
            stack.start("new", "audit", "cache", "referee", "laya")
            stack.start("new", "corrector", "gateway")
        self.send(islice(self.traffic, self.records))
        self.settle(but=len(CHAINS))
        self.mixed = self.topics()
        with self.steady_traffic():
            for name in (*MIXED, "corrector 2", "gateway", *["audit"] * keep_old_audit):
                stack.stop(("old", name))
            stack.start_edge("new", online=True)
            self.forwarded = self.spooled

    def go_on_with_the_new_release(self):
        self.send(islice(self.traffic, self.records))
        for name, request in self.requests().items():
            if CHAINS[name][0] == "corrected":
                self.send([attempt(request, "Yes, it is.")])
            else:
                self.stack.label("new", request["chain_id"], "PASS")
        self.settle()

    def report(self):
        """The counts that must not be zero, and those that must."""
        topics, config = self.topics(), self.config
        wait_for(lambda: not any(self.storage_faults(topics).values()), QUIET_S, 2)
        verdicts, steps = topics["verdicts"], topics["corrections"]
        ends = {step["root_id"]: step["status"] for step in steps}
        scored = [v for v in verdicts if v["tier"] == "laya" and release_of(v) == "new"]
        faults = checker.outcome_faults(self.inputs(), topics) | self.storage_faults(topics)
        faults |= checker.count_faults(config) | {
            "old chains that ended wrongly": sum(
                ends[n] != want for n, (want, _) in CHAINS.items()
            ),
            "old labels that the gateway lacks": sum(map(self.lacks_label, self.labelled)),
            "old cache entries that can't be read": sum(
                decode_entry(value) is None for value in self.before.cache.values()
            ),
            "verdicts without the calibrated head": sum(
                not v["models"][0].startswith("laya/calibrated.head@") for v in scored
            ),
        }
        self.stack.stop(*self.stack.running)
        faults["processes that crashed or hung"] = len(self.stack.ended_badly)
        covered = {"records": len(self.inputs()), "  from the old spool": len(self.spooled)}
        covered |= {f"old rows in {table}": len(self.before.rows[table]) for table in KEYS}
        covered |= {"old cache entries": len(self.before.cache), "old open chains": len(CHAINS)}
        covered["new verdicts by Laya's scorer"] = len(scored)
        return covered | self.work_in_mixed_groups(), faults

    def work_in_mixed_groups(self):
        """What each release wrote after the new one's first record, while both were running."""
        verdicts, steps = self.mixed["verdicts"], self.mixed["corrections"]
        written = {
            "Laya": [v for v in verdicts if v["tier"] in ("rules", "laya")],
            "referee": [v for v in verdicts if v["tier"] == "referee"],
            "corrector": steps,
        }
        counts = {}
        for name, records in written.items():
            began = min((r["timestamp"] for r in records if release_of(r) == "new"), default="~")
            shares = Counter(release_of(r) for r in records if r["timestamp"] >= began)
            counts |= {f"in one group: {age} {name}": shares[age] for age in ("old", "new")}
        crossed = Counter(release_of(v) for v in verdicts if v["laya_policy_version"])
        counts["  old referee after new Laya"] = crossed["old"]
        counts["  new referee after old Laya"] = crossed["new"]
        return counts

    def storage_faults(self, topics):
        return checker.storage_faults(self.before, read_stored(self.config), topics)

    def lacks_label(self, verdict_id):
        verdict = self.stack.request("new", "gateway", "GET", f"/v1/verdicts/{verdict_id}")
        page = self.stack.request("new", "gateway", "GET", f"/console/verdicts/{verdict_id}")
        return verdict.json().get("tier") != "human" or not page.is_success

    def settle(self, but=0):
        """Wait until all is answered but so many chains, or until nothing has come for long."""
        last, changed_s = None, time.monotonic()
        while time.monotonic() - changed_s < QUIET_S:
            topics = self.topics()
            faults = checker.outcome_faults(self.inputs(), topics)
            missing = faults["records with no outcome"] + faults["FAILs with no chain"]
            if not missing and len(open_chains(topics["corrections"])) <= but:
                return
            if (now := sum(map(len, topics.values()))) != last:
                last, changed_s = now, time.monotonic()
            time.sleep(2)

    def inputs(self):
        return checker.read_positions(self.config, ("outputs", "attempts")) | self.forwarded

    def topics(self):
        return {name: read_topic(self.config, name) for name in KEYS}

    def requests(self):
        """The latest request of each chain that the script answers itself."""
        steps = read_topic(self.config, "corrections")
        return {s["root_id"]: s for s in steps if s["root_id"] in CHAINS and s["event"]}

    def send(self, pairs):
        publish(self.stack.kafka, self.config.topics.outputs, pairs)

    @contextmanager
    def steady_traffic(self):
        """So that workers join and leave with records in hand."""
        over = threading.Event()

        def paced():
            while not over.wait(0.2):
                yield next(self.traffic)

        thread = threading.Thread(target=self.send, args=(paced(),))
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kafka", metavar="ADDRESS", help="a test broker, in place of a new one")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    parser.add_argument("--records", type=int, default=300, help="before, during and after")
    parser.add_argument("--keep-old-audit", action="store_true", help="this run should fail")
    args = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="remand-upgrade-"))
    print(f"Logs and data are in {folder}, and stay there if the run fails.", flush=True)
    with Stack(folder) as stack:
        stack.install(args.kafka, args.postgres)
        run = Run(stack, args.records)
        run.fill_with_the_old_release()
        run.upgrade(args.keep_old_audit)
        run.go_on_with_the_new_release()
        covered, faults = run.report()
    for name, count in (covered | faults).items():
        print(f"{name:42}{count:>8,}")
    if not all(covered.values()):
        print("A part of the upgrade was not exercised.")
    held = all(covered.values()) and not any(faults.values())
    print("Held." if held else "FAILED.")
    if held:
        shutil.rmtree(folder)
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
