import time

import pytest

from remand.schemas.event import Candidate
from remand.workers.review.judges.panel import same_model
from tests.support.judge_server import Reply
from tests.support.panels import case, open_judges

ACTS = {
    "P": lambda r: r.passes(),
    "F": lambda r: r.fails("90 days", "30 days"),
    "?": lambda r: "I would rather not.",
    "!": lambda r: Reply(status=503),
}


def client(server, acts):
    """One judge for each letter, who acts as that letter says."""
    server.script = lambda r: ACTS[acts[int(r.body["model"][-1])]](r)
    return [server.judge(model=f"judge{n}") for n in range(len(acts))]


def asked(server):
    return [request.body["model"] for request in server.requests]


@pytest.mark.parametrize(
    ("combine", "acts", "verdict", "reason"),
    [
        ("majority", "FPF", "FAIL", "contradicted"),
        ("majority", "PP?", "PASS", "supported"),
        ("majority", "FP?", "INCONCLUSIVE", "judge_malformed"),
        ("majority", "F!!", "INCONCLUSIVE", "judge_unavailable"),
        ("majority", "FP", "INCONCLUSIVE", "judges_split"),
        ("unanimous", "FFF", "FAIL", "contradicted"),
        ("unanimous", "FFP", "PASS", "supported"),
        ("unanimous", "FF!", "INCONCLUSIVE", "judge_unavailable"),
        ("fallback", "!?F", "FAIL", "contradicted"),
        ("fallback", "?!", "INCONCLUSIVE", "judge_malformed"),
    ],
)
async def test_a_fault_is_no_vote(server, combine, acts, verdict, reason):
    async with open_judges(*client(server, acts), combine=combine, attempts=1) as c:
        outcome = await c.ask()
    assert (outcome.verdict, outcome.reason, outcome.cost.calls) == (verdict, reason, len(acts))
    assert len(outcome.issues) == len(outcome.evidence) == (verdict == "FAIL")


async def test_a_chain_stops_at_the_first_result(server):
    async with open_judges(*client(server, "PF")) as c:
        assert (await c.ask()).models == asked(server) == ["judge0"]


async def test_a_chain_falls_back_rather_than_hold_and_then_skips_the_judge_that_is_down(server):
    judges = client(server, "PF")
    server.queue(Reply(status=429, headers={"Retry-After": "20"}))
    async with open_judges(*judges) as c:
        for _ in range(2):
            assert (await c.ask(case(hold_until=time.time() + 500))).verdict == "FAIL"
    assert asked(server) == ["judge0", "judge1", "judge1"]


async def test_a_held_panel_asks_again_only_the_judge_that_was_out(server):
    judges = client(server, "FF")

    def script(request):
        is_out = request.body["model"] == "judge1" and asked(server).count("judge1") < 3
        return Reply(status=503) if is_out else request.fails()

    server.script = script
    async with open_judges(*judges, combine="unanimous", attempts=1) as c:
        outcome = await c.ask(case(hold_until=time.time() + 500))
    assert (outcome.verdict, asked(server).count("judge0")) == ("FAIL", 1)


@pytest.mark.parametrize("combine", ["fallback", "majority"])
async def test_another_judge_is_preferred_to_the_outputs_own_model(server, combine):
    candidates = [
        Candidate(model="other", output="No."),
        Candidate(model="acme/Judge0", output="Yes."),
    ]
    async with open_judges(*client(server, "PP"), combine=combine) as c:
        await c.ask(case(model="judge0"))
        await c.ask(case(None, candidates=candidates, candidate=1))
    assert asked(server) == ["judge1", "judge1"]


async def test_with_no_other_judge_a_model_rules_on_itself_with_a_warning(server, caplog):
    async with open_judges(*client(server, "P")) as c:
        outcome = await c.ask(case(model="judge0"))
    assert outcome.verdict == "PASS"
    assert "own model" in outcome.reasoning_trace[-1] and "own model" in caplog.text
    assert c.metric("remand_judge_self_reviews_total", judge="judge0") == 1


def test_a_dated_revision_is_the_same_model_and_a_smaller_sibling_is_not():
    assert same_model("gpt-4o", "openai/gpt-4o-2024-08-06")
    assert same_model("gemini-2.0-flash-001", "models/gemini-2.0-flash")
    assert not same_model("gpt-4o", "gpt-4o-mini")
    assert not same_model("gpt-4o", None)
