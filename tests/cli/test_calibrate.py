import json
import random

import pytest

from remand.cli import main
from remand.workers.review.reviewer import Reviewer

PLACES = ["Oslo", "Lima", "Pune", "Graz", "Cork", "Kobe", "Nice", "Bonn"]


def event(n):
    """This agent always adds sales patter, which its owners accept. A wrong figure they don't."""
    chance = random.Random(n)
    fact, days = f"Delivery to {chance.choice(PLACES)} takes {{}} days.", chance.randint(2, 9)
    wrong = n % 3 == 0
    return {
        "output": f"{fact.format(days + 10 * wrong)} Our marvellous couriers adore every parcel.",
        "sources": [fact.format(days)],
        "label": "FAIL" if wrong else "PASS",
    }


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE", "sqlite:///secret.db")
    config, labels = tmp_path / "remand.yaml", tmp_path / "labels.jsonl"
    config.write_text("database_url: ${DATABASE}\npolicy: {laya: {backend: lexical}}\n")
    labels.write_text("\n".join(json.dumps(event(n)) for n in range(60)))
    return config, labels


def right_verdicts(config):
    with Reviewer(config) as reviewer:
        return sum(reviewer.review(event(n)).verdict == event(n)["label"] for n in range(100, 130))


def test_the_written_config_suits_the_users_labels(files, capsys):
    config, labels = files
    command = ["calibrate", str(labels), "--config", str(config)]
    assert main([*command, "--max-miss", "10%", "--max-escalate", "0.2"]) == 0
    assert "cross-validated" in capsys.readouterr().out
    calibrated = config.with_name("calibrated.yaml")
    assert "${DATABASE}" in calibrated.read_text()
    assert right_verdicts(config) < 20
    assert right_verdicts(calibrated) >= 28


def test_a_file_that_cannot_be_written_is_named(files, capsys):
    config, labels = files
    config.with_name("calibrated.yaml").mkdir()
    assert main(["calibrate", str(labels), "--config", str(config)]) == 2
    assert "calibrated.yaml: Is a directory" in capsys.readouterr().err


def test_too_few_labels_are_refused(files, capsys):
    config, labels = files
    labels.write_text("\n".join(json.dumps(event(n)) for n in range(12)))
    assert main(["calibrate", str(labels), "--config", str(config)]) == 2
    assert "4 are FAIL and 8 are PASS" in capsys.readouterr().err
    assert not config.with_name("calibrated.yaml").exists()
