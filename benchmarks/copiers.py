"""Programs that only copy one topic to another, to set the Laya worker against.

python -m benchmarks.copiers faust|bare ADDRESS SOURCE TARGET FOLDER
"""

import sys
import time


def faust_agent(address, source, target, folder):
    """Faust as it comes: at least once, on aiokafka. Values stay bytes, which is its cheapest."""
    import faust

    app = faust.App(
        f"{target}.faust",
        broker=f"kafka://{address}",
        value_serializer="raw",
        key_serializer="raw",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        datadir=folder,
    )
    copies = app.topic(target)

    @app.agent(app.topic(source), name="copy")
    async def copy(stream):
        async for key, value in stream.items():
            await copies.send(key=key, value=value)

    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()


def bare_loop(address, source, target, _):
    """Exactly once and in order, with a transaction every 100 ms: the least that can be spent."""
    from confluent_kafka import Consumer, Producer

    common = {"bootstrap.servers": address, "log_level": 0}
    reading = {"group.id": f"{target}.bare", "auto.offset.reset": "earliest"}
    reading |= {"enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    consumer = Consumer(common | reading)
    producer = Producer(common | {"transactional.id": f"{target}.bare"})
    producer.init_transactions()
    consumer.subscribe([source])
    while True:
        messages, until_s = [], time.monotonic() + 0.1
        while time.monotonic() < until_s and len(messages) < 20_000:
            messages += consumer.consume(500, 0.025)
        if messages:
            producer.begin_transaction()
            for message in messages:
                producer.produce(target, message.value(), message.key())
            positions = consumer.position(consumer.assignment())
            producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
            producer.commit_transaction()


if __name__ == "__main__":
    {"faust": faust_agent, "bare": bare_loop}[sys.argv[1]](*sys.argv[2:])
