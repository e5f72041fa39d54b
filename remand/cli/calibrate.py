"""`remand calibrate FILE`: refit Laya's head and thresholds, and write a config that uses them."""

import argparse
from pathlib import Path

import yaml

from remand.lab.fit.calibration import Calibration, calibrate
from remand.schemas.config.load import load_config, read_settings
from remand.schemas.errors import RemandError
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_labelled
from remand.workers.review.scoring.head import write_head


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="events with evidence and a `label` of PASS or FAIL")
    add("--max-miss", type=_share, metavar="SHARE", help="of defects, as 0.1 or 10%%")
    add("--max-escalate", type=_share, default=0.25, metavar="SHARE", help="(default: 25%%)")
    add("--output", type=Path, metavar="FILE", help="(default: calibrated.yaml, beside the config)")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    folder = args.config.parent if args.config else Path()
    output: Path = args.output or folder / "calibrated.yaml"
    if not output.parent.is_dir():
        raise RemandError(f"there is no folder {output.parent} to write the config in")
    if args.config and output.parent.resolve() != folder.resolve():
        raise RemandError(f"--output must be in {folder}, since the config's paths start there")
    if args.config and output.resolve() == args.config.resolve():
        raise RemandError(f"{output} is the config in use: name another file with --output")
    rows = list(read_labelled(args.file, EventReader(config.input, config.limits)))
    result = calibrate(rows, config.policy.laya, args.max_escalate, args.max_miss)
    _print(result, len(rows))
    if objection := result.objection(args.max_miss is not None):
        raise RemandError(
            f"this calibration is refused, since {objection}. Nothing was written. More labels "
            "may help; if they mean something else than support by the evidence, see `remand train`"
        )

    head = output.with_suffix(".head.json")
    # The file is read again as written, so that `${VAR}` doesn't turn into its secret.
    data = read_settings(args.config) if args.config else {}
    laya = data.setdefault("policy", {}).setdefault("laya", {})
    laya |= {"head": head.name, **_chosen(result)}
    write_head(result.head, head)
    output.write_text(yaml.safe_dump(data, allow_unicode=True, sort_keys=False), "utf-8")
    print(f"Wrote {output} and {head}. Use them with --config {output}")
    return 0


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not a share, such as 0.1 or 10%")
    return share


def _chosen(result: Calibration) -> dict[str, float]:
    return {name: value for name, value in result.thresholds._asdict().items() if value is not None}


def _print(result: Calibration, rows: int) -> None:
    print(f"Fitted on {result.events} of {rows} events: those with an output and evidence.")
    print(f"{'':24}{'missed':>8}{'false alarms':>14}{'uncertain':>11}{'escalated':>11}")
    for name, row in (("before", result.before), ("after, cross-validated", result.after)):
        print(
            f"{name:24}{row.missed:8.1%}{row.false_alarms:14.1%}"
            f"{row.uncertain:11.1%}{row.escalated:11.1%}"
        )
    print(", ".join(f"{name} {value}" for name, value in _chosen(result).items()))
