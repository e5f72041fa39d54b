"""CPU for each event: Laya, the cascade, and the encoder on every claim's two best windows.

The three take turns on each event, so that a busy machine slows them alike.
"""

import argparse
import resource
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from remand.lab.evaluation.baselines import flag_at_best_f1
from remand.lab.evaluation.scores import auroc
from remand.lab.fit.thresholds import f1
from remand.schemas.config.laya import LayaSettings
from remand.schemas.escalation import Escalation
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_labelled
from remand.workers.review.reviewer import Reviewer
from remand.workers.review.scoring.lexical.analysis import analyse
from remand.workers.review.scoring.lexical.windows import window
from remand.workers.review.scoring.loading import load_encoder

LEAST_LAYA_RATIO, LEAST_CASCADE_RATIO, MAX_ESCALATED, MAX_MEGABYTES = 5, 3, 0.3, 1000


def two_windows(event, tokens):
    """For each claim, Laya's own window, and one around the next best passages."""
    analysis = analyse(event)
    for claim in analysis.comparisons if analysis else ():
        premises = {window(analysis.passages, claim.ranked[skip:], tokens) for skip in (0, 1)}
        yield [(premise, claim.hypothesis) for premise in premises]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ragtruth.dev.jsonl.gz")
    parser.add_argument("--every", type=int, default=7, metavar="N", help="use every Nth event")
    args = parser.parse_args()
    rows = list(read_labelled(args.data / "ragtruth.dev.jsonl.gz", EventReader()))[:: args.every]
    settings, seconds = LayaSettings(), Counter()
    encoder = load_encoder(settings)

    def timed(name, work, *arguments):
        start = time.process_time()
        result = work(*arguments)
        seconds[name] += time.process_time() - start
        return result

    def every_claim(claims):
        best = (max(encoder.read(*pair).entailment for pair in pairs) for pairs in claims)
        return 1 - min(best, default=1)

    escalated, verdicts, doubts = [], [], []
    with Reviewer({"cache": {"enabled": False}}) as reviewer:
        reviewer.warm_up()
        for event, *_ in rows:
            outcome = timed("laya", reviewer.screen, event)
            escalated.append(isinstance(outcome, Escalation))
            verdicts.append(timed("cascade", reviewer.review, event))
            claims = list(two_windows(event, settings.window_tokens))
            doubts.append(timed("every claim", every_claim, claims))

    fails, doubts = np.array([row.label == "FAIL" for row in rows]), np.array(doubts)
    ours = f1(np.array([verdict.verdict != "PASS" for verdict in verdicts]), fails)
    theirs = f1(flag_at_best_f1(doubts, fails), fails)
    risks = [
        verdict.verdict != "PASS" if verdict.risk is None else verdict.risk for verdict in verdicts
    ]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    ratios = {name: seconds["every claim"] / spent for name, spent in seconds.items()}
    for name, spent in seconds.items():
        print(f"{name:12}{spent / len(rows) * 1000:8.1f} ms of CPU an event {ratios[name]:6.1f}x")
    print(f"{len(rows)} events, {np.mean(escalated):.1%} escalated, {megabytes:.0f} MB at the peak")
    print(f"cascade: F1 {ours:.3f}, AUROC {auroc(fails, risks):.3f}")
    print(f"every claim: F1 {theirs:.3f} at its best cut, AUROC {auroc(fails, doubts):.3f}")
    return not (
        ratios["laya"] >= LEAST_LAYA_RATIO
        and ratios["cascade"] >= LEAST_CASCADE_RATIO
        and ours >= theirs
        and np.mean(escalated) <= MAX_ESCALATED
        and megabytes < MAX_MEGABYTES
    )


if __name__ == "__main__":
    sys.exit(main())
