"""Does `remand explain` cost the same in a large store as at ten thousand verdicts?

python -m benchmarks.audit_lookup [--verdicts N] [--database-url URL]
"""

import argparse
import random
import re
import sys
import tempfile
import time
from contextlib import closing

from sqlalchemy import event

from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.schemas.identity import digest
from remand.schemas.times import format_time
from remand.schemas.verdict import Sampling, Verdict
from remand.workers.store.history import read_history
from remand.workers.store.store import AuditStore

SMALL = 10_000
MAX_GROWTH = 2.0


def make_verdict(number, now):
    """Thirty agents over six days. One output in twenty fails, and the next one corrects it."""
    fails, corrects = number % 20 == 0, number % 20 == 1
    return Verdict(
        # Real ids are hashes, which scatter the writes over the whole index.
        verdict_id=f"verdict-{number}" if number < 100 else digest(number),
        event_id=f"event-{number}",
        trace_id=f"trace-{number}",
        root_id=f"event-{number - 1}" if corrects else None,
        attempt=int(corrects),
        agent=f"agent-{number // 20 % 30}",
        content_hash=digest(number) * 2,
        verdict="FAIL" if fails else "PASS",
        reason="contradicted" if fails else "supported",
        flagged=number % 200 == 0,
        tier="laya",
        sampling=None if fails else Sampling(0.05),
        timestamp=format_time(now - 6 * 86400 + number / 2),
        event=Event(output="Yes, within 90 days. " * 20) if fails or corrects else None,
    )


def fill(store, total, start=0):
    now = time.time()
    for first in range(start, total, 1000):
        store.add(make_verdict(number, now) for number in range(first, min(first + 1000, total)))


def plans(store, query, *arguments):
    """The plan of each statement that the query runs: SQLite's steps, or PostgreSQL's tree."""
    statements = []
    with store.transaction() as connection:
        sqlite = connection.dialect.name == "sqlite"
        if not sqlite:
            # PostgreSQL rightly scans a small table, so ask whether it could do otherwise.
            connection.exec_driver_sql("SET LOCAL enable_seqscan = off")

        def note(_connection, _cursor, statement, parameters, *_):
            statements.append((statement, parameters))

        event.listen(connection, "before_cursor_execute", note)
        query(connection, *arguments)
        event.remove(connection, "before_cursor_execute", note)
        explain = "EXPLAIN QUERY PLAN" if sqlite else "EXPLAIN (FORMAT JSON)"
        found = (connection.exec_driver_sql(f"{explain} {s}", p) for s, p in statements)
        if sqlite:
            return [step.detail for plan in found for step in plan]
        return [plan.scalar()[0]["Plan"] for plan in found]


def full_scans(store, id):
    """The steps, in the plans of a history's queries, that read a whole table or index."""
    found = plans(store, read_history, id)
    if store.engine.dialect.name == "sqlite":
        return [step for step in found if re.match(r"SCAN (?!anon_)[a-z]", step)]
    return [step for plan in found for step in _unbounded(plan)]


def _unbounded(node):
    scans = ("Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Index Scan")
    if node["Node Type"] in scans and "Index Cond" not in node:
        yield f"{node['Node Type']} on {node.get('Relation Name') or node['Index Name']}"
    for child in node.get("Plans", ()):
        yield from _unbounded(child)


def milliseconds(work, clock, repeats=1):
    started = clock()
    for _ in range(repeats):
        work()
    return 1000 * (clock() - started) / repeats


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verdicts", type=int, default=100_000)
    parser.add_argument("--database-url", help="an empty database; default: a temporary SQLite")
    args = parser.parse_args()
    # With a server, most of the work is done in another process, so only the wall clock sees it.
    clock = time.perf_counter if args.database_url else time.process_time
    draw = random.Random(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(AuditStore(Config(database_url=args.database_url, data_dir=folder))) as store,
    ):

        def read(query, *arguments):
            with store.transaction() as connection:
                return query(connection, *arguments)

        def explain_ms(total):
            def explain():
                number = draw.randrange(100, total)
                id = draw.choice([digest(number), f"event-{number}", f"trace-{number}"])
                assert read(read_history, id).cases

            milliseconds(explain, clock, 50)
            return milliseconds(explain, clock, 300)

        fill(store, SMALL)
        small_ms = explain_ms(SMALL)
        fill_ms = milliseconds(lambda: fill(store, args.verdicts, SMALL), clock)
        large_ms, scans = explain_ms(args.verdicts), full_scans(store, "trace-40")
        print(f"explain at {SMALL:,} verdicts: {small_ms:.2f} ms")
        print(f"explain at {args.verdicts:,} verdicts: {large_ms:.2f} ms")
        print(f"growth: {large_ms / small_ms:.2f} (at most {MAX_GROWTH}); full scans: {scans}")
        print(f"stored: {1000 * (args.verdicts - SMALL) / fill_ms:,.0f} verdicts a second")
    return 0 if large_ms / small_ms <= MAX_GROWTH and not scans else 1


if __name__ == "__main__":
    sys.exit(main())
