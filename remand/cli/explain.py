"""`remand explain ID`: the whole story of a verdict, event, trace or conversation."""

import argparse
import sys
from contextlib import closing

import msgspec

from remand.operations.explain import explain, printable
from remand.schemas.config.load import load_config
from remand.workers.store.store import AuditStore
from remand.workers.store.story import read_story


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an event, verdict, trace or conversation id")
    parser.add_argument("--json", action="store_true", help="print the whole records, as JSON")


def run(args: argparse.Namespace) -> int:
    with closing(AuditStore(load_config(args.config))) as store, store.transaction() as connection:
        story = read_story(connection, args.id)
        if not story.cases and not story.dead_letters:
            print(
                f"remand: nothing in {store.address} has the id {printable(args.id)}. It may still "
                "be under review, be past retention, or `remand worker audit` may not be running.",
                file=sys.stderr,
            )
            return 1
    print(msgspec.json.encode(story).decode() if args.json else explain(story))
    return 0
