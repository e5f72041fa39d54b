import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import msgspec
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from remand.cli import main
from remand.operations.reconcile import reconcile
from remand.schemas.escalation import Escalation, LayaOpinion
from remand.schemas.times import format_time
from remand.streams.clients import connect, make_consumer, make_producer
from remand.streams.cluster_info import ClusterInfo
from remand.streams.handler import Output
from remand.streams.scan import scan
from remand.streams.send import send
from remand.streams.topics import ensure_topics
from tests.support import audit
from tests.support.audit import event, letter, passed
from tests.support.loops import await_records
from tests.support.pipeline import workers
from tests.support.wait import wait_until


@pytest.fixture
def setup(kafka_settings, tmp_path):
    return audit.write_config(tmp_path, **kafka_settings)


def finish(config, worker, last):
    """Commit the worker's group to just past this position."""
    with closing(make_consumer(config, f"{config.topic_prefix}.{worker}")) as consumer:
        offsets = [TopicPartition(last.topic, last.partition, last.offset + 1)]
        consumer.commit(offsets=offsets, asynchronous=False)


def escalation(origin):
    fields = {"verdict_id": "v", "event": event(), "laya": LayaOpinion(), "escalated_at": ""}
    return Escalation(origin=origin, **fields)


def test_each_state_is_told_from_the_others_and_named(setup, capsys):
    path, config = setup
    places = audit.publish_inputs(config, *(event(n) for n in range(9)))
    audit.publish(
        config,
        passed(0, origin=places[0]),
        passed(0, origin=places[0], revision=2),
        letter(places[0], worker="cache"),
        letter(places[1]),
        passed(2, origin=places[2]),
        letter(places[2]),
        escalation(places[4]),
        escalation(places[5]),
    )
    finish(config, "laya", places[5])
    finish(config, "referee", next(scan(config, config.topics.escalations)).position)

    assert main(["reconcile", "--json", "--config", path]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["records"], report["verdict"], report["dead_letter"]) == (9, 1, 1)
    gaps = [(gap["state"], gap["first"], gap["last"]) for gap in report["gaps"]]
    assert gaps == [("duplicated", 2, 2), ("lost", 3, 4), ("pending", 5, 8)]
    main(["reconcile", "--config", path])
    assert (
        f"lost: {places[3].topic}[{places[3].partition}]@3-4 (2 records)" in capsys.readouterr().out
    )


def test_a_range_is_proven_while_later_records_are_still_pending(setup, capsys):
    path, config = setup
    (first,) = audit.publish_inputs(config, event())
    audit.publish(config, passed(origin=first))
    boundary = format_time(time.time())
    audit.publish_inputs(config, event("later"))
    assert main(["reconcile", "--since", "1h", "--until", boundary, "--config", path]) == 0
    assert "exactly one outcome" in capsys.readouterr().out
    assert main(["reconcile", "--since", boundary, "--config", path]) == 3


def test_an_open_transaction_hides_no_verdict_and_an_aborted_one_adds_none(setup):
    _, config = setup
    (place,) = audit.publish_inputs(config, event())
    producer = make_producer(config, {"transactional.id": config.topic_prefix})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(config.topics.verdicts, msgspec.json.encode(passed(origin=place)), b"k")
    producer.flush()
    audit.publish(config, passed(origin=place))
    finish(config, "laya", place)
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(reconcile, config)
        with pytest.raises(TimeoutError):
            result.result(2)
        producer.abort_transaction()
        assert result.result(120).states == {"verdict": 1}


def test_an_outcome_that_retention_may_have_deleted_is_not_called_lost(setup):
    _, config = setup
    (place,) = audit.publish_inputs(config, event())
    audit.publish(config, passed(origin=place))
    finish(config, "laya", place)
    (verdict,) = scan(config, config.topics.verdicts)
    admin, _ = connect(config)
    short = ConfigEntry("retention.ms", "1", incremental_operation=AlterConfigOpType.SET)
    changes = admin.incremental_alter_configs(
        [ConfigResource("topic", verdict.topic, incremental_configs=[short])]
    )
    changes |= admin.delete_records([TopicPartition(verdict.topic, verdict.partition, 1)])
    for change in changes.values():
        change.result()
    wait_until(lambda: ClusterInfo(config).complete_since(verdict.topic) > time.time() - 3600)
    assert reconcile(config).states == {"expired": 1}


def test_a_time_that_cannot_be_read_is_refused_with_the_forms(capsys):
    with pytest.raises(SystemExit):
        main(["reconcile", "--since", "yesterday"])
    assert "an age such as 2h" in capsys.readouterr().err


def test_outcomes_of_a_topic_that_was_made_anew_are_no_duplicates(kafka_settings, tmp_path, capsys):
    policy = {"laya": {"backend": "none"}, "sampling": {"rate": 0}}
    settings = {**kafka_settings, "policy": policy, "stream": {"partitions": 2}}
    path, config = audit.write_config(tmp_path, **settings)
    topic = config.topics.outputs

    def review(rounds):
        values = [b'{"id": "same", "output": "It is so."}'] * 9 + [b"unreadable"]
        send(config, [Output(topic, b"key", value) for value in values])
        with workers(config, "laya"):
            await_records(config, config.topics.verdicts, 9 * rounds)
            await_records(config, config.topics.dead_letters, rounds)

    review(1)
    assert reconcile(config) == ({"verdict": 9, "dead_letter": 1}, [], [])
    admin, _ = connect(config)
    admin.delete_topics([topic])[topic].result(120)
    wait_until(lambda: topic in ensure_topics(config))
    review(2)
    assert reconcile(config) == ({"verdict": 9, "dead_letter": 1}, [], [topic])
    assert main(["reconcile", "--config", path]) == 0
    assert f"{topic} was made anew" in capsys.readouterr().out
