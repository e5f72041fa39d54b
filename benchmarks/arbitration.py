"""How often the referee picks a sound answer among candidates, and what its local checks add.

    python -m benchmarks.arbitration DATA_FOLDER [--lexical]

The shipped head has seen ragtruth.dev, so each fold is ruled on with a head fitted without it.
The encoder's readings are remembered on disk, and the CPU figure leaves the scorer out.
"""

import argparse
import asyncio
import random
import re
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from remand.lab.fit.corpus import load_examples, read_set
from remand.lab.fit.examples import fold_of
from remand.lab.fit.fitting import fit_head
from remand.lab.fit.readings import remembering_encoder
from remand.lab.fit.thresholds import f1
from remand.lab.fit.validation import FOLDS
from remand.schemas.config.laya import LayaSettings
from remand.schemas.config.load import parse_config
from remand.schemas.escalation import Escalation
from remand.schemas.event import Candidate, Event
from remand.workers.review.checks.graphs.spacy_models import fetch_spacy_models
from remand.workers.review.laya import Laya
from remand.workers.review.models.pair import NliScore
from remand.workers.review.policies import Policies
from remand.workers.review.referee.referee import Referee
from remand.workers.review.scoring.scorer import StagedScorer

LEAST_SOUND_WINNERS = 0.86
SETTINGS = LayaSettings()
WINNER, LAYA, REFEREE = "the referee's winner", "Laya alone", "with graphs and strategies too"


class Undecided:
    """Lets a head be fitted with no encoder, for a scorer that will use none."""

    def read(self, premise, hypothesis):
        return NliScore(0.5, 0.25)


class WatchedScorer(StagedScorer):
    """Keeps the risk from its last second look, and the CPU time that those looks took."""

    cpu_s, risk = 0.0, None

    def rescore(self, *arguments):
        started = time.process_time()
        assessment = super().rescore(*arguments)
        self.cpu_s += time.process_time() - started
        self.risk = assessment.risk
        return assessment


class FoldPolicies(Policies):
    """The default policy, scored by the head of the current fold."""

    fold_scorer = None

    def named(self, agent, name):
        return replace(super().named(agent, name), scorer=self.fold_scorer)


class Trial:
    def __init__(self):
        self.policies = FoldPolicies(parse_config({"policy": {"laya": {"backend": "none"}}}))
        self.laya, self.referee = Laya(self.policies), Referee(self.policies)
        self.picks, self.flags = defaultdict(list), defaultdict(list)
        self.tasks, self.labels, self.judged, self.cpu_s = [], [], [], []
        self.conflicts = Counter()

    async def arbitrate(self, rows):
        rows = random.Random(rows[0].group).sample(rows, len(rows))
        first = rows[0].event
        candidates = [Candidate(output=row.event.output) for row in rows]
        event = Event(id="group", query=first.query, sources=first.sources, candidates=candidates)
        verdict = await self.referee.decide(self.laya.review(event))
        self.conflicts.update({conflict.type for conflict in verdict.conflicts})

        sound = [row.label == "PASS" for row in rows]
        risks = [
            1 if candidate.risk is None else candidate.risk for candidate in verdict.candidates
        ]
        overlaps = [word_overlap(row.event) for row in rows]
        self.tasks.append(first.agent.split("/")[-1])
        for name, result in {
            "at random": sum(sound) / len(sound),
            "most word overlap": sound[overlaps.index(max(overlaps))],
            "lowest risk, even if it fails": sound[risks.index(min(risks))],
            WINNER: verdict.winner is not None and sound[verdict.winner],
            "(no winner is named)": verdict.winner is None,
            "(no answer is sound)": not any(sound),
        }.items():
            self.picks[name].append(result)
        return sound, verdict

    async def review(self, row):
        given, scorer = row.event, self.policies.fold_scorer
        event = Event(id=given.id, query=given.query, output=given.output, sources=given.sources)
        verdict = self.laya.review(event)
        if isinstance(verdict, Escalation):
            laya, sampling = verdict.laya, verdict.sampling
            started = time.process_time() - scorer.cpu_s
            verdict = await self.referee.decide(verdict)
            self.cpu_s.append(time.process_time() - scorer.cpu_s - started)
            risks = laya.risk, scorer.risk
            is_settled = laya.reason == "local_checks" and verdict.verdict == laya.verdict
            self.judged.append(not is_settled or bool(sampling and sampling.status == "pending"))
        else:
            risks = [float(verdict.verdict != "PASS")] * 2
            self.judged.append(False)
        self.labels.append(row.label == "FAIL")
        self.flags[LAYA].append(risks[0] >= SETTINGS.threshold)
        self.flags["with the referee's second look"].append(risks[1] >= SETTINGS.threshold)
        self.flags[REFEREE].append(verdict.verdict != "PASS")


