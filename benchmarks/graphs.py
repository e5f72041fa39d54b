"""How well graph alignment tells a changed meaning from a changed wording.

python -m benchmarks.graphs DATA_FOLDER [--pairs N] [--no-nli]
"""

import argparse
import random
import re
import sys
import time
from pathlib import Path

from benchmarks.public_events import read_records
from remand.lab.evaluation.scores import auroc
from remand.schemas.config.laya import LayaSettings
from remand.schemas.config.local_checks import GraphSettings
from remand.workers.review.checks.graphs.alignment import align
from remand.workers.review.checks.graphs.amr import read_penman
from remand.workers.review.checks.graphs.comparer import compare
from remand.workers.review.checks.graphs.loading import load_parser
from remand.workers.review.checks.graphs.meaning import Meaning, Node
from remand.workers.review.checks.graphs.spacy_models import fetch_spacy_models
from remand.workers.review.checks.graphs.suspects import suspect_pairs
from remand.workers.review.document.sentences import Sentence, SentenceIndex
from remand.workers.review.scoring.loading import load_encoder

MAX_STEPS = GraphSettings().max_steps
LEAST_ROLE_ACCURACY = 0.95
KINDS = ("swap", "role", "polarity", "quantity", "time", "modality")


def role_accuracy(rows):
    """A pair is called changed if alignment names any difference in roles."""
    right = 0
    for row in rows:
        comparison = compare(read_penman(row["amr_a"]), read_penman(row["amr_b"]), MAX_STEPS)
        changed = comparison and any(d.kind in ("swap", "role") for d in comparison.differences)
        right += bool(changed) == (row["label"] == "role_swapped")
    return right / len(rows)


def random_graph(draw, nodes, concepts):
    meaning = Meaning()
    for key in range(nodes):
        word = f"c{draw.randrange(concepts)}"
        meaning.add(key, Node(word, word))
        meaning.join(draw.randrange(key or 1), f"ARG{draw.randrange(3)}", key)
    return meaning


def large_graphs():
    """Unrelated graphs of few concepts are the worst case: any node could pair with many."""
    within = True
    for concepts in (1, 10, 200):
        first, second = (random_graph(random.Random(seed), 200, concepts) for seed in (1, 2))
        started = time.process_time()
        alignment = align(first, second, MAX_STEPS)
        print(
            f"200 nodes of {concepts:3} concepts: {alignment.steps:6} of {MAX_STEPS} steps, "
            f"{time.process_time() - started:.2f} CPU s"
        )
        within = within and alignment.steps <= MAX_STEPS
    return within


def word_overlap(row):
    first, second = (set(re.findall(r"\w+", row[side].lower())) for side in "ab")
    return len(first & second) / len(first | second)


def timed(measure, rows):
    measure(rows[0])
    started = time.process_time()
    results = [measure(row) for row in rows]
    return results, (time.process_time() - started) * 1000 / len(rows)


def paraphrases(rows, settings, with_nli):
    parser = load_parser(settings)
    comparisons, graph_ms = timed(
        lambda row: compare(*parser.parse([row["b"], row["a"]]), MAX_STEPS), rows
    )
    scores = {
        "word overlap": timed(word_overlap, rows),
        "graph overlap": ([c.overlap if c else 0.0 for c in comparisons], graph_ms),
    }
    if with_nli:
        encoder = load_encoder(LayaSettings())
        scores["NLI entailment"] = timed(lambda r: encoder.read(r["a"], r["b"]).entailment, rows)
    same = [row["label"] == "paraphrase" for row in rows]
    print(f"\npairs_paws.dev, {len(rows)} pairs, {1 - sum(same) / len(same):.0%} differ")
    for name, (values, cpu_ms) in scores.items():
        print(f"{name:15} AUROC {auroc(same, values):.3f}  {cpu_ms:6.1f} CPU ms a pair")

    print("\nnamed difference   pairs  that truly differ")
    picked = [
        any(
            p.reordered
            for p in suspect_pairs([Sentence(r["b"])], SentenceIndex([Sentence(r["a"])]))
        )
        for r in rows
    ]
    for kind in KINDS:
        hits = [
            not is_same
            for comparison, is_same, is_picked in zip(comparisons, same, picked, strict=True)
            if comparison
            and (is_picked or kind != "swap")
            and any(difference.kind == kind for difference in comparison.differences)
        ]
        print(f"{kind:16} {len(hits):7}  {sum(hits) / max(len(hits), 1):.1%}")
    whole = [
        not is_same for c, is_same in zip(comparisons, same, strict=True) if c and c.overlap == 1
    ]
    print(f"{'wholly aligned':16} {len(whole):7}  {sum(whole) / max(len(whole), 1):.1%}")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="folder with amr_bamboo_roles and pairs_paws.dev")
    options.add_argument("--pairs", type=int, default=500, help="size of the sample of PAWS")
    options.add_argument("--no-nli", action="store_true", help="leave out the slow NLI baseline")
    options.add_argument("--model-dir", help="spaCy models, if not the fetched ones")
    args = options.parse_args()

    roles = read_records(args.data, "amr_bamboo_roles")
    accuracy = role_accuracy(roles)
    print(f"amr_bamboo_roles, {len(roles)} pairs: accuracy {accuracy:.1%}")
    within_limit = large_graphs()
    if not args.model_dir:
        fetch_spacy_models()
    rows = read_records(args.data, "pairs_paws.dev")
    sample = random.Random(0).sample(rows, min(args.pairs, len(rows)))
    paraphrases(sample, GraphSettings(model_dir=args.model_dir), not args.no_nli)
    return int(accuracy < LEAST_ROLE_ACCURACY or not within_limit)


if __name__ == "__main__":
    sys.exit(main())
