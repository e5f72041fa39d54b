"""`remand edge run` as a process, with real Kafka."""

import json
import resource
import shutil
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from remand.cli import main
from remand.schemas.config.load import load_config
from remand.streams.clients import connect
from remand.streams.handler import Output
from remand.streams.local.kafka import LocalKafka
from remand.streams.scan import scan
from remand.streams.send import send
from remand.streams.topics import ensure_topics
from tests.support.loops import await_records
from tests.support.pipeline import workers
from tests.support.running import RunningWorker
from tests.support.serving import Serving
from tests.support.wait import free_port, wait_until

SOURCE = "Returns are taken for 30 days."
POLICY = {
    "laya": {"backend": "lexical"},
    "referee": {"graphs": {"parser": "none"}},
    "correction": {"timeout_s": 3600},
}


def event(number):
    """Mostly good, one in ten empty, and one in ten for the referee."""
    answer = {
        0: {"output": ""},
        1: {"candidates": [{"output": SOURCE}, {"output": "Returns are taken for 90 days."}]},
    }
    given = answer.get(number % 10, {"output": SOURCE})
    return {"id": f"e{number}", "agent": "kiosk", "sources": [SOURCE], **given}


def write_config(folder, **settings):
    path = folder / "remand.yaml"
    path.write_text(json.dumps({"data_dir": "data", "policy": POLICY, **settings}))
    return path


def edge(path, *options):
    return Serving(path.parent, "edge", "run", "--config", path, "--port", "{port}", *options)


def read(config, *topics):
    return [json.loads(record.value) for topic in topics for record in scan(config, topic)]


def test_reviews_outlive_an_outage_and_a_kill_and_a_repeat_counts_once(tmp_path):
    broker = LocalKafka(tmp_path / "kafka")
    path = write_config(
        tmp_path, kafka={"bootstrap.servers": broker.address}, stream={"partitions": 1}
    )
    config, spool = load_config(path), tmp_path / "data" / "edge"
    topics = config.topics

    with edge(path) as board:
        board.await_ok()
        answers = [board.http.post("/v1/review", json=event(n)) for n in range(1000)]
        board.process.kill()
    assert {answer.status_code for answer in answers} == {200}
    ids = [answer.json()["verdict_id"] for answer in answers]
    shutil.copytree(spool, tmp_path / "before")

    with ExitStack() as stack:
        with edge(path) as board:
            assert board.await_ok().metric("remand_edge_spool_entries") == 1000
            broker.start()
            stack.callback(broker.kill)
            ensure_topics(config)
            wait_until(lambda: board.metric("remand_edge_spool_entries") == 0, 300)
        outcomes = read(config, topics.verdicts, topics.escalations)
        assert Counter(outcome["verdict_id"] for outcome in outcomes) == dict.fromkeys(ids, 1)

        # As if the device had died between Kafka's acknowledgement and its own removal.
        shutil.rmtree(spool)
        shutil.copytree(tmp_path / "before", spool)
        with edge(path) as board:
            wait_until(lambda: board.await_ok().metric("remand_edge_spool_entries") == 0, 300)
            board.process.terminate()
            assert board.process.wait(60) == 0

        stack.enter_context(workers(config, "referee", "audit", "corrector"))
        await_records(config, topics.verdicts, 2000)
        # The topic has one partition, so whoever has handled this has handled all before it.
        with edge(path) as board:
            last = board.await_ok().http.post("/v1/review", json=event(1000)).json()["verdict_id"]
            wait_until(lambda: last in {c["verdict_id"] for c in read(config, topics.corrections)})

        verdicts = read(config, topics.verdicts)
        assert Counter(v["verdict_id"] for v in verdicts) == {**dict.fromkeys(ids, 2), last: 1}
        failed = {v["verdict_id"] for v in verdicts if v["verdict"] == "FAIL"}
        corrected = Counter(c["verdict_id"] for c in read(config, topics.corrections))
        assert len(failed) == 101
        assert corrected == dict.fromkeys(failed, 1)
        with closing(sqlite3.connect(tmp_path / "data" / "remand.db", timeout=60)) as database:
            query = "SELECT 1 FROM verdicts WHERE verdict_id = ?"
            wait_until(lambda: database.execute(query, [last]).fetchall())
            assert database.execute("SELECT count(*) FROM verdicts").fetchone() == (1001,)
            assert database.execute("SELECT sum(total) FROM tallies").fetchone() == (1001,)


