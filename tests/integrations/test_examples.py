"""Each example, unchanged, with its real SDK, a loopback model and real Kafka."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from remand.schemas.config.load import as_config
from remand.schemas.readers.decode import EventReader
from remand.streams import publisher
from remand.streams.scan import scan
from tests.support.agent_model import RIGHT, WRONG
from tests.support.wait import free_port

EXAMPLES = Path(__file__).parents[2] / "examples"
PUBLISHING = [
    "openai_client",
    "anthropic_client",
    "openai_agents",
    "adk_plugin",
    "langchain_callback",
]
CALLING = ["openai_agents", "adk_plugin"]


@pytest.fixture
def configure(agent_model, monkeypatch, tmp_path):
    for name, value in {
        "OPENAI_BASE_URL": agent_model.url,
        "OPENAI_API_BASE": agent_model.url,
        "OPENAI_API_KEY": "test",
        "ANTHROPIC_BASE_URL": agent_model.root,
        "ANTHROPIC_API_KEY": "test",
        "GOOGLE_GEMINI_BASE_URL": agent_model.root,
        "GOOGLE_API_KEY": "test",
        "GOOGLE_GENAI_USE_VERTEXAI": "false",
        "REMAND_CONFIG": str(tmp_path / "remand.yaml"),
    }.items():
        monkeypatch.setenv(name, value)
    return lambda settings: (tmp_path / "remand.yaml").write_text(json.dumps(settings))


@pytest.fixture
def run_example(configure, capsys, monkeypatch):
    """Runs it here, to import each SDK once, and then closes its publishers as an exit would."""
    made = []
    make = publisher.Publisher.__init__
    monkeypatch.setattr(
        publisher.Publisher, "__init__", lambda self, to: (make(self, to), made.append(self))[0]
    )

    def run(name, settings, wait_s=120):
        configure(settings)
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        for each in made:
            each.close(wait_s)
        return capsys.readouterr().out, sum(each.dropped for each in made)

    return run


def published(settings):
    config = as_config(settings)
    return [EventReader().read(r.value, "") for r in scan(config, config.topics.outputs)]


@pytest.mark.parametrize("name", PUBLISHING)
def test_the_answer_reaches_kafka_with_its_sources(name, run_example, kafka_settings):
    printed, dropped = run_example(name, kafka_settings)
    assert WRONG in printed and not dropped
    events = sorted(published(kafka_settings), key=lambda event: event.stage)
    assert [event.stage for event in events] == ["output", *["tool_call"] * (name in CALLING)]
    event = events[0]
    assert event.agent.replace("_", "-") == "support-bot"
    assert (event.query, event.output) == ("Can I return it?", WRONG)
    assert [source.text for source in event.sources] == [RIGHT]


@pytest.mark.parametrize("name", PUBLISHING)
def test_the_run_succeeds_with_the_broker_down(name, run_example):
    down = {"kafka": {"bootstrap.servers": f"127.0.0.1:{free_port()}"}}
    printed, dropped = run_example(name, down, wait_s=0)
    assert WRONG in printed
    assert dropped == 1 + (name in CALLING)


def test_a_script_delivers_its_event_when_it_exits(configure, kafka_settings):
    configure(kafka_settings)
    subprocess.run([sys.executable, EXAMPLES / "openai_client.py"], check=True, env=os.environ)
    assert [event.output for event in published(kafka_settings)] == [WRONG]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gate", [f"corrected: {RIGHT}"]),
        ("openai_agents_guardrail", ["Blocked:", "not taken for 90 days"]),
        ("adk_referee", [WRONG, "not taken for 90 days", RIGHT, "The answer is allowed."]),
    ],
)
def test_gates_work_with_the_broker_down(name, expected, run_example, agent_model, rules_policy):
    agent_model.answer = lambda request: RIGHT if "not taken for 90" in request else WRONG
    down = {"kafka": {"bootstrap.servers": f"127.0.0.1:{free_port()}"}}
    printed, _ = run_example(name, {**down, "policy": rules_policy})
    places = [printed.index(text) for text in expected]
    assert places == sorted(places)
