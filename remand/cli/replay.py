"""`remand replay CANDIDATE`: what another policy would have decided."""

import argparse
from pathlib import Path

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

from remand.cli import display
from remand.cli.time_range import add_time_range
from remand.lab.replay import Replay, Spend, replay
from remand.schemas.config.load import DEFAULT_POLICY, load_config
from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.workers.runtime.logs import start_logging

_FLIPS_SHOWN = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("candidate", help="a config file, or a name under `policies` in --config")
    add_time_range(parser)
    parser.add_argument(
        "--judges", action="store_true", help="call the candidate's judges, which may cost money"
    )
    parser.add_argument("--json", action="store_true", help="print the report, with every flip")


def run(args: argparse.Namespace) -> int:
    start_logging("warning", plain=True)
    live = load_config(args.config)
    candidate = _candidate(live, args.candidate)
    result = replay(live, candidate, args.since, args.until, judges=args.judges)
    if args.json:
        print(msgspec.json.encode(result).decode())
    else:
        _print(result)
    return 0


def _candidate(live: Config, name: str) -> Config:
    if name == DEFAULT_POLICY or name in live.policies:
        return msgspec.structs.replace(live, split={name: 1.0}, pinnable=())
    if not Path(name).is_file():
        known = ", ".join([DEFAULT_POLICY, *live.policies])
        raise RemandError(f"{name} is neither a file nor one of the policies: {known}")
    # The records are read as they were live, so that both sides review the same events.
    return msgspec.structs.replace(load_config(Path(name)), input=live.input, limits=live.limits)


def _print(result: Replay) -> None:
    console = Console(highlight=False, markup=False)
    kinds = "".join(f"; {count} {kind}" for kind, count in sorted(result.flip_counts.items()))
    console.print(f"{len(result.flips)} of {result.compared} verdicts flip{kinds}")
    if result.flips:
        table = Table("Event", "Agent", "Before", "After", "Rules", box=box.SIMPLE_HEAD)
        for flip in result.flips[:_FLIPS_SHOWN]:
            before = f"{flip.before} {flip.reason_before}"
            after = f"{flip.after} {flip.reason_after}"
            cells = (flip.event_id, flip.agent, before, after, ", ".join(flip.triggered_rules))
            table.add_row(*map(display.plain, cells))
        console.print(table)
    console.print(f"Before: {_spend(result.before)}")
    console.print(f"After:  {_spend(result.after)}; {result.cpu_ms_per_event} ms of CPU an event")
    notes = {
        "more flips are listed by --json": len(result.flips[_FLIPS_SHOWN:]),
        "would go to a judge, at an estimated cost; --judges calls it": result.not_judged,
        "have no verdict to compare with yet": result.without_verdict,
        "can't be read": result.unreadable,
    }
    for note, count in notes.items():
        if count:
            console.print(f"{count} {note}")


def _spend(spend: Spend) -> str:
    money = "an unknown sum" if spend.usd is None else f"${spend.usd:.4f}"
    return f"{spend.escalations} escalations, {spend.judge_calls} judge calls, {money}"
