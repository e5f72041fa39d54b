import pytest

from remand.workers.review.judges.pool import JudgePool
from remand.workers.review.judges.request import PanelResult
from tests.support.judge_server import JudgeServer
from tests.support.referee import case, review

TABLES = {
    "graphs": {"parser": "spacy"},
    "glossary": [{"term": "courier", "synonyms": ["driver"]}],
    "safety_bounds": [{"terms": ["paracetamol"], "max": "4 g"}],
    "truth_source": {"function": "examples.referee.price_list:check"},
}
SOURCES = [
    {"text": "Delivery takes 3 days. Acme bought Globex.", "timestamp": "2023-01-01"},
    {"text": "Delivery takes 5 days. The courier rings twice.", "timestamp": "2026-01-01"},
    "Items can be returned within 30 days.",
]
TRIALS = {
    ("graph_alignment", "Globex bought Acme."): "refutes",
    ("graph_alignment", "Globex was bought by Acme."): "supports",
    ("graph_alignment", "Penguins swim."): "unknown",
    ("timestamps", "Delivery takes 3 days."): "refutes",
    ("timestamps", "Delivery takes 5 days."): "supports",
    ("clause_conditions", "Yes, you can return it."): "refutes",
    ("glossary", "The driver rings twice."): "supports",
    ("safety_bounds", "Take 9 g of paracetamol."): "refutes",
    ("safety_bounds", ""): "unknown",
    ("truth_source", "The pro plan costs $20."): "refutes",
}


@pytest.mark.usefixtures("spacy_models")
def test_each_tool_gives_a_judge_its_checks_finding(monkeypatch):
    found = {}

    async def ask(self, settings, heard):
        tools = {tool.name: tool for tool in heard.tools}
        for name, claim in TRIALS:
            found[name, claim] = (await tools[name].run(claim)).finding
        return PanelResult(verdict="FAIL", reason="judge_failed")

    monkeypatch.setattr(JudgePool, "ask", ask)
    with JudgeServer() as judge:
        event = case("I bought it 45 days ago. Can I return it?", "Perhaps.", SOURCES)
        review(event, {**TABLES, "judges": [judge.judge()]}, judge_all=True)
    assert found == TRIALS
