"""`remand export`: labelled events or preference pairs from the audit store, as JSON Lines."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from remand.cli.time_range import add_time_range
from remand.operations.export import Exporter, Selection
from remand.schemas.config.load import load_config
from remand.schemas.errors import RemandError
from remand.schemas.folders import private_file
from remand.workers.store.store import AuditStore


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--labels",
        choices=("any", "people", "judge"),
        default="any",
        help="whose labels; with `any`, the default, a person's outranks the judge's",
    )
    what.add_argument(
        "--pairs", action="store_true", help="write chosen and rejected answers instead"
    )
    parser.add_argument("--agent", help="only this agent")
    add_time_range(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="instead of stdout")


def run(args: argparse.Namespace) -> int:
    selection = Selection(args.agent, args.since, args.until)
    config = load_config(args.config)
    with closing(AuditStore(config)) as store, store.transaction() as connection:
        exporter = Exporter(connection, config, selection)
        rows = exporter.preference_pairs() if args.pairs else exporter.labelled_events(args.labels)
        # Looked at first, so that an empty result leaves an earlier export alone.
        first = next(rows, None)
        kinds = _write(chain([first], rows), args.output) if first else None
    if exporter.gone:
        print(
            f"remand: left out {exporter.gone:,} whose text is neither in the store nor still on "
            "its topic. Most are passes, so the rest lean toward FAIL; --since avoids that.",
            file=sys.stderr,
        )
    if kinds is None:
        print(f"remand: nothing to export from {store.address}. {_hint(args)}", file=sys.stderr)
        return 1
    counts = ", ".join(f"{total:,} {kind}" for kind, total in sorted(kinds.items()))
    print(f"Exported {kinds.total():,}: {counts}.", file=sys.stderr)
    return 0


def _write(rows: Iterator[dict[str, Any]], path: Path | None) -> Counter[str]:
    kinds: Counter[str] = Counter()
    try:
        with ExitStack() as stack:
            file = stack.enter_context(private_file(path).open("wb")) if path else sys.stdout.buffer
            for row in rows:
                file.write(msgspec.json.encode(row) + b"\n")
                kinds[row.get("kind") or f"{row['label']} from {row['label_source']}"] += 1
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RemandError(f"can't write {path or 'to stdout'}: {error.strerror}") from error
    return kinds


def _hint(args: argparse.Namespace) -> str:
    if args.pairs:
        return "Pairs come from corrections that passed, and from events with candidates."
    return "Labels come from a judge under referee.judges, or from labels in the console."
