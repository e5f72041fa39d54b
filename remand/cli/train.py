"""`remand train FILE`: distil labels into a small classifier, or into Laya's own encoder."""

import argparse
import sys
import tempfile
from pathlib import Path

from remand.lab.fit.examples import Row
from remand.lab.training.export import export
from remand.lab.training.further import tune_encoder
from remand.lab.training.recipe import Recipe, split_rows
from remand.schemas.config.load import load_config
from remand.schemas.errors import RemandError, require_extra
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_labelled


def configure(parser: argparse.ArgumentParser) -> None:
    default = Recipe()
    add = parser.add_argument
    add("file", type=Path, help="events with a `label` of PASS or FAIL")
    add(
        "--encoder", action="store_true", help="tune Laya's encoder further, and make no classifier"
    )
    add(
        "--output",
        type=Path,
        metavar="FOLDER",
        help="a new folder (default: classifier, or encoder)",
    )
    add("--base", default=default.base, metavar="MODEL", help="a Hugging Face name, or a folder")
    add("--epochs", type=int, default=default.epochs)
    add(
        "--balance",
        choices=("focal", "resample", "none"),
        default=default.balance,
        help="how rare failures are made to count (default: focal loss)",
    )
    add("--lora", type=int, default=0, metavar="RANK", help="train only adapters of this rank")


def run(args: argparse.Namespace) -> int:
    if args.epochs < 1 or args.lora < 0:
        raise RemandError("--epochs must be at least 1, and --lora can't be negative")
    args.output = args.output or Path("encoder" if args.encoder else "classifier")
    if args.output.exists() and (args.output.is_file() or any(args.output.iterdir())):
        raise RemandError(f"{args.output} already exists: name a new folder with --output")
    return _tune_encoder(args) if args.encoder else _train_classifier(args)


def _tune_encoder(args: argparse.Namespace) -> int:
    require_extra("train", "torch")
    config = load_config(args.config)
    rows = list(map(Row.of, read_labelled(args.file, EventReader(config.input, config.limits))))
    before, after = tune_encoder(rows, config.policy.laya, args.epochs, args.output, _say)
    print(
        f"Held-out AUROC went from {before:.3f} to {after:.3f}.\n"
        f"To use it, set `policy: {{laya: {{model_folder: {args.output}}}}}` in the config, and "
        "calibrate on other labels than these."
    )
    return 0


def _train_classifier(args: argparse.Namespace) -> int:
    for module in ("torch", "transformers", *["peft"] * bool(args.lora)):
        require_extra("train", module)
    config = load_config(args.config)
    training, held_out = split_rows(
        list(read_labelled(args.file, EventReader(config.input, config.limits)))
    )
    _say(f"training on {len(training)} events, and holding out {len(held_out)}")
    from remand.lab.training.classifier import fine_tune

    recipe = Recipe(base=args.base, epochs=args.epochs, balance=args.balance, lora=args.lora)
    with tempfile.TemporaryDirectory() as folder:
        log_odds = fine_tune(recipe, training, held_out, Path(folder), _say)
        result = export(Path(folder), held_out, log_odds, args.output)
    print(
        f"Held-out AUROC {result.auroc:.3f}. The {result.precision} export drifts by "
        f"{result.mean_drift:.4f} on average and {result.worst_drift:.4f} at worst.\n"
        f"To use it, set `policy: {{laya: {{classifier: {args.output}}}}}` in the config."
    )
    return 0


def _say(line: str) -> None:
    print(line, file=sys.stderr)
