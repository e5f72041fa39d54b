"""Cases put to a real JudgePool."""

from contextlib import asynccontextmanager

import msgspec
from prometheus_client import CollectorRegistry

from remand.schemas.config.load import parse_config
from remand.schemas.event import Event, Source
from remand.workers.review.judges.pauses import Pauses
from remand.workers.review.judges.pool import JudgePool
from remand.workers.review.judges.request import JudgeRequest

POLICY = "Welcome to the shop. Returns are taken for 30 days. Shipping is free."
SHORT_PAUSES = Pauses(
    first_backoff_s=0.0125, first_probe_s=0.025, max_probe_s=0.5, blip_s=0.25, hold_poll_s=0.05
)


def case(output="Yes, within 90 days.", *, sources=(POLICY,), **fields):
    of_case = {name: fields.pop(name) for name in JudgeRequest.__struct_fields__ if name in fields}
    fields = {"agent": "shop", "query": "Can I return it?", **fields}
    passages = [Source(text, source_id=f"s{index}") for index, text in enumerate(sources)]
    event = Event(output=output, sources=passages)
    return JudgeRequest(event=msgspec.structs.replace(event, **fields), **of_case)


class Judges:
    def __init__(self, config, pauses):
        self.registry = CollectorRegistry()
        self.settings = config.policy.referee
        self.pool = JudgePool(config, self.registry, pauses)

    async def ask(self, judge_request=None):
        return await self.pool.ask(self.settings, judge_request or case())

    def metric(self, name, **labels):
        return self.registry.get_sample_value(name, labels)


@asynccontextmanager
async def open_judges(*judges, config=None, pauses=SHORT_PAUSES, **referee):
    settings = {**(config or {}), "policy": {"referee": {"judges": list(judges), **referee}}}
    opened = Judges(parse_config(settings), pauses)
    try:
        opened.pool.check(opened.settings)
        yield opened
    finally:
        await opened.pool.aclose()
