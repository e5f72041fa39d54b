"""`remand serve`, as a process."""

import http.client
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from remand.schemas.config.load import as_config
from remand.streams.scan import scan
from tests.support.agent_model import RIGHT, WRONG
from tests.support.audit import failed, store_records
from tests.support.pipeline import workers
from tests.support.serving import Serving
from tests.support.wait import free_port, wait_until

RULES = """
rules:
  - {id: window, level: hard, condition: "'90 days' in output"}
  - {id: vague, level: heuristic, condition: "'maybe' in output", action: send_to_model}
"""


@contextmanager
def gateway(folder, settings):
    config = folder / "gateway.yaml"
    config.write_text(json.dumps({"data_dir": str(folder), **settings}))
    with Serving(folder, "serve", "--port", "{port}", "--config", config) as server:
        server.await_ok()
        server.http.process = server.process
        yield server.http
        server.process.terminate()
        assert server.process.wait() == 0
    assert "90 days" not in server.log.read_text() and "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A gateway whose broker and database are both down."""
    folder = tmp_path_factory.mktemp("gateway")
    (folder / "rules.yaml").write_text(RULES)
    settings = {
        "kafka": {"bootstrap.servers": f"127.0.0.1:{free_port()}"},
        "database_url": f"postgresql://test:test@127.0.0.1:{free_port()}/test",
        "limits": {"event_bytes": 100_000},
        "server": {"publish_timeout_s": 0.5},
        "policy": {
            "rules": ["builtin:default", "rules.yaml"],
            "laya": {"backend": "lexical"},
            "sampling": {"rate": 0},
        },
        "agents": {"trial": {"shadow": True}, "sampled": {"sampling": {"rate": 1, "max_rate": 1}}},
    }
    with gateway(folder, settings) as client:
        yield client


def test_review_needs_no_broker_and_no_database(alone):
    def review(number):
        event = {"id": f"e-{number}", "output": WRONG if number % 2 else f"你好，{number}。"}
        verdict = alone.post("/v1/review", json=event).json()
        return verdict["event_id"], verdict["verdict"]

    with ThreadPoolExecutor(8) as threads:
        verdicts = list(threads.map(review, range(24)))
    assert verdicts == [(f"e-{n}", "FAIL" if n % 2 else "PASS") for n in range(24)]


@pytest.mark.parametrize(
    ("asked", "passed", "rules", "action"),
    [
        ({"output": RIGHT, "context": "Can I return it?"}, True, [], "pass"),
        ({"output": WRONG, "context": None}, False, ["window"], "reject"),
        ({"output": "It is maybe so."}, True, ["vague"], "send_to_jev"),
        ({"output": WRONG, "agent": "trial"}, True, ["window"], "pass"),
        ({"output": RIGHT, "agent": "sampled"}, True, [], "pass"),
    ],
)
def test_judge_is_laya_alone(alone, asked, passed, rules, action):
    expected = {"passed": passed, "triggered_rules": rules, "model_score": None, "action": action}
    assert alone.post("/judge", json=asked).json() == expected


def test_judges_score_is_one_less_the_risk(alone):
    event = {"output": RIGHT, "sources": [RIGHT]}
    risk = alone.post("/v1/review", json=event).json()["risk"]
    assert alone.post("/judge", json=event).json()["model_score"] == pytest.approx(1 - risk)


@pytest.mark.parametrize("route", ["/v1/review", "/v1/events", "/judge"])
@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff\xfe\x00",
        b"[]",
        b"{}",
        b'{"output": "x", "sources": 5}',
        b'{"output":' + b"[" * 9999,
    ],
    ids=range(6),
)
def test_a_bad_body_is_refused_with_its_cause(alone, route, body):
    reply = alone.post(route, content=body)
    assert reply.status_code == 422
    assert reply.json().keys() == {"cause", "detail"}


def test_a_body_as_an_editor_saves_it_reads_the_same(alone):
    body = json.dumps({"output": WRONG, "context": "退货？"}, ensure_ascii=False).encode(
        "utf-8-sig"
    )
    assert alone.post("/judge", content=body + b"\r\n").json()["action"] == "reject"
    assert alone.post("/v1/review", content=body + b"\r\n").json()["verdict"] == "FAIL"


@pytest.mark.parametrize("declared", [True, False])
def test_a_large_body_is_refused_before_it_ends(alone, declared):
    with closing(http.client.HTTPConnection("127.0.0.1", alone.base_url.port, timeout=120)) as link:
        link.putrequest("POST", "/v1/review")
        link.putheader(*("content-length", 10**9) if declared else ("transfer-encoding", "chunked"))
        link.endheaders(None if declared else b"%x\r\n%b\r\n" % (100_001, b"x" * 100_001))
        reply = link.getresponse()
        assert reply.status == 413
        assert "limits.event_bytes" in json.load(reply)["detail"]


