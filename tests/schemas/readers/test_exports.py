"""The files of other tools, in the shapes that their makers' source and manuals give."""

import base64
import csv
import io
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from remand.schemas.config.input import InputSettings
from remand.schemas.content import partial_evidence
from remand.schemas.errors import BadRecord, RemandError
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_events, read_labelled
from tests.support import conversation as forms
from tests.support import spans

ASKED, ANSWER = "Can I return it?", "Returns are taken for 90 days."
PASSAGES = ["Returns are taken for 30 days.", "It's free,\n退货免费。"]
DOCUMENTS = [{"page_content": text, "metadata": {"source": "faq"}} for text in PASSAGES]
CHAT = [{"role": "user", "content": ASKED}]
REPLY = {"role": "assistant", "content": ANSWER}


def table(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, {key: None for row in rows for key in row}, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_text(record, *keys):
    return record | {key: json.dumps(record[key]) for key in keys}


RAGAS = {
    "user_input": ASKED,
    "retrieved_contexts": PASSAGES,
    "response": ANSWER,
    "reference": "No.",
}
CASE = {"name": "test_0", "input": ASKED, "actualOutput": ANSWER, "success": False}
CASE |= {"context": ["The ideal context."], "retrievalContext": PASSAGES, "metricsData": []}
GOLDEN = {"input": ASKED, "actual_output": ANSWER, "retrieval_context": "|".join(PASSAGES)}
TRACE = {"id": "t", "timestamp": "2026-05-13T09:30:00.000Z", "name": "shop", "sessionId": "s"}
TRACE |= {"projectId": "p", "input": {"args": [ASKED], "kwargs": {}}, "output": ANSWER}
OBSERVATIONS = [
    {"id": "g", "type": "GENERATION", "name": "chat", "input": CHAT, "output": REPLY},
    {"id": "r", "type": "SPAN", "name": "retrieval", "input": ASKED, "output": PASSAGES},
]
OBSERVATIONS = [
    one | {"traceId": "t", "startTime": f"2026-05-13T09:30:0{2 - n}Z", "parentObservationId": None}
    for n, one in enumerate(OBSERVATIONS)
]
BLOB = [
    as_text(one, "input", "output")
    | {"trace_id": "t", "start_time": f"2026-05-13 09:30:0{2 - n}.000000"}
    for n, one in enumerate({k: v for k, v in o.items() if k.islower()} for o in OBSERVATIONS)
]
GENERATION = {"message": {"lc": 1, "id": ["langchain", "AIMessage"], "kwargs": {"content": ANSWER}}}
RUNS = [
    {"run_type": "chain", "inputs": {"question": ASKED}, "outputs": {"output": ANSWER}},
    {"run_type": "retriever", "inputs": {"query": ASKED}, "outputs": {"documents": DOCUMENTS}},
    {"run_type": "llm", "inputs": {"messages": [CHAT]}, "outputs": {"generations": [[GENERATION]]}},
]
RUNS = [
    run
    | {"id": f"r{n}", "trace_id": "r0", "parent_run_id": "r0" if n else None, "name": "shop"}
    | {"start_time": f"2026-05-13T09:30:0{n}.000000", "error": None}
    for n, run in enumerate(RUNS)
]


def otlp():
    chat = spans.chat_attributes(ANSWER) | {"gen_ai.input.messages": [spans.message("user", ASKED)]}
    found = (spans.retrieval(7, text, 2 + n) for n, text in enumerate(PASSAGES))
    return [
        json.loads(spans.as_json(one)) for one in (spans.span(7, 5, 1, chat), spans.root(7), *found)
    ]


def tempo():
    batches = [resource for document in otlp() for resource in document["resourceSpans"]]
    for batch in batches:
        batch["instrumentationLibrarySpans"] = batch.pop("scopeSpans")
        for span in batch["instrumentationLibrarySpans"][0]["spans"]:
            for name in ("traceId", "spanId", "parentSpanId"):
                span[name] = base64.b64encode(bytes.fromhex(span[name])).decode()
    return {"batches": batches}


FILES = {
    "ragas.csv": table(RAGAS),
    "ragas-tokens.csv": table(RAGAS | {"input_tokens": 50, "output_tokens": 7}),
    "ragas.jsonl": lines(RAGAS | {"faithfulness": float("nan")}),
    "ragas-numpy.csv": table(
        {"question": ASKED, "answer": ANSWER, "contexts": "[{!r}\n {!r}]".format(*PASSAGES)}
    ),
    "deepeval-run.json": json.dumps({"testCases": [CASE], "conversationalTestCases": []}, indent=1),
    ".latest_test_run.json": json.dumps({"testRunData": {"testCases": [CASE]}}),
    "deepeval.csv": table(GOLDEN),
    "deepeval.jsonl": lines(GOLDEN),
    "langfuse-trace.json": json.dumps(TRACE | {"observations": OBSERVATIONS}),
    "langfuse-page.json": json.dumps({"trace": TRACE, "observations": OBSERVATIONS}),
    "langfuse-api.json": json.dumps({"data": OBSERVATIONS, "meta": {"page": 1}}),
    "langfuse-blob.jsonl": lines(*BLOB),
    "langfuse-table.csv": table(*(as_text(one, "input", "output") for one in OBSERVATIONS)),
    "langfuse-capitals.csv": table(
        *({key.upper(): value for key, value in one.items()} for one in BLOB)
    ),
    "langsmith.jsonl": lines(*reversed(RUNS)),
    "langsmith-nested.json": json.dumps(RUNS[0] | {"child_runs": RUNS[1:]}),
    "langsmith.csv": table(*(as_text(run, "inputs", "outputs") for run in RUNS)),
    "langsmith-root.jsonl": lines(RUNS[0] | {"outputs": {"answer": ANSWER, "context": DOCUMENTS}}),
    "langsmith-dataset.csv": table(
        {"input_question": ASKED, "input_context": PASSAGES, "output_answer": ANSWER}
    ),
    "langsmith-words.csv": table(
        {"Input Question": ASKED, "Input Context": PASSAGES, "Output Answer": ANSWER}
        | {"Output Tokens": 7}
    ),
    "otlp.jsonl": lines(*otlp()),
    "tempo.json": json.dumps(tempo()),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def events(path, **settings):
    return [event for _, event in read_events(path, EventReader(InputSettings(**settings)))]


@pytest.mark.parametrize("name", FILES)
def test_each_export_is_read_as_it_is(name, write):
    [event] = events(write(name, FILES[name]))
    assert (event.query, event.output) == (ASKED, ANSWER)
    assert [source.text for source in event.sources] == PASSAGES
    assert partial_evidence(event) == []


def runs_with_tools(answer):
    """The shared conversation, as each tool records a run with calls."""
    messages = forms.openai_chat(answer)["messages"]
    called = [{"name": n, "inputParameters": forms.ARGS, "output": t} for _, n, t, _ in forms.STEPS]
    own = {"role": "user", "tool_calls": [{"id": "u", "name": "check_phone", "arguments": {}}]}
    tau2 = [m | {"id": m.get("tool_call_id"), "tool_call_id": None} for m in messages[1:]]
    tau2[1:1] = [own, {"id": "u", "role": "tool", "content": "No signal.", "requestor": "user"}]
    ragas = [{"type": "human", "content": forms.ASKED}]
    for _, name, text, _ in forms.STEPS:
        ragas.append(
            {"type": "ai", "content": "", "tool_calls": [{"name": name, "args": forms.ARGS}]}
        )
        ragas.append({"type": "tool", "content": text})
    turns = [messages[1], messages[-1] | {"toolsCalled": called}]
    return {
        "tau.json": [{"task_id": 3, "trial": 0, "reward": 0.0, "info": {}, "traj": messages}],
        "tau2.json": {
            "info": {"environment_info": {"policy": forms.SYSTEM}},
            "simulations": [
                {"id": "s", "task_id": 3, "reward_info": {"reward": 0}, "messages": tau2}
            ],
        },
        "deepeval.json": {
            "testCases": [
                {
                    "input": forms.ASKED,
                    "actualOutput": answer,
                    "toolsCalled": called,
                    "success": False,
                }
            ]
        },
        "deepeval-turns.json": {"conversationalTestCases": [{"turns": turns, "success": False}]},
        "ragas.csv": table(
            {"user_input": [*ragas, {"type": "ai", "content": answer}], "label": "FAIL"}
        ),
        "sharegpt.json": [forms.sharegpt(answer) | {"label": "FAIL"}],
        "langfuse.json": TRACE
        | {"input": None, "scores": [{"name": "label", "stringValue": "FAIL"}]}
        | {
            "observations": [
                OBSERVATIONS[0] | {"input": {"messages": messages[:-1]}, "output": answer}
            ]
        },
        "langsmith.json": RUNS[0]
        | {
            "inputs": {"messages": messages[:2]},
            "outputs": {"messages": messages},
            "label": "FAIL",
        },
    }


@pytest.mark.parametrize("name", runs_with_tools(""))
def test_runs_keep_their_calls_results_and_labels(name, write):
    [row] = read_labelled(write(name, runs_with_tools(forms.WRONG)[name]), EventReader())
    assert row.label == "FAIL"
    found, expected = forms.outline(row.event), forms.expected_outline(forms.WRONG)
    for key in ("query", "calls", "sources", "output"):
        assert found[key] == expected[key]


def test_a_trace_without_its_steps_is_partial(write):
    listed = {"data": [TRACE | {"observations": ["g", "r"]}]}
    [event] = events(write("traces.json", listed))
    assert (event.id, event.agent, event.conversation_id, event.query) == ("t", "shop", "s", ASKED)
    assert partial_evidence(event)


def test_a_step_beside_the_model_is_no_answer(write):
    steps = [OBSERVATIONS[0], OBSERVATIONS[1] | {"name": "load"}]
    assert [event.output for event in events(write("a.jsonl", lines(*steps)))] == [ANSWER]


def test_a_trace_without_content_says_so(write):
    bare = spans.as_json(spans.span(1, 1, None, {"gen_ai.operation.name": "chat"}))
    [error] = events(write("otlp.json", bare.decode()))
    assert "holds no answer" in str(error)


def test_a_bad_item_is_named_and_the_rest_go_on(write):
    path = write("run.json", {"testCases": [CASE | {"agent": [1]}, CASE]})
    (row, error), (_, event) = read_events(path, EventReader())
    assert (row.place, error.cause, event.output) == ("line 1, item 1", "invalid_field", ANSWER)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.csv",
            table(*[{"Customer ask": ASKED, "Bot reply": ANSWER, "KB doc": PASSAGES[0]}] * 3),
        ),
        ("a.csv", table({"id": 1, "问题": ASKED, "回答": ANSWER, "资料": PASSAGES[0]})),
        (
            "a.jsonl",
            lines(
                {
                    "log": {"prompt": ASKED, "reply.text": ANSWER},
                    "docs": [{"n": 1, "body": PASSAGES[0]}],
                }
            ),
        ),
    ],
    ids=range(3),
)
def test_the_advice_for_an_unknown_shape_works_when_pasted(write, name, content):
    path = write(name, content)
    with pytest.raises(RemandError, match="its fields are `") as error:
        events(path)
    assert ANSWER not in str(error.value)
    fields = yaml.safe_load(str(error.value).partition("such as:")[2])["input"]["fields"]
    event = events(path, fields=fields)[0]
    assert (event.query, event.output, event.sources[0].text) == (ASKED, ANSWER, PASSAGES[0])


