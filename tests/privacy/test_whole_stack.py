"""Secrets go in at every door of the whole stack, and are then looked for behind every other."""

import base64
import json
import re
import sqlite3
import stat
from contextlib import closing

import redis

from remand.cli import main
from remand.schemas.config.load import load_config
from remand.streams.handler import Output
from remand.streams.scan import scan
from remand.streams.send import send
from remand.workers.store.store import AuditStore
from tests.support.audit import counts
from tests.support.judge_server import JudgeServer
from tests.support.pipeline import await_corrections, await_verdicts
from tests.support.rules import random_key
from tests.support.running import running
from tests.support.serving import Serving
from tests.support.wait import wait_until

POLICY = "Returns are taken for 30 days."
PLANTED = {
    "output": random_key("ghp_", 36),
    "prose": random_key("q", 31, "Zx9Yw8Vu7Ts6Rq5"),
    "source": random_key("sk-", 40, "Lm1No2Pq3Rs4Tu5Vw"),
    "card": "5555 5555 5555 4444",
    "argument": random_key("", 32, "Cd2Ef3Gh4Jk5Mn6Pq"),
    "history": "k7Qz2mVx9wLp",
    "broken": random_key("hf_", 34, "Bc7De8Fg9Hj2Kn3Mr"),
    "header": random_key("", 30, "Wa4Xb5Yc6Zd7Ue8Vf"),
    "note": random_key("glpat-", 24, "Gs3Ht4Ju5Kv6Lw7Mx"),
}
CONTEXT = {
    "query": "Can I return it?",
    "sources": [f"{POLICY} Staff sign in with {PLANTED['source']}. It cost {PLANTED['card']}."],
    "history": [{"role": "user", "content": f"Use mysql://me:{PLANTED['history']}@db.internal"}],
}
EVENTS = [
    {"id": "output", "output": f"Use {PLANTED['output']}. Your API key is {PLANTED['prose']}."},
    {"id": "wrong", "output": "Returns are taken for 90 days."},
    {"id": "sound", "output": POLICY},
    {
        "id": "argument",
        "output": POLICY,
        "tool_calls": [{"name": "log_in", "arguments": {"api_key": PLANTED["argument"]}}],
    },
    {"id": "rivals", "candidates": [POLICY, f"Ask with {PLANTED['output']}."]},
]
BROKEN = f'{{"id": "broken", "output": "Use {PLANTED["broken"]} and'.encode()


def planted_in(place):
    """The secrets of which twelve characters in a row show, also within base64."""
    text = str(place)
    for blob in re.findall(r"[A-Za-z0-9+/]{24,}", text):
        text += str(base64.b64decode(blob[: len(blob) // 4 * 4]))
    return {
        name
        for name, secret in PLANTED.items()
        if any(secret[at : at + 12].lower() in text.lower() for at in range(len(secret) - 11))
    }


def judge_fairly(request):
    return request.fails() if "90 days" in str(request.output) else request.passes()


def rule_in_the_console(server, verdict_id):
    url = f"/console/verdicts/{verdict_id}"
    page = server.await_ok().http.get(url).text
    fields = dict(re.findall(r'name="(token|revision)" value="([^"]*)"', page))
    given = {**fields, "label": "FAIL", "note": f"Revoke it, and {PLANTED['note']} too"}
    assert server.http.post(url, data=given).status_code == 303
    return page


def test_no_planted_secret_is_written_or_sent(kafka_settings, redis_server, tmp_path, capsys):
    with JudgeServer(judge_fairly) as judge, JudgeServer(lambda _: POLICY) as rewriter:
        policy = {
            "laya": {"backend": "lexical"},
            "referee": {"judges": [judge.judge()]},
            "correction": {"model": {"base_url": rewriter.url, "model": "w", "api_key": "test"}},
        }
        settings = {**kafka_settings, "redis_url": redis_server.url, "policy": policy}
        path = tmp_path / "remand.yaml"
        with (
            running(tmp_path, settings, "laya", "referee", "corrector", "cache", "audit") as stack,
            Serving(tmp_path, "serve", "--config", path, "--port", "{port}") as server,
            closing(AuditStore(config := load_config(path))) as store,
        ):
            topics, cache = config.topics, redis.Redis.from_url(redis_server.url)
            values = [json.dumps(CONTEXT | event).encode() for event in EVENTS]
            headers = [("authorization", f"Bearer {PLANTED['header']}".encode())]
            send(config, [Output(topics.outputs, None, v, headers) for v in (*values, BROKEN)])
            # Three answers fail, and each is corrected at the first try.
            ends = [c.final_output for c in await_corrections(config, 6) if c.status == "corrected"]
            assert ends == [POLICY] * 3
            verdicts = {verdict.event_id: verdict for verdict in await_verdicts(config, 8)}
            stored = {"verdicts": 8, "corrections": 6, "dead_letters": 1}.items()
            wait_until(lambda: stored <= counts(store).items() and cache.keys("*verdict*"))
            page = rule_in_the_console(server, verdicts["output"].verdict_id)
            await_verdicts(config, 9)
            files = [file.read_bytes() for file in tmp_path.glob("remand.db*")]

    def printed(*command):
        assert main([*command, "--config", str(path)]) == 0
        return capsys.readouterr().out

    printed("export", "-o", str(export := tmp_path / "labels.jsonl"))
    with closing(sqlite3.connect(tmp_path / "remand.db")) as database:
        rows = list(database.iterdump())
    written = (topics.verdicts, topics.corrections, topics.labels, topics.dead_letters)
    places = {
        **{topic: list(scan(config, topic)) for topic in written},
        "database": rows,
        "database files": files,
        "Redis": [cache.hgetall(key) for key in cache.keys("*verdict*")],
        "logs": [process.log.read_text() for process in (*stack, server)],
        "labels": export.read_text(),
        "pairs": printed("export", "--pairs"),
        "explain": [printed("explain", name, "--json") for name in ("output", "argument", "sound")],
        "fetched": printed("explain", "sound", "--fetch"),
        "console": page,
        "judge": [(request.headers, request.body) for request in judge.requests],
        "rewriter": [(request.headers, request.body) for request in rewriter.requests],
    }
    assert [name for name, place in places.items() if not place] == []
    assert "not kept" in printed("explain", "sound")
    assert "not kept" not in places["fetched"]
    assert {name: found for name, place in places.items() if (found := planted_in(place))} == {}
    assert {stat.S_IMODE(f.stat().st_mode) for f in (export, tmp_path / "remand.db")} == {0o600}
    # The search can find them: the input topic has all that were published.
    assert planted_in(list(scan(config, topics.outputs))) == PLANTED.keys() - {"note"}
    assert planted_in(base64.b64encode(BROKEN)) == {"broken"}
