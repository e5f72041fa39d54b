"""The examples that use no agent framework, each as a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from remand.schemas.config.load import parse_config
from remand.streams.local.children import start_child, stop_child
from tests.support.judge_server import JudgeServer
from tests.support.pipeline import await_corrections, await_verdicts, publish, workers

SOURCE = "Returns are taken for 30 days."


@pytest.fixture
def settings(kafka_settings, tmp_path):
    policy = {"laya": {"backend": "lexical"}, "correction": {"timeout_s": 300}}
    return kafka_settings | {"data_dir": str(tmp_path), "policy": policy}


def test_publish(settings, kafka):
    config = parse_config(settings | {"topic_prefix": "remand"})
    with workers(config, "laya", "referee"):
        environment = os.environ | {"REMAND_BOOTSTRAP_SERVERS": kafka}
        subprocess.run([sys.executable, "examples/publish.py"], env=environment, check=True)
        verdict = await_verdicts(config, 1)[-1]
    assert (verdict.agent, verdict.verdict) == ("support-bot", "FAIL")


def test_answer_corrections(settings, tmp_path):
    (path := tmp_path / "remand.yaml").write_text(json.dumps(settings))
    config = parse_config(settings)
    wrong = {"agent": "support-bot", "output": SOURCE.replace("30", "90"), "sources": [SOURCE]}
    with (
        JudgeServer(lambda request: SOURCE) as model,
        workers(config, "laya", "referee", "corrector"),
    ):
        own = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "test", "REMAND_CONFIG": str(path)}
        agent = start_child(
            [sys.executable, "examples/answer_corrections.py"], env=os.environ | own
        )
        try:
            publish(config, wrong)
            end = await_corrections(config, 2)[-1]
        finally:
            stop_child(agent, grace_s=0)
    assert (end.status, end.final_output) == ("corrected", SOURCE)


def test_the_agents_that_correct_themselves(kafka_settings, tmp_path):
    settings = kafka_settings | {"data_dir": str(tmp_path)}
    (path := tmp_path / "remand.yaml").write_text(json.dumps(settings))
    with workers(parse_config(settings), "laya", "referee", "corrector"):
        plain, with_tools = (
            subprocess.check_output(
                [sys.executable, f"examples/{name}.py"],
                env=os.environ | {"REMAND_CONFIG": str(path)},
                text=True,
                timeout=180,
            ).splitlines()
            for name in ("plain_agent", "tool_agent")
        )
    assert plain == ["try 0: FAIL (contradicted)", "try 1: PASS (supported)"]
    # Two threads print, so their lines may come in either order.
    shown = Path("docs/tutorial.md").read_text().partition("```text\n")[2].partition("```")[0]
    assert all(line in "".join(with_tools) for line in shown.splitlines())
