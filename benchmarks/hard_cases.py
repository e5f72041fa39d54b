"""Verdicts on hard cases from many trades, which nothing was fitted or chosen on.

python -m benchmarks.hard_cases

The cases in hard_cases.jsonl are model-written and model-labelled, without sight of the code or its
verdicts. Each defective one has one defect. Don't develop against them: write new ones for that.
"""

import json
import sys
from pathlib import Path

from benchmarks.reviewing import review_all
from remand.lab.evaluation.scores import auroc

MOST_SOUND_FAILING, MOST_DEFECTIVE_PASSING = 0.13, 0.36


def main():
    lines = Path(__file__).with_suffix(".jsonl").read_text("utf-8").splitlines()
    cases = list(map(json.loads, lines))
    fails = [case["label"] == "FAIL" for case in cases]
    verdicts = review_all(
        [{k: v for k, v in case.items() if k not in ("label", "kind", "why")} for case in cases]
    )
    shares = {}
    for name, label in (("sound", False), ("defective", True)):
        own = [v.verdict for v, is_bad in zip(verdicts, fails, strict=True) if is_bad == label]
        shares[name] = {outcome: own.count(outcome) / len(own) for outcome in ("FAIL", "PASS")}
        print(f"{len(own)} {name}:", *(f"{x:.0%} {outcome}" for outcome, x in shares[name].items()))
    risks = [float(v.verdict == "FAIL") if v.risk is None else v.risk for v in verdicts]
    print(f"AUROC {auroc(fails, risks):.3f}")
    return (
        shares["sound"]["FAIL"] > MOST_SOUND_FAILING
        or shares["defective"]["PASS"] > MOST_DEFECTIVE_PASSING
    )


if __name__ == "__main__":
    sys.exit(main())
