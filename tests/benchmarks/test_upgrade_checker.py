from benchmarks.upgrade.checker import KEYS, Stored, by_key, outcome_faults, storage_faults


def verdict(offset, outcome="PASS", **fields):
    ids = {"verdict_id": f"v{offset}", "revision": 1, "parent_id": None}
    return ids | {"origin": {"offset": offset}, "verdict": outcome, "event": None} | fields


def step(chain_id, status):
    ids = dict.fromkeys(("chain_id", "root_id", "correction_id"), chain_id)
    return ids | {"status": status, "attempt": 1}


def stored(verdicts, cache):
    return Stored({table: {} for table in KEYS} | {"verdicts": by_key("verdicts", verdicts)}, cache)


def test_each_kind_of_wrong_outcome_is_counted():
    topics = {
        "verdicts": [
            verdict(1),
            verdict(1),
            verdict(2, "FAIL"),
            verdict(9),
            verdict(2, revision=2),
        ],
        "dead_letters": [{"origin": {"offset": 3}, "key": None}],
        "corrections": [*[step("a", "requested")] * 2, *[step("b", "fallback")] * 2],
    }
    assert set(outcome_faults({(0,), (1,), (2,), (3,)}, topics).values()) == {1}


def test_a_row_may_gain_its_event_but_not_change_or_go():
    before = stored([verdict(1), verdict(2)], {"kept": b"", "lost": b""})
    after = stored([verdict(1, event={"output": "Hi"}), verdict(2, "FAIL")], {"kept": b""})
    topics = {table: [] for table in KEYS} | {"verdicts": [verdict(1), verdict(3)]}
    assert set(storage_faults(before, after, topics).values()) == {1}
