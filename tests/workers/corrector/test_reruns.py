"""An agent that is run again for a correction makes no new chains. On real Kafka."""

import asyncio
import contextvars
import json

import msgspec
import pytest
from agents import Agent, OpenAIChatCompletionsModel, Runner
from openai import AsyncOpenAI

import remand
from remand.integrations.agents import RemandHooks
from remand.integrations.gate import Gate
from remand.schemas.config.load import parse_config
from remand.streams.attempt_scope import attempt_scope
from remand.streams.scan import scan
from remand.workers.corrector import held
from remand.workers.corrector.chain import refusal
from tests.support.audit import correction, failed
from tests.support.pipeline import answering, await_corrections, await_verdicts, publish, workers
from tests.support.wait import wait_until

SOURCE = "Items can be returned within 30 days of delivery."


def skipped(running):
    labels = {"agent": "bot", "reason": "rerun"}
    value = running["corrector"].registry.get_sample_value
    return value("remand_corrections_skipped_total", labels)


@pytest.mark.parametrize("knows_the_request", [True, False], ids=["in rewrite", "elsewhere"])
def test_an_agent_with_hooks_gets_one_chain_and_two_tries(
    kafka_settings, tmp_path, rules_policy, agent_model, monkeypatch, knows_the_request
):
    policy = rules_policy | {"correction": {"timeout_s": 300}}
    config = parse_config(kafka_settings | {"data_dir": str(tmp_path), "policy": policy})
    monkeypatch.setattr(held, "_RERUN_WAIT_S", 120)

    async def ask(query, hooks):
        async with AsyncOpenAI(base_url=agent_model.url, api_key="test") as client:
            agent = Agent(name="bot", model=OpenAIChatCompletionsModel("m", client))
            return (await Runner.run(agent, query, hooks=hooks)).final_output

    with remand.Publisher(config) as publisher:
        hooks = RemandHooks(publisher)

        def run(query):
            return asyncio.run(ask(query, hooks))

        def rewrite(request):
            # With no context, the hook knows as little as one in another process.
            context = contextvars.copy_context() if knows_the_request else contextvars.Context()
            return context.run(run, f"Try {request.attempt}")

        with workers(config, "laya", "corrector") as running, answering(config, rewrite):
            run("Can I return it?")
            wait_until(lambda: skipped(running) == 2)
            await_corrections(config, 3)
    records = await_corrections(config, 3)
    assert [record.status for record in records] == ["requested", "requested", "fallback"]
    assert len({record.chain_id for record in records}) == 1


def test_what_a_hook_publishes_is_the_attempt_if_nothing_is_returned(configure):
    config = configure(backend="none")
    with remand.Publisher(config, agent="bot") as publisher:

        def rewrite(request):
            publisher.publish(agent="helper", output="A note to self.")
            publisher.publish(query=request.feedback(), output=SOURCE, sources=[SOURCE])

        with workers(config, "laya", "referee", "corrector"), answering(config, rewrite):
            publish(config, {"id": "e", "agent": "bot", "query": "Can I?", "output": ""})
            end = await_corrections(config, 2)[-1]
            verdicts = await_verdicts(config, 4)
    assert (end.status, end.final_output) == ("corrected", SOURCE)
    assert [verdict.root_id for verdict in verdicts] == [None, "e", "e", "e"]
    (attempt,) = (verdict.event for verdict in verdicts if verdict.parent_id)
    assert (attempt.query, attempt.sources[0].text) == ("Can I?", SOURCE)


@pytest.mark.parametrize("form", [bytes, bytes.decode, json.loads])
def test_a_webhook_links_what_its_hooks_publish_to_the_request(configure, form):
    config, request = configure(backend="none"), correction(failed(), attempt=2)
    body = form(msgspec.json.encode(request))
    with remand.Publisher(config) as publisher, remand.answering(body):
        publisher.publish(agent="bot", query="In other words", output="")
    (record,) = scan(config, config.topics.outputs)
    with remand.Reviewer(config) as reviewer:
        verdict = reviewer.review(json.loads(record.value))
    assert verdict.root_id == request.root_id
    assert refusal(verdict, config.policy.correction) == "rerun"


def test_the_gate_stops_a_rerun_from_writing_again():
    request = correction(failed(), barred_tools=["refund"])
    call = {"name": "refund", "arguments": {}}
    with Gate({"policy": {"laya": {"backend": "none"}}}, deadline_s=120) as gate:
        with attempt_scope(request):
            blocked = gate.check_call(call, sources=["postgres://app:k7Qz2mVx9w@db.internal/a"])
            assert blocked.reason == "repeated_write" and "k7Qz2mVx9w" not in str(blocked)
            assert gate.check_call(call | {"name": "get_order"}).allowed
        assert gate.check_call(call).allowed