def test_routes_that_need_what_is_down_say_so(alone):
    replies = [
        alone.post("/v1/events", json={"output": WRONG}),
        alone.get("/v1/verdicts/stream"),
        alone.get("/v1/verdicts/v-1"),
    ]
    assert [(r.status_code, r.json()["cause"]) for r in replies] == [(503, "unavailable")] * 3
    assert alone.get("/healthz").is_success


def test_the_openapi_document_describes_real_replies(alone):
    document = alone.get("/openapi.json").json()
    validate(document)
    assert set(document["paths"]) == {
        *("/healthz", "/readyz", "/metrics", "/judge"),
        *("/v1/events", "/v1/traces", "/v1/review", "/v1/verdicts/stream", "/v1/verdicts/{id}"),
    }
    for route in ("/v1/review", "/judge"):
        content = document["paths"][route]["post"]["responses"]["200"]["content"]
        schema = Draft202012Validator({**document, **content["application/json"]["schema"]})
        schema.validate(alone.post(route, json={"output": WRONG}).json())
        assert not schema.is_valid({})
    assert alone.get("/docs").status_code == 404


def test_metrics_name_routes_and_never_paths(alone):
    alone.get("/v1/verdicts/private-id")
    metrics = alone.get("/metrics").text
    assert 'remand_http_requests_total{route="/v1/verdicts/{id:path}",status="503"}' in metrics
    assert "private-id" not in metrics


def test_the_console_starts_to_redact_without_a_restart(tmp_path, kafka_settings):
    settings = {**kafka_settings, "data_dir": str(tmp_path), "server": {"publish_timeout_s": 120}}
    policy, email = {"laya": {"backend": "none"}}, "jo.doe@example.org"

    def stored_note():
        url = "/console/verdicts/verdict-a"
        fields = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', client.get(url).text)
        assert client.post(url, data=dict(fields, label="FAIL", note=email)).status_code == 303
        return client.get("/v1/verdicts/verdict-a").json()["suggestion"]

    store_records(as_config(settings), failed())
    with gateway(tmp_path, {**settings, "policy": policy}) as client:
        assert stored_note() == email
        edited = {**settings, "policy": policy | {"redact": True}}
        (tmp_path / "gateway.yaml").write_text(json.dumps(edited))
        wait_until(lambda: stored_note() != email, interval_s=0.3)


def test_an_event_goes_in_and_its_verdict_is_streamed_and_stored(
    tmp_path, kafka_settings, rules_policy
):
    settings = {**kafka_settings, "policy": rules_policy, "data_dir": str(tmp_path)}
    config = as_config(settings)
    only = {"agent": "shop-*", "verdict": "FAIL"}
    with (
        gateway(tmp_path, {**settings, "server": {"max_streams": 1}}) as client,
        workers(config, "laya", "audit"),
    ):
        assert client.get("/v1/verdicts/stream?verdict=MAYBE").status_code == 422
        assert client.get("/v1/verdicts/a/1").status_code == 404
        # A client that hangs up frees its place.
        with client.stream("GET", "/v1/verdicts/stream"):
            assert client.get("/v1/verdicts/stream").status_code == 429

        def open_stream():
            request = client.build_request("GET", "/v1/verdicts/stream", params=only)
            reply = client.send(request, stream=True)
            return reply if reply.is_success else reply.close()

        lines = wait_until(open_stream).iter_lines()
        client.post("/v1/events", json={"agent": "other", "output": WRONG})
        client.post("/v1/events", json={"agent": "shop-1", "output": RIGHT})
        event = {
            "id": "a/1",
            "agent": "shop-1",
            "output": f"{WRONG}\n\ndata: 好",
            "sources": [RIGHT],
        }
        accepted = client.post("/v1/events", json=event)
        assert accepted.status_code == 202
        assert len(list(scan(config, config.topics.outputs))) == 3

        verdict = json.loads(next(line for line in lines if line.startswith("data: "))[6:])
        assert verdict["verdict_id"] == accepted.json()["verdict_id"]
        assert verdict["event"]["output"] == event["output"]
        wait_until(lambda: client.get(f"/v1/verdicts/{verdict['verdict_id']}").is_success)
        assert client.get("/v1/verdicts/a/1").json() == verdict

        client.process.terminate()
        assert not [line for line in lines if line.startswith("data: ")]
        client.process.wait()
