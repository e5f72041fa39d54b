"""`remand explain ID`: the whole history of a verdict, event, trace or conversation."""

import argparse
import sys
from contextlib import closing

import msgspec

from remand.operations.explain import explain
from remand.operations.text import printable
from remand.schemas.config.load import load_config
from remand.workers.store.history import read_history
from remand.workers.store.store import AuditStore


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an event, verdict, trace or conversation id")
    parser.add_argument("--json", action="store_true", help="print the whole records, as JSON")


def run(args: argparse.Namespace) -> int:
    with closing(AuditStore(load_config(args.config))) as store, store.transaction() as connection:
        history = read_history(connection, args.id)
        if not history.cases and not history.dead_letters:
            print(
                f"remand: nothing in {store.address} has the id {printable(args.id)}. It may still "
                "be under review, be past retention, or `remand worker audit` may not be running.",
                file=sys.stderr,
            )
            return 1
    print(msgspec.json.encode(history).decode() if args.json else explain(history))
    return 0
