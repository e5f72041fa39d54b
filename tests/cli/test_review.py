import json
import os
import pty
import socket
import subprocess
from contextlib import suppress

import pytest

from remand import Reviewer
from remand.cli import display, doctor, main
from tests.support.command import REMAND, run_remand
from tests.support.wait import free_port


@pytest.fixture
def no_model(tmp_path):
    path = tmp_path / "remand.yaml"
    path.write_text("policy: {laya: {backend: none}}\nagents: {suport-bot: {shadow: true}}")
    return path


def test_the_sample_events_get_their_verdicts_in_order_from_the_real_model():
    done = run_remand("review", "examples/events.jsonl")
    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0, done.stderr
    assert [(v["event_id"], v["verdict"], v["reason"]) for v in verdicts] == [
        ("a-1", "FAIL", "contradicted"),
        ("a-2", "PASS", "supported"),
        ("a-3", "FAIL", "contradicted"),
        ("a-4", "FAIL", "rule"),
        ("a-5", "PASS", "rules_only"),
    ]
    assert any("laya/encoder" in model for model in verdicts[0]["models"])


def test_a_bad_record_is_named_and_the_rest_go_on(no_model):
    lines = '{"output": "one", "agent": "support-bot"}\nnot json\n{"query": "?"}\n{"output": ""}\n'
    done = run_remand("review", "-", "--config", no_model, input=lines)
    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["PASS", "FAIL"]
    assert done.returncode == 1
    assert "line 2" in done.stderr
    assert "line 3" in done.stderr
    assert "`suport-bot` has matched no event" in done.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.jsonl", ""), ("a.jsonl", "\n\n"), ("a.json", "[]"), ("a.csv", "output\n")],
)
def test_a_file_without_events_is_said_to_be_so(no_model, tmp_path, capsys, name, text):
    (path := tmp_path / name).write_text(text)
    assert main(["review", str(path), "--config", str(no_model)]) == 0
    assert f"{path} holds no events" in capsys.readouterr().err


def test_a_choice_among_candidates_names_the_winner():
    with Reviewer({"policy": {"laya": {"backend": "none"}}}) as reviewer:
        verdict = reviewer.review({"candidates": ["Hello.", "Hello."]})
    assert display.why(verdict) == "candidate 0 wins"


def test_a_verdict_comes_out_while_the_input_is_still_open(no_model):
    command = [*REMAND, "review", "-", "--config", no_model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'{"id": "first", "output": "one"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["event_id"] == "first"


def test_a_terminal_gets_a_table_in_which_text_stays_text(no_model, tmp_path):
    events = tmp_path / "events.jsonl"
    events.write_text(json.dumps({"id": "[red]a\x1b]0;title\x07", "output": ""}))
    ours, theirs = pty.openpty()
    subprocess.run([*REMAND, "review", events, "--config", no_model], stdout=theirs, check=True)
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            screen += chunk
    os.close(ours)
    assert b"[red]a" in screen
    assert b"\x1b]0;" not in screen
    assert b"1 reviewed, 1 FAIL" in screen


def test_a_model_that_cannot_be_had_names_the_lexical_backend(tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    offline["REMAND_CACHE_DIR"] = str(tmp_path)
    done = run_remand("review", "examples/events.jsonl", env=os.environ | offline)
    assert (done.returncode, done.stdout) == (2, "")
    assert "backend: lexical" in done.stderr
    assert "Traceback" not in done.stderr


def test_doctor_fails_only_for_what_the_config_relies_on(no_model):
    done = run_remand("doctor", "--config", no_model)
    assert done.returncode == 0, done.stdout
    assert "Nothing that this config relies on is broken" in done.stdout
    no_model.write_text(f"{no_model.read_text()}\nredis_url: redis://127.0.0.1:{free_port()}")
    done = run_remand("doctor", "--config", no_model)
    assert done.returncode == 1
    assert "problem redis" in done.stdout
    assert "Nothing that" not in done.stdout


def test_a_taken_port_leads_to_the_option_that_chooses_another(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("REMAND_BOOTSTRAP_SERVERS", raising=False)
    (path := tmp_path / "remand.yaml").write_text("data_dir: .\npolicy: {laya: {backend: none}}")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(doctor, "DEFAULT_PORT", port := taken.getsockname()[1])
        assert main(["doctor", "--config", str(path)]) == 0
        done = run_remand("up", "--config", path, "--port", str(port))
    assert f"port {port} is taken, so start it with `remand up --port 0`" in capsys.readouterr().out
    assert done.returncode == 2
    assert "Choose another with --port" in done.stderr
    assert "policy default" not in done.stderr  # No model was waited for.


def test_a_config_in_the_folder_that_is_not_named_is_pointed_out(no_model, monkeypatch):
    monkeypatch.chdir(no_model.parent)
    assert "remand.yaml is not used" in run_remand("rules", "check").stderr
    assert not run_remand("rules", "check", "--config", no_model).stderr
    assert "is a config, not a rule file" in run_remand("rules", "check", no_model).stderr
