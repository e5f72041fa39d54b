"""`remand explain ID`: the whole history of a verdict, event, trace or conversation."""

import argparse
import sys
from contextlib import closing

import msgspec

from remand.operations.explain import explain
from remand.operations.text import printable
from remand.schemas.config.load import load_config
from remand.workers.store.history import read_history
from remand.workers.store.originals import Originals
from remand.workers.store.store import AuditStore


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an event, verdict, trace or conversation id")
    parser.add_argument("--json", action="store_true", help="print the whole records, as JSON")
    parser.add_argument(
        "--fetch", action="store_true", help="read the text of plain passes from the input topic"
    )


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    with closing(AuditStore(config)) as store, store.transaction() as connection:
        history = read_history(connection, args.id)
        if not history.cases and not history.dead_letters:
            print(
                f"remand: nothing in {store.address} has the id {printable(args.id)}. It may still "
                "be under review, be past retention, or `remand worker audit` may not be running.",
                file=sys.stderr,
            )
            return 1
    if args.fetch:
        Originals(config).attach(case.first for case in history.cases)
    print(msgspec.json.encode(history).decode() if args.json else explain(history))
    return 0
