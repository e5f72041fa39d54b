"""The fitted weights that turn features into risks, and their file format."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from remand.schemas.errors import ConfigError
from remand.workers.review.models.pair import NliScore
from remand.workers.review.scoring.features import (
    EXACT,
    KINDS,
    LEXICAL,
    READING,
    VALUE_DOUBTS,
    WORDING,
    kind_shares,
)
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures

DEFAULT_HEAD = Path(__file__).parent / "weights" / "default.json"
Matrix = NDArray[np.float64]
Features = Mapping[str, float]
# Beyond this many, more claims add no risk. Otherwise length alone would fail an output.
_CLAIMS_JOINED = 8


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-5), 1 - 1e-5)
    return math.log(chance / (1 - chance))


def sigmoid(logits: Matrix) -> Matrix:
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -30, 30))))


class Model(Struct, dict=True, forbid_unknown_fields=True):
    """A logistic regression for each kind of case, blended by how far a claim is of that kind.

    A kind has a weight for each feature, and then its bias.
    """

    features: list[str]
    weights: dict[str, list[float]]

    @cached_property
    def _table(self) -> Matrix:
        return np.array([self.weights[kind] for kind in KINDS])

    def design(self, rows: Sequence[Features]) -> tuple[Matrix, Matrix]:
        """The rows' inputs, with a last column of ones, and their shares of each kind."""
        values = np.array([[row[name] for name in self.features] for row in rows], np.float64)
        values = values.reshape(len(rows), len(self.features))
        # The tenth new word counts for less than the first.
        counts = [name in LEXICAL for name in self.features]
        values = np.where(counts, np.sign(values) * np.log1p(abs(values)), values)
        shares = np.array([kind_shares(row) for row in rows]).reshape(len(rows), len(KINDS))
        return np.column_stack([values, np.ones(len(rows))]), shares

    def logits(self, inputs: Matrix, shares: Matrix) -> Matrix:
        return np.asarray(np.einsum("ri,ki,rk->r", inputs, self._table, shares))

    def risks(self, rows: Sequence[Features]) -> list[float]:
        return [round(float(risk), 6) for risk in sigmoid(self.logits(*self.design(rows)))]


class RiskAggregator(Struct, forbid_unknown_fields=True):
    """An output's risk from its claims' risks: a logistic curve over `summary`."""

    bias: float = 0.0
    weights: tuple[float, float] = (1.0, 0.0)

    @staticmethod
    def summary(risks: Iterable[float]) -> tuple[float, float]:
        """The log-odds that any claim is defective, and that the worst one is."""
        worst = sorted(risks, reverse=True)[:_CLAIMS_JOINED] or [0.0]
        return logit(1 - math.prod(1 - risk for risk in worst)), logit(worst[0])

    def risk(self, risks: Iterable[float]) -> float:
        terms = zip(self.weights, self.summary(risks), strict=True)
        return round(float(sigmoid(np.array(self.bias + sum(w * x for w, x in terms)))), 6)


