"""Google's own client against a loopback stand-in for BigQuery's REST interface."""

import itertools
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest
from prometheus_client import CollectorRegistry

from remand.operations.erase import Subject, erase
from remand.schemas.errors import Unavailable
from remand.streams.handler import Record
from remand.workers.audit.bigquery import BigQuerySink, BigQueryUnavailable
from remand.workers.audit.handler import AuditHandler
from remand.workers.store.privacy import Privacy
from remand.workers.store.rows import to_row
from remand.workers.store.store import AuditStore
from tests.support.audit import event, failed, label, letter, passed, write_config

TABLES = "/bigquery/v2/projects/demo/datasets/review/tables"


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(*((200, self.server.table) if self.server.table else (404, {})))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        body, path = json.loads(raw), self.path.partition("?")[0]
        if path == TABLES:
            self.server.table = body
            return self.reply(200, body)
        assert path == f"{TABLES}/remand_audit/insertAll" and len(raw) < 10_000_000
        self.server.inserts.append(body["rows"])
        self.reply(*(self.server.replies.pop(0) if self.server.replies else (200, {})))

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.table, server.inserts, server.replies = None, [], []
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def config(server, tmp_path):
    settings = {"project": "demo", "dataset": "review", "anonymous": True, "timeout_s": 120}
    settings["endpoint"] = f"http://127.0.0.1:{server.server_port}"
    return write_config(tmp_path, audit={"bigquery": settings})[1]


@pytest.fixture
def sink(config):
    with closing(BigQuerySink(config.audit.bigquery)) as sink:
        yield sink


def rows(*records):
    return [to_row(record, 0) for record in records]


def refusal(reason):
    return 200, {"insertErrors": [{"index": 0, "errors": [{"reason": reason, "message": "text"}]}]}


def test_the_table_is_created_and_every_kind_of_record_fits_it(server, sink):
    verdict = failed()
    assert sink.write(rows(verdict, label(verdict, "PASS"), letter())) == 0
    columns = {field["name"] for field in server.table["schema"]["fields"]}
    sent = [row["json"] for row in server.inserts[0]]
    assert [row["kind"] for row in sent] == ["verdicts", "labels", "dead_letters"]
    assert all(row.keys() == columns for row in sent)
    assert json.loads(sent[0]["body"]) == json.loads(msgspec.json.encode(verdict))


def test_requests_stay_within_bigquerys_limits(server, sink):
    large = [failed(n, event=event(output="é" * 1_400_000)) for n in ("a", "b")]
    huge = failed("c", event=event(output="x" * 4_000_000))
    sink.write(rows(*(passed(n) for n in range(501)), *large, huge))
    assert max(map(len, server.inserts)) == 500 and sum(map(len, server.inserts)) == 504
    assert server.inserts[-1][-1]["json"]["body"] is None


def test_a_table_of_another_shape_is_named(server, sink):
    reference = {"projectId": "demo", "datasetId": "review", "tableId": "remand_audit"}
    server.table = {"tableReference": reference, "schema": {"fields": []}}
    with pytest.raises(BigQueryUnavailable, match="lacks the columns agent, body"):
        sink.write(rows(passed()))


def test_faults_put_the_commit_off_and_only_an_invalid_row_is_given_up(server, sink, config):
    clock = itertools.count(step=60).__next__
    server.replies = [(503, {}), refusal("backendError"), refusal("invalid")]
    registry = CollectorRegistry()
    with closing(AuditStore(config)) as store:
        handler = AuditHandler(config, store, Privacy(config), registry, sink, clock)
        value = msgspec.json.encode(passed())
        handler.handle(Record(config.topics.verdicts, 0, 0, None, value, (), 0))
        for _ in range(2):
            with pytest.raises(Unavailable, match="bigquery"):
                handler.tick()
            assert store.latest("verdict-a")
        handler.tick()
    assert len(server.inserts) == 3
    assert len({row["insertId"] for insert in server.inserts for row in insert}) == 1
    assert registry.get_sample_value("remand_audit_bigquery_refused_rows_total") == 1


def test_an_erased_record_is_not_sent_again(server, sink, config):
    with closing(AuditStore(config)) as store:
        records = [passed("a", age_s=1), passed("b")]
        erase(config, store, Subject("event", "event-a"))
        handler = AuditHandler(config, store, Privacy(config), CollectorRegistry(), sink)
        for value in map(msgspec.json.encode, records):
            handler.handle(Record(config.topics.verdicts, 0, 0, None, value, (), 0))
        handler.tick()
    assert [row["json"]["event_id"] for row in server.inserts[0]] == ["event-b"]
