"""Federated rounds between devices and the learner, on Kafka."""

import re
import signal
import subprocess
import sys
from contextlib import closing

import httpx2
import msgspec
from msgspec.structs import replace
from prometheus_client import CollectorRegistry

from remand.cli import main
from remand.edge.device import Device
from remand.edge.learning import DeviceLearning
from remand.schemas.config.load import parse_config
from remand.schemas.learning import Round
from remand.server.base import base_app
from remand.server.device_labels import labels_router
from remand.streams.scan import scan
from remand.streams.topics import ensure_topics
from remand.workers.heads import Heads, read_heads
from remand.workers.learner.learner import ROUNDS_PER_HEAD, Learner
from remand.workers.review.policies import Policies
from remand.workers.review.scoring.learned import INPUTS
from remand.workers.store.store import AuditStore
from tests.support import audit
from tests.support.learning import LEXICAL, answer, strict_head
from tests.support.wait import free_port, wait_until

KILLED_BEFORE_PUBLISHING = """
import os, signal, sys
from remand.cli import main
from remand.workers.heads import Heads

def publish(self, record, publish=Heads.publish):
    if type(record).__name__ == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)
    publish(self, record)

Heads.publish = publish
main(["worker", "learner", "--config", sys.argv[2]])
"""


def settings_of(folder, **settings):
    (folder / "edge").mkdir(parents=True, exist_ok=True)
    policy = LEXICAL | {"referee": {"graphs": {"parser": "none"}}}
    own = {"data_dir": str(folder), "edge": {"keep_text_on_device": True}, "policy": policy}
    return own | {"learning": {"min_devices": 3, "refresh_s": 0.3}} | settings


def configure(folder, **settings):
    return parse_config(settings_of(folder, **settings))


def test_rounds_wait_for_devices_outlive_a_kill_and_carry_no_words(tmp_path, kafka_settings):
    config = configure(tmp_path, **kafka_settings)
    ensure_topics(config, names=config.topics.learning)
    policies, heads = Policies(config), Heads(config)
    base, last = strict_head(policies).base, ROUNDS_PER_HEAD - 1
    devices = []
    for n in range(3):
        own = Policies(configure(tmp_path / str(n), **kafka_settings))
        devices.append(device := DeviceLearning(own, f"board-{n}"))
        for number in range(20 * n, 20 * n + 20):
            device.add_label(answer(number, wordy=number % 2), fails=bool(number % 2))

    def join(device, count):
        with device.follow():
            wait_until(lambda: len(sent()) == count, interval_s=0.2)

    def sent():
        return list(scan(config, config.topics.head_updates))

    with closing(AuditStore(config)) as store:
        # The first device answers a round that is over by the time the learner looks.
        join(devices[0], 1)
        heads.publish(Round(agent="bot", base=base, number=last))
        join(devices[1], 2)
        join(devices[2], 3)
        assert Learner(policies, store).run_once()
        assert read_heads(config).round("bot", base).number == last

        join(devices[0], 4)
        path = tmp_path / "remand.yaml"
        path.write_bytes(msgspec.json.encode(settings_of(tmp_path, **kafka_settings)))
        for kind, offered in (("LearnedHead", 0), ("Round", 1)):
            command = [sys.executable, "-c", KILLED_BEFORE_PUBLISHING, kind, path]
            assert subprocess.run(command, timeout=120).returncode == -signal.SIGKILL
            left = read_heads(config)
            assert (len(left.of("bot")), left.round("bot", base).number) == (offered, last)
        (head,) = left.of("bot")
        assert Learner(policies, store).run_once()

    heads.refresh()
    result = heads.round("bot", base)
    assert (result.number, result.weights) == (ROUNDS_PER_HEAD, head.weights)
    assert heads.of("bot") == [head] and head.weights["claims"] > 0
    assert (head.source, head.trial, heads.in_force()) == ("devices", None, {})
    words = set(re.findall(r"[a-z]{4,}", answer(0, wordy=True).output.lower()))
    for record in sent():
        assert not words & set(re.findall(r"\w+", (record.key + record.value).decode().lower()))
        assert set(msgspec.json.decode(record.value)["change"]) <= set(INPUTS)


