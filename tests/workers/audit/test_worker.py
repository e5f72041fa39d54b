from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

import msgspec
import pytest
from prometheus_client import CollectorRegistry

from remand.schemas.dead_letter import DeadLetter
from remand.schemas.times import DAY_S
from remand.schemas.verdict import Sampling
from remand.streams.handler import Output, Record
from remand.streams.scan import scan
from remand.streams.send import send
from remand.workers.audit import worker
from remand.workers.audit.handler import AuditHandler
from remand.workers.runtime.context import WorkerContext
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore
from tests.support import audit
from tests.support.audit import correction, counts, event, failed, judged, label, letter, passed
from tests.support.loops import has_finished
from tests.support.pipeline import on_thread, workers
from tests.support.wait import wait_until

EMAIL = "jo.doe@example.org"


def test_replaying_the_topics_changes_no_count(kafka_settings, database_url, store, tmp_path):
    _, config = audit.write_config(tmp_path, **kafka_settings, database_url=database_url)
    verdict = failed("nul", event=event(output="a\0b"), agent="bot\0")
    records = [verdict, verdict, label(verdict, "PASS"), correction(verdict), letter()]
    audit.publish(config, *records, *(passed(n) for n in range(200)))
    expected = {"verdicts": 201, "labels": 1, "corrections": 1, "dead_letters": 1, "tallied": 201}
    # A second consumer group reads every topic from its start again.
    for name, new in (("audit", 201), ("replay", 0)):
        context = WorkerContext(name, config)
        with on_thread(partial(worker.run, context), context.stop):
            wait_until(partial(has_finished, config, name, [config.topics.verdicts]))
            wait_until(lambda: counts(store) == expected)
        assert counts(store) == expected
        metric = context.registry.get_sample_value
        assert metric("remand_audit_records_total", {"table": "verdicts"}) == new


def test_a_database_outage_loses_nothing(kafka_settings, postgres, tmp_path):
    _, config = audit.write_config(tmp_path, **kafka_settings, database_url=postgres.new_database())
    with closing(AuditStore(config)) as store:
        with workers(config, "audit") as contexts:
            context = contexts["audit"]
            audit.publish(config, passed("before"))
            wait_until(lambda: store.latest("verdict-before"))
            postgres.stop()
            try:
                audit.publish(config, *(passed(n) for n in range(50)))
                up = ("remand_audit_sink_up", {"sink": "sql"})
                wait_until(lambda: context.registry.get_sample_value(*up) == 0)
                assert context.alive() and not has_finished(
                    config, "audit", [config.topics.verdicts]
                )
            finally:
                postgres.start()
            wait_until(lambda: counts(store)["verdicts"] == 51)
        assert counts(store)["tallied"] == 51
    assert not list(scan(config, config.topics.dead_letters))


def test_the_worker_prunes_estimates_and_keeps_the_samples_texts(kafka_settings, tmp_path):
    _, config = audit.write_config(tmp_path, **kafka_settings, audit={"refresh_s": 0.2})
    (origin,) = audit.publish_inputs(config, event("bare"))
    drawn = Sampling(0.5, status="checked")
    audit.store_records(config, passed("old", age_s=31 * DAY_S))
    send(config, [Output(config.topics.verdicts, None, b"\xff not a verdict")])
    audit.publish(
        config,
        judged("bare", "PASS", event=None, origin=origin),
        judged("missed", "FAIL", sampling=drawn),
        judged("fine", "PASS", sampling=drawn),
        *(passed(n, sampling=Sampling(0.5)) for n in range(2)),
    )
    with closing(AuditStore(config)) as store, workers(config, "audit") as contexts:

        def rate(name):
            labels = {"agent": "support-bot", "bound": "estimate"}
            return contexts["audit"].registry.get_sample_value(f"remand_{name}", labels)

        wait_until(lambda: rate("defect_rate") == pytest.approx(0.4))
        assert rate("laya_miss_rate") == 0.5 and rate("reviewer_recall") is None
        wait_until(lambda: store.latest("verdict-bare").event == event("bare"))
        wait_until(lambda: store.latest("verdict-old") is None and counts(store)["dead_letters"])
    (poison,) = scan(config, config.topics.dead_letters)
    assert msgspec.json.decode(poison.value, type=DeadLetter).cause == "invalid_record"


def test_only_agents_whose_policy_says_so_are_redacted(tmp_path):
    _, config = audit.write_config(tmp_path, agents={"bank-*": {"redact": True}})
    secret, other = (
        failed(agent, agent=agent, event=event(output=f"Write to {EMAIL}", agent=agent))
        for agent in ("bank-bot", "shop-bot")
    )
    records = [secret, label(secret, "FAIL", note=EMAIL), correction(secret, final_output=EMAIL)]
    with closing(AuditStore(config)) as store:
        handler = AuditHandler(config, store, Privacy(config), CollectorRegistry())
        topics = {kind: topic for topic, kind in handler.kinds.items()}

        def stored_after(*records):
            for record in records:
                value = msgspec.json.encode(record)
                handler.handle(Record(topics[type(record)], 0, 0, None, value, (), 0))
            handler.tick()
            return b"".join(path.read_bytes() for path in tmp_path.glob("remand.db*"))

        dead = letter(record=EMAIL.encode())
        on_disk = stored_after(*records, dead)
        assert EMAIL.encode() not in on_disk and msgspec.json.encode(dead.record) not in on_disk
        assert len(store.latest(secret.verdict_id).event.output) == len(secret.event.output)
        assert EMAIL.encode() in stored_after(other)


def test_redaction_follows_the_config_file_and_outlives_a_broken_one(kafka_settings, tmp_path):
    path, config = audit.write_config(tmp_path, **kafka_settings)
    names = count()

    def stored_output():
        audit.publish(config, verdict := failed(next(names), event=event(output=EMAIL)))
        return wait_until(lambda: store.latest(verdict.verdict_id)).event.output

    with (
        closing(AuditStore(config)) as store,
        workers(config, "audit", path=Path(path)) as contexts,
    ):
        assert stored_output() == EMAIL
        audit.write_config(tmp_path, **kafka_settings, policy={"redact": True})
        wait_until(lambda: stored_output() != EMAIL)
        Path(path).write_text("policy: [")
        metric = contexts["audit"].registry.get_sample_value
        wait_until(lambda: metric("remand_policy_reload_ok") == 0)
        assert stored_output() != EMAIL
