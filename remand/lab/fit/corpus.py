"""The public sets that the shipped head is fitted on. docs/model-card.md credits them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from remand.lab.fit.examples import Example, make_examples
from remand.lab.fit.synthetic import perturbed, short_cases
from remand.schemas.errors import RemandError
from remand.schemas.event import Event, Source
from remand.schemas.identity import fraction
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import Labelled, read_labelled, read_rows


class Portion(NamedTuple):
    """The share of a set's groups that is used, and the weight of each of its rows.

    `perturbed` is the share of its passing outputs that get a changed copy. The sets that aren't
    `skewed` decide how likely a defect is to begin with.
    """

    share: float
    weight: float
    perturbed: float = 0
    skewed: bool = True


FIT_SETS = {
    "ragtruth.dev": Portion(1, 2, perturbed=0.12, skewed=False),
    "citecheck.dev": Portion(1, 1, perturbed=0.3, skewed=False),
    "summedits.dev": Portion(1, 1.5),
    "defacto": Portion(0.12, 0.6),
    "refchecker": Portion(0.6, 0.5, perturbed=0.3),
    "begin.dev": Portion(0.5, 0.4),
    "fm2.dev": Portion(0.6, 0.5),
    "ans": Portion(0.1, 0.4),
    "pairs_paws.dev": Portion(0.06, 0.3),
}
_SHORT_CASE_WEIGHT = 2


def read_set(folder: Path, name: str, share: float = 1) -> list[Labelled]:
    path = folder / f"{name}.jsonl.gz"
    if not path.is_file():
        raise RemandError(f"{path} is missing: docs/model-card.md lists the sets and their origins")
    rows = _pairs(path) if name.startswith("pairs") else read_labelled(path, EventReader())
    return [row for row in rows if fraction("portion", row.group) < share]


def load_examples(folder: Path) -> list[Example]:
    examples = make_examples("short_cases", short_cases(), _SHORT_CASE_WEIGHT)
    for name, portion in FIT_SETS.items():
        rows = read_set(folder, name, portion.share)
        examples += make_examples(name, rows, portion.weight, name if portion.skewed else "")
        examples += make_examples(name, perturbed(rows, portion.perturbed), 1, "perturbed")
    for example in examples:
        # Its passing rows are paraphrases, so new words are, oddly, a sign of a pass.
        example.words_mislead = example.name == "summedits.dev"
    return examples


def _pairs(path: Path) -> Iterator[Labelled]:
    for row in read_rows(path):
        pair = json.loads(row.data or b"")
        event = Event(agent="paws/pair", output=pair["b"], sources=[Source(pair["a"])])
        group = " ".join(sorted(pair["a"].lower().split()))
        yield Labelled(event, "PASS" if pair["label"] == "paraphrase" else "FAIL", group, [])
