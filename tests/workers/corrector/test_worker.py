import base64
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook

from remand.cli.worker import run_worker
from remand.schemas.config.load import parse_config
from remand.workers.runtime.context import WorkerContext
from tests.support.judge_server import JudgeServer, Reply
from tests.support.pipeline import (
    answering,
    await_corrections,
    await_verdicts,
    on_thread,
    publish,
    workers,
)
from tests.support.wait import free_port, wait_until

SOURCE = "Items can be returned within 30 days of delivery."
WRONG = {
    "id": "e",
    "agent": "bot",
    "conversation_id": "chat",
    "output": "Items can be returned within 90 days of delivery.",
    "sources": [SOURCE],
}
SECRET = "whsec_" + base64.b64encode(b"0123456789abcdefghijklmn").decode()
PIPELINE = ("laya", "referee", "corrector")


def test_an_event_sent_twice_is_remanded_once_and_corrected(configure):
    config = configure()
    with workers(config, *PIPELINE), answering(config, lambda r: r.evidence_spans[0].text):
        publish(config, WRONG, WRONG)
        await_corrections(config, 2)
        verdicts = await_verdicts(config, 3)
    request, end = await_corrections(config, 2)
    assert len({verdict.verdict_id for verdict in verdicts}) == 2
    assert (request.status, request.event_id, request.conversation_id) == ("requested", "e", "chat")
    assert request.issues
    assert SOURCE in request.feedback()
    assert (end.status, end.final_output, end.conversation_id) == ("corrected", SOURCE, "chat")
    retry = next(verdict for verdict in verdicts if verdict.attempt)
    assert (retry.verdict, retry.parent_id, retry.root_id) == ("PASS", "e", "e")


def test_a_correction_that_always_fails_stops_after_two_tries(configure):
    config = configure(fallback="Ask a person.")
    with workers(config, *PIPELINE), answering(config, lambda request: WRONG["output"]):
        publish(config, WRONG)
        await_corrections(config, 3)
    records = await_corrections(config, 3)
    assert [(r.status, r.attempt) for r in records] == [
        ("requested", 1),
        ("requested", 2),
        ("fallback", 2),
    ]
    assert records[-1].final_output == "Ask a person."


def test_silence_falls_back_once_even_across_a_restart(configure):
    config = configure(timeout_s=5, agents={"quiet": {"shadow": True}})
    with workers(config, *PIPELINE):
        publish(config, WRONG | {"agent": "quiet"}, WRONG)
        await_corrections(config, 1)
    with workers(config, "corrector"):
        await_corrections(config, 2)
    records = await_corrections(config, 2)
    assert [(r.agent, r.status) for r in records] == [("bot", "requested"), ("bot", "fallback")]
    assert (records[1].reason, records[1].conversation_id) == ("no_answer", "chat")
    assert {(v.agent, v.shadow) for v in await_verdicts(config, 2)} == {
        ("quiet", True),
        ("bot", False),
    }


def test_a_model_rewrites_and_a_cut_off_reply_is_retried(configure, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "for-openai-alone")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: for-openai-alone")
    with JudgeServer(lambda request: SOURCE) as server:
        server.queue(Reply("Items can be", finish_reason="length"))
        config = configure(model={"base_url": server.url, "model": "writer", "api_key": "test"})
        with workers(config, *PIPELINE):
            publish(config, WRONG)
            end = await_corrections(config, 2)[-1]
    assert (end.status, end.final_output) == ("corrected", SOURCE)
    assert server.requests[-1].case["failed_answer"] == WRONG["output"]
    assert SOURCE in server.requests[-1].case["feedback"]
    assert "for-openai-alone" not in str(server.requests[-1].headers)


@contextmanager
def webhook(statuses):
    """Yields its address, and the id and verified body of each call."""
    calls = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            calls.append((self.headers["webhook-id"], Webhook(SECRET).verify(body, self.headers)))
            self.send_response(statuses.pop(0))
            self.end_headers()
            self.wfile.write(json.dumps({"output": SOURCE}).encode())

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", calls
        server.shutdown()


def test_a_webhook_is_signed_and_retried_under_one_id(configure):
    with webhook([503, 200]) as (url, calls):
        config = configure(webhook={"url": url, "secret": SECRET})
        with workers(config, *PIPELINE):
            publish(config, WRONG)
            request, end = await_corrections(config, 2)
    assert [name for name, _ in calls] == [request.correction_id] * 2
    assert calls[0][1]["event"]["output"] == WRONG["output"]
    assert (end.status, end.final_output) == ("corrected", SOURCE)


def test_it_waits_for_a_database_that_is_down_at_start_up(kafka_settings, caplog):
    nowhere = f"postgresql://remand@127.0.0.1:{free_port()}/remand"
    context = WorkerContext("corrector", parse_config({**kafka_settings, "database_url": nowhere}))
    with on_thread(lambda: run_worker(context), context.stop) as ended:
        wait_until(lambda: "waiting for it" in caplog.text)
        assert context.alive() and not context.ready() and not ended.done()