class Head(Struct, kw_only=True, forbid_unknown_fields=True):
    """`words` holds how telling each common term is when no source has it.

    `lexical` scores a claim from words alone, and `reading` once the encoder has read it. Each
    joiner is fitted for one back end: `lexical`, or those with an encoder.
    """

    format: Literal[2] = 2
    words: dict[str, float]
    lexical: Model
    reading: Model
    lexical_joiner: RiskAggregator
    reading_joiner: RiskAggregator

    def __post_init__(self) -> None:
        for model, known in ((self.lexical, LEXICAL), (self.reading, READING)):
            if unknown := set(model.features) - known.keys():
                raise ValueError(f"unknown features {sorted(unknown)}")
            if any(len(model.weights.get(k, ())) != len(model.features) + 1 for k in KINDS):
                raise ValueError("each kind needs a weight for each feature, and a bias")

    def features(self, claim: ClaimFeatures) -> dict[str, float]:
        new_terms = dict.fromkeys(claim.new_terms)
        row = claim.features | {
            "word_score": sum(self.words.get(term, 0) for term in new_terms),
            "new_rare": sum(term not in self.words for term in new_terms),
        }
        # New words are what a courtesy, a piece of advice or a refusal is made of.
        asserts = 1 - row["aside"]
        return row | {name: row[name] * asserts for name in WORDING}

    def revise(self, row: Features, lexical_risk: float, reading: NliScore) -> float:
        """A claim's risk once the encoder has read it."""
        [risk] = self.reading.risks([with_reading(row, lexical_risk, reading)])
        if reading.false_action is None:
            # An encoder that wasn't tuned on turns doubts every courtesy and every tool's result.
            risk += (lexical_risk - risk) * max(row["aside"], row["turn"])
        if row["refusal"] > 0.5 and row["answer_at_hand"] < 0.3:
            # The encoder doubts honest refusals too, so the evidence must touch on the question.
            risk = min(risk, lexical_risk)
        if row["verbatim"] and not row["turn"]:
            # What one source says word for word stands, though the encoder sees another deny it.
            risk = min(risk, lexical_risk)
        # Small encoders accept 500 g for 500 mg and "does" for "may", and can't add, so they
        # clear none of that.
        is_plain = row["other_numbers"] >= 1 and row["close_number"] > 0.5
        is_plain = is_plain or row["not_looked_up"] > 0.7 or any(row[name] for name in EXACT)
        # Nor can they tell which of two results is the newer.
        return max(risk, lexical_risk) if is_plain or row["outdated"] else risk


def with_reading(row: Features, lexical_risk: float, reading: NliScore) -> dict[str, float]:
    doubt = 1 - reading.entailment
    # Where the calls are known, they say how much the encoder's doubt of an action is worth.
    deed = (reading.false_action or 0) * (row["backed"] or row["unbacked"])
    doubt, deed = max(doubt - deed, 0) / max(1 - deed, 0.2), max(logit(deed) + 2, 0) / 2
    return {
        **row,
        "backed_doubt": deed * row["backed"],
        "unbacked_doubt": deed * row["unbacked"],
        "unbacked_action_doubt": deed * row["unbacked"] * row["action"],
        "doubt": logit(doubt) / 2,
        "strong_doubt": max(logit(doubt), 0) / 2,
        "doubt_by_risk": doubt * logit(lexical_risk),
        # The encoder can't check a figure, so its trust says little where one is in doubt.
        "trust_in_doubted_value": max(-logit(doubt), 0)
        / 2
        * min(sum(row[n] for n in VALUE_DOUBTS), 1),
        "doubt_by_overlap": doubt * (1 - row["outside_near"]),
    }


def read_head(path: Path) -> tuple[Head, str]:
    """A head, and its name with a digest of its content."""
    try:
        content = path.read_bytes()
        head = msgspec.convert(_current(msgspec.json.decode(content, type=dict)), Head)
    except OSError as error:
        raise ConfigError(f"can't read the head {path}: {error.strerror}") from error
    except msgspec.MsgspecError as error:
        raise ConfigError(f"{path} is not a head that this Remand can read: {error}") from error
    return head, f"laya/{path.stem}@{hashlib.sha256(content).hexdigest()[:8]}"


def _current(head: dict[str, Any]) -> dict[str, Any]:
    """Format 1 lacks some features and kinds of claim, for which the shipped weights stand in."""
    if head.get("format", 1) != 1:
        return head
    shipped, _ = read_head(DEFAULT_HEAD)
    for name in ("lexical", "reading"):
        old, new = msgspec.convert(head.get(name), Model), getattr(shipped, name)
        weights = {}
        for kind, defaults in new.weights.items():
            own = dict(zip([*old.features, "bias"], old.weights.get(kind, ()), strict=False))
            names = [*new.features, "bias"]
            weights[kind] = [
                own.get(feature, x) for feature, x in zip(names, defaults, strict=True)
            ]
        head[name] = {"features": new.features, "weights": weights}
    return head | {"format": 2}


def write_head(head: Head, path: Path) -> None:
    path.write_bytes(msgspec.json.encode(head) + b"\n")
