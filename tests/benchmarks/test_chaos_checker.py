import json

from benchmarks.chaos.checker import Checker
from remand.schemas.config.load import parse_config
from remand.streams.clients import make_producer
from tests.support.wait import wait_until


def test_the_checker_finds_each_kind_of_fault_and_skips_aborted_records(kafka, kafka_settings):
    config = parse_config(kafka_settings)
    topics, producer = (
        config.topics,
        make_producer(config, {"transactional.id": config.topic_prefix}),
    )

    def verdict(offset, event_id, outcome="PASS", topic=topics.outputs, **link):
        origin = {"topic": topic, "partition": 0, "offset": offset}
        fields = {"revision": 1, "tier": "rules", "event_id": event_id, "verdict": outcome}
        producer.produce(topics.verdicts, json.dumps({**fields, **link, "origin": origin}))

    producer.init_transactions()
    producer.begin_transaction()
    for event_id in ("lost", "twice", "mixed up", "no chain"):
        producer.produce(topics.outputs, b"{}", event_id, partition=0)
    for fault in ((1, "twice"), (1, "twice"), (2, "other"), (3, "no chain", "FAIL")):
        verdict(*fault)
    letter = {"cause": "killed_worker", "origin": {"topic": topics.outputs, "offset": 99}}
    producer.produce(topics.dead_letters, json.dumps(letter))
    for _ in range(2):
        request = {"status": "requested", "attempt": 1, "root_id": "twice"}
        producer.produce(topics.corrections, json.dumps(request))
    for offset, (root_id, outcome) in enumerate([("passed", "PASS"), ("failed", "FAIL")]):
        producer.produce(topics.attempts, b"{}", f"{root_id}.1", partition=0)
        verdict(
            offset, f"{root_id}.1", outcome, topics.attempts, parent_id=root_id, root_id=root_id
        )
        producer.produce(topics.corrections, json.dumps({"status": "fallback", "root_id": root_id}))
    producer.commit_transaction()
    producer.begin_transaction()
    verdict(0, "lost")
    producer.flush()
    producer.abort_transaction()

    checker = Checker(kafka, config.topic_prefix)
    wait_until(
        lambda: (
            checker.catch_up()
            or (
                checker.outcomes.total(),
                checker.starts.total(),
                len(checker.ends),
                len(checker.inputs),
            )
            == (7, 2, 2, 6)
        )
    )
    checker.close()
    assert set(checker.findings().values()) == {1}