def word_overlap(event):
    said = re.findall(r"\w+", event.output.lower())
    given = set(re.findall(r"\w+", " ".join(source.text for source in event.sources).lower()))
    return sum(word in given for word in said) / max(len(said), 1)


def fold_heads(folder, encoder):
    examples = load_examples(folder)
    for fold in range(FOLDS):
        others = [example for example in examples if fold_of(example.group, FOLDS) != fold]
        yield fit_head(others, encoder or Undecided(), SETTINGS)


async def run(folder, encoder):
    groups = defaultdict(list)
    for row in read_set(folder, "ragtruth.dev"):
        groups[row.group].append(row)
    trial = Trial()
    for fold, head in enumerate(fold_heads(folder, encoder)):
        trial.policies.fold_scorer = WatchedScorer(SETTINGS, head, f"fold-{fold}", encoder)
        for group, rows in groups.items():
            if fold_of(group, FOLDS) == fold:
                await trial.arbitrate(rows)
                for row in rows:
                    await trial.review(row)
    await trial.referee.aclose()
    return trial


def report_candidates(trial):
    tasks = sorted(set(trial.tasks))
    print(f"{len(trial.tasks)} groups: the share whose pick is labelled PASS")
    print(f"{'':30}{'all':>8}", *(f"{task:>9}" for task in tasks))
    for name, picks in trial.picks.items():
        parts = [[p for p, own in zip(picks, trial.tasks, strict=True) if own == t] for t in tasks]
        shares = (f"{sum(part) / len(part):9.1%}" for part in parts)
        print(f"{name:30}{sum(picks) / len(picks):8.1%}", *shares)
    print("groups with a conflict, by type:", dict(trial.conflicts))
    return sum(trial.picks[WINNER]) / len(trial.tasks) >= LEAST_SOUND_WINNERS


def report_single_answers(trial):
    labels, count = trial.labels, len(trial.labels)
    scores = {name: f1(np.array(flags), np.array(labels)) for name, flags in trial.flags.items()}
    print(f"\n{count} single answers, {len(trial.cpu_s) / count:.1%} escalated or spot-checked")
    for name, score in scores.items():
        print(f"{name:32} F1 {score:.3f}")
    print(f"graphs and strategies: {sum(trial.cpu_s) * 1000 / count:.1f} CPU ms an event")
    cases = zip(labels, trial.judged, trial.flags[REFEREE], strict=True)
    ruled = [label if is_judged else flag for label, is_judged, flag in cases]
    print(
        f"with a judge that knows the labels: {1 - sum(trial.judged) / count:.1%} of calls saved, "
        f"recall {np.mean(ruled, where=labels):.3f}, precision {np.mean(labels, where=ruled):.3f}"
    )
    return scores[REFEREE] >= scores[LAYA]


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    options.add_argument("--lexical", action="store_true", help="use no encoder, which is quicker")
    args = options.parse_args()
    fetch_spacy_models()
    trial = asyncio.run(run(args.data, None if args.lexical else remembering_encoder(SETTINGS)))
    return int(not all([report_candidates(trial), report_single_answers(trial)]))


if __name__ == "__main__":
    sys.exit(main())
