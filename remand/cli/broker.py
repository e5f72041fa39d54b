"""`remand broker`: only the local Kafka, with the topics created."""

import argparse
import signal
from pathlib import Path

from msgspec.structs import replace

from remand.schemas.config.load import load_config
from remand.schemas.errors import RemandError
from remand.streams.clients import DEFAULT_PORT
from remand.streams.local.kafka import LocalKafka
from remand.streams.topics import ensure_topics


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="default: kafka/ in the data folder"
    )
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, help="on loopback; 0 picks a free one"
    )


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)
    try:
        with LocalKafka(args.data_dir or config.data_path / "kafka", args.port) as broker:
            ensure_topics(replace(config, kafka={"bootstrap.servers": broker.address}))
            print(f"Kafka is ready at {broker.address}", flush=True)
            status = broker.process.wait() if broker.process else None
    except KeyboardInterrupt:
        return 0
    raise RemandError(f"Kafka ended with status {status}; see {broker.data_dir / 'broker.log'}")
