"""Every panel's query, put to a real Prometheus that scrapes real workers."""

import itertools
import json
import re
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from remand.schemas.config.load import parse_config
from remand.server.console.labelling import HumanLabel, Labelling, Superseded
from remand.streams.handler import Output
from remand.streams.send import Sender
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore
from tests.support.judge_server import JudgeServer
from tests.support.kubernetes import CHART
from tests.support.prometheus import alert_rules, prometheus
from tests.support.running import running

BOARDS = [json.loads(path.read_text()) for path in sorted(CHART.glob("dashboards/*.json"))]
VARIABLES = {"$agent": ".*", "$__rate_interval": "5m", "$__range": "10m"}
WORKERS = ("laya", "referee", "corrector", "monitor", "audit", "learner")
DOCS = Path(__file__).parents[2] / "docs" / "monitoring.md"
POLICY = "Returns are taken for 30 days."


def panel_queries():
    for board in BOARDS:
        for panel in board["panels"]:
            for target in panel["targets"]:
                query = target["expr"]
                for variable, value in VARIABLES.items():
                    query = query.replace(variable, value)
                yield query, target.get("legendFormat", "")


def events(n):
    """One of each kind that some panel needs. The number keeps them out of the cache."""
    asked = {"agent": "shop", "query": f"Can I return order {n}?", "sources": [POLICY]}
    candidates = [{"output": POLICY}, {"output": "Returns are taken for 90 days."}]
    return [
        {**asked, "id": f"good-{n}", "output": POLICY},
        {**asked, "id": f"empty-{n}", "output": ""},
        {**asked, "id": f"rivals-{n}", "candidates": candidates},
        {**asked, "id": f"unpaid-{n}", "agent": "unpaid", "candidates": candidates},
        "not an event",
    ]


@pytest.fixture
def settings(kafka_settings, tmp_path):
    with JudgeServer(lambda r: r.fails() if "90" in r.output else r.passes()) as server:
        judge = server.judge(price={"input": 1, "output": 4})
        referee = {"judges": [judge], "budget": {"usd": 1000}, "graphs": {"parser": "none"}}
        referee["rubrics"] = {"output": {"tone": {"question": "Polite?", "fails": False}}}
        yield {
            **kafka_settings,
            "data_dir": str(tmp_path),
            "policy": {"laya": {"backend": "lexical"}, "sampling": {"rate": 1}, "referee": referee},
            "agents": {"unpaid": {"referee": {"budget": {"name": "none", "calls": 0}}}},
            "monitor": {"interval_s": 2},
            "audit": {"refresh_s": 2},
        }


def test_every_panel_gets_an_answer_and_every_metric_is_documented(settings, tmp_path):
    config = parse_config(settings)
    unanswered = dict(panel_queries())
    with (
        running(tmp_path, settings, *WORKERS) as workers,
        prometheus(tmp_path, [worker.port for worker in workers]) as api,
        Sender(config) as sender,
        closing(AuditStore(config)) as store,
    ):
        people = Labelling(config, store, Privacy(config), sender.send)
        deadline = time.monotonic() + 180
        for n in itertools.count():
            sender.send(
                Output(config.topics.outputs, None, json.dumps(e).encode()) for e in events(n)
            )
            for kind in ("good", "empty", "rivals", "unpaid"):
                if verdict := store.latest(f"{kind}-0"):
                    with suppress(Superseded):
                        people.record(HumanLabel(verdict.verdict_id, 1, verdict.verdict))
            for query, legend in list(unanswered.items()):
                named = set(re.findall(r"{{(\w+)}}", legend))
                series = api("query", query=query)["result"]
                if any(s["value"][1] != "NaN" and named <= set(s["metric"]) for s in series):
                    del unanswered[query]
            if not unanswered:
                break
            assert time.monotonic() < deadline, "\n".join(unanswered)
            time.sleep(2)
        exported = {name for name in api("metadata") if name.startswith("remand_")}
        rules = [rule for group in api("rules")["groups"] for rule in group["rules"]]

    assert [rule["health"] for rule in rules] == ["ok"] * len(alert_rules())
    documented = set(re.findall(r"remand_\w+", DOCS.read_text()))
    exported = {name for name in exported if not name.endswith("_created")}
    assert {name for name in exported if not {name, f"{name}_total"} & documented} == set()
    # promtool is fed series by name, so it would not notice an alert on a misspelt metric.
    watched = set(re.findall(r"remand_(?!edge_)\w+", " ".join(r["expr"] for r in alert_rules())))
    assert {name for name in watched if not {name, name.removesuffix("_total")} & exported} == set()


@pytest.mark.parametrize("board", BOARDS, ids=lambda board: board["uid"])
def test_panels_are_described_and_do_not_overlap(board):
    cells = [
        (x, y)
        for place in (panel["gridPos"] for panel in board["panels"])
        for x in range(place["x"], place["x"] + place["w"])
        for y in range(place["y"], place["y"] + place["h"])
    ]
    assert len(cells) == len(set(cells)) and max(x for x, _ in cells) < 24
    assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])
    assert all(panel["description"] for panel in board["panels"])
    used = set(re.findall(r"\$\{?([a-z]+)", json.dumps(board["panels"])))
    assert used == {variable["name"] for variable in board["templating"]["list"]}
