"""What the shipped encoder is tuned on: prose, then agents' turns and data, then more trades."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from remand.lab.fit import corpus
from remand.lab.fit.examples import Row, make_examples
from remand.lab.training.pairs import Pair, make_pairs

_TOKENS = 128


class Mix(NamedTuple):
    """Rows of one set, and the shares of their sound and defective claims that are kept.

    Every set gives both kinds, so that no set's style can stand in for a label.
    """

    name: str
    rows: Callable[[Path], list[Row]]
    sound: float = 1
    defective: float = 1


def _public(
    name: str,
    share: float = 1,
    perturbed: float = 0,
    sound: float = 1,
    defective: float = 1,
    json: bool | None = None,
) -> Mix:
    def rows(folder: Path) -> list[Row]:
        found = corpus.public_rows(folder, name, "tune", share, perturbed)
        return [row for row in found if json in (None, row.event.sources[0].text.startswith("{"))]

    return Mix(name, rows, sound, defective)


def _turns(name: str, sound: float, plenty: bool = False, **counts: int) -> Mix:
    def rows(folder: Path) -> list[Row]:
        return corpus.turn_rows(folder, name, "tune", counts, plenty)

    return Mix(name, rows, sound)


def _written(_: Path) -> list[Row]:
    """Arithmetic is the code's job, so the scenarios that are about it are left out."""
    rows = corpus.written_rows("tune", alone=True)
    return [row for row in rows if not row.group.startswith("figures_")]


PROSE = [
    _public("ragtruth.dev", perturbed=0.15, sound=0.6, json=False),
    _public("citecheck.dev", perturbed=0.3),
    _public("summedits.dev"),
    _public("defacto", 0.5),
    _public("refchecker", perturbed=0.3, sound=0.6),
    _public("fm2.dev"),
    _public("begin.dev", 0.5, defective=0.35),
    _public("factcg", 0.4),
    _public("factcheckgpt", 0.5, defective=0.35),
    _public("pairs_paws.dev", 0.12),
    _public("pairs_pawsx_zh", 0.5),
]
TURNS = [
    Mix("written", _written, 0.25, 0.25),
    _turns(
        "runs_tau",
        0.55,
        reply=560,
        done=70,
        new_value=130,
        other_record=130,
        wrong_name=130,
        false_success=70,
        action_not_taken=70,
    ),
    _turns(
        "runs_sgd.train",
        0.9,
        reply=1000,
        done=200,
        new_value=150,
        other_record=220,
        wrong_name=220,
        false_success=130,
        action_not_taken=130,
    ),
    _turns("runs_crosswoz", 0.9, reply=330, new_value=50, other_record=60, wrong_name=80),
    Mix("extraction", lambda folder: corpus.extraction_rows(folder, "tune", 200), 0.8),
    _public("ragtruth.dev", perturbed=0.15, sound=0.7, json=True),
    _public("ragtruth.dev", perturbed=0.3, sound=0.55, json=False),
    _public("citod"),
    _public("quintd", 0.25, sound=0.6, defective=0.6),
    _public("tabfact", 0.05),
    _public("citecheck.dev", 0.5, perturbed=0.3),
    _public("summedits.dev", 0.5),
    _public("defacto", 0.15),
]
# The earlier sets keep the top layers from forgetting prose.
TRADES = [
    Mix("written", _written, 0.75, 0.7),
    _turns(
        "runs_tau",
        0.8,
        plenty=True,
        reply=700,
        done=90,
        new_value=200,
        other_record=350,
        wrong_name=150,
        wrong_field=350,
        swapped_values=100,
        false_success=80,
        action_not_taken=60,
    ),
    _turns("runs_sgd.train", 0.9, reply=600, other_record=180, wrong_name=140, wrong_field=100),
    _turns("runs_crosswoz", 0.9, reply=170, other_record=70, wrong_name=70),
    _public("ragtruth.dev", 0.55, perturbed=0.6, sound=0.9),
    _public("summedits.dev", 0.8),
    _public("citecheck.dev", 0.5, perturbed=1),
    _public("defacto", 0.15),
    _public("refchecker", 0.25, perturbed=0.6),
    _public("fm2.dev", 0.25),
    _public("quintd", 0.05),
    _public("citod", 0.25),
]


def stage_pairs(folder: Path, stage: list[Mix], say: Callable[[str], None]) -> Iterator[Pair]:
    for name, rows, sound, defective in stage:
        pairs = make_pairs(make_examples(name, rows(folder)), _TOKENS, sound, defective)
        failing = sum(pair.is_defective for pair in pairs)
        say(f"{name}: {len(pairs)} pairs, of which {failing} are defective")
        yield from pairs
