"""The worker on real Kafka."""

import json

import pytest
from confluent_kafka.admin import NewTopic
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from remand.schemas.config.load import as_config
from remand.schemas.errors import ConfigError
from remand.streams.clients import connect
from remand.streams.handler import Output
from remand.streams.send import send
from remand.workers.ingest.worker import run
from remand.workers.runtime.context import WorkerContext
from tests.support.loops import await_records
from tests.support.pipeline import workers
from tests.support.running import running
from tests.support.spans import as_json, as_proto, chat, retrieval, root
from tests.support.wait import wait_until


@pytest.fixture
def settings(kafka_settings, rules_policy):
    spans, results = (f"{kafka_settings['topic_prefix']}_{name}" for name in ("spans_in", "out"))
    admin, _ = connect(as_config(kafka_settings))
    for creation in admin.create_topics([NewTopic(name, 1) for name in (spans, results)]).values():
        creation.result()
    wait_until(lambda: {spans, results} <= set(admin.list_topics(timeout=60).topics))
    ingest = {"topics": [spans], "evaluations_topic": results, "settle_s": 1.5, "timeout_s": 600}
    return {**kafka_settings, "ingest": ingest, "policy": rules_policy}


def export(config, *values):
    send(config, [Output(config.ingest.topics[0], None, value) for value in values])


def values(config, topic, count):
    return [record.value for record in await_records(config, topic, count)]


def test_spans_get_verdicts_that_go_back_to_the_tracing_tool(settings):
    config = as_config(settings)
    export(
        config,
        as_proto(retrieval(1, "30 days."), chat(2, "30 days.")),
        b"\xff\xfe\x00",
        as_json(chat(1, "90 days."), root(1), root(2)),
    )
    send(config, [Output(config.topics.outputs, None, b'{"output": "Not from a span."}')])
    with workers(config, "ingest", "laya"):
        values(config, config.topics.verdicts, 3)
        results = values(config, config.ingest.evaluations_topic, 2)
    [letter] = values(config, config.topics.dead_letters, 1)
    assert json.loads(letter)["cause"] == "invalid_otlp"
    labels = {}
    for result in results:
        [record] = LogsData.FromString(result).resource_logs[0].scope_logs[0].log_records
        attributes = {pair.key: pair.value for pair in record.attributes}
        assert record.event_name == "gen_ai.evaluation.result"
        labels[int.from_bytes(record.trace_id), int.from_bytes(record.span_id)] = (
            attributes["gen_ai.evaluation.score.label"].string_value,
            attributes["gen_ai.evaluation.score.value"].double_value,
        )
    assert labels == {(1, 3): ("fail", 0.0), (2, 3): ("pass", 1.0)}


def test_a_kill_loses_no_source_and_repeats_no_event(settings, tmp_path):
    """Trace 1 is emitted before the kill. It shares a record with trace 2, which is not."""
    settings["kafka"] = {**settings["kafka"], "session.timeout.ms": 6000}
    config = as_config(settings)
    export(
        config,
        as_proto(retrieval(1, "First.")),
        as_proto(chat(1, "One."), root(1), retrieval(2, "Second.")),
    )
    with running(tmp_path, settings, "ingest") as [worker]:
        values(config, config.topics.outputs, 1)
        worker.process.kill()
    export(config, as_proto(chat(2, "Two."), root(2)))
    with workers(config, "ingest"):
        events = [json.loads(value) for value in values(config, config.topics.outputs, 2)]
    assert sorted((event["output"], event["sources"][0]["text"]) for event in events) == [
        ("One.", "First."),
        ("Two.", "Second."),
    ]


@pytest.mark.parametrize(
    ("ingest", "message"),
    [({"topics": ["{}.verdicts"]}, "own topics"), ({"evaluations_topic": "{}-x"}, "no topic")],
)
def test_a_topic_that_cannot_work_is_refused(kafka_settings, ingest, message):
    ingest = json.loads(json.dumps(ingest).replace("{}", kafka_settings["topic_prefix"]))
    with pytest.raises(ConfigError, match=message):
        run(WorkerContext("ingest", as_config({**kafka_settings, "ingest": ingest})))
