"""Spans that the vendors' own instrumentation wrote, encoded by OpenTelemetry's own exporter."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from remand.schemas.config.ingest import IngestSettings
from remand.schemas.config.input import Limits
from remand.schemas.readers.traces.assemble import assemble
from remand.workers.ingest.otlp import read_spans
from tests.support.agent_model import RIGHT, WRONG, results
from tests.support.spans import recorder

MANUAL = (Path(__file__).parents[3] / "docs/tracing.md").read_text("utf-8")
# ADK writes to the global tracer provider, which a process can set only once.
ADK_AGENT = """
import asyncio, sys
from google import genai
from google.adk.agents import LlmAgent
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner
from opentelemetry import trace
from tests.workers.ingest.test_real_spans import look_up
from tests.support.spans import recorder

provider, record = recorder()
trace.set_tracer_provider(provider)
client = genai.Client(api_key="test", vertexai=False, http_options={"base_url": sys.argv[1]})
model = Gemini(model="gemini-2.5-flash", client=client)
agent = LlmAgent(name="shop", model=model, tools=[look_up])
asyncio.run(InMemoryRunner(agent).run_debug("Returns?", session_id="s-1", quiet=True))
sys.stdout.buffer.write(record())
"""


def look_up(topic: str) -> str:
    """Find the policy."""
    return RIGHT


def only_event(record):
    [event] = assemble("t", [span for _, span in read_spans(record)], IngestSettings())
    assert (event.query, event.output) == ("Returns?", WRONG)
    return event


def test_the_manuals_collector_writes_whole_events_where_the_worker_reads():
    exporter = yaml.safe_load(re.findall(r"```yml\n(.*?)```", MANUAL, re.S)[0])["exporters"][
        "kafka"
    ]
    assert [exporter["traces"]["topic"]] == list(IngestSettings().topics)
    topic_bytes = int(re.search(r"max\.message\.bytes=(\d+)", MANUAL)[1])
    assert Limits().event_bytes < exporter["producer"]["max_message_bytes"] <= topic_bytes


def test_adks_genai_spans_with_the_manuals_settings(agent_model, pytestconfig):
    settings = MANUAL.partition("## Recording the content")[2].partition("\n## ")[0]
    capture = dict(re.findall(r"`([A-Z_]+)=(\w+)`", settings))
    assert capture["OTEL_SEMCONV_STABILITY_OPT_IN"] == "gen_ai_latest_experimental"
    record = subprocess.check_output(
        [sys.executable, "-c", ADK_AGENT, agent_model.root],
        env={**os.environ, **capture},
        cwd=pytestconfig.rootpath,
    )
    event = only_event(record)
    assert (event.agent, event.conversation_id) == ("shop", "s-1")
    assert results(event) == [("look_up", RIGHT)]


@pytest.fixture
def traced_model(agent_model):
    from langchain_openai import ChatOpenAI
    from openinference.instrumentation.langchain import LangChainInstrumentor

    provider, record = recorder()
    LangChainInstrumentor().instrument(tracer_provider=provider)
    yield ChatOpenAI(model="m", base_url=agent_model.url, api_key="test"), record
    LangChainInstrumentor().uninstrument()


def test_openinference_spans_of_a_retrieval_chain(traced_model):
    from langchain_core.documents import Document
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import RunnablePassthrough

    class Policies(BaseRetriever):
        def _get_relevant_documents(self, query):
            return [Document(RIGHT, metadata={"source": "policy.md"})]

    model, record = traced_model
    prompt = ChatPromptTemplate.from_template("{documents}\n{question}")
    ({"documents": Policies(), "question": RunnablePassthrough()} | prompt | model).invoke(
        "Returns?"
    )
    assert results(only_event(record())) == [("policy.md", RIGHT)]


def test_openinference_spans_of_an_agent_with_a_tool(traced_model):
    from langchain.agents import create_agent

    model, record = traced_model
    create_agent(model, [look_up]).invoke({"messages": [("user", "Returns?")]})
    assert results(only_event(record())) == [("look_up", RIGHT)]
