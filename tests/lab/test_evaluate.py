import json

import numpy as np
import pytest

from remand.cli import main
from remand.lab.evaluation.baselines import flag_at_best_f1
from remand.lab.evaluation.scores import Outcomes, score
from remand.lab.fit.thresholds import f1

SOURCE = "The pool is 25 m long. It opens at 7 am."


def outcomes(size, groups, seed=0):
    random = np.random.default_rng(seed)
    risk = random.random(size).round(1)
    zeros = np.zeros(size)
    return Outcomes(
        defective=random.random(size) < risk,
        flagged=risk > 0.5,
        risk=risk,
        escalated=zeros > 0,
        span_both=zeros,
        span_total=zeros,
        group=(np.arange(size) % groups).astype(str),
    )


def test_the_figures_agree_with_their_definitions():
    o = outcomes(2000, 500)
    scores = score(o)
    expected = {
        "precision": o.defective[o.flagged].mean(),
        "recall": o.flagged[o.defective].mean(),
        "f1": f1(o.flagged, o.defective),
        "false_alarm_rate": o.flagged[~o.defective].mean(),
        "auroc": (np.sign(o.risk[o.defective, None] - o.risk[~o.defective]).mean() + 1) / 2,
    }
    for name, value in expected.items():
        estimate = getattr(scores, name)
        assert estimate.value == pytest.approx(value, abs=1e-4)
        assert estimate.low < value < estimate.high
    assert scores.calibration_error.value < 0.04
    o.risk = o.risk / 2
    assert score(o).calibration_error.value == pytest.approx(0.25, abs=0.02)


def test_copies_within_a_group_do_not_narrow_an_interval():
    once = outcomes(100, 100)
    assert score(once.only(list(range(100)) * 9)).f1 == score(once).f1


def test_the_baselines_cut_is_the_best_there_is():
    o = outcomes(300, 300)
    best = max(f1(o.defective, o.risk >= cut) for cut in set(o.risk))
    assert f1(o.defective, flag_at_best_f1(o.risk, o.defective)) == best


def test_the_command_reports_as_text_json_and_a_page(tmp_path, capsys):
    wrong = "The pool is 50 m long."
    rows = [
        {"agent": "a", "output": "The pool is 25 m long.", "sources": [SOURCE], "label": "PASS"},
        {
            "agent": "a",
            "output": wrong,
            "sources": [SOURCE],
            "label": "FAIL",
            "label_spans": [{"start": 0, "end": 22}],
        },
        {"agent": "b", "output": "", "label": "FAIL"},
        {"agent": "b", "output": "<script>alert(1)</script>", "label": "FAIL"},
    ]
    events, config, page = (tmp_path / name for name in ("e.jsonl", "c.yaml", "r.html"))
    events.write_text("\n".join(map(json.dumps, rows)))
    config.write_text("policy: {laya: {backend: lexical}}")
    command = ["evaluate", str(events), "--config", str(config)]

    assert main([*command, "--json", "--html", str(page)]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["overall"]["precision"]["value"] == 1
    assert report["overall"]["recall"]["value"] == pytest.approx(2 / 3, abs=1e-4)
    assert report["overall"]["span_overlap"]["value"] > 0
    assert report["agents"]["b"]["recall"]["value"] == 0.5
    assert report["agents"]["b"]["auroc"] is None
    assert report["rules"]["empty_output"]["flagged"] == 1
    assert report["baselines"]["flag_everything"]["precision"]["value"] == 0.75
    assert report["recall_curve"][25] == [0.5, pytest.approx(2 / 3, abs=1e-4)]
    assert [mistake["event_id"] for mistake in report["mistakes"]] == ["row-4"]
    html = page.read_text()
    assert "&lt;script&gt;alert(1)" in html
    assert "<script" not in html

    assert main(command) == 0
    assert "flag_everything" in capsys.readouterr().out
