"""`remand reconcile`: prove one outcome for each input record, and name those that lack one."""

import argparse

import msgspec

from remand.cli.time_range import add_time_range
from remand.operations.reconcile import FAULTS, UNPROVEN, Gap, reconcile
from remand.schemas.config.load import load_config

_STATES = {
    "verdict": "have a verdict",
    "dead_letter": "have a dead letter",
    "pending": "pending: a worker has yet to finish them",
    "expired": "expired: retention may have deleted their outcome",
    "lost": "lost: finished, with no outcome",
    "duplicated": "duplicated: more than one outcome",
    "deleted": "deleted: Kafka removed them before they were reviewed",
}
_GAPS_SHOWN = 50


def configure(parser: argparse.ArgumentParser) -> None:
    add_time_range(parser)
    parser.add_argument("--json", action="store_true", help="print the counts and every gap")
    parser.epilog = "Exits 0 if proven, 1 on a lost, duplicated or deleted record, else 3."


def run(args: argparse.Namespace) -> int:
    states, gaps, replaced = reconcile(load_config(args.config), args.since, args.until)
    if args.json:
        counts = {state: states[state] for state in _STATES}
        report = {"schema_version": 1, "records": states.total(), **counts, "gaps": gaps}
        print(msgspec.json.encode({**report, "replaced_topics": replaced}).decode())
    else:
        print(f"{states.total():>9,} input records")
        for state, meaning in _STATES.items():
            if states[state] or state in ("verdict", "dead_letter"):
                print(f"{states[state]:>9,} {meaning}")
        for gap in sorted(gaps, key=lambda gap: gap.state not in FAULTS)[:_GAPS_SHOWN]:
            print(_name(gap))
        if len(gaps) > _GAPS_SHOWN:
            print(f"and {len(gaps) - _GAPS_SHOWN:,} more stretches, which --json lists")
        for topic in replaced:
            print(f"{topic} was made anew. Its earlier records are gone, and can't be checked.")
        if not gaps and states:
            print("Each record has exactly one outcome.")
    if any(states[state] for state in FAULTS):
        return 1
    return 3 if any(states[state] for state in UNPROVEN) else 0


def _name(gap: Gap) -> str:
    place = f"{gap.state}: {gap.topic}[{gap.partition}]@{gap.first}"
    return place if gap.records == 1 else f"{place}-{gap.last} ({gap.records:,} records)"