@pytest.mark.parametrize("full", ["spool", "disk"])
def test_with_no_room_it_says_so_and_loses_nothing_acknowledged(tmp_path, kafka_settings, full):
    unreachable = {"bootstrap.servers": f"127.0.0.1:{free_port()}"}
    limit = {"spool_bytes": 20_000} if full == "spool" else {}
    with edge(write_config(tmp_path, kafka=unreachable, edge=limit)) as board:
        board.await_ok()
        if full == "disk":
            # The kernel then fails writes in mid-transaction, as it does on a full disk.
            resource.prlimit(board.process.pid, resource.RLIMIT_FSIZE, (300_000, 300_000))
        answers = [board.http.post("/v1/review", json=event(n)) for n in range(60)]
        judged = board.http.post("/judge", json={"output": "Too late. " * 500, "sources": [SOURCE]})
        assert board.http.get("/healthz").status_code == 200
    accepted = {answer.json()["verdict_id"] for answer in answers if answer.status_code == 200}
    assert 0 < len(accepted) < 60
    for refusal in [judged, *(answer for answer in answers if answer.status_code != 200)]:
        assert (refusal.status_code, refusal.json()["cause"]) == (507, "spool_full")
        assert f"{full} " in refusal.json()["detail"]

    path = write_config(tmp_path, **kafka_settings, edge=limit)
    config = load_config(path)
    with edge(path) as board:
        wait_until(lambda: board.await_ok().metric("remand_edge_spool_entries") == 0)
        outcomes = read(config, config.topics.verdicts, config.topics.escalations)
        assert {outcome["verdict_id"] for outcome in outcomes} == accepted
        answer = board.http.post("/judge", json={"output": "", "context": "Hello?"}).json()
        assert (answer["passed"], answer["action"]) == (False, "reject")


def test_a_board_shares_partitions_with_a_server(tmp_path, kafka_settings):
    path = write_config(tmp_path, **kafka_settings)
    config = load_config(path)
    admin, _ = connect(config)
    group = f"{config.topic_prefix}.laya"

    def balanced():
        members = admin.describe_consumer_groups([group])[group].result().members
        return [len(member.assignment.topic_partitions) for member in members] == [1, 1]

    def outcomes():
        found = read(config, config.topics.verdicts, config.topics.escalations)
        return len(found) >= 200 and found

    with RunningWorker("laya", path) as server, edge(path, "--mode", "group") as board:
        server.await_ok(), board.await_ok()
        wait_until(balanced, interval_s=0.2)
        values = [json.dumps(event(n)).encode() for n in range(200)]
        send(config, [Output(config.topics.outputs, value, value) for value in values])
        found = wait_until(outcomes, interval_s=0.2)
        members = (server, board)
        wait_until(lambda: sum(m.metric("remand_actions_total") for m in members) == 200)
        assert all(member.metric("remand_actions_total") > 0 for member in members)
    positions = Counter((o["origin"]["partition"], o["origin"]["offset"]) for o in found)
    assert positions == {(r.partition, r.offset): 1 for r in scan(config, config.topics.outputs)}


def test_a_group_member_can_not_promise_to_keep_text(tmp_path, capsys):
    path = write_config(tmp_path, edge={"mode": "group", "keep_text_on_device": True})
    assert main(["edge", "run", "--config", str(path)]) == 2
    assert "needs mode `offline`" in capsys.readouterr().err
