"""The examples that the shipped head is fitted on, and how much each counts."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from remand.lab.fit import corpus
from remand.lab.fit.corpus import Part
from remand.lab.fit.examples import Example, Row, make_examples
from remand.lab.fit.synthetic import perturbed, short_cases


class HeadSet(NamedTuple):
    """`defective` scales the weight of its failing rows.

    The sets that aren't `skewed` decide how likely a defect is to begin with.
    """

    name: str
    rows: Callable[[Path, Part], list[Row]]
    weight: float = 1
    defective: float = 1
    skewed: bool = False


def _public(name: str, share: float, weight: float, skewed: bool = True) -> HeadSet:
    return HeadSet(
        name, lambda folder, part: corpus.read_set(folder, name, part, share), weight, 1, skewed
    )


def _perturbed(folder: Path, part: Part) -> list[Row]:
    shares = {"ragtruth.dev": 0.15, "citecheck.dev": 0.3, "refchecker": 0.3}
    return [
        row
        for name, share in shares.items()
        for row in perturbed(corpus.read_set(folder, name, part), share)
    ]


def _turns(name: str, weight: float, defective: float, **counts: int) -> HeadSet:
    def rows(folder: Path, part: Part) -> list[Row]:
        return corpus.turn_rows(
            folder, name, part, {k: n * (2 if part == "tune" else 1) for k, n in counts.items()}
        )

    return HeadSet(name, rows, weight, defective)


def _written(is_turn: bool, weight: float, defective: float) -> HeadSet:
    def rows(folder: Path, part: Part) -> list[Row]:
        """The small classifiers have learnt the other part by heart."""
        found = corpus.written_rows(part) if part == "fit" else []
        return [row for row in found if bool(row.event.history) == is_turn]

    return HeadSet("written turns" if is_turn else "written answers", rows, weight, defective)


def _short(folder: Path, part: Part) -> list[Row]:
    return [row for row in short_cases() if corpus.written_part(row.group) == part]


def _unseen_domain(folder: Path, part: Part) -> list[Row]:
    counts = {"reply": 360, "done": 30, "new_value": 60, "other_record": 40, "wrong_name": 25}
    counts |= {"wrong_field": 40, "false_success": 25, "action_not_taken": 25}
    return corpus.unseen_domain_rows(folder, counts) if part == "fit" else []


HEAD_SETS = [
    _written(True, 0.45, 0.5),
    _written(False, 0.45, 0.9),
    HeadSet("short cases", _short, 2.5),
    HeadSet("unseen domain", _unseen_domain, 1.5, 0.6),
    _turns(
        "runs_tau",
        1.5,
        0.6,
        reply=320,
        done=30,
        new_value=60,
        other_record=40,
        wrong_name=25,
        wrong_field=40,
        swapped_values=10,
        false_success=20,
        action_not_taken=20,
    ),
    _turns(
        "runs_sgd.train",
        1,
        0.6,
        reply=400,
        done=50,
        new_value=70,
        other_record=50,
        wrong_name=50,
        swapped_values=15,
        false_success=30,
        action_not_taken=30,
    ),
    _turns("runs_crosswoz", 1, 0.6, reply=200, new_value=40, other_record=15, wrong_name=25),
    HeadSet("extraction", lambda folder, part: corpus.extraction_rows(folder, part, 60), 0.7),
    _public("ragtruth.dev", 1, 2, skewed=False),
    _public("citecheck.dev", 1, 1, skewed=False),
    _public("summedits.dev", 1, 1.2),
    _public("citod", 0.7, 0.7),
    _public("defacto", 0.15, 0.6),
    _public("refchecker", 0.8, 0.5),
    _public("fm2.dev", 0.5, 0.5),
    _public("pairs_paws.dev", 0.05, 0.3),
    _public("ans", 0.08, 0.4),
    HeadSet("perturbed", _perturbed, 1, 1, skewed=True),
]


def head_examples(folder: Path) -> Iterator[Example]:
    parts: tuple[Part, ...] = ("tune", "fit")
    for name, rows, weight, defective, skewed in HEAD_SETS:
        for part in parts:
            for example in make_examples(name, rows(folder, part), weight, name * skewed):
                # Sentences that are each true make no sound reply if none tells of a failed call.
                hides = any(c.features["hidden_failure"] > 0.5 for c in example.analysis.claims)
                if name == "written turns" and hides and not example.fails:
                    continue
                example.weight *= defective if example.fails else 1
                example.was_tuned_on = part == "tune"
                # Its passing rows are paraphrases, so new words are, oddly, a sign of a pass.
                example.words_mislead = name == "summedits.dev"
                yield example
