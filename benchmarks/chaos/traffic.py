"""Seeded traffic that takes every path, and the judge that rules on it."""

import json
import random
import time
import zlib
from collections import deque

from confluent_kafka import Producer

from tests.support.judge_server import Reply

POISON = (b"\xff\xfe\x00", None, b"[" * 5000, b'{"output": ')


def records(count, seed):
    """Keys and values. Some are unreadable, some break a rule, and some are sent twice."""
    draw, recent = random.Random(seed), deque(maxlen=200)
    for number in range(count):
        roll, days = draw.random(), draw.randrange(10, 60)
        if roll < 0.002:
            yield f"poison-{number}", draw.choice(POISON)
        elif roll < 0.03 and recent:
            yield draw.choice(recent)
        else:
            event = {
                "id": f"e-{number}",
                "agent": f"agent-{number % 30}",
                "query": "Can I return it?",
            }
            event["output"] = f"Order {number} can be returned within {days} days."
            if roll < 0.05:
                event["output"] = ""
            elif roll < 0.15:
                allowed = days if roll > 0.06 else 7
                event["sources"] = [f"Order {number} can be returned within {allowed} days."]
            recent.append((event["id"], json.dumps(event).encode()))
            yield recent[-1]


def feed(address, topic, count, seed, duration_s, stop):
    """Spread the records over the duration. Returns how many Kafka acknowledged."""

    def paced():
        started_s = time.monotonic()
        for number, record in enumerate(records(count, seed)):
            ahead_s = started_s + duration_s * number / count - time.monotonic()
            if ahead_s > 0.05 and stop.wait(ahead_s):
                return
            yield record

    return publish(address, topic, paced(), stop.is_set)


def publish(address, topic, pairs, is_stopped=bool):
    errors = []
    producer = Producer(
        {
            "bootstrap.servers": address,
            "enable.idempotence": True,
            "message.timeout.ms": 0,
            "linger.ms": 50,
            "message.max.bytes": 8 * 1024 * 1024,
            "topic.metadata.refresh.interval.ms": 3000,
            "log_level": 0,
            "on_delivery": lambda error, _: errors.append(error),
        }
    )
    for key, value in pairs:
        producer.produce(topic, value, key)
        producer.poll(0)
    producer.flush(0 if is_stopped() else 300)
    return errors.count(None)


def rewriter(request):
    """A script for the stand-in rewriter. It goes by the case, so a repeated call agrees."""
    if not request.case["sources"]:
        return "Yes, it can."
    source = request.case["sources"][0]
    roll = zlib.crc32(source.encode()) % 10
    if roll == 0:
        return Reply(status=503)
    return request.case["failed_answer"] if roll == 1 else source


def flaky_judge(seed):
    """A script for the stand-in judge: slow, and now and then broken or silent."""
    draw = random.Random(seed)

    def script(request):
        roll, delay_s = draw.random(), min(draw.expovariate(2), 3)
        if roll < 0.03:
            return Reply(status=draw.choice((429, 500, 503)), delay_s=delay_s)
        if roll < 0.04:
            return Reply("That is hard to say.", delay_s=delay_s)
        if roll < 0.05:
            return Reply(delay_s=600)
        return Reply(request.passes(), delay_s=delay_s)

    return script
