"""Laya's accuracy with no judge, cross-validated by group, and on sets left out of fitting."""

import argparse
import sys
from pathlib import Path

from remand.lab.evaluation.baselines import new_token_share
from remand.lab.evaluation.scores import auroc
from remand.lab.fit.corpus import FIT_SETS, load_examples, read_set
from remand.lab.fit.examples import make_examples
from remand.lab.fit.fitting import fit_head, look
from remand.lab.fit.readings import remembering_encoder
from remand.lab.fit.thresholds import Thresholds, choose_thresholds
from remand.lab.fit.validation import (
    FOLDS,
    MAX_ESCALATED,
    cross_validate,
    measure,
    nested_thresholds,
    risks_of,
)
from remand.schemas.config.load import load_config
from remand.workers.review.scoring.head import DEFAULT_HEAD, read_head

AT_LEAST = {
    ("ragtruth.dev", "f1"): 0.72,
    ("ragtruth/qa", "f1"): 0.56,
    ("ragtruth/summary", "f1"): 0.50,
    ("ragtruth/data2txt", "f1"): 0.82,
    ("ragtruth/data2txt", "auroc"): 0.78,
    ("summedits.dev", "auroc"): 0.76,
    ("citecheck.dev", "auroc"): 0.93,
}
AT_MOST = {("ragtruth.dev", "calibration"): 0.07, ("ragtruth.dev", "escalated"): 0.30}
LEAST_GAIN = 0.05
LEFT_OUT = ("ragtruth.dev", "summedits.dev", "citecheck.dev", "defacto", "refchecker", "fm2.dev")
NEVER_FITTED = ("feversym.dev", "wice.dev")


def is_original(example):
    return example.skew != "perturbed"


def cross_validated(examples, encoder, settings):
    trials = [t for t in cross_validate(examples, encoder, settings) if is_original(t[0])]
    parts = {name: [t for t in trials if t[0].name == name] for name in FIT_SETS}
    ragtruth = parts["ragtruth.dev"]
    for task in ("ragtruth/qa", "ragtruth/summary", "ragtruth/data2txt", "short/en", "short/zh"):
        parts[task] = [trial for trial in trials if trial[0].task == task]
    tables = {}
    for backend, lexical in (("onnx", False), ("lexical", True)):
        thresholds = nested_thresholds(ragtruth, lexical)
        tables[backend] = {name: measure(part, thresholds, lexical) for name, part in parts.items()}
        print(f"\nbackend: {backend}, {FOLDS} folds, thresholds from the other folds of ragtruth")
        show(tables[backend])
    print("\nFrom all folds:", choose_thresholds(risks_of(ragtruth), MAX_ESCALATED, None))
    table = tables["onnx"]
    missed = [key for key, least in AT_LEAST.items() if table[key[0]][key[1]] < least]
    return missed + [key for key, most in AT_MOST.items() if table[key[0]][key[1]] > most]


def left_out(examples, data, encoder, settings):
    thresholds = [Thresholds(settings.pass_below, settings.threshold, settings.fail_above)] * FOLDS
    table = {}
    for name in (*LEFT_OUT, *NEVER_FITTED):
        if name in NEVER_FITTED:
            head, _ = read_head(Path(settings.head) if settings.head else DEFAULT_HEAD)
            unseen = make_examples(name, read_set(data, name))
        else:
            head = fit_head([e for e in examples if e.name != name], encoder, settings)
            unseen = [e for e in examples if e.name == name and is_original(e)]
        figures = measure([(e, head, look(e, head, encoder, settings)) for e in unseen], thresholds)
        baseline = auroc([e.fails for e in unseen], [new_token_share(e.event) for e in unseen])
        table[name] = {key: figures[key] for key in ("events", "f1", "auroc")}
        table[name] |= {"new_tokens": baseline, "gain": figures["auroc"] - baseline}
    print("\nEach set left wholly out of fitting, against the AUROC of its share of new tokens")
    show(table)
    return [(name, "gain") for name, row in table.items() if row["gain"] < LEAST_GAIN]


def show(table):
    print(f"{'':20}" + "".join(f"{column:>13}" for column in next(iter(table.values()))))
    for name, row in table.items():
        cells = (f"{x:13}" if isinstance(x, int) else f"{x:13.3f}" for x in row.values())
        print(f"{name:20}{''.join(cells)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    parser.add_argument("--config", type=Path)
    args = parser.parse_args()
    settings = load_config(args.config).policy.laya
    encoder, examples = remembering_encoder(settings), load_examples(args.data)
    missed = cross_validated(examples, encoder, settings)
    missed += left_out(examples, args.data, encoder, settings)
    for name, figure in missed:
        print(f"Missed: {figure} on {name}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
