import random

import numpy as np
import pytest
from msgspec.structs import replace

from remand.schemas.config.load import parse_config
from remand.schemas.event import Source
from remand.schemas.learning import Round
from remand.workers.learner.examples import Example, Table, fit, score
from remand.workers.learner.federation import MAX_CHANGE, make_update, next_round
from remand.workers.learner.learner import ROUNDS_PER_HEAD
from remand.workers.learner.trial import Setting, propose
from remand.workers.review.document.document import Document
from remand.workers.review.policies import Policies
from remand.workers.review.scoring.assessment import Assessment
from remand.workers.review.scoring.features import LEXICAL as FEATURES
from remand.workers.review.scoring.learned import LearnedScorer, as_vector, corrected
from tests.support.learning import LEXICAL, answer, rows, strict_head

CONFIGURED = Setting(as_vector({}), 0.25, 0.55)
START = Round(agent="bot", base="b")


def test_a_better_head_is_offered_unless_it_misses_more_of_the_newer_labels():
    tried = [propose(rows(600, seed), CONFIGURED, CONFIGURED)[1] for seed in range(5)]
    assert sum(each.objection is None for each in tried) >= 3
    for trial, objection, _ in tried:
        assert trial.labels == 180 and trial.after.judge_calls < trial.before.judge_calls
        assert objection is None or trial.after.missed > trial.before.missed


def test_what_held_only_for_the_older_labels_is_refused():
    newer = [each._replace(fails=not each.fails) for each in rows(180, seed=1)]
    assert propose(rows(420) + newer, CONFIGURED, CONFIGURED)[1].objection


def test_a_head_is_not_offered_in_place_of_its_equal():
    head, _ = propose(rows(600), CONFIGURED, CONFIGURED)
    assert "no better" in propose(rows(600), CONFIGURED, head)[1].objection


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_labels_offer_nothing(seed):
    examples = rows(300)
    labels = random.Random(seed).sample([each.fails for each in examples], 300)
    shuffled = [each._replace(fails=fails) for each, fails in zip(examples, labels, strict=True)]
    assert propose(shuffled, CONFIGURED, CONFIGURED)[1].objection


def test_labels_of_one_kind_are_too_few():
    assert propose([e._replace(fails=False) for e in rows(300)], CONFIGURED, CONFIGURED) is None


def test_devices_gain_together_and_two_bad_ones_do_not_undo_it():
    held_out = Table.of(rows(1000, seed=99))

    def loss(vector):
        return np.mean((corrected(held_out.inputs, vector) - held_out.fails) ** 2)

    def federated(devices):
        state = START
        for _ in range(ROUNDS_PER_HEAD):
            state = next_round(state, [make_update(own, state, "d") for own in devices])
        return loss(as_vector(state.weights))

    devices = [rows(100, seed, shift=seed / 8 - 0.5) for seed in range(8)]
    inverted = [[each._replace(fails=not each.fails) for each in own] for own in devices[:2]]
    configured = loss(CONFIGURED.vector)
    pooled = loss(fit(Table.of([each for own in devices for each in own])))
    assert configured - federated(devices) > 0.8 * (configured - pooled) > 0
    assert federated(inverted + devices[2:]) < configured


def test_a_device_that_lies_about_its_change_and_count_moves_the_average_little():
    honest = [make_update(rows(50, seed), START, "d") for seed in range(4)]
    assert all(np.linalg.norm(as_vector(u.change)) <= MAX_CHANGE + 1e-3 for u in honest)
    liar = replace(honest[0], change={"bias": -1000.0, "unknown": 5.0}, labels=10**400)
    plain, attacked = (as_vector(next_round(START, u).weights) for u in (honest, [*honest, liar]))
    assert np.linalg.norm(attacked - plain) < MAX_CHANGE / 2


@pytest.fixture(scope="module")
def policies():
    arms = {"same": {"shadow": True}, "own": {"laya": {"pass_below": 0.1}}}
    return Policies(parse_config({"policy": LEXICAL, "policies": arms}))


def test_a_head_holds_for_its_agent_and_its_scorer_alone(policies):
    plain = policies.configured("bot").version
    policies.adopt({"bot": strict_head(policies)})
    assert policies.named("bot", "default").version == f"{plain}+strict"
    assert policies.named("bot", "withdrawn").settings.laya.fail_above == 0.6
    assert policies.named("bot", "same").version.endswith("+strict")
    assert "+" not in policies.named("bot", "own").version
    assert policies.named("other", "default").version == plain
    policies.adopt({"bot": strict_head(policies, version="old", base="another")})
    assert policies.named("bot", "default").version == plain


def test_the_trial_gives_the_risk_that_a_worker_would(policies):
    head = strict_head(policies, version="mild", weights={"risk": -0.5, "new": 0.4, "bias": 0.2})
    policies.adopt({"bot": head})
    event = replace(answer(1, True), sources=[Source("Parcels leave from York.")])
    table = Table.of([Example(score(event, policies.configured("bot")), False)])
    served = policies.named("bot", "default").scorer.score(Document(event)).risk
    assert corrected(table.inputs, as_vector(head.weights))[0] == pytest.approx(served, abs=1e-4)


@pytest.mark.parametrize("is_pointed", [False, True])
def test_no_head_undoes_a_fail_that_rests_on_a_value_or_a_call(policies, is_pointed):
    class Failing:
        models = []

        def score(self, document, candidate):
            features = [(0.9, dict.fromkeys(FEATURES, 0.0))]
            return Assessment(risk=0.9, is_pointed=is_pointed, features=features)

    lenient = strict_head(policies, weights={"bias": -30.0})
    scorer = LearnedScorer(Failing(), policies.configured("bot").settings.laya, lenient)
    assert (scorer.score(None).risk >= lenient.fail_above) == is_pointed
