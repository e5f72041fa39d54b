import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, insert, select

from benchmarks.audit_lookup import fill, full_scans, plans
from remand.schemas.errors import BadRecord
from remand.schemas.times import DAY_S
from remand.schemas.verdict import Cost
from remand.workers.store import browsing, tables, writing
from remand.workers.store.history import read_history
from tests.support.audit import correction, counts, event, failed, label, letter, passed


def test_storing_everything_again_changes_no_count(store):
    verdict = failed("a")
    records = [verdict, verdict, passed("b"), label(verdict, "PASS"), correction(verdict), letter()]
    records.append(passed("a", revision=2, tier="human"))
    expected = {"verdicts": 3, "labels": 1, "corrections": 1, "dead_letters": 1, "tallied": 2}
    assert store.add(records).total() == 6
    assert counts(store) == expected
    assert store.add(records).total() == 0
    assert counts(store) == expected


def test_writers_that_overlap_count_each_verdict_once(store):
    verdicts = [passed(n, agent=f"agent-{n % 7}") for n in range(300)]
    with ThreadPoolExecutor(4) as threads:
        written = list(threads.map(store.add, [verdicts, verdicts[::-1]] * 2))
    assert sum(each["verdicts"] for each in written) == counts(store)["tallied"] == 300


def test_the_highest_revision_wins_and_among_equals_the_first(store):
    store.add([failed(revision=2, reason="first"), failed(revision=2, reason="second")])
    store.add([passed(), failed(revision=2, reason="third")])
    assert store.latest("verdict-a").reason == store.latest("event-a").reason == "first"
    assert store.latest("unknown") is None


def test_an_event_id_that_was_used_twice_gives_its_newest_verdict(store):
    store.add([failed("old", event_id="e", age_s=60), passed("new", event_id="e")])
    store.add([failed("old", event_id="e", revision=2)])
    assert store.latest("e").verdict_id == "verdict-new"


@pytest.mark.parametrize(
    "text",
    ["a\0b", "".join(map(chr, range(0x4E00, 0x9E00))), "'); DROP TABLE verdicts; --%s"],
    ids=["nul", "too long to index", "sql"],
)
def test_text_that_a_database_dislikes_is_stored_and_found_unchanged(store, text):
    names = ("verdict_id", "event_id", "agent", "trace_id", "root_id", "reason", "policy_name")
    verdict = failed(**dict.fromkeys(names, text), event=event(output=text), attempt=2**63 - 1)
    verdict.cost = Cost(usd=1e308)
    others = [label(verdict, "FAIL", note=text, queue=text), correction(verdict, status=text)]
    store.add([verdict, *others, letter(cause=text, record=b"\0\xff")])
    with store.transaction() as connection:
        (case,) = read_history(connection, text).cases
    assert (case.revisions, case.labels + case.corrections) == ([verdict], others)
    assert store.latest(text + "x") is None


@given(st.text(), st.text(), st.integers(0, 300))
def test_keys_stay_distinct_and_are_their_own_key(first, second, padding):
    first, second = "x" * padding + first, "x" * padding + second
    key = tables.as_key(first)
    assert "\0" not in key and len(key) <= 200 and tables.as_key(key) == key
    assert (key == tables.as_key(second)) == (first == second)


def test_a_revision_that_no_column_holds_is_a_bad_record(store):
    with pytest.raises(BadRecord):
        store.add([passed(revision=2**40)])


def test_pruning_deletes_all_that_is_old_but_labels_and_their_verdicts(store, monkeypatch):
    monkeypatch.setattr(writing, "_PRUNE_BATCH", 2)
    for age_s in (0, 40 * DAY_S):
        verdicts = [failed(f"{age_s}-{n}", age_s=age_s) for n in range(5)]
        first = verdicts[0]
        store.add([*verdicts, label(first, "FAIL"), correction(first), letter(age_s=age_s)])
        name, at = str(age_s), time.time() - age_s
        with store.transaction() as connection:
            connection.execute(insert(tables.correction_claims).values((name, "p", at)))
            connection.execute(insert(tables.correction_steps).values((name, "e", b"{}", at, None)))
    list(writing.prune(store.engine, time.time() - 30 * DAY_S))
    kept = {"verdicts": 6, "labels": 2, "corrections": 1, "dead_letters": 1, "tallied": 5}
    assert counts(store) == kept
    with store.transaction() as connection:
        for table in (tables.correction_claims, tables.correction_steps):
            assert connection.scalar(select(func.count()).select_from(table)) == 1


def test_every_query_of_a_story_uses_an_index(store):
    fill(store, 3000)
    for id in ("verdict-20", "event-21", "trace-40", "unknown"):
        assert full_scans(store, id) == []
    with store.transaction() as connection:
        connection.exec_driver_sql("DROP INDEX ix_verdicts_trace_id")
    store.engine.dispose()
    assert full_scans(store, "trace-40")


def test_a_list_walks_the_index_of_its_narrowest_filter(store):
    fill(store, 3000)
    with store.transaction() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")
    common = {"tier": "laya", "verdict": "PASS", "policy_name": "default"}
    for read, filters, index in [
        *((browsing.recent, {name: "rare"}, name) for name in tables.FILTERED),
        (browsing.recent, common | {"reason": "rare"}, "reason"),
        (browsing.recent, common | {"reason": "supported", "agent": "rare"}, "agent"),
        (browsing.queued, {"reason": "supported", "policy_name": "default"}, "queue"),
    ]:
        plan = str(plans(store, read, browsing.Filters(**filters)))
        assert f"ix_verdicts_{index}" in plan, filters
