"""What `Publisher.publish` costs the calling thread, against a bare produce of json.dumps.

python -m benchmarks.publish
"""

import json
import sys
import time

from confluent_kafka import Producer

from benchmarks.pipeline import Pipeline, broker_and_folder
from benchmarks.plain_events import events
from remand.streams.publisher import Publisher

MAX_RATIO = 1.5
EVENTS, ROUNDS = 5000, 9


def cost_us(publish, flush, batch):
    """CPU an event: in the caller's thread, and in the whole process until all is delivered."""
    thread_s, process_s = time.thread_time(), time.process_time()
    for event in batch:
        publish(event)
    thread_s = time.thread_time() - thread_s
    flush(120)
    return [1e6 * spent_s / len(batch) for spent_s in (thread_s, time.process_time() - process_s)]


def main():
    batch = [{k: v for k, v in event.items() if k != "id"} for event in events(EVENTS)]
    with broker_and_folder() as (address, folder), Pipeline(address, folder) as pipeline:
        config = pipeline.config
        bare, topic = Producer({**config.kafka, "log_level": 0}), config.topics.outputs
        with Publisher(config) as publisher:
            rounds = [
                cost_us(lambda event: bare.produce(topic, json.dumps(event)), bare.flush, batch)
                + cost_us(publisher.publish, publisher.flush, batch)
                for _ in range(ROUNDS)
            ]
    bare_call, bare_all, our_call, our_all = map(min, zip(*rounds, strict=True))
    print(f"{'CPU an event, µs':34}{'in the call':>12}{'with delivery':>15}")
    print(f"{'Producer.produce(json.dumps(…))':34}{bare_call:12.1f}{bare_all:15.1f}")
    print(f"{'Publisher.publish':34}{our_call:12.1f}{our_all:15.1f}")
    ratios = our_call / bare_call, our_all / bare_all
    print(f"{f'ratio (at most {MAX_RATIO})':34}{ratios[0]:12.2f}{ratios[1]:15.2f}")
    return 1 if max(ratios) > MAX_RATIO or publisher.dropped else 0


if __name__ == "__main__":
    sys.exit(main())
