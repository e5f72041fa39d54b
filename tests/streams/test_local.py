"""The local stack: children, downloads and the broker's lifetime."""

import hashlib
import json
import signal
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import psutil
import pytest
import redis

from remand.schemas.config.load import parse_config
from remand.schemas.errors import RemandError
from remand.streams.handler import Output
from remand.streams.local.children import free_port, start_child, stop_child
from remand.streams.local.jars import fetch_jars
from remand.streams.local.kafka import LocalKafka
from remand.streams.send import send
from tests.support.loops import values
from tests.support.wait import wait_until


def ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def test_a_free_port_is_given_to_no_one_else_while_its_server_starts():
    # Left to chance, the kernel would repeat itself within so many.
    ports = [free_port() for _ in range(500)]
    assert len(set(ports)) == len(ports)
    socket.create_server(("127.0.0.1", free_port(ports[0]))).close()


def test_a_child_and_its_own_children_die_with_a_killed_parent():
    script = (
        "import time; from remand.streams.local.children import start_child;"
        "start_child(['sh', '-c', 'sleep 600 & echo; wait']); time.sleep(600)"
    )
    with start_child([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(family) == 3
    wait_until(lambda: ended(family))


def test_a_child_outlives_the_thread_that_started_it():
    children = []
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    starter = threading.Thread(target=lambda: children.append(start_child(["cat"], **options)))
    starter.start()
    starter.join()
    assert children[0].communicate(b"still here")[0] == b"still here"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A Maven repository with one jar, named in Maven's own settings."""
    jar = tmp_path / "repository/org/example/lib/1.0/lib-1.0.jar"
    jar.parent.mkdir(parents=True)
    jar.write_bytes(b"classes")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "repository")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        (tmp_path / ".m2").mkdir()
        (tmp_path / ".m2/settings.xml").write_text(
            '<settings xmlns="urn:settings"><mirrors><mirror><mirrorOf>*</mirrorOf>'
            f"<url>http://127.0.0.1:{server.server_port}/</url></mirror></mirrors></settings>"
        )
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.delenv("REMAND_MAVEN_MIRROR", raising=False)
        yield jar
        server.shutdown()


def test_jars_come_once_from_the_users_mirror_and_only_if_their_sums_match(mirror, tmp_path):
    cache = tmp_path / "cache"
    with pytest.raises(RemandError, match="does not match its SHA-256"):
        fetch_jars({"org.example:lib:1.0": "0" * 64}, cache)
    with pytest.raises(RemandError, match=r"can't fetch org\.example:gone"):
        fetch_jars({"org.example:gone:1.0": "0" * 64}, cache)
    assert not list(cache.rglob("*.jar"))
    sums = {"org.example:lib:1.0": hashlib.sha256(b"classes").hexdigest()}
    fetch_jars(sums, cache)
    mirror.unlink()
    assert [jar.read_bytes() for jar in fetch_jars(sums, cache)] == [b"classes"]


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(RemandError, match=f"can't listen on port {port}"):
            LocalKafka(tmp_path, port).start()


@pytest.mark.usefixtures("kafka")
def test_the_broker_keeps_its_data_through_a_crash_and_leaves_nothing_running(tmp_path):
    folder, path = tmp_path / "my 数据", tmp_path / "remand.yaml"
    path.write_text(json.dumps({"topic_prefix": "mine", "stream": {"partitions": 1}}))
    command = [sys.executable, "-m", "remand", "broker", "--config", path, "--data-dir", folder]
    for count, ending, status in ((1, signal.SIGKILL, -signal.SIGKILL), (2, signal.SIGTERM, 0)):
        broker = start_child([*command, "--port", "0"], stdout=subprocess.PIPE, text=True)
        try:
            address = broker.stdout.readline().split()[-1]
            config = parse_config({"kafka": {"bootstrap.servers": address}})
            send(config, [Output("mine.outputs", None, b"kept")], timeout_s=120)
            assert values(config, "mine.outputs") == [b"kept"] * count
            with pytest.raises(RemandError, match="another broker is running"):
                LocalKafka(folder).start()
            family = psutil.Process(broker.pid).children(recursive=True)
            sockets = [c for p in family for c in p.net_connections() if c.status == "LISTEN"]
            assert {c.laddr.ip for c in sockets} == {"127.0.0.1"}
            broker.send_signal(ending)
            assert broker.wait(120) == status
            wait_until(partial(ended, family))
        finally:
            stop_child(broker)


def test_redis_comes_back_empty_on_its_port(redis_server):
    redis.Redis.from_url(redis_server.url).set("key", "value")
    redis_server.stop()
    redis_server.start()
    assert redis.Redis.from_url(redis_server.url).get("key") is None
