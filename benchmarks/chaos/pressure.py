"""Faults of load, of the database and of the network. Each returns whether it struck."""

import math
import threading
import time

from benchmarks import heavy_events
from benchmarks.chaos.faults import SESSION_S, TRANSACTION_S
from benchmarks.quota import bulky_failures, quota

_ONE_DATABASE, _ONE_QUOTA = threading.Lock(), threading.Lock()


def stop_database(stack, draw):
    with _ONE_DATABASE:
        stack.postgres.stop()
        time.sleep(draw.uniform(3, 8))
        stack.postgres.start()
    return True


def throttle(stack, draw):
    """Together the events' verdicts are far over the quota."""
    with _ONE_QUOTA, quota(stack.address, "remand"):
        stack.inject("throttled", bulky_failures(draw, 400))
        time.sleep(draw.uniform(15, 25))
    return True


def send_heavy_events(stack, draw):
    kinds = draw.sample(heavy_events.KINDS, 3)
    stack.inject("heavy", (kind(draw, draw.choice((100_000, 600_000))) for kind in kinds))
    return True


def send_killer(stack, draw):
    """`processes` ends any worker whose model begins on it, as the kernel would for memory."""
    stack.inject("killer", [{"output": "It is so.", "sources": ["It is so."]}])
    return True


def partition(stack, draw):
    host, brokers = draw.choice(stack.hosts), draw.choice((1, len(stack.brokers)))
    ports = [broker.port for broker in draw.sample(stack.brokers, brokers)]
    with host.busy, host.cut_off(ports, replies_only=draw.random() < 0.5):
        struck = host.round_trip_ms(ports[0]) == math.inf
        time.sleep(draw.uniform(SESSION_S - 2, TRANSACTION_S + 5))
    return struck


def delay(stack, draw):
    host = draw.choice(stack.hosts)
    with host.busy, host.delayed():
        time.sleep(draw.uniform(5, 12))
        return 80 < host.round_trip_ms(draw.choice(stack.brokers).port) < math.inf


PRESSURE = {
    "PostgreSQL stopped": stop_database,
    "quota of 512 KiB/s": throttle,
    "heavy events": send_heavy_events,
    "a record that kills": send_killer,
}
# Each makes work for about half a minute of CPU.
COSTLY = ("quota of 512 KiB/s", "heavy events")
NETWORK = {"network partition": partition, "network delay": delay}
