import numpy as np
import pytest

from remand.lab.fit.examples import Row, make_examples
from remand.lab.fit.fitting import fit_head, look
from remand.lab.fit.learners import fit_model
from remand.lab.fit.synthetic import perturbed, short_cases
from remand.lab.fit.thresholds import Risks, choose_thresholds
from remand.schemas.config.laya import LayaSettings
from remand.schemas.event import Event, Source
from remand.workers.review.document.document import Document
from remand.workers.review.models.pair import NliScore
from remand.workers.review.scoring.head import Model, read_head, write_head
from remand.workers.review.scoring.scorer import StagedScorer


class Overlap:
    name = "overlap"

    def read(self, premise, hypothesis):
        return NliScore(np.mean([word in premise for word in hypothesis.split()]))


def test_a_fitted_head_scores_in_the_scorer_as_it_did_in_validation(tmp_path):
    examples, settings = make_examples("short", list(short_cases())[:240]), LayaSettings()
    write_head(fit_head(examples[:200], Overlap(), settings), tmp_path / "head.json")
    head, name = read_head(tmp_path / "head.json")
    scorer = StagedScorer(settings, head, name, Overlap())
    risks = {True: [], False: []}
    for example in examples[200:]:
        looks = look(example, head, Overlap(), settings)
        assert scorer.score(Document(example.event)).risk == head.reading_joiner.risk(looks.laya)
        assert scorer.rescore(Document(example.event)).risk == head.reading_joiner.risk(
            looks.referee
        )
        risks[example.fails].append(head.reading_joiner.risk(looks.referee))
    assert np.mean(risks[True]) > np.mean(risks[False]) + 0.1


def test_a_feature_cannot_be_learnt_against_its_direction():
    def row(new, swaps):
        kind = {"records": 0, "unspaced": 0, "source_size": 500, "claims": 1}
        kind |= {"aside": 0, "refusal": 0, "turn": 0}
        return {"new": new, "swaps": swaps, **kind}

    values, directions = np.random.default_rng(0).random((600, 2)), {"new": 1, "swaps": 1}
    design = Model(list(directions), {}).design([row(*pair) for pair in values])
    targets = (values[:, 0] > values[:, 1]).astype(float)
    model = fit_model(directions, design, targets, np.ones(600), 1, np.zeros((600, 0)))
    low, more_help, more_quirk = model.risks([row(0.2, 0.2), row(0.8, 0.2), row(0.2, 0.8)])
    assert more_help > low + 0.3
    assert more_quirk >= low


@pytest.mark.parametrize(("most_escalated", "most_missed"), [(0.25, 0.1), (0.05, 0.3), (0, 0)])
def test_thresholds_meet_their_targets(most_escalated, most_missed):
    chance = np.random.default_rng(0)
    risk = chance.random(500)
    risks = Risks(risk, np.clip(risk + chance.normal(0, 0.1, 500), 0, 1), chance.random(500) < risk)
    chosen = choose_thresholds(risks, most_escalated, most_missed)
    assert chosen.escalated(risks).mean() <= most_escalated
    assert chosen.passed(risks)[risks.fails].mean() <= most_missed + 0.03


def test_by_default_a_fail_can_be_trusted_and_doubt_stays_doubt():
    chance = np.random.default_rng(0)
    risk = chance.random(2000)
    risks = Risks(risk, risk, chance.random(2000) < risk)
    chosen = choose_thresholds(risks, 0.5, None)
    assert 0.03 < chosen.failed(risks)[~risks.fails].mean() <= 0.05
    assert chosen.threshold is None
    assert chosen.pass_below < chosen.fail_above


def test_a_perturbed_row_keeps_its_group_and_marks_the_change():
    event = Event(output="It takes 30 days.", sources=[Source("Allow 30 days.")])
    [row] = perturbed([Row(event, False, "g", []), Row(event, True, "h", [])], 1)
    assert (row.fails, row.group, row.spans) == (True, "g", [(9, 11)])
    assert row.event.output[9:11] != "30"
