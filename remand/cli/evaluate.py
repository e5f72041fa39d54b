"""`remand evaluate FILE`: measure the policy on labelled events."""

import argparse
from collections.abc import Mapping
from pathlib import Path

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

from remand.cli import display
from remand.lab.evaluation.page import render_page
from remand.lab.evaluation.report import Report, evaluate
from remand.lab.evaluation.scores import TITLES, Estimate, Scores
from remand.schemas.config.load import load_config
from remand.schemas.errors import RemandError
from remand.schemas.folders import private_file
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_labelled
from remand.workers.runtime.logs import start_logging

_WIDTH = 132


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="events with a `label` of PASS or FAIL")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write it as a page")


def run(args: argparse.Namespace) -> int:
    start_logging("warning", plain=True)
    config = load_config(args.config)
    if args.html and not args.html.absolute().parent.is_dir():
        raise RemandError(f"there is no folder {args.html.parent} to write the report in")
    rows = list(read_labelled(args.file, EventReader(config.input, config.limits)))
    if not rows:
        raise RemandError(f"{args.file} holds no events")
    report = evaluate(config, rows)
    if args.json:
        print(msgspec.json.encode(report).decode())
    else:
        _print(report)
    if args.html:
        private_file(args.html).write_text(render_page(report, args.file.name), "utf-8")
    return 0


def _print(report: Report) -> None:
    console = Console(highlight=False, markup=False, width=_WIDTH)
    console.print("Anything not PASS counts as flagged. Under each figure is its 95% interval.")
    console.print(_table("Overall", {"remand": report.overall, **report.baselines}))
    if len(report.agents) > 1:
        console.print(_table("Agent", report.agents))
    if report.rules:
        console.print(_table("Rule", report.rules))
    cost = report.cost
    console.print(
        f"{cost.cpu_ms_per_event} ms of CPU an event; {cost.spot_checks} spot checks; "
        f"{cost.judge_calls} judge calls, {cost.input_tokens + cost.output_tokens} tokens, "
        f"${cost.usd:.4f}"
    )


def _table(title: str, rows: Mapping[str, Scores]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1))
    table.add_column(title, overflow="fold")
    for heading in ("Events", "Flagged", *TITLES.values()):
        table.add_column(heading.replace(" ", "\n"), justify="right")
    for name, scores in rows.items():
        figures = (_figure(getattr(scores, figure)) for figure in TITLES)
        table.add_row(display.plain(name), str(scores.events), str(scores.flagged), *figures)
    return table


def _figure(estimate: Estimate | None) -> str:
    return f"{estimate.value:.3f}\n{estimate.low:.2f}-{estimate.high:.2f}" if estimate else "-"
