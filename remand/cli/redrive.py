"""`remand redrive`: send dead letters' records in again."""

import argparse
import sys
from collections import Counter
from contextlib import closing

from remand.cli.time_range import add_time_range
from remand.operations.explain import describe_origin
from remand.operations.redrive import LEFT, Choice, redrive
from remand.operations.text import printable
from remand.schemas.config.load import load_config
from remand.workers.store.store import AuditStore

_NAMED = ("gone", "too_large")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cause", action="append", default=[], help="only letters with this cause; repeatable"
    )
    add_time_range(parser)
    parser.add_argument(
        "--again", action="store_true", help="include records that failed again after a redrive"
    )
    parser.add_argument("--dry-run", action="store_true", help="count, and send nothing")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    choice = Choice(tuple(args.cause), args.since, args.until, args.again)
    states: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    with closing(AuditStore(config)) as store:
        for state, letter in redrive(config, store, choice, dry_run=args.dry_run):
            states[state] += 1
            if letter and state == "sent":
                causes[letter.cause] += 1
            elif letter and state in _NAMED:
                place = printable(describe_origin(letter.position))
                print(f"remand: can't send {place}: {LEFT[state]}", file=sys.stderr)
    by_cause = ", ".join(f"{total:,} {printable(cause)}" for cause, total in causes.most_common())
    sent = f"{'Would send' if args.dry_run else 'Sent'} {states['sent']:,}"
    print(f"{sent} of {states.total():,} dead letters{': ' if causes else ''}{by_cause}.")
    for state, meaning in LEFT.items():
        if states[state]:
            print(f"Left {states[state]:,}: {meaning}.")
    return 1 if any(states[state] for state in _NAMED) else 0
