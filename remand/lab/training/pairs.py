"""The pairs of evidence and claim that the encoder is tuned on, made as a review makes them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from remand.lab.fit.examples import Example
from remand.schemas.identity import fraction

CLASSES = ("supported", "no_claim", "unsupported", "contradicted", "false_action")
_SOUND, _DEFECTIVE = (0, 1), (2, 3, 4)
_OF_FINDING: dict[str, tuple[int, ...]] = {name: (n,) for n, name in enumerate(CLASSES)}


class Pair(NamedTuple):
    premise: str
    hypothesis: str
    classes: tuple[int, ...]

    @property
    def is_defective(self) -> bool:
        return self.classes[0] in _DEFECTIVE


def make_pairs(
    examples: Iterable[Example], tokens: int, sound: float = 1, defective: float = 1
) -> list[Pair]:
    """Distinct pairs, with these shares of the sound and the defective claims.

    Of the sound ones, those that words alone would doubt are three times as likely to be kept.
    """
    pairs = {}
    for example in examples:
        for n, classes in _labels(example, tokens):
            claim = example.analysis.claims[n]
            features = claim.features
            is_plain = features["aside"] > 0.9 or (
                features["new_share"] < 0.2 and features["action"] < 0.3
            )
            share = sound / 3 if is_plain and sound != 1 else sound
            if classes[0] in _DEFECTIVE:
                share = defective
            if (
                not features["foreign"]
                and fraction("pair", f"{example.group} {claim.text}") < share
            ):
                pair = example.analysis.pair(n, tokens)
                pairs[pair] = Pair(*pair, classes)
    return list(pairs.values())


def _labels(example: Example, tokens: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The claims whose label is known. A defect counts only if the encoder could see it."""
    claims = example.analysis.claims
    if not example.fails:
        yield from ((n, _OF_FINDING.get(example.finding, _SOUND)) for n in range(len(claims)))
    elif example.is_exact or len(example.suspects) == 1:
        for n in example.suspects:
            if _is_in_view(example, n, tokens):
                yield n, _OF_FINDING.get(example.finding, _DEFECTIVE)
        if example.is_exact and example.marks_every_defect:
            yield from ((n, _SOUND) for n in range(len(claims)) if n not in example.suspects)


def _is_in_view(example: Example, claim: int, tokens: int) -> bool:
    """Whether the window holds the value that a planted one replaced."""
    premise = example.analysis.pair(claim, tokens)[0]
    return all(word in premise.lower() for word in re.findall(r"[^\W_]+", example.replaced.lower()))
