"""`remand review FILE`: the cascade with no broker."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

from remand.cli import display
from remand.schemas.config.load import load_config
from remand.schemas.errors import BadRecord
from remand.schemas.event import Event
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_events
from remand.schemas.verdict import Verdict
from remand.workers.reviewer import Reviewer
from remand.workers.runtime.logs import start_logging

_ROWS_PER_TABLE = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="JSON Lines, a JSON array or CSV; - reads stdin")
    parser.add_argument("--json", action="store_true", help="JSON lines, even on a terminal")


def run(args: argparse.Namespace) -> int:
    start_logging("warning", plain=True)
    config = load_config(args.config)
    bad_records = 0

    def events() -> Iterator[Event]:
        nonlocal bad_records
        warm, empty = False, True
        for row, event in read_events(args.file, EventReader(config.input, config.limits)):
            empty = False
            if isinstance(event, BadRecord):
                bad_records += 1
                print(f"remand: {args.file}, {row.place}: {event}", file=sys.stderr)
                continue
            if event.sources and not warm:
                # A missing model then stops the run here, and not at whichever claim needs it.
                reviewer.warm_up()
                warm = True
            yield event
        if empty:
            name = "standard input" if str(args.file) == "-" else args.file
            print(f"remand: {name} holds no events", file=sys.stderr)

    with Reviewer(config) as reviewer:
        verdicts = reviewer.review_all(events())
        if args.json or not sys.stdout.isatty():
            for verdict in verdicts:
                sys.stdout.buffer.write(msgspec.json.encode(verdict) + b"\n")
                sys.stdout.buffer.flush()
        else:
            _print_tables(verdicts)
    return 1 if bad_records else 0


def _print_tables(verdicts: Iterator[Verdict]) -> None:
    """A page at a time, so that a long file shows progress and needs no more memory."""
    console, totals, table = Console(), Counter[str](), _new_table()
    for verdict in verdicts:
        totals[verdict.verdict] += 1
        table.add_row(
            display.plain(verdict.event_id, limit=40),
            display.plain(verdict.agent, limit=30),
            display.outcome(verdict),
            display.plain(verdict.reason),
            display.risk(verdict),
            display.plain(display.why(verdict), limit=200),
        )
        if table.row_count == _ROWS_PER_TABLE:
            console.print(table)
            table = _new_table()
    if table.row_count:
        console.print(table)
    counts = "".join(f", {count} {name}" for name, count in totals.most_common())
    console.print(f"{totals.total()} reviewed{counts}", highlight=False)


def _new_table() -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for name in ("Event", "Agent", "Verdict", "Reason", "Risk", "Why"):
        table.add_column(name, overflow="fold", no_wrap=name in ("Verdict", "Reason", "Risk"))
    return table
