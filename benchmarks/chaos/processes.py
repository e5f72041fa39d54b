"""Forks real workers on request, each able to be struck at a chosen step of its commit.

Forking from a process that has imported everything makes a restart nearly free. The faults are
wrapped around the Kafka client here, so the product has no switches for them.
"""

import importlib
import json
import os
import signal
import sys
import threading
import traceback
from pathlib import Path

from confluent_kafka import Producer

from benchmarks.chaos.network import enter_namespace
from remand.cli import main as remand
from remand.cli.worker import WORKERS
from remand.streams import member, transactions
from remand.workers.review.laya import Laya

STEPS = ("before begin", "begun", "outputs written", "offsets sent", "commit sent", "committed")

KILLED = "killed by a record"

order = {}


class Struck(Producer):
    def begin_transaction(self):
        strike("before begin")
        super().begin_transaction()
        strike("begun")

    def send_offsets_to_transaction(self, *arguments):
        strike("outputs written", lambda: self.flush(5))
        super().send_offsets_to_transaction(*arguments)
        strike("offsets sent")

    def commit_transaction(self, timeout):
        if order.get("step") == "commit sent":
            threading.Timer(0.001, strike, ["commit sent"]).start()
        super().commit_transaction(timeout)
        strike("committed")


class WithoutTransactions(Producer):
    """At least once, outputs and then offsets: it shows that the checker can fail."""

    # Each of a worker's loops makes its producer and then its consumer, on a thread of its own.
    latest = threading.local()

    def __init__(self, settings):
        self.latest.producer = self
        super().__init__({k: v for k, v in settings.items() if not k.startswith("transaction")})

    def init_transactions(self, timeout):
        pass

    abort_transaction = commit_transaction = init_transactions

    def begin_transaction(self):
        strike("before begin")
        strike("begun")

    def send_offsets_to_transaction(self, offsets, membership, timeout):
        self.flush(60)
        strike("outputs written")
        self.consumer.commit(offsets=offsets, asynchronous=False)
        for step in STEPS[3:]:
            strike(step)


def strike(step, first=lambda: None):
    if order.get("step") == step and order.pop("step", None):
        first()
        os.kill(os.getpid(), order["signal"])


def examine_or_die(laya, case, examine=Laya.examine):
    if case.event.agent == "killer":
        print(KILLED, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    return examine(laya, case)


def run_worker(request):
    log = Path(request["log"])
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    orders = log.with_suffix(".order")
    signal.signal(signal.SIGUSR1, lambda *_: order.update(json.loads(orders.read_text())))
    transactions.Producer = Struck if request["transactions"] else WithoutTransactions
    if not request["transactions"]:
        make_consumer = member.make_consumer

        def remembered(*arguments):
            consumer = WithoutTransactions.latest.producer.consumer = make_consumer(*arguments)
            return consumer

        member.make_consumer = remembered
    Laya.examine = examine_or_die
    if request["namespace"]:
        enter_namespace(request["namespace"])
    options = ["--config", request["config"], "--metrics-host", request["address"]]
    return remand(["worker", request["name"], *options])


def serve():
    for name in ("laya", "referee", "corrector", "cache"):
        importlib.import_module(f"remand.workers.{WORKERS[name]}")
    importlib.import_module("openai.resources.chat")
    # A worker ignores orders until it can take them.
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    # Ended workers are never reaped, so that a signal can't reach a stranger with a reused id.
    for line in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
            continue
        try:
            run_worker(json.loads(line))
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)


if __name__ == "__main__":
    serve()