async def test_a_device_loads_a_promoted_head_and_keeps_it_offline(tmp_path, kafka_settings):
    config = configure(tmp_path, **kafka_settings)
    ensure_topics(config, names=config.topics.learning)
    with closing(Device(config, None, CollectorRegistry(), drain_s=0)) as device:
        assert (await device.review(answer(0, False))).verdict == "PASS"
        heads = Heads(config)
        heads.publish(strict_head(Policies(config)))
        heads.promote("bot", "strict", "a person")
        wait_until(lambda: b'"choice"' in (tmp_path / "edge" / "learning.db").read_bytes())
        assert (await device.review(answer(1, False))).policy_version.endswith("+strict")
        # This waits its turn for the database, so the heads have been committed.
        device.learning.take_part()
    offline = configure(tmp_path, kafka={"bootstrap.servers": f"127.0.0.1:{free_port()}"})
    with closing(Device(offline, None, CollectorRegistry(), drain_s=0)) as device:
        verdict = await device.review(answer(2, False))
    assert verdict.verdict == "FAIL" and verdict.policy_version.endswith("+strict")


async def test_the_local_api_keeps_labels_from_those_who_may_label(tmp_path):
    owner, producer = "the-owners-own-token", "a-producers-own-token"
    config = configure(tmp_path, server={"token": owner, "producer_tokens": [producer]})
    app = base_app(config, CollectorRegistry())
    app.include_router(labels_router(config, DeviceLearning(Policies(config), "board").add_label))
    transport = httpx2.ASGITransport(app)

    async def post(event, label="FAIL", token=owner):
        async with httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            headers, body = {"authorization": f"Bearer {token}"}, msgspec.json.encode(event)
            return await client.post(f"/v1/labels?label={label}", content=body, headers=headers)

    assert (await post(answer(0, True), token=producer)).status_code == 403
    assert (await post(answer(0, True), "maybe")).status_code == 422
    assert "evidence" in (await post({"output": "Hello."})).json()["detail"]
    counts = [(await post(answer(n, True))).json()["labels"] for n in (0, 0, 1)]
    assert counts == [1, 1, 2]


def test_an_erasure_reaches_a_device_when_it_is_next_online(tmp_path, kafka_settings, capsys):
    path, config = audit.write_config(tmp_path, **kafka_settings)
    ensure_topics(config, names=config.topics.learning)
    device = DeviceLearning(Policies(configure(tmp_path / "board", **kafka_settings)), "board")
    people = {
        "ann": {"conversation_id": "chat-ann"},
        "bob": {"metadata": {"user": {"name": "bob"}}},
        "cat": {"conversation_id": "chat-cat"},
        "dan": {"conversation_id": "chat-dan"},
    }

    def label(n, name):
        device.add_label(replace(answer(n, True), query=f"I am {name}.", **people[name]), True)

    def held():
        stored = (tmp_path / "board" / "edge" / "learning.db").read_bytes()
        return {name for name in people if f"I am {name}.".encode() in stored}

    for n, name in enumerate(["ann", "bob", "cat"]):
        label(n, name)
    for words in (
        "--conversation chat-cat --dry-run",
        "--conversation chat-cat --agent another",
        "--conversation chat-dan",
        "--conversation chat-ann",
        "--metadata user.name=bob --agent bot",
    ):
        main(["erase", *words.split(), "--config", path])
    assert "until each device is next online" in capsys.readouterr().out
    label(3, "dan")
    assert held() == set(people)
    with device.follow():
        wait_until(lambda: held() == {"cat", "dan"})
    assert not any(b"chat-" in r.key + r.value for r in scan(config, config.topics.heads))
