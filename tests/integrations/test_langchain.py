import re

import numpy
import pytest
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from openai import InternalServerError
from pydantic import BaseModel

from remand.integrations import langchain
from remand.integrations.langchain import RemandCallback
from remand.schemas.event import Source
from tests.support.agent_model import WRONG, results


class Echo(BaseRetriever):
    def _get_relevant_documents(self, query):
        metadata = {"source": "faq.md", "score": numpy.float64(0.5), "timestamp": "last spring"}
        return [Document(f"About {query}.", id="7", metadata=metadata)]


def look_up(topic: str) -> str:
    """Find the policy."""
    return f"About {topic}."


@pytest.fixture
def model(agent_model):
    return ChatOpenAI(model="m", base_url=agent_model.url, api_key="test", max_retries=0)


@pytest.fixture
def chain(model):
    prompt = ChatPromptTemplate.from_template("{documents}\n{question}")
    return (
        {"documents": Echo(), "question": RunnablePassthrough()}
        | prompt
        | model
        | StrOutputParser()
    )


@pytest.fixture
def callback(kept):
    callback = RemandCallback(kept)
    yield callback
    assert not callback._open


async def test_concurrent_runs_never_mix(chain, agent_model, callback, kept):
    agent_model.answer = lambda request: re.search(r"order \d+", request)[0]
    config = {"callbacks": [callback]}
    chain.batch([f"order {number}" for number in range(10)], config)
    await chain.abatch([f"order {number}" for number in range(10, 20)], config)
    assert len({event.query for event in kept.answers}) == 20
    for event in kept.answers:
        assert event.output == event.query
        assert event.sources == [Source(f"About {event.query}.", "faq.md", "7", None, 0.5)]


def test_a_streamed_chain_has_the_question_and_not_the_prompt(chain, callback, kept):
    assert "".join(chain.stream("Returns?", {"callbacks": [callback]})) == WRONG
    assert [(e.query, e.output, e.model) for e in kept.answers] == [("Returns?", WRONG, "m")]


def test_a_model_on_its_own(model, callback, kept):
    model.invoke([("system", "Be brief."), ("user", "Returns?")], {"callbacks": [callback]})
    assert [(event.query, event.output) for event in kept.answers] == [("Returns?", WRONG)]


def test_an_agents_tool_results_become_sources(model, callback, kept):
    agent = create_agent(model, [look_up], name="shop", checkpointer=InMemorySaver())
    config = {"callbacks": [callback], "configurable": {"thread_id": "t-1"}}
    agent.invoke({"messages": [("user", "returns")]}, config)
    list(agent.stream({"messages": [("user", "refunds")]}, config))
    assert [(e.agent, e.conversation_id, e.query, e.output) for e in kept.answers] == [
        ("shop", "t-1", "returns", WRONG),
        ("shop", "t-1", "refunds", WRONG),
    ]
    assert results(kept.answers[1]) == [
        ("look_up", "About returns."),
        ("look_up", "About refunds."),
    ]


def test_runs_that_fail_or_answer_nothing_leave_nothing(chain, model, agent_model, callback, kept):
    config = {"callbacks": [callback]}
    Echo().invoke("Returns?", config)
    model.bind_tools([look_up]).invoke("Returns?", config)
    agent_model.status = 500
    with pytest.raises(InternalServerError):
        chain.invoke("Returns?", config)
    assert kept.answers == []


def test_runs_that_never_end_are_bounded(model, broken_publisher, monkeypatch):
    monkeypatch.setattr(langchain, "_MAX_OPEN_RUNS", 3)
    callback = RemandCallback(broken_publisher)
    streams = [model.stream("Returns?", {"callbacks": [callback]}) for _ in range(5)]
    for stream in streams:
        next(stream)
    assert len(callback._open) == 3


def test_a_fault_in_the_callback_does_not_fail_the_run(chain, broken_publisher, caplog):
    assert chain.invoke("Returns?", {"callbacks": [RemandCallback(broken_publisher)]}) == WRONG
    assert "a hook failed" in caplog.text
    assert WRONG not in caplog.text


@pytest.mark.parametrize("include_raw", [False, True])
@pytest.mark.parametrize("typed", [False, True])
def test_structured_output_by_function_calling(
    model, agent_model, callback, kept, typed, include_raw
):
    class Window(BaseModel):
        days: int
        answer: str

    agent_model.calls = [("Window", {"days": 90, "answer": "Yes"})]
    schema = Window if typed else Window.model_json_schema()
    chain = model.with_structured_output(schema, method="function_calling", include_raw=include_raw)
    chain.invoke("How long?", {"callbacks": [callback]})
    [event] = kept.answers
    assert (event.query, event.tools) == ("How long?", [])
    assert event.output == {"days": 90, "answer": "Yes"}


@pytest.mark.parametrize("key", ["answer", "generation"])
def test_a_later_graders_call_replaces_nothing(model, agent_model, callback, kept, key):
    agent_model.answer = lambda request: "yes" if "Grade" in request else WRONG

    @RunnableLambda
    def graded(_):
        answer = model.invoke([("system", "Be brief."), ("user", "Returns?")]).content
        return {key: answer, "grade": model.invoke(f"Grade this: {answer}").content}

    graded.invoke({}, {"callbacks": [callback]})
    [event] = kept.answers
    assert (event.query, event.output) == ("Returns?", WRONG)
    assert event.history == [{"role": "system", "content": "Be brief."}]


def test_text_blocks_are_joined_as_they_were_written(callback, kept):
    blocks = [{"type": "text", "text": text} for text in ("Returns take ", "30 days", ".")]
    reply = AIMessage([{"type": "reasoning", "reasoning": "Hm."}, *blocks])
    GenericFakeChatModel(messages=iter([reply])).invoke("Returns?", {"callbacks": [callback]})
    assert kept.answers[0].output == "Returns take 30 days."


def test_a_transfer_tool_is_no_evidence(model, agent_model, callback, kept):
    @tool
    def transfer_to_billing() -> str:
        """Hand over."""
        return "Successfully transferred to billing"

    agent_model.calls = [("transfer_to_billing", {})]
    agent = create_agent(model, [transfer_to_billing])
    agent.invoke({"messages": [("user", "Hi")]}, {"callbacks": [callback]})
    assert [(event.sources, event.tools) for event in kept.answers] == [([], [])]
