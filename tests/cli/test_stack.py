import json
import signal
import subprocess
from contextlib import suppress
from functools import partial

import httpx2
import psutil

from remand.schemas.config.load import load_config, parse_config
from remand.workers.store.store import AuditStore
from tests.support.command import REMAND, run_remand
from tests.support.pipeline import await_verdicts, publish
from tests.support.wait import free_port, wait_until


def descendants(process, count):
    """Once `count` workers are among them."""

    def started():
        assert process.poll() is None
        children = psutil.Process(process.pid).children(recursive=True)
        commands = [child.as_dict(["cmdline"])["cmdline"] or [] for child in children]
        return sum("worker" in command for command in commands) >= count and children

    return wait_until(started, 400)


def page(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(url, timeout=120, trust_env=False).text


def assert_all_end(children):
    wait_until(lambda: not any(c.is_running() and c.status() != "zombie" for c in children), 60)


def test_the_demo_corrects_one_answer_and_gives_up_on_another(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    done = run_remand("demo")
    assert done.returncode == 0, done.stderr
    screen = " ".join(done.stdout.split())
    assert "corrected Items can be returned within 30 days of delivery." in screen
    assert "fallback I can only read from this database." in screen
    assert "swapped" in screen
    *words, path = done.stdout.split()
    assert words[-4:] == ["up", "--port", "0", "--config"]
    assert "corrected" in run_remand("report", "--config", path).stdout


def test_ctrl_c_leaves_nothing_of_the_demo_running():
    # A shell's background job ignores SIGINT and passes that on, unlike one at a terminal.
    as_at_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*REMAND, "demo"], stderr=subprocess.PIPE, text=True, preexec_fn=as_at_a_terminal
    ) as demo:
        children = descendants(demo, 3)
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.communicate(timeout=120)[1]
    assert demo.returncode == 130
    assert_all_end(children)


def test_up_runs_every_worker_and_the_console_until_sigterm(tmp_path):
    settings = {"data_dir": str(tmp_path), "policy": {"laya": {"backend": "lexical"}}}
    (path := tmp_path / "remand.yaml").write_text(json.dumps(settings))
    port = free_port()
    config = parse_config(settings | {"kafka": {"bootstrap.servers": f"127.0.0.1:{port}"}})
    command = [*REMAND, "up", "--config", path, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as up:
        try:
            children = descendants(up, 7)
            # So `remand serve`, or any other command, finds this broker and not one at 9092.
            assert load_config(path).kafka == config.kafka
            publish(config, {"id": "e", "output": ""})
            (verdict,) = await_verdicts(config, 1)
            assert wait_until(lambda: AuditStore(config).latest("e")) == verdict
            console = up.stdout.readline().split()[-1]
            assert verdict.verdict_id in wait_until(lambda: page(f"{console}/verdicts"), 400)
        finally:
            up.terminate()
    assert up.returncode == 0 and load_config(path).kafka == {}
    assert_all_end(children)
