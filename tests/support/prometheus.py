"""A real Prometheus, and the dashboards and alerts that are meant for it."""

import json
import shutil
import subprocess
import tempfile
import urllib.parse
import urllib.request
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
import yaml

from remand.schemas.folders import cache_path
from remand.streams.local.children import await_ready, free_port, start_child, stop_child
from tests.support.kubernetes import CHART
from tests.support.programs import program

ALERT_FILE = CHART / "alerts" / "rules.yaml"


def alert_rules():
    groups = yaml.safe_load(ALERT_FILE.read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]


def promtool():
    """The one on PATH, or else Debian's, unpacked without root. conda-forge's build lacks it."""
    kept = cache_path() / "programs" / "promtool"
    if found := shutil.which("promtool") or shutil.which(kept):
        return found
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "partial").mkdir()
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={folder}", "-o", f"Dir::Cache={folder}"]
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        try:
            run([*apt, "update"])
            # Later releases of Debian give it a package of its own.
            for package in ("prometheus", "promtool"):
                run([*apt, "download", package])
                run(["dpkg-deb", "--extract", *Path(folder).glob(f"{package}_*.deb"), folder])
                if (unpacked := Path(folder, "usr/bin/promtool")).exists():
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    return shutil.move(unpacked, kept)
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"promtool is not on PATH, and apt can't fetch it: {error}")
    pytest.skip("promtool is not on PATH, and apt's packages don't hold it")


@contextmanager
def prometheus(folder, ports):
    """Scrapes the ports every 3 s. Yields a function from an API path to its `data`."""
    targets = [f"127.0.0.1:{port}" for port in ports]
    config = {
        "global": {"scrape_interval": "3s", "evaluation_interval": "3s"},
        "rule_files": [str(ALERT_FILE)],
        "scrape_configs": [{"job_name": "remand", "static_configs": [{"targets": targets}]}],
    }
    config_file, log = folder / "prometheus.yaml", folder / "prometheus.log"
    config_file.write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"

    def api(path, **parameters):
        url = f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.urlopen(url, timeout=60) as response:
            return json.load(response)["data"]

    argv = [
        program("prometheus", "prometheus"),
        f"--config.file={config_file}",
        f"--storage.tsdb.path={folder / 'series'}",
        f"--web.listen-address={address}",
    ]
    with log.open("w") as output:
        child = start_child(argv, stdout=output, stderr=subprocess.STDOUT)
    try:
        await_ready("Prometheus", child, lambda: "ready to receive" in log.read_text(), log)
        yield api
    finally:
        stop_child(child, grace_s=5)
