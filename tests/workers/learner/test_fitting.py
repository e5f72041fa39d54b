import random

import msgspec
import numpy as np
import pytest
from msgspec.structs import astuple, replace

from remand.schemas.config.load import parse_config
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Source
from remand.schemas.learning import PHRASE_BUCKETS, Figures, LearnedHead, Round
from remand.workers.learner.examples import Example, Table, score
from remand.workers.learner.federation import MAX_CHANGE, make_update, next_round
from remand.workers.learner.fitting import fit, fit_with_phrases
from remand.workers.learner.learner import ROUNDS_PER_HEAD
from remand.workers.learner.thresholds import Setting
from remand.workers.learner.trial import figures, is_worse, propose
from remand.workers.review.document.document import Document
from remand.workers.review.policies import Policies
from remand.workers.review.policies.without_models import WithoutModels
from remand.workers.review.scoring.assessment import Assessment
from remand.workers.review.scoring.features import LEXICAL as FEATURES
from remand.workers.review.scoring.learned import LearnedScorer, as_vector, corrected
from remand.workers.review.scoring.phrases import phrases_of, weigh
from tests.support.learning import LEXICAL, answer, rows, strict_head

CONFIGURED = Setting(as_vector({}), 0.25, 0.55)
START = Round(agent="bot", base="b")


@pytest.mark.parametrize("has_judge", [False, True])
def test_a_better_head_saves_judge_calls_and_errs_no_more(has_judge):
    held_out = Table.of(rows(4000, seed=99, has_judge=has_judge))
    before = figures(held_out, CONFIGURED)
    tried = [propose(rows(2000, s, has_judge=has_judge), CONFIGURED, CONFIGURED) for s in range(4)]
    assert {(each.objection, each.trial.labels) for each in tried} == {(None, 400)}
    after = Figures(*np.mean([astuple(figures(held_out, each.setting)) for each in tried], axis=0))
    assert after.judge_calls < 2 / 3 * before.judge_calls
    assert after.missed <= before.missed and after.false_alarms <= before.false_alarms


def test_a_head_that_passes_too_much_gives_way_to_one_that_asks_the_judge_more():
    examples = rows(2000, has_judge=True)
    lenient = propose(examples, CONFIGURED, CONFIGURED).setting._replace(
        pass_below=0.8, fail_above=1
    )
    head, trial, objection = propose(examples, CONFIGURED, lenient)
    assert not is_worse(Table.of(examples), head, CONFIGURED, lenient)
    assert objection is None and trial.after.judge_calls > trial.before.judge_calls


def test_a_saving_that_the_newer_labels_are_too_few_to_prove_is_still_offered():
    _, trial, objection = propose(rows(150, seed=1), CONFIGURED, CONFIGURED)
    assert (objection, trial.labels) == (None, 30)
    assert trial.after.judge_calls < trial.before.judge_calls


def test_what_held_only_for_the_older_labels_is_refused():
    newer = [each._replace(fails=not each.fails) for each in rows(120, seed=1)]
    assert propose(rows(480) + newer, CONFIGURED, CONFIGURED).objection


def test_a_head_is_not_offered_in_place_of_its_equal():
    head = propose(rows(600), CONFIGURED, CONFIGURED).setting
    assert "no better" in propose(rows(600), CONFIGURED, head).objection


@pytest.mark.parametrize("pass_below", [0.01, 0.9])
def test_a_head_that_only_trades_misses_against_judge_calls_is_refused(monkeypatch, pass_below):
    monkeypatch.setattr(
        "remand.workers.learner.trial.choose_thresholds", lambda *_: (pass_below, 1)
    )
    examples = rows(3000, has_judge=True)
    _, trial, objection = propose(examples, CONFIGURED, CONFIGURED, CONFIGURED.vector)
    assert (trial.after.missed < trial.before.missed) == (pass_below < 0.25)
    assert "it has more" in objection


@pytest.mark.parametrize(("count", "is_beyond_noise"), [(1, False), (4, False), (8, True)])
def test_a_few_outputs_or_one_conversation_are_noise(count, is_beyond_noise):
    defects = [each._replace(fails=True, weight=20) for each in rows(count, shift=9)]
    lenient = Setting(as_vector({"bias": -30}), 0.25, 0.55)
    assert is_worse(Table.of(defects), lenient, CONFIGURED, CONFIGURED) == is_beyond_noise
    together = [each._replace(group="one") for each in defects]
    assert not is_worse(Table.of(together), lenient, CONFIGURED, CONFIGURED)


