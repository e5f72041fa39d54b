"""No delay of ours ends a chain, and true silence shows. On real Kafka."""

import sqlite3
import threading
from contextlib import closing

import pytest
from msgspec.structs import replace

from remand.cli import main
from remand.workers.corrector import waiting
from remand.workers.corrector.published import PublishedAttempts
from remand.workers.review.laya import Laya
from tests.support.audit import write_config
from tests.support.pipeline import answering, await_corrections, await_verdicts, publish, workers
from tests.support.wait import wait_until

SOURCE = "Items can be returned within 30 days of delivery."


def empty(name):
    return {"id": str(name), "agent": "bot", "output": "", "sources": [SOURCE]}


def endings(config, count):
    records = await_corrections(config, 2 * count)
    return [(record.status, record.reason) for record in records if record.status != "requested"]


@pytest.fixture
def looks(monkeypatch):
    """The looks for published attempts, each of which comes after a request's time is up."""
    made, look = [], PublishedAttempts.look

    def counted(self, requests):
        found = look(self, requests)
        made.append(found)
        return found

    monkeypatch.setattr(PublishedAttempts, "look", counted)
    monkeypatch.setattr(waiting, "_LOOK_EVERY_S", 0)
    return made


@pytest.fixture
def overdue(monkeypatch):
    def leave(config, count, topic):
        """Requests whose time is up, each answered on `topic` by an attempt with no verdict yet."""
        with workers(config, "laya", "corrector"):
            publish(config, *map(empty, range(count)))
            requests = await_corrections(config, count)
        publish(config, *(request.answer(SOURCE) for request in requests), topic=topic)
        monkeypatch.setattr(waiting, "answer_by", lambda *_: 0)
        monkeypatch.setattr(waiting, "_GRACE_S", 0)

    return leave


def test_a_locked_database_ends_no_chain(configure, overdue, looks, tmp_path):
    config = configure(backend="none", timeout_s=300)
    overdue(config, 20, config.topics.attempts)
    with closing(sqlite3.connect(tmp_path / "remand.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with workers(config, "corrector"):
            wait_until(lambda: looks)
            with workers(config, "laya", "referee"):
                await_verdicts(config, 40)
            other.rollback()
            assert {status for status, _ in endings(config, 20)} == {"corrected"}


def test_an_attempt_that_awaits_review_keeps_its_chain_open(configure, overdue, looks):
    config = configure(backend="none", timeout_s=300)
    # As a client in another language publishes it, among the ordinary events.
    overdue(config, 1, config.topics.outputs)
    with workers(config, "corrector"):
        wait_until(lambda: len(looks) >= 2)
        with workers(config, "laya", "referee"):
            assert endings(config, 1) == [("corrected", "rules_only")]


def test_an_attempt_that_becomes_a_dead_letter_ends_its_chain(configure, overdue, monkeypatch):
    config = configure(backend="none", timeout_s=300)
    overdue(config, 1, config.topics.attempts)
    monkeypatch.setattr(Laya, "open", lambda *_: 1 / 0)
    with workers(config, "laya", "corrector"):
        assert endings(config, 1) == [("fallback", "unreviewable")]


def test_attempts_go_ahead_of_a_backlog(configure, monkeypatch):
    config = configure()
    released, examine = threading.Event(), Laya.examine

    def slow(laya, case):
        if case.event.agent == "busy":
            released.wait(1)
        return examine(laya, case)

    monkeypatch.setattr(Laya, "examine", slow)
    config = replace(config, stream=replace(config.stream, max_in_flight=200))
    backlog = [
        {"agent": "busy", "output": f"{SOURCE} {n}", "sources": [SOURCE]} for n in range(400)
    ]
    with workers(config, "laya", "referee", "corrector"), answering(config, lambda _: SOURCE):
        try:
            publish(config, empty("e"), *backlog)
            # The backlog's answers may fail too, so the chain's two records need not come first.
            wait_until(lambda: "corrected" in dict(endings(config, 1)), interval_s=0.3)
            assert len(await_verdicts(config, 2)) < 150
        finally:
            released.set()


def test_the_operator_sees_that_nobody_is_listening(kafka_settings, tmp_path, capsys, caplog):
    policy = {"laya": {"backend": "none"}, "correction": {"timeout_s": 0.2}}
    path, config = write_config(tmp_path, **kafka_settings, policy=policy)
    with workers(config, "laya", "corrector") as running:
        publish(config, *map(empty, range(3)))
        assert endings(config, 3) == [("fallback", "no_answer")] * 3
        value = running["corrector"].registry.get_sample_value
        wait_until(lambda: value("remand_corrections_unanswered_total", {"agent": "bot"}) == 3)
    assert caplog.text.count("nobody answered") == 1
    assert main(["doctor", "--config", path]) == 0
    assert "nobody answers the requests of 'bot' (3)" in capsys.readouterr().out
