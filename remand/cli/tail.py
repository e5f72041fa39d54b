"""`remand tail`: print a topic's committed records, one to a line."""

import argparse
import re
import signal
import sys
from contextlib import closing
from itertools import islice

from remand.schemas.config.load import load_config
from remand.schemas.errors import RemandError
from remand.streams.subscriber import follow
from remand.streams.topics import full_name

# Control characters would let reviewed text drive the terminal. Escaped, JSON means the same.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "topic", metavar="TOPIC", help="a full name, or a short one such as outputs or verdicts"
    )
    parser.add_argument("--from-beginning", action="store_true", help="not only new records")
    parser.add_argument("-n", "--count", type=int, metavar="N", help="stop after N records")
    parser.add_argument(
        "--idle-timeout", type=float, metavar="SECONDS", help="stop when none comes for so long"
    )


def run(args: argparse.Namespace) -> int:
    if (args.count or 0) < 0 or (args.idle_timeout is not None and args.idle_timeout <= 0):
        raise RemandError("--count can't be negative, and --idle-timeout must be above zero")
    config = load_config(args.config)
    topic = full_name(config, args.topic)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    records = follow(
        config, topic, from_beginning=args.from_beginning, idle_timeout_s=args.idle_timeout
    )
    hint = "" if args.from_beginning else " from now on; --from-beginning shows earlier records too"
    print(f"Following {topic}{hint}", file=sys.stderr)
    with closing(records):
        for record in islice(records, args.count):
            sys.stdout.buffer.write(_line(record.value).encode() + b"\n")
            sys.stdout.buffer.flush()
    return 0


def _line(value: bytes | None) -> str:
    text = "null" if value is None else value.decode(errors="backslashreplace")
    return _CONTROL.sub(lambda m: " " if m[0] in "\t\r\n" else f"\\u{ord(m[0]):04x}", text)
