"""Does each page of the console cost much the same in a large store as in a small one?

python -m benchmarks.console_pages [--verdicts N] [--database-urls SMALL LARGE]
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from itertools import accumulate
from pathlib import Path

from fastapi.testclient import TestClient
from prometheus_client import CollectorRegistry

from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.event import Event, Source
from remand.schemas.feedback import Label
from remand.schemas.identity import digest
from remand.schemas.times import DAY_S, format_time
from remand.schemas.verdict import Cost, EvidenceSpan, JudgeCall, Origin, Sampling, Verdict
from remand.server.base import base_app
from remand.server.console.router import console_router
from remand.workers.store.privacy import Privacy
from remand.workers.store.rollups import Rollups
from remand.workers.store.rows import to_row
from remand.workers.store.store import AuditStore
from remand.workers.store.tables import verdicts

SMALL, MAX_GROWTH = 10_000, 3.0
LENGTH_S, TURNS, LABELS, BATCH = 14 * DAY_S, 8, 200, 50_000
AGENTS = [f"agent-{n}" for n in range(30)]
POPULARITY = list(accumulate(1 / rank for rank in range(1, len(AGENTS) + 1)))
TEXT = "Returns are taken for 30 days. " * 6
PAGES = {
    "overview": "?last=7d",
    "overview, a day": "?last=24h",
    "agent": "/agent?name=agent-0&last=7d",
    "cases of a cause": "/verdicts?agent=agent-0&kind=source&name=doc-0&verdict=FAIL",
    "verdicts": "/verdicts",
    "verdicts by reason": "/verdicts?reason=contradicted&agent=agent-3",
    "verdict": f"/verdicts/{digest(4000)}",
    "conversation": "/conversation?id=chat-500",
    "search": "/find?id=event-4000",
    "queue": "/queue",
    "weekly sample": "/sample",
    "what we miss": "/misses",
    "policies": "/policies",
    "dead letters": "/letters",
}


def make_verdicts(total, now):
    """Two weeks of thirty agents, the busiest of which gets worse. A quarter is on trial."""
    draw = random.Random(1)
    for number in range(total):
        if number % TURNS == 0:
            (agent,) = draw.choices(AGENTS, cum_weights=POPULARITY)
        luck, is_late = draw.random(), number > 0.6 * total
        verdict = Verdict(
            verdict_id=digest(number),
            event_id=f"event-{number}",
            conversation_id=f"chat-{number // TURNS}",
            agent=agent,
            agent_model=f"model-{number % 2}",
            content_hash="",
            verdict="PASS",
            reason="supported",
            tier="laya",
            risk=draw.random(),
            policy_name="trial" if draw.random() < 0.25 else "default",
            timestamp=format_time(now - LENGTH_S * (1 - number / total)),
        )
        if luck < (0.3 if is_late and agent == AGENTS[0] else 0.08):
            name = "doc-0" if luck > 0.08 else f"doc-{draw.randrange(40)}"
            cited = {"source_id": name, "chunk_id": str(draw.randrange(5))}
            verdict.verdict, verdict.reason, verdict.severe = "FAIL", "contradicted", luck < 0.005
            verdict.event = Event(output="Yes, within 90 days.", sources=[Source(TEXT, **cited)])
            span = EvidenceSpan(source_index=0, text=TEXT[:30], start=0, end=30, **cited)
            verdict.evidence_spans = [span]
        elif luck > 0.92:
            verdict.verdict, verdict.reason = "INCONCLUSIVE", "uncertain"
            verdict.event = Event(output="Perhaps.", sources=[Source(TEXT)])
        elif draw.random() < 0.05:
            verdict.tier, verdict.sampling = "referee", Sampling(0.05, status="checked")
            verdict.judge_calls = [JudgeCall(judge="judge", result="PASS")]
            verdict.cost, verdict.criteria = Cost(1, usd=0.002), {"tone": draw.randint(1, 5)}
            verdict.event = Event(output="Yes, within 30 days.", sources=[Source(TEXT)])
        else:
            verdict.sampling = Sampling(0.05)
        yield verdict


def fill(store, total):
    """The same rows and roll-ups as the audit worker's, inserted in bulk."""
    now, rows, rollups, others = time.time(), [], Rollups(), []
    names = [column.name for column in verdicts.c]
    with store.transaction() as connection:
        mark = "?" if connection.dialect.name == "sqlite" else "%s"
        insert = (
            f"INSERT INTO verdicts ({','.join(names)}) VALUES ({','.join([mark] * len(names))})"
        )
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA cache_size=-400000")
        for index in verdicts.indexes:
            index.drop(connection)
        for number, verdict in enumerate(make_verdicts(total, now), 1):
            rollups.add(row := to_row(verdict, now))
            rows.append(tuple(map(row.values.__getitem__, names)))
            if number % BATCH == 0 or number == total:
                connection.exec_driver_sql(insert, rows)
                rollups.write(connection)
                rows, rollups = [], Rollups()
            if number % (total // LABELS) == 0:
                others.append(label_for(verdict))
            if number % 200 == 0:
                others.append(letter_for(verdict, number))
        for index in verdicts.indexes:
            index.create(connection)
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")
    store.add(others)
    store.close()


def label_for(verdict):
    shared = {name: getattr(verdict, name) for name in ("verdict_id", "agent", "timestamp")}
    return Label(label_id=verdict.verdict_id, revision=2, label="PASS", queue="sample", **shared)


def letter_for(verdict, offset):
    place = dict.fromkeys(("origin", "position"), Origin(topic="in", partition=0, offset=offset))
    said = {"cause": "invalid_json", "detail": "It ends early.", "worker": "laya"}
    return DeadLetter(record=b"{", timestamp=verdict.timestamp, **place, **said)


def open_console(stack, url, total):
    config = Config(database_url=url)
    store = stack.enter_context(closing(AuditStore(config)))
    if store.latest(digest(0)) is None:
        fill(store, total)
    app = base_app(config, CollectorRegistry())
    app.include_router(console_router(config, store, Privacy(config)))
    return stack.enter_context(TestClient(app, base_url="http://127.0.0.1"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verdicts", type=int, default=100_000)
    parser.add_argument(
        "--database-urls",
        nargs=2,
        help="for the small and the large store, filled if empty; default: temporary SQLite",
    )
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        urls = args.database_urls or [f"sqlite:///{folder / name}" for name in ("small", "large")]
        # A server does most of the work in another process, which only the wall clock sees.
        clock = time.process_time if urls[0].startswith("sqlite") else time.perf_counter
        sizes = zip(urls, (SMALL, args.verdicts), strict=True)
        clients = [open_console(stack, url, total) for url, total in sizes]

        def cost_ms(client, path):
            started = clock()
            client.get(f"/console{path}").raise_for_status()
            return 1000 * (clock() - started)

        print(f"{'page':<20} {SMALL:>9,} {args.verdicts:>11,}  growth (at most {MAX_GROWTH})")
        growths = []
        for name, path in PAGES.items():
            _, *rounds = [[cost_ms(client, path) for client in clients] for _ in range(6)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            growths.append(large / small)
            print(f"{name:<20} {small:>6.0f} ms {large:>8.0f} ms  {large / small:.2f}", flush=True)
    return max(growths) > MAX_GROWTH


if __name__ == "__main__":
    sys.exit(main())
