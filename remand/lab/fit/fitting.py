"""Fitting a whole head on examples, and running the cascade on examples with it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from remand.lab.fit.examples import Example, fold_of
from remand.lab.fit.learners import fit_aggregator, fit_kinds, fit_model
from remand.schemas.config.laya import LayaSettings
from remand.workers.learner.logistic import fit_logistic
from remand.workers.review.models.pair import Encoder
from remand.workers.review.scoring.features import KINDS, LEXICAL, READING
from remand.workers.review.scoring.head import (
    Head,
    Matrix,
    Model,
    RiskAggregator,
    sigmoid,
    with_reading,
)
from remand.workers.review.scoring.stages import Scoring, laya_stage, referee_stage

_LEAST_GROUPS_A_WORD = 8
_WORD_HOLD = 10.0
_LEXICAL_HOLD = 4.0
_READING_HOLD = 8.0
_DEPARTURE_HOLD = 6.0


class Looks(NamedTuple):
    """The claims' risks by words alone, after Laya's reads, and after the referee's."""

    lexical: list[float]
    laya: list[float]
    referee: list[float]


def fit_head(examples: Sequence[Example], encoder: Encoder, settings: LayaSettings) -> Head:
    """Only examples that the encoder wasn't tuned on show how far to trust it."""
    claims = _Claims(examples)
    words = claims.fit_words()
    lexical, risks = claims.fit_lexical()
    aggregator = claims.fit_aggregator(risks, RiskAggregator(), examples)

    # The reading model learns from each output's two worst claims, and more where it is unclear.
    read, unseen = {}, [example for example in examples if not example.was_tuned_on]
    for example, rows in zip(examples, claims.rows, strict=True):
        most = 3 if 0.2 < aggregator.risk(risks[rows]) < 0.8 else 2
        for n in np.argsort(-risks[rows], kind="stable")[
            : most * (not example.was_tuned_on)
        ].tolist():
            is_wanted = (
                risks[rows[n]] >= 0.02
                and claims.weights[rows[n]]
                and not claims.features[rows[n]]["foreign"]
            )
            if is_wanted:
                reading = encoder.read(*example.analysis.pair(n, settings.window_tokens))
                read[rows[n]] = with_reading(claims.features[rows[n]], risks[rows[n]], reading)
    for _ in range(2):
        reading_model, risks[list(read)] = claims.fit_reading(read, lexical)
        claims.share_blame(risks)
    return Head(
        words=words,
        lexical=lexical,
        reading=reading_model,
        lexical_joiner=aggregator,
        reading_joiner=claims.fit_aggregator(risks, aggregator, unseen),
    )


def look(example: Example, head: Head, encoder: Encoder | None, settings: LayaSettings) -> Looks:
    """What the scorer would make of an example, without analysing its text again."""
    scoring, looks = Scoring(example.analysis, head), []
    scoring.translate(None)
    for stage in (laya_stage(settings.reads), referee_stage(settings.referee_reads)):
        if encoder:
            scoring.read(stage, encoder, settings.window_tokens)
        looks.append(list(scoring.risks))
    return Looks(scoring.lexical, *looks)


