import json
import signal
import subprocess
import sys

import numpy
import pytest

from remand.schemas.config.load import parse_config
from remand.schemas.errors import ConfigError
from remand.schemas.event import Event, Source
from remand.streams import outbox
from remand.streams.publisher import Publisher
from remand.streams.scan import scan
from tests.support.loops import await_records
from tests.support.wait import free_port, wait_until


def published(settings):
    config = parse_config(settings)
    return {r.key.decode(): json.loads(r.value) for r in scan(config, config.topics.outputs)}


def nowhere(**stream):
    return {"kafka": {"bootstrap.servers": f"127.0.0.1:{free_port()}"}, "stream": stream}


def test_events_in_any_form_arrive_with_an_id_and_nothing_else_added(kafka_settings):
    given = {"output": "你好", "agent": "own"}
    with Publisher(kafka_settings, agent="bot") as publisher:
        stamped = publisher.publish(given)
        publisher.publish(id=7, output="a", sources=[{"retrieval_score": numpy.float32(0.5)}])
        publisher.publish(Event(id="e", output="b", sources=[Source("s")]), model="m")
        publisher.publish(id="half", output="\ud83d")
    assert given == {"output": "你好", "agent": "own"}
    assert published(kafka_settings) == {
        stamped: {"id": stamped, "output": "你好", "agent": "own"},
        "7": {"id": "7", "agent": "bot", "output": "a", "sources": [{"retrieval_score": 0.5}]},
        "e": {"id": "e", "agent": "bot", "output": "b", "sources": [{"text": "s"}], "model": "m"},
        "half": {"id": "half", "agent": "bot", "output": "\ud83d"},
    }
    assert publisher.dropped == 0


async def test_async_use_with_a_config_file_and_an_address(kafka, kafka_settings, tmp_path):
    path = tmp_path / "remand.yaml"
    path.write_text(json.dumps({"topic_prefix": kafka_settings["topic_prefix"]}))
    async with Publisher(path, bootstrap_servers=kafka) as publisher:
        event_id = await publisher.apublish(output="x" * 3_900_000)
    assert list(published(kafka_settings)) == [event_id]


def test_with_no_broker_the_buffer_is_bounded_and_every_loss_is_counted(caplog):
    publisher = Publisher(nowhere(publish_buffer_bytes=10_240))
    for _ in range(100):
        publisher.publish(output="secret".ljust(950))
    assert publisher.dropped == 90
    assert not publisher.flush(0.01)
    publisher.close(0.01)
    assert publisher.dropped == 100
    assert "100 so far" in caplog.text and "secret" not in caplog.text


def test_events_are_given_up_after_their_timeout():
    publisher = Publisher(nowhere(publish_timeout_s=0.2))
    publisher.publish(output="a")
    assert wait_until(lambda: publisher.dropped) == 1
    publisher.close()


def test_publish_never_raises():
    loop = []
    loop.append(loop)
    publisher = Publisher(nowhere())
    for hopeless in (
        object(),
        "text",
        {"output": object()},
        {"output": loop},
        {"output": "x" * 9**8},
    ):
        publisher.publish(hopeless)
    publisher.close()
    publisher.publish(output="too late")
    assert publisher.dropped == 6


def test_a_bad_setting_is_refused_when_the_publisher_is_made():
    with pytest.raises(ConfigError, match=r"no\.such\.setting"):
        Publisher({"kafka": {**nowhere()["kafka"], "no.such.setting": 1}})


def test_a_publisher_that_is_let_go_still_delivers(kafka_settings):
    Publisher(kafka_settings).publish(output="a")
    config = parse_config(kafka_settings)
    assert len(await_records(config, config.topics.outputs, 1)) == 1


FORKING_AGENT = """
import json, multiprocessing, os, sys
from remand.streams.publisher import Publisher

publisher = Publisher(json.loads(sys.argv[1]))
publisher.publish(id="before", output="a")
if (child := os.fork()) == 0:
    publisher.publish(id="forked", output="a")
    sys.exit()
os.waitpid(child, 0)
forking = multiprocessing.get_context("fork")
process = forking.Process(target=publisher.publish, kwargs={"id": "pool"})
process.start()
process.join()
publisher.publish(id="after", output="a")
"""


def test_each_process_flushes_its_own_events_at_exit(kafka_settings):
    subprocess.run([sys.executable, "-c", FORKING_AGENT, json.dumps(kafka_settings)], check=True)
    config = parse_config(kafka_settings)
    keys = sorted(record.key for record in scan(config, config.topics.outputs))
    assert keys == [b"after", b"before", b"forked", b"pool"]


ENDING_AGENT = """
import json, multiprocessing, os, signal, sys, time
from remand.streams import outbox
from remand.streams.publisher import Publisher

settings, ending = json.loads(sys.argv[1]), sys.argv[2]
# Nothing leaves in time unless it is flushed.
settings["kafka"]["linger.ms"] = 30_000
outbox.EXIT_WAIT_S = 0.1 if ending == "no broker" else 100
outbox._before_exit._timeout_s = 110
heard = []
if ending == "own handler":
    signal.signal(signal.SIGTERM, lambda *_: heard.append(1))
publisher = Publisher(settings)
if ending == "later handler":
    earlier = signal.signal(signal.SIGTERM, lambda *a: (heard.append(1), earlier(*a)))

def publish(number):
    publisher.publish(id=number, output="a")

if ending == "pool":
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(publish, range(50))
elif ending == "fork":
    if os.fork() == 0:
        list(map(publish, range(50)))
        os._exit(0)
    os.wait()
else:
    list(map(publish, range(50)))
    os.kill(os.getpid(), signal.SIGTERM)
    assert heard == [1]
"""


def run_agent(settings, ending):
    command = [sys.executable, "-c", ENDING_AGENT, json.dumps(settings), ending]
    return subprocess.run(command, capture_output=True, text=True, timeout=240)


@pytest.mark.parametrize("ending", ["pool", "fork", "sigterm", "own handler", "later handler"])
def test_events_arrive_however_the_process_ends_and_it_ends_as_it_would(kafka_settings, ending):
    ended = run_agent(kafka_settings, ending)
    assert ended.returncode == (-signal.SIGTERM if ending == "sigterm" else 0), ended.stderr
    assert len(published(kafka_settings)) == 50


def test_what_sigterm_loses_is_logged():
    ended = run_agent(nowhere(), "no broker")
    assert ended.returncode == -signal.SIGTERM and "not sent for review: 50" in ended.stderr


def test_events_that_wait_are_logged_before_a_kill_could_lose_them(caplog, monkeypatch):
    monkeypatch.setattr(outbox, "_PATIENCE_S", 0.1)
    publisher = Publisher(nowhere())
    publisher.publish(output="a")
    wait_until(lambda: "1 events wait for Kafka" in caplog.text)
    publisher.close(0)
