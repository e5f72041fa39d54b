"""The cold start of docs/tuning.md: judge everything in shadow, export, calibrate, enforce."""

from contextlib import closing

import yaml

from remand.cli import main
from remand.schemas.config.load import load_config
from remand.schemas.event import Source
from remand.workers.store.store import AuditStore
from tests.support import audit
from tests.support.judge_server import JudgeServer
from tests.support.pipeline import workers
from tests.support.wait import wait_until

GOODS = ("lamp", "kettle", "chair", "heater", "router", "monitor", "blender")


def traffic(numbers):
    """A third of the answers are wrong. The right ones add words that no source has."""
    for n in numbers:
        good, days = GOODS[n % len(GOODS)], 10 + n
        wrong = n % 3 == 0
        source = f"The {good} can be returned within {days} days. Order {n} ships from Leeds."
        output = f"The {good} can be returned within {days + 500 * wrong} days."
        output += " Our friendly helpdesk gladly arranges painless courier pickups."
        yield audit.event(n, output, sources=[Source(source)])


def rule(request):
    wrong = [word for word in request.output.split() if word.isdigit() and int(word) > 500]
    return request.fails(wrong[0]) if wrong else request.passes()


def review(config, events):
    with workers(config, "laya", "referee", "audit"), closing(AuditStore(config)) as store:
        audit.publish(config, *events)
        return [wait_until(lambda id=event.id: store.latest(id), 300) for event in events]


def test_the_steps_end_in_right_verdicts_with_few_judge_calls(kafka_settings, tmp_path):
    with JudgeServer(rule) as judge:
        policy = {"shadow": True, "judge_all": True, "laya": {"backend": "lexical"}}
        policy["referee"] = {"judges": [judge.judge()], "timeout_s": 300}
        path, config = audit.write_config(tmp_path, **kafka_settings, policy=policy)
        assert all(verdict.shadow for verdict in review(config, list(traffic(range(60)))))
        assert len(judge.requests) == 60

        labels, calibrated = tmp_path / "labels.jsonl", tmp_path / "calibrated.yaml"
        assert main(["export", "--config", path, "-o", str(labels)]) == 0
        assert len(labels.read_text().splitlines()) == 60
        assert main(["calibrate", str(labels), "--config", path]) == 0

        settings = yaml.safe_load(calibrated.read_text())
        del settings["policy"]["shadow"], settings["policy"]["judge_all"]
        calibrated.write_text(yaml.safe_dump(settings))
        verdicts = review(load_config(calibrated), list(traffic(range(60, 90))))
        assert [verdict.verdict for verdict in verdicts] == ["FAIL", "PASS", "PASS"] * 10
        assert not any(verdict.shadow for verdict in verdicts)
        assert len(judge.requests) - 60 < 15
    assert main(["reconcile", "--config", path]) == 0
