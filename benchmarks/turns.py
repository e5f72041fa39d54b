"""Verdicts on agents' turns: sound ones, and copies with planted defects.

    python -m benchmarks.turns DATA_FOLDER [--released N] [--false-alarms]

Every task is one that nothing was fitted on. Of tau's retail domain only the head has seen other
tasks, and SGD's development split has services of its own.
"""

import argparse
import random
import re
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.reviewing import (
    RELEASE,
    in_its_own_process,
    review_all,
    review_with_a_perfect_judge,
)
from remand.lab.fit.corpus import UNSEEN_DOMAIN, part_of
from remand.lab.turns.planting import PLANTERS
from remand.lab.turns.runs import read_turns
from remand.lab.turns.sampling import sample_turns

COUNTS = {"reply": 250, "call": 150, **dict.fromkeys(PLANTERS, 50)}
# The share of each kind that fails, over all sets. A change for the worse crosses these.
MOST_FAILING = {"sound reply": 0.04, "sound call": 0.02}
LEAST_FAILING = {
    "false_success": 0.92,
    "invented_argument": 0.95,
    "new_value": 0.82,
    "action_not_taken": 0.72,
    "other_record": 0.44,
    "wrong_field": 0.6,
    "wrong_name": 0.43,
    "swapped_values": 0.22,
}
DEFECTIVE_SHARE = 0.08


def held_out_turns(folder, counts=COUNTS):
    turns = [
        t
        for name in ("runs_tau", "runs_crosswoz")
        for t in read_turns(folder, name)
        if part_of(t.group) != "tune"
    ]
    turns = [t for t in turns if part_of(t.group) == "test" or t.domain == UNSEEN_DOMAIN]
    domains = defaultdict(list)
    for turn in [*turns, *read_turns(folder, "runs_sgd.dev")]:
        domains[turn.domain].append(turn)
    return [turn for own in domains.values() for turn in sample_turns(own, counts)]


def kind_of(turn):
    return turn.kind if turn.kind != "sound" else f"sound {'call' if turn.calls else 'reply'}"


def has_a_new_number(turn):
    """The baseline with no model: a number that is nowhere else in the turn."""
    numbers = re.compile(r"\d+(?:\.\d*[1-9])?").findall
    seen = set(numbers(str(turn.messages[:-1]).replace(",", " ")))
    return not seen.issuperset(
        numbers(f"{turn.reply} {[c['function']['arguments'] for c in turn.calls]}".replace(",", ""))
    )


def share(flags):
    flags = list(flags)
    return sum(flags) / len(flags) if flags else float("nan")


def report(turns, verdicts, released):
    cells = defaultdict(list)
    for turn, verdict in zip(turns, verdicts, strict=True):
        for domain in (turn.domain, "all"):
            cells[kind_of(turn), domain].append((turn, verdict.verdict))
    print(f"{'':32}{'turns':>6}{'FAIL':>8}{'PASS':>8}{'released':>10}{'new number':>12}")
    failing = {}
    for (kind, domain), own in sorted(cells.items()):
        old = share(released[id(turn)] == "FAIL" for turn, _ in own if id(turn) in released)
        failing[kind, domain] = share(outcome == "FAIL" for _, outcome in own)
        passing, baseline = (
            share(o == "PASS" for _, o in own),
            share(has_a_new_number(t) for t, _ in own),
        )
        print(
            f"{kind:19}{domain:13}{len(own):6}{failing[kind, domain]:8.1%}"
            f"{passing:8.1%}{old:10.0%}{baseline:12.0%}"
        )
    missed = [kind for kind, most in MOST_FAILING.items() if failing[kind, "all"] > most]
    return missed + [kind for kind, least in LEAST_FAILING.items() if failing[kind, "all"] < least]


def report_with_a_judge(turns):
    """Every defect is reviewed, and weighed so that they make up DEFECTIVE_SHARE of the turns."""
    defective = [turn.kind != "sound" for turn in turns]
    verdicts, asked = review_with_a_perfect_judge([turn.record() for turn in turns], defective)
    rows = list(zip(defective, verdicts, asked, strict=True))
    failed, judged = (
        {label: share(value(v, a) for own, v, a in rows if own == label) for label in (False, True)}
        for value in (lambda verdict, _: verdict.verdict == "FAIL", lambda _, was_asked: was_asked)
    )
    to_judge = (1 - DEFECTIVE_SHARE) * judged[False] + DEFECTIVE_SHARE * judged[True]
    print(
        f"With a stand-in judge that knows the labels: {failed[False]:.1%} of sound turns fail, "
        f"{failed[True]:.1%} of defects are caught, and {to_judge:.1%} of turns reach the judge."
    )
    return ["the judge's figures"] * (
        failed[False] > 0.012 or failed[True] < 0.8 or to_judge > 0.16
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    parser.add_argument(
        "--released", type=int, default=0, metavar="N", help=f"give N turns to {RELEASE} too"
    )
    parser.add_argument(
        "--false-alarms", action="store_true", help="print the sound turns that fail"
    )
    args = parser.parse_args()
    turns = held_out_turns(args.data)
    verdicts, released = review_all([turn.record() for turn in turns]), {}
    if args.released:
        with in_its_own_process(RELEASE) as review:
            chosen = random.Random(0).sample(turns, min(args.released, len(turns)))
            released = {id(turn): review(turn.record())[0] for turn in chosen}
    for turn, verdict in zip(turns, verdicts, strict=True) if args.false_alarms else ():
        if turn.kind == "sound" and verdict.verdict == "FAIL":
            issue = verdict.issues[0]
            said = turn.reply[issue.start : issue.end] if issue.path == "/output" else turn.calls
            print(f"{turn.group} {verdict.reason}: {said}\n    {issue.description}")
    missed = report(turns, verdicts, released) + report_with_a_judge(turns)
    print(f"Worse than its limit: {', '.join(missed) or 'nothing'}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
