"""CPU for each event, against the first release's, on RAGTruth and on agents' turns.

    python -m benchmarks.review_cpu DATA_FOLDER [--events N]

The two take turns on each event, so that a busy machine slows them alike. Agents' turns come a
conversation at a time, as they do in use.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.reviewing import RELEASE, in_its_own_process
from remand.lab.fit.corpus import UNSEEN_DOMAIN, read_set
from remand.lab.turns.runs import read_turns

# Each is a little over today's figure, so that a change for the worse fails.
MAX_RATIO = {"RAGTruth": 2.1, "agents' turns": 7.0}
MAX_MEGABYTES = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    parser.add_argument("--events", type=int, default=150)
    args = parser.parse_args()
    answers = [row.event for row in read_set(args.data, "ragtruth.dev", "test")]
    turns = [t.record() for t in read_turns(args.data, "runs_tau") if t.domain == UNSEEN_DOMAIN]
    traffic = {
        "RAGTruth": answers[:: max(len(answers) // args.events, 1)],
        "agents' turns": turns[: args.events],
    }
    missed = False
    with in_its_own_process() as today, in_its_own_process(RELEASE) as released:
        for name, records in traffic.items():
            runs = [(today(record), released(record)) for record in records]
            ours, theirs = (1000 * sum(run[n][2] for run in runs) / len(runs) for n in (0, 1))
            megabytes = runs[-1][0][3]
            print(
                f"{name}: {ours:.0f} ms an event against {theirs:.0f} "
                f"({ours / theirs:.2f} times), {megabytes:.0f} MB"
            )
            missed |= ours / theirs > MAX_RATIO[name] or megabytes > MAX_MEGABYTES
    return missed


if __name__ == "__main__":
    sys.exit(main())