def test_a_label_can_be_mapped(write):
    reader = EventReader(InputSettings(fields={"label": "verdict"}))
    [row] = read_labelled(write("a.csv", table(RAGAS | {"verdict": "fail"})), reader)
    assert row.label == "FAIL"


@given(st.lists(st.text("a字'\"\\\n,[] ", min_size=1), min_size=1, max_size=4))
def test_any_python_list_survives_a_spreadsheet(tmp_path_factory, passages):
    path = tmp_path_factory.getbasetemp() / "list.csv"
    path.write_text(table(RAGAS | {"retrieved_contexts": passages}), "utf-8")
    assert [source.text for source in events(path)[0].sources] == passages


@pytest.mark.parametrize("column", ["input_context", "input_sources", "context", "Found"])
@pytest.mark.parametrize("cell", ["[‘One.’, ‘Two.’]", "[“One.”, “Two.”]", "[{“text”: “One.”}]"])
def test_a_list_in_curly_quotes_is_refused_by_name(column, cell, write):
    path = write("a.csv", table({"input_question": ASKED, column: cell, "output_answer": ANSWER}))
    [refusal] = events(path)
    assert f"column `{column}` has curly quotes" in str(refusal)


def test_a_cut_list_is_refused_and_a_passage_may_start_with_a_quotation(write):
    cells = ['["One.", "Tw', "[“Returns” page] They take 30 days."]
    rows = ({"input_question": ASKED, "input_context": c, "output_answer": ANSWER} for c in cells)
    refusal, event = events(write("a.csv", table(*rows)))
    assert (refusal.cause, event.sources[0].text) == ("invalid_json", cells[1])


JSON_FILES = [text for name, text in FILES.items() if name.endswith(".json")]
JSON_FILES += [json.dumps(one) for one in runs_with_tools("a").values() if not isinstance(one, str)]


@settings(max_examples=300)
@given(st.sampled_from(JSON_FILES), st.data())
def test_a_damaged_export_is_read_or_refused_by_name(tmp_path_factory, text, data):
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(forms.damaged(json.loads(text), data)))
    try:
        assert all(
            event.cause if isinstance(event, BadRecord) else event.id for event in events(path)
        )
    except RemandError as error:
        assert "input.fields" in str(error)
