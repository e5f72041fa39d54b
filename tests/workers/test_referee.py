import pytest

from remand.schemas.config.load import parse_config
from remand.workers.referee import cases_in_hand
from remand.workers.review.policies import Policies


def referee(model, concurrency=64):
    judge = {"kind": "openai", "model": model, "base_url": "http://127.0.0.1:1/v1"}
    return {"referee": {"judges": [judge], "concurrency": concurrency}}


@pytest.mark.parametrize(
    ("policy", "agents", "cases"),
    [
        ({}, {}, 256),
        (referee("a", 300), {"sql-*": {"shadow": True}}, 600),
        (referee("a", 200), {"sql-*": referee("b", 300)}, 1000),
    ],
)
def test_each_slot_has_a_case_and_one_to_follow(policy, agents, cases):
    config = parse_config({"policy": policy | {"laya": {"backend": "none"}}, "agents": agents})
    assert cases_in_hand(Policies(config)) == cases


def test_a_judges_own_concurrency_can_be_reached():
    policy = referee("a") | {"laya": {"backend": "none"}}
    policy["referee"]["judges"][0]["concurrency"] = 500
    assert cases_in_hand(Policies(parse_config({"policy": policy}))) == 1000
