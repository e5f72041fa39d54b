from remand.schemas.times import DAY_S
from remand.schemas.verdict import JudgeCall
from remand.workers.store.queue import ranked, read_groups
from tests.support.audit import event, failed, label, passed


def doubted(name, **fields):
    doubt = {"verdict": "INCONCLUSIVE", "reason": "uncertain", "risk": 0.5, "sampling": None}
    return passed(name, **doubt | {"event": event(name)} | fields)


def queue(store, size=20, skipped=()):
    with store.transaction() as connection:
        entries = ranked(connection, read_groups(connection), size, skipped)
    return [entry.verdict.verdict_id.removeprefix("verdict-") for entry in entries]


def test_a_flood_from_one_agent_hides_neither_the_others_nor_a_severe_failure(store):
    store.add(doubted(f"flood{n}", agent="flood") for n in range(500))
    store.add(doubted(f"quiet{n}", agent="quiet", age_s=3 * DAY_S) for n in range(30))
    store.add([failed("severe", severe=True, age_s=5 * DAY_S)])
    names = queue(store)
    assert names[0] == "severe" and 3 <= sum(name.startswith("quiet") for name in names) <= 9


def test_an_agent_that_has_had_its_labels_gives_way(store):
    known = [doubted(f"known{n}", agent="known") for n in range(60)]
    store.add([*known, *(label(verdict, "PASS") for verdict in known[:30])])
    store.add(doubted(f"new{n}", agent="new") for n in range(30))
    names = queue(store, 100)
    assert all(name.startswith("new") for name in names[:15])
    assert len(set(names)) == len(names) == 60 and "known0" not in names


def test_within_an_agent_the_cases_that_teach_most_come_first(store):
    split = [JudgeCall(judge=result, result=result) for result in ("PASS", "FAIL")]
    store.add(
        [
            doubted("repeat", cached=True, age_s=1),
            doubted("leaning", risk=0.2),
            doubted("torn", age_s=60),
            doubted("stale", age_s=9 * DAY_S),
            doubted("split", reason="judges_split", risk=None, judge_calls=split, age_s=90),
            doubted("other kind", reason="check_error", risk=0.1),
        ]
    )
    assert queue(store) == ["torn", "split", "other kind", "leaning", "repeat", "stale"]
    assert queue(store, 1, skipped=["verdict-torn"]) == ["split"]


def test_cases_that_are_gone_leave_their_places_to_others(store):
    store.add(doubted(f"{agent}{n}", agent=agent) for agent in "ab" for n in range(9))
    with store.transaction() as connection:
        connection.exec_driver_sql("DELETE FROM verdicts WHERE agent = 'a'")
    assert len(queue(store, 8)) == 8
