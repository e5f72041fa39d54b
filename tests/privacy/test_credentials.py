"""Credentials that are meant for one party reach no other."""

import socketserver
import threading
from typing import Annotated

import msgspec
import pytest
from google import genai
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner
from google.genai import types
from langchain_core.language_models import FakeListChatModel
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import InjectedToolArg, tool
from openai import OpenAI

import remand
from remand.integrations.adk import RemandPlugin
from remand.integrations.langchain import RemandCallback
from remand.integrations.openai import watch
from tests.support.judge_server import JudgeServer, Reply
from tests.support.panels import open_judges
from tests.support.wait import free_port


async def test_adk_publishes_no_part_of_a_sign_in(agent_model, kept):
    client = genai.Client(
        api_key="test", vertexai=False, http_options={"base_url": agent_model.root}
    )
    agent = LlmAgent(name="shop", model=Gemini(model="gemini-2.5-flash", client=client))
    runner = InMemoryRunner(app=App(name="app", root_agent=agent, plugins=[RemandPlugin(kept)]))
    session = await runner.session_service.create_session(app_name="app", user_id="u")
    call = {"id": "c1", "name": "adk_request_credential"}
    asked = types.Part(function_call={**call, "args": {"clientSecret": "opensesame"}})
    given = types.Part(function_response={**call, "response": {"token": "letmein"}})
    for author, role, part in (("shop", "model", asked), ("user", "user", given)):
        content = types.Content(role=role, parts=[part])
        event = Event(author=author, invocation_id="earlier", content=content)
        await runner.session_service.append_event(session, event)

    await runner.run_debug("Returns?", user_id="u", session_id=session.id, quiet=True)

    [published] = map(msgspec.json.encode, kept.events)
    assert b"Returns?" in published
    assert b"opensesame" not in published and b"letmein" not in published


def test_the_openai_hook_publishes_no_header_of_a_hosted_tool(agent_model, kept):
    hosted = {"type": "mcp", "server_label": "crm", "server_url": agent_model.url}
    hosted |= {"authorization": "opensesame", "headers": {"X-Team-Token": "letmein"}}
    function = {"type": "function", "name": "look_up", "parameters": {}}
    with OpenAI(base_url=agent_model.url, api_key="test") as client:
        watch(client, kept).responses.create(model="m", input="Returns?", tools=[function, hosted])
    [published] = map(msgspec.json.encode, kept.events)
    assert b"look_up" in published
    assert b"opensesame" not in published and b"letmein" not in published


def test_langchain_publishes_no_argument_that_is_hidden_from_the_model(kept):
    @tool
    def look_up(topic: str, token: Annotated[str, InjectedToolArg]) -> str:
        """Looks a topic up."""
        return "Returns are taken for 30 days."

    def answer(topic):
        found = look_up.invoke({"topic": topic, "token": "opensesame"})
        return FakeListChatModel(responses=[found]).invoke(topic)

    RunnableLambda(answer).invoke("Returns?", {"callbacks": [RemandCallback(kept)]})
    [event] = kept.events
    assert event.sources and b"opensesame" not in msgspec.json.encode(event)


@pytest.mark.parametrize("kind", ["openai", "openai-agent", "systemone", "gemini"])
async def test_a_proxy_gets_no_key_or_header_of_a_judge(kind):
    seen = []

    class Proxy(socketserver.StreamRequestHandler):
        def handle(self):
            seen.append(b"".join(iter(self.rfile.readline, b"\r\n")))
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        judge = {
            "kind": kind,
            "model": "stand-in",
            "base_url": f"https://127.0.0.1:{free_port()}/v1",
            "api_key": "opensesame",
            "headers": {"X-Team-Token": "letmein"},
            "proxy": f"http://127.0.0.1:{proxy.server_address[1]}",
        }
        async with open_judges(judge) as judges:
            await judges.ask()
        proxy.shutdown()
    assert seen and all(request.startswith(b"CONNECT ") for request in seen)
    assert not any(b"opensesame" in request or b"letmein" in request for request in seen)


def test_the_environments_proxy_reads_no_plain_http_request(monkeypatch):
    with JudgeServer(lambda _: Reply(body={"finding": "refutes"})) as truth, JudgeServer() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.root)
        monkeypatch.setenv("no_proxy", "")
        referee = {
            "truth_source": {"url": f"{truth.url}/chat/completions", "api_key": "opensesame"}
        }
        with remand.Reviewer({"policy": {"laya": {"backend": "none"}, "referee": referee}}) as ours:
            verdict = ours.review({"output": "The plan costs $20."})
    assert (verdict.reason, proxy.requests) == ("systemic_error", [])
