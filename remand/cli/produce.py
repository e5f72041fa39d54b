"""`remand produce`: publish a file of events."""

import argparse
import sys
from collections.abc import Iterator
from itertools import chain, islice

import msgspec

from remand.schemas.config.load import load_config
from remand.schemas.errors import BadRecord
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_events
from remand.streams.handler import Output
from remand.streams.send import send
from remand.streams.topics import ensure_topics


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="JSON Lines, JSON or CSV; - for stdin")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    topic, skipped = config.topics.outputs, 0

    def outputs() -> Iterator[Output]:
        nonlocal skipped
        for row, event in read_events(args.file, EventReader(config.input, config.limits)):
            if isinstance(event, BadRecord):
                print(f"remand: {args.file}, {row.place}: {event}", file=sys.stderr)
                skipped += 1
            else:
                yield Output(topic, str(event.id).encode(), msgspec.json.encode(event))

    # A file that can't be opened is reported without first waiting for a broker.
    events = outputs()
    first = list(islice(events, 1))
    ensure_topics(config)
    sent = send(config, chain(first, events))
    print(f"{sent} published to {topic}" + f", {skipped} skipped" * bool(skipped), file=sys.stderr)
    return 1 if skipped else 0
