"""The operator's own criteria: sampled at their own rates, and able to score without failing."""

import pytest
from prometheus_client import CollectorRegistry

from remand.schemas.errors import ConfigError
from remand.workers.review.reviewer import Reviewer
from remand.workers.runtime.metrics import VerdictMetrics
from tests.support.judge_kinds import decisions, stand_in

TEXT = "Returns take 30 days."
EVENT = {"agent": "shop", "output": TEXT, "sources": [TEXT]}
TONE = {"question": "Is it courteous?", "fails": False, "rate": 1}


def settings(judge, **criteria):
    referee = {"judges": [judge], "graphs": {"parser": "none"}, "rubrics": {"output": criteria}}
    return {"policy": {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}, "referee": referee}}


def test_each_criterion_is_scored_on_its_own_share_of_outputs(server):
    rates = {"tone": TONE | {"rate": 0.4}, "finished": TONE | {"rate": 0.1}}
    registry = CollectorRegistry()
    with Reviewer(settings(server.judge(), **rates)) as reviewer:
        verdicts = [reviewer.review({**EVENT, "id": str(n)}) for n in range(200)]
    tone, finished = (sum(name in v.criteria for v in verdicts) for name in rates)
    assert 60 <= tone <= 100 and 10 <= finished <= 30
    assert len(server.requests) == tone
    assert sum("finished" in request.dimensions for request in server.requests) == finished
    VerdictMetrics(registry).count(verdicts)
    labels = {"agent": "shop", "criterion": "finished"}
    assert registry.get_sample_value("remand_criterion_score_sum", labels) == 5 * finished


@pytest.mark.parametrize("kind", ["openai", "systemone"])
@pytest.mark.parametrize(("fails", "expected"), [(False, "PASS"), (True, "FAIL")])
def test_the_lowest_score_fails_an_output_only_if_the_criterion_may(kind, fails, expected):
    def rude(request):
        if kind == "systemone":
            return decisions(request, scores={"tone": 1})
        return request.fails(dimension="tone", score=1, finding="supported")

    with stand_in(kind) as (server, judge):
        server.script = rude
        with Reviewer(settings(judge, tone=TONE | {"fails": fails})) as reviewer:
            verdict = reviewer.review(EVENT)
    assert (verdict.verdict, verdict.criteria) == (expected, {"tone": 1})
    assert verdict.severe == bool(verdict.issues) == fails


def test_a_real_fault_still_fails_beside_a_low_recorded_score(server):
    server.script = lambda r: r.fails(scores=dict.fromkeys(r.dimensions, 3) | {"tone": 1})
    with Reviewer(settings(server.judge(), tone=TONE)) as reviewer:
        verdict = reviewer.review(EVENT)
    assert (verdict.verdict, verdict.severe) == ("FAIL", False)
    assert {issue.dimension for issue in verdict.issues} == {"accuracy"}


def test_criteria_that_contradict_themselves_or_leave_nothing_to_decide_by_are_refused(server):
    with pytest.raises(ConfigError, match="critical"):
        Reviewer(settings(server.judge(), tone=TONE | {"critical": True}))
    dropped = dict.fromkeys(["accuracy", "logic", "safety", "completeness"])
    only_recorded = settings(server.judge(), tone=TONE, **dropped)
    with pytest.raises(ConfigError, match="decide by"), Reviewer(only_recorded) as reviewer:
        reviewer.review(EVENT)
