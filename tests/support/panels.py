"""PanelResult cases through the real benches."""

from contextlib import asynccontextmanager

import msgspec
from prometheus_client import CollectorRegistry

from remand.schemas.config.load import parse_config
from remand.schemas.event import Event, Source
from remand.workers.review.judges.pool import JudgePool
from remand.workers.review.judges.request import JudgeRequest

POLICY = "Welcome to the shop. Returns are taken for 30 days. Shipping is free."


def case(output="Yes, within 90 days.", *, sources=(POLICY,), **fields):
    of_case = {name: fields.pop(name) for name in JudgeRequest.__struct_fields__ if name in fields}
    fields = {"agent": "shop", "query": "Can I return it?", **fields}
    passages = [Source(text, source_id=f"s{index}") for index, text in enumerate(sources)]
    event = Event(output=output, sources=passages)
    return JudgeRequest(event=msgspec.structs.replace(event, **fields), **of_case)


class Court:
    def __init__(self, config):
        self.registry = CollectorRegistry()
        self.settings = config.policy.referee
        self.pool = JudgePool(config, self.registry)

    async def ask(self, heard=None):
        return await self.pool.ask(self.settings, heard or case())

    def metric(self, name, **labels):
        return self.registry.get_sample_value(name, labels)


@asynccontextmanager
async def court(*judges, config=None, **referee):
    settings = {**(config or {}), "policy": {"referee": {"judges": list(judges), **referee}}}
    opened = Court(parse_config(settings))
    try:
        opened.pool.check(opened.settings)
        yield opened
    finally:
        await opened.pool.aclose()
