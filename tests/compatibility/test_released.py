"""What the first release stored, and what it offered, still works."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

import remand
from remand.cli import main
from remand.edge.spool import Spool
from remand.schemas.config.correction import CorrectionSettings
from remand.schemas.config.load import load_config, parse_config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.escalation import Escalation
from remand.schemas.feedback import Control, Correction, Label
from remand.schemas.identity import content_hash, verdict_id
from remand.schemas.readers.decode import EventReader
from remand.schemas.times import parse_time
from remand.schemas.verdict import Verdict
from remand.schemas.wire import decode_record
from remand.streams.progress import Progress
from remand.workers.audit.trends.attribution import read_attribution
from remand.workers.audit.trends.overview import read_overview
from remand.workers.audit.trends.series import usual_period
from remand.workers.corrector.chain import next_step
from remand.workers.review.cache.entry import decode_entry, entry_key
from remand.workers.review.policies import Policies
from remand.workers.review.referee.referee import Referee
from remand.workers.store.corrections import CorrectionStore
from remand.workers.store.database import open_database
from remand.workers.store.store import AuditStore
from tests.compatibility import surface

V1 = Path(__file__).with_name("v1")
RECORDS = {
    "verdicts": Verdict,
    "escalations": Escalation,
    "corrections": Correction,
    "labels": Label,
    "control": Control,
    "dead-letters": DeadLetter,
}


def lines(name):
    return (V1 / f"{name}.jsonl").read_bytes().splitlines()


def stored(name):
    return [decode_record(line, RECORDS[name]) for line in lines(name)]


def holds(new, old):
    """Later releases may add fields, and must keep the old ones as they were."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def restore(dump, path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript((V1 / dump).read_text("utf-8"))


def test_nothing_public_has_gone_and_everything_public_is_recorded():
    current, recorded = surface.current(), surface.recorded()
    assert recorded - current == set()
    unrecorded = surface.promised(current) - recorded
    assert unrecorded == set(), "run `python -m tests.compatibility.surface`"


def test_every_documented_metric_is_in_the_code():
    manual = (surface.ROOT / "docs" / "monitoring.md").read_text("utf-8")
    documented = {f"metric {name}" for name in re.findall(r"`(remand_\w+)", manual)}
    assert documented - set(surface.metric_facts()) == set()


@pytest.mark.parametrize("name", RECORDS)
def test_records_are_read_whole(name):
    assert stored(name)
    for record, line in zip(stored(name), lines(name), strict=True):
        assert holds(json.loads(msgspec.json.encode(record)), json.loads(line))


def test_events_keep_their_hashes():
    for line, verdict in zip(lines("outputs"), stored("verdicts"), strict=True):
        event = EventReader().read(line, "unused")
        assert content_hash(event) == verdict.content_hash
        assert verdict_id(event.agent, event.id, verdict.content_hash) == verdict.verdict_id


async def test_an_old_edge_boards_escalations_get_their_verdicts():
    referee = Referee(Policies(parse_config({"policy": {"laya": {"backend": "lexical"}}})))
    for escalation in stored("escalations"):
        verdict = await referee.decide(escalation)
        assert (verdict.verdict_id, verdict.origin) == (escalation.verdict_id, escalation.origin)
        assert verdict.risk is not None
    await referee.aclose()


def test_offset_metadata():
    commit = json.loads((V1 / "commit.json").read_bytes())
    progress = Progress(commit["offset"], commit["metadata"])
    unfinished = [offset for offset in range(commit["end"]) if not progress.is_finished(offset)]
    assert unfinished == commit["unfinished"]


def test_the_config_with_its_rules_and_fitted_head(monkeypatch):
    monkeypatch.setenv("KEY", "test")
    config = load_config(V1 / "remand.yaml")
    offline = msgspec.structs.replace(config, redis_url=None)
    with remand.Reviewer(offline) as reviewer:
        flagged = reviewer.screen({"output": "Try Acme."})
        scored = reviewer.screen({"output": "It takes 90 days.", "sources": ["It takes 30 days."]})
    assert (flagged.flagged, flagged.triggered_rules) == (True, ["biz_001"])
    assert (scored.verdict, scored.models[0].split("@")[0]) == ("FAIL", "laya/head")


def test_the_database(tmp_path):
    restore("remand.sql", tmp_path / "remand.db")
    config = parse_config({"data_dir": str(tmp_path)})
    with closing(AuditStore(config)) as store:
        assert [store.latest(v.verdict_id) for v in stored("verdicts")] == stored("verdicts")
    request, store = stored("corrections")[0], CorrectionStore(open_database(config.sql_url))
    assert not store.claim(request.chain_id, "another position")
    (step,) = store.steps_for(request.agent, request.event_id)
    assert step.request.correction_id == request.correction_id


def test_a_persons_pass_closes_a_chain_that_the_release_left_open(tmp_path):
    restore("remand.sql", tmp_path / "remand.db")
    with closing(sqlite3.connect(tmp_path / "remand.db")) as database, database:
        database.execute("UPDATE correction_steps SET settled_by = NULL")
    chain_id = stored("corrections")[0].chain_id
    (failed,) = (v for v in stored("verdicts") if (v.verdict_id, v.revision) == (chain_id, 1))
    passed = msgspec.structs.replace(failed, verdict="PASS", tier="human", revision=2)
    store = CorrectionStore(open_database(f"sqlite:///{tmp_path}/remand.db"))
    end = next_step(passed, "0:9", CorrectionSettings(), store)
    assert (end.status, end.chain_id) == ("overturned", chain_id)


def test_the_doctor_leaves_the_database_to_the_old_workers(tmp_path, capsys):
    restore("remand.sql", tmp_path / "remand.db")
    settings = {"database_url": f"sqlite:///{tmp_path}/remand.db", "data_dir": str(tmp_path)}
    settings["policy"] = {"laya": {"backend": "none"}}
    (tmp_path / "remand.yaml").write_text(json.dumps(settings))
    assert main(["doctor", "--config", str(tmp_path / "remand.yaml")]) == 0
    assert "of an earlier release" in capsys.readouterr().out
    with closing(sqlite3.connect(tmp_path / "remand.db")) as database:
        assert database.execute("SELECT * FROM remand_version").fetchone() in (("1",), ("2",))


def test_the_databases_history_is_in_the_charts(tmp_path):
    restore("remand.sql", tmp_path / "remand.db")
    firsts = [verdict for verdict in stored("verdicts") if verdict.revision == 1]
    failures = [verdict for verdict in firsts if verdict.verdict == "FAIL"]
    store = AuditStore(parse_config({"data_dir": str(tmp_path)}))
    with closing(store), store.transaction() as connection:
        period = usual_period(connection, parse_time("2036-01-01"), None)
        total = read_overview(connection, period).total.now
        reasons = read_attribution(connection, failures[0].agent, period).of_kind("reason")
    assert (total.outputs, total.failed, total.retries) == (len(firsts), len(failures), 1)
    assert failures[0].reason in [factor.cause.name for factor in reasons]


def test_the_spool(tmp_path):
    restore("spool.sql", tmp_path / "spool.db")
    with closing(Spool(tmp_path, 2**20)) as spool:
        values = [(entry.kind, entry.value) for entry in spool.oldest()]
    assert values == [("verdict", lines("verdicts")[0]), ("escalation", lines("escalations")[0])]


def test_the_cache():
    entry, verdict = json.loads((V1 / "cache.json").read_bytes()), stored("verdicts")[0]
    assert entry_key(verdict.agent, verdict.policy_version, verdict.content_hash) == entry["key"]
    assert decode_entry(entry["value"].encode()).issues == verdict.issues
