"""How often the referee picks a sound answer among candidates.

    python -m benchmarks.arbitration DATA_FOLDER

Each group of RAGTruth that nothing was fitted on is one event, with its answers as candidates.
"""

import argparse
import random
import re
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.reviewing import review_all
from remand.lab.fit.corpus import read_set
from remand.schemas.event import Candidate, Event

LEAST_SOUND_PICKS = 0.87
LOWEST = "the lowest risk"


def word_overlap(event):
    said = re.findall(r"\w+", event.output.lower())
    given = set(re.findall(r"\w+", " ".join(source.text for source in event.sources).lower()))
    return sum(word in given for word in said) / max(len(said), 1)


def as_candidates(rows):
    first = rows[0].event
    candidates = [Candidate(output=row.event.output) for row in rows]
    return Event(query=first.query, sources=first.sources, candidates=candidates)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    by_group, picks = defaultdict(list), defaultdict(list)
    for row in read_set(options.parse_args().data, "ragtruth.dev", "test"):
        by_group[row.group].append(row)
    groups = [random.Random(name).sample(rows, len(rows)) for name, rows in by_group.items()]
    for rows, verdict in zip(groups, review_all(map(as_candidates, groups)), strict=True):
        sound, overlaps = [not row.fails for row in rows], [word_overlap(row.event) for row in rows]
        risks = [1 if own.risk is None else own.risk for own in verdict.candidates]
        picks["at random"].append(sum(sound) / len(sound))
        picks["the most word overlap"].append(sound[overlaps.index(max(overlaps))])
        picks[LOWEST].append(sound[risks.index(min(risks))])
        picks["the referee's winner"].append(verdict.winner is not None and sound[verdict.winner])
        picks["(no winner is named)"].append(verdict.winner is None)
    print(f"{len(groups)} groups: the share whose pick is labelled PASS")
    for name, own in picks.items():
        print(f"{name:24}{sum(own) / len(own):8.1%}")
    return sum(picks[LOWEST]) / len(groups) < LEAST_SOUND_PICKS


if __name__ == "__main__":
    sys.exit(main())