class _Claims:
    """Every claim of the examples as a row of features, with a target."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.rows: list[list[int]] = []
        self.new_terms: list[list[str]] = []
        self.features: list[dict[str, float]] = []
        owners: list[Example] = []
        for example in examples:
            comparisons = example.analysis.claims
            self.rows.append(list(range(len(owners), len(owners) + len(comparisons))))
            self.new_terms += [list(dict.fromkeys(c.new_terms)) for c in comparisons]
            self.features += [c.features | {"word_score": 0, "new_rare": 0} for c in comparisons]
            owners += [example] * len(comparisons)
        self.weights = np.array([weight for e in examples for weight in e.claim_weights()])
        self.word_weights = self.weights * [0.1 if e.words_mislead else 1 for e in owners]
        self.groups = [example.group for example in owners]
        skews = sorted({example.skew for example in examples} - {""})
        self.offsets = np.array([[e.skew == skew for skew in skews] for e in owners], float)
        self.targets = np.zeros(len(owners))
        self.share_blame(np.full(len(owners), 0.1))

    def share_blame(self, risks: Matrix) -> None:
        for example, rows in zip(self.examples, self.rows, strict=True):
            if example.suspects:
                self.targets[rows] = example.blame(risks[rows])

    def fit_lexical(self) -> tuple[Model, Matrix]:
        """The model, and every claim's risk under it."""
        inputs, shares = Model(list(LEXICAL), {}).design(self.features)
        # Words mean the same in a short output as in a long one, so those kinds are fitted as one.
        few, many = KINDS.index("few_claims"), KINDS.index("many_claims")
        shares[:, many], shares[:, few] = shares[:, many] + shares[:, few], 0
        model = fit_model(
            LEXICAL, (inputs, shares), self.targets, self.word_weights, _LEXICAL_HOLD, self.offsets
        )
        model.weights["few_claims"] = model.weights["many_claims"]
        return model, sigmoid(model.logits(inputs, shares))

    def fit_reading(
        self, read: Mapping[int, dict[str, float]], lexical: Model
    ) -> tuple[Model, Matrix]:
        """The model, and the risks under it of the rows that were read.

        These rows are few, so they first fit how to weigh the encoder against the lexical model.
        Each weight may then depart from that a little, as where the encoder is blind to a figure.
        """
        rows, names = list(read), [name for name in READING if name not in LEXICAL]
        own = Model(names, {}).design(list(read.values()))
        by_words = lexical.logits(*lexical.design(list(read.values())))
        design = np.column_stack([by_words, own[0]]), own[1]
        signs = {"by_words": 1} | {name: READING[name] for name in names}
        blend = fit_model(
            signs, design, self.targets[rows], self.weights[rows], _READING_HOLD, self.offsets[rows]
        )
        weights = {}
        for kind, (trust, *added, bias) in blend.weights.items():
            *scaled, lexical_bias = (trust * weight for weight in lexical.weights[kind])
            weights[kind] = np.round([*scaled, *added, bias + lexical_bias], 4).tolist()
        model = Model([*lexical.features, *names], weights)
        design = model.design(list(read.values()))
        model = fit_kinds(
            model,
            READING,
            design,
            self.targets[rows],
            self.weights[rows],
            _DEPARTURE_HOLD,
            self.offsets[rows],
        )
        return model, sigmoid(model.logits(*design))

    def fit_aggregator(
        self, risks: Matrix, prior: RiskAggregator, among: Sequence[Example]
    ) -> RiskAggregator:
        chosen = {id(example) for example in among if not example.skew}
        plain = [
            (e, rows) for e, rows in zip(self.examples, self.rows, strict=True) if id(e) in chosen
        ]
        own, fails = [risks[rows].tolist() for _, rows in plain], [e.fails for e, _ in plain]
        return fit_aggregator(own, fails, prior, [e.weight for e, _ in plain])

    def fit_words(self) -> dict[str, float]:
        """Weigh each common term. A row's own word score comes from other groups' rows only."""
        groups: defaultdict[str, set[str]] = defaultdict(set)
        for terms, group in zip(self.new_terms, self.groups, strict=True):
            for term in terms:
                groups[term].add(group)
        common = sorted(term for term in groups if len(groups[term]) >= _LEAST_GROUPS_A_WORD)
        column = {term: n for n, term in enumerate(common)}
        present = sparse.lil_array((len(self.groups), len(common)))
        for row, terms in enumerate(self.new_terms):
            present.rows[row] = sorted(column[term] for term in terms if term in column)
            present.data[row] = [1.0] * len(present.rows[row])
            self.features[row]["new_rare"] = len(terms) - len(present.rows[row])
        inputs, shares = Model(list(LEXICAL), {}).design(self.features)
        others = np.hstack([inputs, shares, self.offsets])
        matrix = sparse.hstack([present.tocsr(), sparse.csr_array(others)], format="csr")
        directions = [0] * len(common) + list(LEXICAL.values())
        directions += [0] * (matrix.shape[1] - len(directions))
        holds = np.array([_WORD_HOLD] * len(common) + [1.0] * others.shape[1])

        def fit(weights: Matrix) -> Matrix:
            return fit_logistic(matrix, self.targets, weights, directions, holds)

        line = fit(self.word_weights)
        self.share_blame(sigmoid(matrix @ line))
        folds = np.array([fold_of(group, 4, "words") for group in self.groups])
        for fold in range(4):
            scores = (
                matrix[:, : len(common)] @ fit(self.word_weights * (folds != fold))[: len(common)]
            )
            for row in np.flatnonzero(folds == fold).tolist():
                self.features[row]["word_score"] = scores[row]
        return dict(zip(common, np.round(line[: len(common)], 3).tolist(), strict=True))
