import itertools
import json
import time
from contextlib import closing

import msgspec

from remand.schemas.config.load import parse_config
from remand.schemas.config.policy import SamplingSettings
from remand.schemas.feedback import Control
from remand.schemas.times import format_time
from remand.streams.clients import make_producer
from remand.streams.handler import Output
from remand.streams.local.children import stop_child
from remand.streams.local.kafka import LocalKafka
from remand.streams.scan import scan
from remand.streams.send import Sender, send
from remand.streams.subscriber import subscribe
from remand.streams.topics import ensure_topics
from remand.workers.monitor.advice import SamplingAdvice
from tests.support.running import running
from tests.support.wait import wait_until

BASE, MOST = 0.01, 0.02
MONITOR = {"window_s": 6, "relax_s": 1, "interval_s": 0.2, "advice_ttl_s": 4}
POLICY = {"laya": {"backend": "lexical"}, "sampling": {"rate": BASE, "max_rate": MOST}}


def test_a_burst_raises_one_agents_rate_and_a_dead_monitor_leaves_the_base(
    kafka_settings, tmp_path
):
    settings = {**kafka_settings, "monitor": MONITOR, "policy": POLICY}
    config = parse_config(settings)
    numbers = itertools.count()

    def publish(agent, output, count):
        ids = [str(next(numbers)) for _ in range(count)]
        events = ({"id": i, "agent": agent, "output": output, "sources": ["Hi."]} for i in ids)
        sender.send(Output(config.topics.outputs, None, json.dumps(e).encode()) for e in events)
        return ids

    def rate_of(agent):
        """The rate that Laya applies just now, as written on a pass."""
        ids = publish(agent, "Hi.", 6)
        return next(v.sampling.probability for v in verdicts if v.event_id in ids)

    def raised_by_a_burst():
        publish("good", "Hi.", 10)
        publish("bad", "", 200)
        return rate_of("bad") > BASE

    with (
        running(tmp_path, settings, "laya", "monitor") as (_, monitor),
        Sender(config) as sender,
        closing(subscribe(config, idle_timeout_s=120)) as verdicts,
    ):
        assert rate_of("bad") == BASE
        wait_until(raised_by_a_burst, interval_s=0.3)
        assert rate_of("good") == BASE
        wait_until(lambda: rate_of("bad") == BASE, interval_s=0.3)
        advice = [json.loads(record.value) for record in scan(config, config.topics.control)]
        assert {control["agent"] for control in advice} == {"bad"}
        assert BASE < max(control["sampling_rate"] for control in advice) <= MOST
        wait_until(lambda: monitor.metric("remand_sampling_rate", agent="bad") == BASE)

        # A fresh name, since the first burst is now part of what is usual for its agent.
        wait_until(lambda: publish("worse", "", 200) and rate_of("worse") > BASE, interval_s=0.3)
        monitor.process.kill()
        wait_until(lambda: publish("worse", "", 20) and rate_of("worse") == BASE, interval_s=0.3)


def test_over_sasl_it_reads_back_committed_verdicts_and_skips_the_rest(tmp_path, monkeypatch):
    login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
    properties = {
        "listener.security.protocol.map": "CLIENT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "listener.name.client.plain.sasl.jaas.config": (
            f'{login} username="me" password="pw" user_me="pw";'
        ),
    }
    monkeypatch.setenv("BROKER_URL", "amqp://127.0.0.1:1")
    with LocalKafka(tmp_path / "kafka", properties=properties) as broker:
        kafka = {
            "bootstrap.servers": broker.address,
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "PLAIN",
            "sasl.username": "me",
            "sasl.password": "pw",
        }
        settings = {"kafka": kafka, "stream": {"partitions": 1}, "monitor": {"interval_s": 0.2}}
        config = parse_config(settings)
        ensure_topics(config)
        producer = make_producer(config, {"transactional.id": "test"})
        producer.init_transactions(120)
        for agent in ("aborted", "committed"):
            producer.begin_transaction()
            verdict = json.dumps({"agent": agent, "verdict": "FAIL"})
            for value in (b"\xff junk", None, *[verdict] * 50):
                producer.produce(config.topics.verdicts, value)
            producer.flush(120)
            (producer.abort_transaction if agent == "aborted" else producer.commit_transaction)(120)
        producer.close()
        with running(tmp_path, settings, "monitor") as [monitor]:
            wait_until(lambda: monitor.metric("remand_monitor_verdicts_total") >= 50)
            advice = wait_until(lambda: list(scan(config, config.topics.control)))
            assert monitor.metric("remand_monitor_verdicts_total") == 50
            assert {record.key for record in advice} == {b"committed"}
            stop_child(monitor.process, grace_s=120)
            assert monitor.process.returncode == 0
        assert "Traceback" not in monitor.log.read_text()
        broker.kill()


def test_advice_is_clamped_lapses_and_survives_junk(kafka_settings):
    config = parse_config(kafka_settings)
    bounds = SamplingSettings(rate=0.1, max_rate=0.4)

    def advise(agent, rate, for_s=600):
        control = Control(
            agent=agent, sampling_rate=rate, expires_at=format_time(time.time() + for_s)
        )
        return Output(config.topics.control, agent.encode(), msgspec.json.encode(control))

    junk = Output(
        config.topics.control, b"x", b'{"agent":"x","sampling_rate":1,"expires_at":"soon"}'
    )
    given = [advise("high", 7), advise("low", 0), advise("stale", 0.3, -1), junk, advise("a", 0.3)]
    send(config, given)
    advice = SamplingAdvice()
    with advice.follow(config):
        wait_until(lambda: advice.rate("a", bounds) == 0.3)
        rates = [advice.rate(agent, bounds) for agent in ("high", "low", "stale", "x", "new")]
        assert rates == [0.4, 0.1, 0.1, 0.1, 0.1]
        assert advice.rate("high", SamplingSettings(rate=0.9)) == 0.9
        send(config, [advise("a", 0.3, for_s=1)])
        wait_until(lambda: advice.rate("a", bounds) == 0.1)
