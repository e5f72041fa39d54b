"""The faults. Each returns whether it struck, and puts back what it took away."""

import itertools
import random
import signal
import threading
import time
from functools import partial

from confluent_kafka import KafkaException
from confluent_kafka.admin import NewPartitions

from benchmarks.chaos.processes import STEPS
from benchmarks.chaos.stack import wait_for
from remand.streams.clients import connect

SESSION_S = 4
TRANSACTION_S = 6
_TIERS = ("laya", "laya", "referee", "referee", "corrector")
_ONE_BROKER, _ONE_REDIS = threading.Lock(), threading.Lock()


def pick(stack, draw):
    name = draw.choice(_TIERS)
    with stack.lock:
        free = [w for w in stack.workers if not (w.busy or w.dismissed) and w.name in _TIERS]
        # One that has not read anything yet would be a waste of a fault.
        free = [worker for worker in free if "reading" in worker.log.read_text()]
        free = [worker for worker in free if not worker.ended]
        if not free:
            return None
        worker = draw.choice([w for w in free if w.name == name] or free)
        worker.busy = True
        return worker


def kill_at(step, stack, draw):
    if not (worker := wait_for(lambda: pick(stack, draw), 60)):
        return False
    worker.dismissed = True
    worker.order(step, signal.SIGKILL)
    struck = wait_for(lambda: worker.ended, 30)
    worker.process.kill()
    stack.hire(worker.name)
    return struck


def freeze(stack, draw):
    """Stopped inside a commit, the worker wakes to finish it for partitions that it has lost."""
    if not (worker := wait_for(lambda: pick(stack, draw), 60)):
        return False
    worker.order(draw.choice(STEPS), signal.SIGSTOP)
    if not wait_for(lambda: worker.stopped, 30):
        worker.order(None, 0)
        worker.process.suspend()
    # Some wake while their transaction is still open, and some after it has timed out.
    time.sleep(draw.uniform(SESSION_S + 1, TRANSACTION_S + 5))
    worker.process.resume()
    worker.busy = False
    return True


def scale(stack, draw):
    if not (worker := wait_for(lambda: pick(stack, draw), 60)):
        return False
    stack.hire(worker.name)
    time.sleep(draw.uniform(1, 8))
    if stack.dismiss(worker):
        raise TimeoutError(f"SIGTERM did not end the worker of {worker.log}")
    return True


def kill_broker(stack, draw):
    if not _ONE_BROKER.acquire(blocking=False):
        return False
    try:
        broker = draw.choice(stack.brokers)
        broker.kill()
        time.sleep(draw.uniform(1, 8))
        broker.start()
        wait_for(lambda: all_in_sync(stack), 120, interval_s=1)
    finally:
        _ONE_BROKER.release()
    return True


def all_in_sync(stack):
    partitions = [
        p for t in connect(stack.config)[1].topics.values() for p in t.partitions.values()
    ]
    return all(len(partition.isrs) == len(stack.brokers) for partition in partitions)


def kill_redis(stack, draw):
    with _ONE_REDIS:
        stack.redis.process.kill()
        stack.redis.stop()
        time.sleep(draw.uniform(1, 5))
        stack.redis.start()
    return True


def reload_policy(stack, draw):
    with stack.lock:
        stack.write_config(sampling_rate=round(draw.uniform(0.02, 0.06), 4))
    return True


def add_partition(stack, draw):
    topics = stack.config.topics
    topic = draw.choice((topics.outputs, topics.outputs, topics.escalations, topics.verdicts))
    admin, cluster = connect(stack.config)
    wanted = NewPartitions(topic, len(cluster.topics[topic].partitions) + 1)
    try:
        admin.create_partitions([wanted])[topic].result()
    except KafkaException:  # as it does while a broker is down
        return False
    return True


FAULTS = {
    **{f"SIGKILL: {step}": partial(kill_at, step) for step in STEPS},
    "SIGSTOP past the session timeout": freeze,
    "scaled up, then down": scale,
    "broker killed": kill_broker,
    "Redis killed": kill_redis,
    "policy reloaded": reload_policy,
    "partition added": add_partition,
}


def plan(seed, faults, costly):
    """Endless shuffled rounds of the faults, with the `costly` ones in every other round.

    Each fault has its own dice.
    """
    draw = random.Random(seed)
    for number in itertools.count():
        names = [name for name in faults if name not in costly or number % 2 == 0]
        names += [name for name in faults if name.startswith("SIGSTOP")]
        draw.shuffle(names)
        for name in names:
            yield name, random.Random(draw.random())
