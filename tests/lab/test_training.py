"""The classifier of `remand train`, but for its gradient steps, which need transformers."""

import importlib.util
import shutil

import numpy as np
import pytest

from remand.cli import main
from remand.lab.training.export import export
from remand.lab.training.recipe import Recipe, Row, epoch_rows, split_rows
from remand.schemas.errors import RemandError
from remand.schemas.event import Event
from remand.schemas.readers.files import Labelled
from remand.workers.review.reviewer import Reviewer
from remand.workers.review.scoring.classifier import Classifier
from tests.support.tiny_models import write_bert

HELD_OUT = [Row([("", f"the pool is {word}")], word == "rude") for word in ["rude", "kind"] * 6]


@pytest.fixture
def tuned(tmp_path, monkeypatch):
    monkeypatch.setenv("REMAND_CACHE_DIR", str(tmp_path / "cache"))
    return write_bert(tmp_path / "tuned", ["PASS", "FAIL"], "rude")


def log_odds(folder):
    classifier = Classifier(folder)
    risks = np.array([classifier.pair_risk(row.pairs[0]) for row in HELD_OUT])
    return np.log(risks / (1 - risks))


def test_laya_runs_an_export_on_events_with_and_without_sources(tuned, tmp_path):
    result = export(tuned, HELD_OUT, log_odds(tuned), tmp_path / "out")
    assert (result.precision, result.auroc) == ("int8", 1)
    shutil.rmtree(tuned)
    laya = {"backend": "lexical", "classifier": str(tmp_path / "out")}
    with Reviewer({"policy": {"laya": laya}}) as reviewer:
        rude = reviewer.review({"output": "The pool is rude."})
        kind = reviewer.review({"output": "The pool is kind."})
        wrong = reviewer.review({"output": "It is 9 m long.", "sources": ["It is 25 m long."]})
    assert (rude.verdict, rude.reason, rude.issues[0].path) == ("FAIL", "classifier", "/output")
    assert kind.verdict == "PASS"
    assert kind.risk < 0.1
    assert (wrong.verdict, wrong.reason) == ("FAIL", "contradicted")


def test_an_export_that_drifts_is_refused(tuned, tmp_path):
    original = log_odds(tuned)
    original[0] = -original[0]
    with pytest.raises(RemandError, match="export is refused"):
        export(tuned, HELD_OUT, original, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_no_group_is_on_both_sides_and_resampling_evens_the_classes():
    labelled = [
        Labelled(Event(output=f"group {n // 10}"), "PASS" if n % 10 else "FAIL", str(n // 10), [])
        for n in range(600)
    ]
    training, held_out = split_rows(labelled)
    assert not {row.pairs[0] for row in training} & {row.pairs[0] for row in held_out}
    drawn = epoch_rows(training, Recipe(balance="resample"), 0)
    assert 0.4 < np.mean([row.fails for row in drawn]) < 0.6
    with pytest.raises(RemandError, match="too few labels"):
        split_rows(labelled[:40])


def test_without_torch_the_command_names_the_extra(tmp_path, monkeypatch, capsys):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "torch" else find(n))
    assert main(["train", "labels.jsonl", "--output", str(tmp_path / "out")]) == 2
    assert "`train` extra" in capsys.readouterr().err
