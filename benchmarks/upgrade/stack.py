"""One installation: a config, its servers, and processes of either release that share them."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import httpx2
import yaml

from benchmarks.chaos.stack import wait_for
from benchmarks.chaos.traffic import rewriter
from benchmarks.reviewing import RELEASE, ROOT, unpack
from remand.schemas.config.load import load_config
from remand.streams.local.children import free_port, start_child, stop_child
from remand.streams.local.kafka import LocalKafka
from remand.streams.local.redis import LocalRedis
from tests.support.database_fixtures import Postgres
from tests.support.judge_server import JudgeServer

PATIENCE_S = 300
# An agent that answers its own correction requests, with the library that it is run with.
_AGENT = """
import sys, remand
remand.answer_corrections("own-answers", lambda request: "Yes, it can.", sys.argv[1])
"""


def require(predicate, what):
    if not (value := wait_for(predicate, PATIENCE_S, 1)):
        raise TimeoutError(f"gave up waiting until {what}")
    return value


class Stack(ExitStack):
    """A release is "old" or "new". `running` holds the processes by release and name."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.running, self.ended_badly = folder, {}, []
        self._code = {"old": folder / RELEASE, "new": ROOT}
        self._ports = {}

    def install(self, kafka, postgres):
        """Start the servers, and have the old release calibrate a head and write its config."""
        self._code["old"].mkdir()
        unpack(RELEASE, self._code["old"])
        self.kafka = kafka or self.enter_context(LocalKafka(self.folder / "kafka")).address
        model = {"base_url": self.enter_context(JudgeServer(rewriter)).url, "model": "m"}
        unhurried = {"correction": {"model": None, "timeout_s": 3600}}
        settings = {
            "kafka": {"bootstrap.servers": self.kafka},
            "topic_prefix": f"upgrade-{uuid.uuid4().hex[:8]}",
            "redis_url": self.enter_context(LocalRedis()).url,
            "data_dir": str(self.folder / "data"),
            "stream": {"partitions": 4, "connect_timeout_s": 120},
            "server": {"publish_timeout_s": 60},
            "policy": {
                "laya": {"backend": "lexical"},
                "sampling": {"rate": 0.3},
                "referee": {
                    "judges": [self.enter_context(JudgeServer()).judge()],
                    "graphs": {"parser": "none"},
                },
                "correction": {"timeout_s": 20, "model": {**model, "api_key": "test"}},
            },
            "agents": {"own-answers": unhurried, "open-chains": unhurried},
        }
        if postgres:
            settings["database_url"] = self._start_postgres()
        self.callback(lambda: self.stop(*self.running))
        self.config_path = self.folder / "remand.yaml"
        self.config_path.write_text(json.dumps(settings))
        (self.folder / "labels.jsonl").write_text("\n".join(map(json.dumps, _labelled())))
        self.command("old", "calibrate", self.folder / "labels.jsonl")
        self.config_path = self.folder / "calibrated.yaml"
        self.config = load_config(self.config_path)

    def command(self, release, *arguments):
        argv = [sys.executable, "-m", "remand", *arguments, "--config", self.config_path]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, **self._within(release))

    def start(self, release, *names):
        """Start workers, such as `laya` or `laya 2`, or the `gateway`, and wait for them."""
        for name in names:
            port = self._ports[release, name] = free_port()
            worker = ["worker", name.split()[0], "--metrics-port"]
            command = ["serve", "--port"] if name == "gateway" else worker
            self._spawn(release, name, "-m", "remand", *command, port, "--config", self.config_path)
        for name in names:
            self._await_ready(release, name)

    def start_agent(self, release):
        self._spawn(release, "agent", "-c", _AGENT, self.config_path)

    def start_edge(self, release, *, online):
        """Offline, its config names a port that nothing listens on."""
        settings = yaml.safe_load(self.config_path.read_text())
        if not online:
            settings["kafka"] = {"bootstrap.servers": f"127.0.0.1:{free_port()}"}
        (path := self.folder / "edge.yaml").write_text(json.dumps(settings))
        port = self._ports[release, "edge"] = free_port()
        self._spawn(
            release, "edge", "-m", "remand", "edge", "run", "--port", port, "--config", path
        )
        self._await_ready(release, "edge")

    def stop(self, *keys):
        """SIGTERM, as a supervisor sends it."""
        children = {key: self.running.pop(key) for key in keys}
        self.ended_badly += [key for key, child in children.items() if child.poll() is not None]
        for child in children.values():
            child.terminate()
        deadline_s = time.monotonic() + PATIENCE_S
        for key, child in children.items():
            try:
                child.wait(deadline_s - time.monotonic())
            except subprocess.TimeoutExpired:
                self.ended_badly.append(key)
                stop_child(child, grace_s=0)

    def request(self, release, name, method, path, **options):
        url = f"http://127.0.0.1:{self._ports[release, name]}{path}"
        return httpx2.request(method, url, timeout=PATIENCE_S, trust_env=False, **options)

    def label(self, release, verdict_id, label):
        """As a person does in the console."""
        token = "t" * 43
        form = {"label": label, "revision": 1, "reviewer": "upgrade", "token": token}
        path, cookie = f"/console/verdicts/{verdict_id}", {"cookie": f"remand_form={token}"}

        def post():
            return self.request(release, "gateway", "POST", path, data=form, headers=cookie)

        # It is refused until the audit worker has stored the verdict.
        require(lambda: post().status_code == 303, f"the console takes a label on {verdict_id}")

    def _start_postgres(self):
        # A folder of its own, since under root it runs as another user.
        server = Postgres(Path(self.enter_context(tempfile.TemporaryDirectory())))
        server.start()
        self.callback(server.stop)
        return server.url()

    def _spawn(self, release, name, *arguments):
        with (self.folder / f"{release}-{name}.log").open("a") as log:
            argv = [sys.executable, *map(str, arguments)]
            child = start_child(argv, stdout=log, stderr=log, **self._within(release))
        self.running[release, name] = child

    def _await_ready(self, release, name):
        def is_ready():
            if self.running[release, name].poll() is not None:
                raise RuntimeError(f"the {release} {name} ended: see its log in {self.folder}")
            try:
                return self.request(release, name, "GET", "/readyz").is_success
            except httpx2.TransportError:
                return False

        require(is_ready, f"the {release} {name} is ready")

    def _within(self, release):
        code = self._code[release]
        return {"cwd": code, "env": {**os.environ, "PYTHONPATH": str(code), "OMP_NUM_THREADS": "1"}}


def _labelled():
    draw = random.Random(0)
    for number in range(120):
        days, fails = draw.randrange(10, 60), number % 3 == 0
        yield {
            "output": f"Order {number} can be returned within {7 if fails else days} days.",
            "sources": [f"Order {number} can be returned within {days} days. Postage is free."],
            "label": "FAIL" if fails else "PASS",
        }
