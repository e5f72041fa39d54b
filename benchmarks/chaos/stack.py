"""Brokers, Redis, a stand-in judge and workers, all on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil

from benchmarks.chaos.processes import KILLED
from benchmarks.chaos.traffic import flaky_judge, publish, rewriter
from remand.schemas.config.load import parse_config
from remand.streams.local.children import free_port, start_child, stop_child
from remand.streams.local.kafka import LocalKafka, new_cluster_id
from remand.streams.local.redis import LocalRedis
from remand.streams.topics import ensure_topics
from tests.support.judge_server import JudgeServer


@contextmanager
def cluster(folder, size):
    """Each node is broker and controller. Three of them survive the loss of one."""
    controllers, cluster_id = [free_port() for _ in range(size)], new_cluster_id()
    shared = {
        "controller.quorum.voters": ",".join(
            f"{n}@127.0.0.1:{p}" for n, p in enumerate(controllers)
        ),
        "offsets.topic.num.partitions": size,
        "offsets.topic.replication.factor": size,
        "transaction.state.log.num.partitions": size,
        "transaction.state.log.replication.factor": size,
        "transaction.state.log.min.isr": size // 2 + 1,
        "leader.imbalance.check.interval.seconds": 20,
    }
    brokers = []
    for node, controller in enumerate(controllers):
        port = free_port()
        listeners = f"CLIENT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}"
        properties = {**shared, "node.id": node, "listeners": listeners}
        data_dir = folder / f"broker-{node}"
        brokers.append(LocalKafka(data_dir, port, properties=properties, cluster_id=cluster_id))
    try:
        with ThreadPoolExecutor(size) as pool:
            list(pool.map(LocalKafka.start, brokers))
        yield brokers
    finally:
        for broker in brokers:
            broker.kill()


class Worker:
    """`busy` marks one that a fault has picked, and `dismissed` one that is meant to end."""

    def __init__(self, name, pid, log):
        self.name, self.log, self.process = name, log, psutil.Process(pid)
        self.busy = self.dismissed = False

    @property
    def ended(self):
        return self.process.status() == psutil.STATUS_ZOMBIE

    @property
    def stopped(self):
        return self.process.status() == psutil.STATUS_STOPPED

    def order(self, step, number):
        """Have the worker send itself this signal at this step of its next commit."""
        draft = self.log.with_suffix(".draft")
        draft.write_text(json.dumps({"step": step, "signal": number}))
        draft.replace(self.log.with_suffix(".order"))
        self.process.send_signal(signal.SIGUSR1)


class Stack(ExitStack):
    """Before `start`, set `postgres` and `hosts` to use them, and `backend` for a model."""

    def __init__(self, folder, seed, brokers, kafka=(), transactions=True):
        super().__init__()
        self.folder, self.workers, self.lock = folder, [], threading.RLock()
        self._seed, self._size, self._kafka = seed, brokers, dict(kafka)
        self._transactions = transactions
        self.postgres, self.hosts, self.backend = None, [], "lexical"
        self.injected = Counter()

    def start(self):
        self._processes = start_child(
            [sys.executable, "-m", "benchmarks.chaos.processes"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
        self.brokers = self.enter_context(cluster(self.folder, self._size))
        self.redis = self.enter_context(LocalRedis())
        self.judge = self.enter_context(JudgeServer(flaky_judge(self._seed)))
        self.rewriter = self.enter_context(JudgeServer(rewriter))
        if self.postgres:
            self.postgres.start()
            self.callback(self.postgres.stop)
        self.callback(stop_child, self._processes)
        self.address = ",".join(broker.address for broker in self.brokers)
        self.write_config()
        ensure_topics(self.config)

    def write_config(self, sampling_rate=0.04):
        referee = {"judges": [self.judge.judge()], "timeout_s": 5, "hold_s": 3600}
        settings = {
            "kafka": {"bootstrap.servers": self.address, **self._kafka},
            "redis_url": self.redis.url,
            "data_dir": str(self.folder),
            "stream": {"partitions": 4, "replication_factor": self._size, "connect_timeout_s": 120},
            "policy": {
                "laya": {"backend": self.backend},
                "sampling": {"rate": sampling_rate},
                "referee": referee,
                "correction": {
                    "timeout_s": 3,
                    "model": {"base_url": self.rewriter.url, "model": "m"},
                },
            },
        }
        if self.postgres:
            settings["database_url"] = self.postgres.url()
        self.config = parse_config(settings)
        (self.folder / "draft.yaml").write_text(json.dumps(settings))
        (self.folder / "draft.yaml").replace(self.folder / "remand.yaml")

    def hire(self, name):
        with self.lock:
            log = self.folder / f"{name}-{len(self.workers)}.log"
            log.touch()
            request = {"name": name, "log": str(log), "transactions": self._transactions}
            request["config"] = str(self.folder / "remand.yaml")
            host = self.hosts[len(self.workers) % len(self.hosts)] if self.hosts else None
            request["namespace"] = host and host.namespace
            request["address"] = host.address if host else "127.0.0.1"
            print(json.dumps(request), file=self._processes.stdin, flush=True)
            self.workers.append(Worker(name, int(self._processes.stdout.readline()), log))
            return self.workers[-1]

    def replace_killed(self):
        """As a supervisor would, for the workers that a record has killed."""
        with self.lock:
            for worker in self.crashed():
                if not worker.busy and KILLED in worker.log.read_text():
                    worker.dismissed = True
                    self.hire(worker.name)

    def inject(self, agent, events):
        """Publish events besides the traffic."""
        named = [{**event, "agent": agent, "id": f"{agent}-{uuid.uuid4().hex}"} for event in events]
        pairs = [(event["id"], json.dumps(event).encode()) for event in named]
        acknowledged = publish(self.address, self.config.topics.outputs, pairs)
        with self.lock:
            self.injected[agent] += acknowledged

    def dismiss(self, *workers):
        """SIGTERM. Returns those that did not end."""
        for worker in workers:
            worker.dismissed = True
            worker.process.terminate()
        wait_for(lambda: all(worker.ended for worker in workers), 120)
        return [worker for worker in workers if not worker.ended]

    def crashed(self):
        return [worker for worker in self.workers if worker.ended and not worker.dismissed]


def wait_for(predicate, timeout_s, interval_s=0.1):
    deadline_s = time.monotonic() + timeout_s
    while not (value := predicate()) and time.monotonic() < deadline_s:
        time.sleep(interval_s)
    return value
