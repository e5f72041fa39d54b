"""Verdicts on public sets with no judge, on groups that nothing was fitted on.

python -m benchmarks.accuracy DATA_FOLDER [--config FILE] [--rows N] [SET ...]
"""

import argparse
import random
import sys
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.reviewing import NO_CACHE, review_all
from remand.lab.evaluation.baselines import flag_at_best_f1, new_token_share
from remand.lab.evaluation.scores import auroc
from remand.lab.fit.corpus import read_set
from remand.lab.fit.thresholds import f1
from remand.schemas.event import Source

FITTED = ("ragtruth.dev", "summedits.dev", "citecheck.dev", "citod")
NEVER_FITTED = ("ragtruth.newer_models", "expertqa", "wice.dev", "feversym.dev")
TRANSLATIONS = "pairs_ntrex_en_zh"
# Each is a little under today's figure, so that a change for the worse fails.
LEAST_AUROC = {
    "ragtruth.dev": 0.83,
    "summedits.dev": 0.75,
    "citecheck.dev": 0.95,
    "citod": 0.91,
    TRANSLATIONS: 0.8,
}


def translations(folder, most):
    """Each sentence against three of its article's, of which one is its translation or none is."""
    rows, chance = read_set(folder, TRANSLATIONS, "test"), random.Random(0)
    for n, row in enumerate(chance.sample(rows, min(most, len(rows)))):
        # Every other pair is turned round, so that both directions count.
        def sides(own, flip=n % 4 > 1):
            return (own.event.output, own.event.sources[0].text)[:: -1 if flip else 1]

        others = [
            sides(other)[1] for other in rows if other.group == row.group and other is not row
        ]
        passage = chance.sample(others, min(3, len(others)))
        if not n % 2:
            passage[:1] = [sides(row)[1]]
        chance.shuffle(passage)
        event = replace(row.event, output=sides(row)[0], sources=[Source(" ".join(passage))])
        yield row._replace(event=event, fails=bool(n % 2))


def rows_of(folder, name, most):
    if name == TRANSLATIONS:
        return list(translations(folder, most))
    # The newer models answer the sources of ragtruth.dev, so they share its split.
    rows = read_set(folder, name, "test" if name in FITTED or "ragtruth" in name else None)
    return rows if name == "ragtruth.dev" else random.Random(0).sample(rows, min(most, len(rows)))


def show(name, rows, verdicts):
    fails = np.array([row.fails for row in rows])
    risks = np.array([float(v.verdict != "PASS") if v.risk is None else v.risk for v in verdicts])
    outcomes = np.array([verdict.verdict for verdict in verdicts])
    area, baseline = auroc(fails, risks), auroc(fails, [new_token_share(row.event) for row in rows])
    shares = [
        (outcomes[own] == outcome).mean() for own in (~fails, fails) for outcome in ("FAIL", "PASS")
    ]
    best = f1(flag_at_best_f1(risks, fails), fails)
    print(
        f"{name:24}{len(rows):5}{area:7.3f}{baseline:9.3f}{best:8.3f}",
        *(f"{s:9.0%}" for s in shares),
        flush=True,
    )
    return area


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    parser.add_argument("sets", nargs="*", default=[*FITTED, TRANSLATIONS, *NEVER_FITTED])
    parser.add_argument("--config", type=Path)
    parser.add_argument("--rows", type=int, default=150, help="the most of each set but RAGTruth")
    args, missed = parser.parse_args(), []
    print(f"{'':24} rows  AUROC baseline best F1 sound FAIL     PASS  bad FAIL      PASS")
    for name in args.sets:
        rows = rows_of(args.data, name, args.rows)
        verdicts = review_all([row.event for row in rows], args.config or NO_CACHE)
        if show(name, rows, verdicts) < LEAST_AUROC.get(name, 0):
            missed.append(name)
        for task in sorted({row.event.agent for row in rows}) if name == "ragtruth.dev" else ():
            own = [pair for pair in zip(rows, verdicts, strict=True) if pair[0].event.agent == task]
            show(f"  {task}", *zip(*own, strict=True))
    print(f"Worse than its limit: {', '.join(missed) or 'nothing'}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
