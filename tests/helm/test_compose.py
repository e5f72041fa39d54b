"""compose.yaml, the Dockerfile and the systemd unit, as far as they can be checked unrun."""

import configparser
import json
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from remand.cli import build_parser
from remand.schemas.config.load import load_config
from tests.support.programs import program

ROOT = Path(__file__).parents[2]
TOKEN = "a-token-for-this-test"


def compose_config(**variables):
    command = [program("docker-compose", "docker-compose"), "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    result = compose_config(REMAND_TOKEN=TOKEN)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def parse(arguments):
    return build_parser(arguments[:1]).parse_args(arguments)


def test_there_is_no_default_token():
    result = compose_config()
    assert result.returncode != 0
    assert "REMAND_TOKEN" in result.stderr


def test_mounted_files_exist_and_ports_stay_on_loopback(services):
    for service in services.values():
        mounts = [v["source"] for v in service.get("volumes", []) if v["type"] == "bind"]
        assert all(Path(source).exists() for source in mounts), mounts
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}


def test_prometheus_scrapes_each_command_on_its_port(services):
    settings = yaml.safe_load((ROOT / "deploy/compose/prometheus.yml").read_text())
    (scraped,) = settings["scrape_configs"][0]["dns_sd_configs"]
    commands = {n: parse(s["command"]) for n, s in services.items() if s["image"] == "remand:local"}
    del commands["topics"]
    ports = {n: getattr(args, "metrics_port", None) or args.port for n, args in commands.items()}
    assert ports == dict.fromkeys(scraped["names"], scraped["port"])


def test_the_config_names_the_brokers_inner_listener(services, monkeypatch):
    monkeypatch.setenv("REMAND_TOKEN", TOKEN)
    config = load_config(ROOT / "deploy/compose/remand/remand.yaml")
    listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert f"INSIDE://{config.kafka['bootstrap.servers']}" in listeners
    assert config.server.token == TOKEN


def test_the_image_gets_every_source_folder_and_none_of_rockchips_software():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    lines = [line.split() for line in (ROOT / "Dockerfile").read_text().splitlines()]
    copied = {name for line in lines if line[:1] == ["COPY"] for name in line[1:-1]}
    admitted = {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"}
    assert set(project["tool"]["hatch"]["build"]["only-include"]) <= admitted <= copied
    (extras,) = [line[1].removeprefix("EXTRAS=") for line in lines if line[:1] == ["ARG"]]
    for extra in extras.split(","):
        assert "rknn" not in str(project["project"]["optional-dependencies"][extra])


def test_the_unit_runs_the_edge_on_loopback():
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read(ROOT / "deploy/remand-edge.service")
    args = parse(shlex.split(unit["Service"]["ExecStart"])[1:])
    assert (args.action, args.host, args.port) == ("run", "127.0.0.1", 19527)
