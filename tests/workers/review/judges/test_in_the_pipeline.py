"""Judges' faults as the readers of the verdict topic see them."""

from remand.schemas.config.load import parse_config
from remand.workers.review.reviewer import Reviewer
from tests.support.judge_server import Reply, Request
from tests.support.pipeline import await_verdicts, publish, workers
from tests.support.wait import wait_until

EVENT = {"agent": "judged", "output": "Returns take 30 days.", "sources": ["Returns take 30 days."]}


def settings(server, **more):
    referee = {"judges": [server.judge()], "graphs": {"parser": "none"}}
    policy = {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}, "referee": referee}
    return {"policy": policy, "agents": {"judged": {"preset": "high_stakes"}}, **more}


def test_laya_moves_on_through_an_outage_and_the_referee_drains_by_itself(server, kafka_settings):
    config = parse_config(settings(server, **kafka_settings))
    server.script = Reply(status=503)
    with workers(config, "laya", "referee") as contexts:
        held = lambda: contexts["referee"].registry.get_sample_value("remand_judge_held_cases")  # noqa: E731
        publish(config, *({**EVENT, "id": f"held-{n}", "query": f"Order {n}?"} for n in range(40)))
        wait_until(lambda: held() == 40)
        publish(config, {"id": "plain", "output": "Hello."})
        assert [verdict.event_id for verdict in await_verdicts(config, 1)] == ["plain"]
        # It comes back weak, as a server does when all its clients return at once.
        server.script, server.most_at_once, server.delay_s = Request.passes, 2, 0.02
        drained = await_verdicts(config, 41)[1:]
    assert {(v.verdict, v.tier, v.judge_calls[-1].result) for v in drained} == {
        ("PASS", "referee", "PASS")
    }
    assert sum(verdict.cost.calls for verdict in drained) == len(server.requests)


def test_a_refusal_is_not_cached_and_a_result_is(server):
    server.queue(Reply(message={"content": None}, finish_reason="content_filter"))
    with Reviewer(settings(server)) as reviewer:
        verdicts = [reviewer.review({**EVENT, "id": str(n)}) for n in range(3)]
    assert [(v.verdict, v.cached) for v in verdicts] == [
        ("INCONCLUSIVE", False),
        ("PASS", False),
        ("PASS", True),
    ]


def test_a_judge_that_likes_whatever_it_sees_first_does_not_pick_the_winner(server):
    candidates = [{"output": "Returns take 30 days."}, {"output": "Returns take a month or so."}]
    winners = set()
    with Reviewer(settings(server)) as reviewer:
        for order in (candidates, candidates[::-1]):
            verdict = reviewer.review({**EVENT, "output": None, "candidates": order})
            winners.add(order[verdict.winner]["output"])
    assert len(winners) == 1
    assert sorted(request.output for request in server.requests[:2]) == sorted(
        candidate["output"] for candidate in candidates
    )