def test_an_agent_that_seldom_errs_keeps_the_scorers_scale():
    """Otherwise a head from devices, which keeps the configured thresholds, would miss more."""
    examples = rows(4000)
    rare = [each for n, each in enumerate(examples) if not each.fails or n % 8 == 0]
    held_out = Table.of(rows(2000, seed=1))
    common, kept, calibrated = (
        corrected(held_out.inputs, fit(Table.of(own), defect_share=share)).mean()
        for own, share in ((examples, 1 / 3), (rare, 1 / 3), (rare, None))
    )
    assert kept == pytest.approx(common, abs=0.03) and calibrated < common - 0.1


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_labels_offer_nothing(seed):
    examples = rows(300)
    labels = random.Random(seed).sample([each.fails for each in examples], 300)
    shuffled = [each._replace(fails=fails) for each, fails in zip(examples, labels, strict=True)]
    assert propose(shuffled, CONFIGURED, CONFIGURED).objection


def test_labels_of_one_kind_are_too_few():
    assert propose([e._replace(fails=False) for e in rows(300)], CONFIGURED, CONFIGURED) is None


def said(text):
    return phrases_of(
        [ScoredClaim(path="/output", start=0, end=1, text=text, risk=0.5, finding="unsupported")]
    )


@pytest.mark.parametrize(
    ("habit", "other"),
    [("It takes {} working days.", "You get {} points."), ("需要{}个工作日", "送您{}积分")],
)
def test_a_habitual_wording_is_learned_and_one_conversations_words_are_not(habit, other):
    scored = rows(1)[0].scored

    def example(text, fails, group=""):
        return Example(scored._replace(phrases=said(text)), fails, group=group)

    examples = [example((other if n % 2 else habit).format(n), n % 4 == 1) for n in range(200)]
    examples += [example("Dear Ann Quill", True, group="one")] * 20
    _, packed = fit_with_phrases(Table.of(examples))
    assert weigh(said(habit.format(999)), packed) < weigh(said(other.format(999)), packed) - 1
    assert weigh(said("Dear Ann Quill"), packed) == 0


def test_a_head_may_lack_phrases_but_not_have_a_part_of_them():
    fields = {"agent": "bot", "number": 1, "version": "v", "base": "b", "weights": {}}
    fields |= {"pass_below": 0.2, "fail_above": 0.5}
    assert weigh(said("Any words"), msgspec.convert(fields, LearnedHead).phrases) == 0
    with pytest.raises(ValueError, match="phrases must be"):
        msgspec.convert(fields | {"phrases": b"short"}, LearnedHead)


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
    head = strict_head(
        policies, version="mild", weights={"risk": -0.5, "lexical_risk": 0.4, "bias": 0.2}
    )
    head = replace(head, phrases=random.Random(0).randbytes(PHRASE_BUCKETS))
    policies.adopt({"bot": head})
    event = replace(answer(1, True), sources=[Source("Parcels leave from York.")])
    table = Table.of([Example(score(event, policies.configured("bot")), False)])
    served = policies.named("bot", "default").scorer.score(Document(event)).risk
    tried = Setting(as_vector(head.weights), 0, 1, head.phrases)
    assert tried.risks(table)[0] == pytest.approx(served, rel=1e-3)
    assert tried._replace(phrases=b"").risks(table)[0] != pytest.approx(served, rel=1e-3)


@pytest.mark.parametrize("is_pointed", [False, True])
def test_no_head_undoes_a_fail_that_rests_on_a_value_or_a_call(policies, is_pointed):
    class Failing:
        models = []

        def score(self, document, candidate):
            features = [(0.9, 0.9, dict.fromkeys(FEATURES, 0.0))]
            return Assessment(risk=0.9, is_pointed=is_pointed, features=features)

    lenient = strict_head(policies, weights={"bias": -30.0})
    scorer = LearnedScorer(Failing(), policies.configured("bot").settings.laya, lenient)
    assert (scorer.score(None).risk >= lenient.fail_above) == is_pointed


def test_a_fail_that_only_the_head_makes_goes_to_a_judge(policies):
    class Doubting:
        models = []

        def score(self, document, candidate):
            features = [(0.3, 0.3, dict.fromkeys(FEATURES, 0.0))]
            return Assessment(risk=0.3, is_pointed=True, features=features)

    laya = policies.configured("bot").settings.laya
    found = LearnedScorer(Doubting(), laya, strict_head(policies)).score(None)
    assert found.risk > 0.99 and not found.is_pointed


def test_the_gates_fallback_keeps_the_configured_thresholds(policies):
    policies.adopt({"bot": strict_head(policies, version="wary", fail_above=0.99)})
    fallback = WithoutModels(policies, by_words=True).named("bot", "default")
    assert fallback.settings.laya.fail_above == policies.configured("bot").settings.laya.fail_above
