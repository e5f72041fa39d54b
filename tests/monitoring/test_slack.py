"""The Slack route, in a real Alertmanager, with a loopback stand-in for Slack."""

import shutil
import subprocess
import time
from contextlib import suppress

import httpx2
import pytest
import yaml

from remand.schemas.times import format_time
from remand.streams.local.children import free_port, start_child, stop_child
from tests.support.judge_server import JudgeServer, Reply
from tests.support.prometheus import ALERT_FILE
from tests.support.wait import wait_until


def alert(name, summary="", **labels):
    return {"labels": {"alertname": name, **labels}, "annotations": {"summary": summary}}


def test_remands_alerts_reach_slack_escaped_and_others_do_not(tmp_path):
    config = yaml.safe_load(ALERT_FILE.with_name("slack.yaml").read_text())
    config["route"]["routes"][0] |= {"group_wait": "1s", "group_interval": "1s"}
    config["receivers"][1]["slack_configs"][0]["api_url_file"] = str(tmp_path / "webhook")
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    if program is None:
        pytest.skip("there is no Alertmanager on PATH")
    address = f"127.0.0.1:{free_port()}"
    argv = [
        f"--config.file={tmp_path / 'config.yaml'}",
        f"--storage.path={tmp_path}",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
    ]
    drop = alert("RemandQualityDrop", "<!channel> & co is worse.", severity="warning")
    firing = [
        alert("RemandJudgeDown", "Judge j is down.", severity="critical"),
        alert("DiskFull"),
        drop,
    ]

    def post(alerts):
        assert child.poll() is None, (tmp_path / "log").read_text()
        with suppress(httpx2.TransportError):
            url = f"http://{address}/api/v2/alerts"
            return httpx2.post(url, json=alerts, timeout=60, trust_env=False).is_success

    with JudgeServer(Reply(body='{"ok": true}')) as slack, (tmp_path / "log").open("w") as log:
        (tmp_path / "webhook").write_text(f"{slack.root}/hook\n")
        child = start_child([program, *argv], stdout=log, stderr=subprocess.STDOUT)
        try:
            wait_until(lambda: post(firing))
            wait_until(lambda: len(slack.requests) >= 2)
            ended = {"startsAt": "2020-01-01T00:00:00Z", "endsAt": format_time(time.time())}
            post([alert("RemandJudgeFailing", severity="warning"), drop | ended])
            wait_until(lambda: len(slack.requests) >= 3)
        finally:
            stop_child(child, grace_s=5)
    messages = [request.body["attachments"][0] for request in slack.requests]
    assert {message["title"]: (message["color"], message["text"]) for message in messages} == {
        "RemandJudgeDown: firing": ("danger", "Judge j is down.\n"),
        "RemandQualityDrop: firing": ("warning", "&lt;!channel&gt; &amp; co is worse.\n"),
        "RemandQualityDrop: resolved": ("good", "Resolved: &lt;!channel&gt; &amp; co is worse.\n"),
    }
