import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.schemas.config.input import InputSettings, Limits
from remand.schemas.errors import BadRecord, RemandError
from remand.schemas.event import Event, Source
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_events, read_labelled

RECORDS = [
    {"id": "007", "output": 'Yes; "30",\nor 90', "sources": ["退货"], "timestamp": "2026-05-13"},
    {"output": ""},
]
EVENTS = [
    Event(id="007", output='Yes; "30",\nor 90', sources=[Source("退货")], timestamp="2026-05-13"),
    Event(id="row-2", output=""),
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
TABLE = 'id,output,sources,timestamp\n007,"Yes; ""30"",\nor 90",退货,2026-05-13\nrow-2,,,\n'
FORMS = {
    "events.jsonl": LINES,
    "gaps.jsonl": "\n" + LINES.replace("}\n", "}\n \n").rstrip(),
    "lines.json": LINES,
    "array.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2),
    "objects.txt": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "plain.csv": TABLE,
    "export.txt": (
        "Output review, May;;;\n;;;\n ID ;Output;Source Contexts;TIMESTAMP;\n"
        '007;"Yes; ""30"",\nor 90";"[""退货""]";13.05.2026;\n;;;\n\nrow-2;;;\nTotal;;2;\n'
    ),
    "tabs.tsv": (
        'id\toutput\tsources\ttimestamp\n007\t"Yes; ""30"",\nor 90"\t退货\t5/13/26\nrow-2\t\n'
    ),
}


def results(path, reader=None):
    return [
        (row.place, result.cause) if isinstance(result, BadRecord) else result
        for row, result in read_events(path, reader or EventReader())
    ]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_the_same_however_it_was_saved(write, monkeypatch, name):
    text = FORMS[name]
    windows = text.replace("\n", "\r\n")
    for data in (text.encode(), windows.encode("utf-8-sig"), windows.encode("utf-16")):
        assert results(write(name, data)) == EVENTS
        assert results(write(f"{name}.gz", gzip.compress(data))) == EVENTS
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        assert results("-") == EVENTS


def test_a_bad_record_is_named_and_the_rest_go_on(write):
    path = write("a.jsonl", b'[1]\n{"output": "\xff"}\n\n{"output"\n{"output": "a"}\n')
    assert results(path) == [
        ("line 1", "not_an_object"),
        ("line 2", "not_utf8"),
        ("line 4", "invalid_json"),
        Event(id="row-4", output="a"),
    ]
    path = write(
        "a.csv", b'id,output,tools\n1,a,[oops\n2,a,,b\n3,caf\xe9\n4,a\nTotal: 4\n5,"open\n'
    )
    assert results(path) == [
        ("line 2", "invalid_json"),
        ("line 3", "invalid_row"),
        ("line 4", "not_utf8"),
        Event(id="4", output="a"),
        ("line 6", "nothing_to_review"),
        ("line 7", "invalid_row"),
    ]


@pytest.mark.parametrize("ending", [",\n", ',\n{"output": "cut'])
def test_an_array_that_was_cut_short_says_so(write, ending):
    first, second = results(write("a.json", '[\n{"output": "a"}' + ending))
    assert (first.output, second[1]) == ("a", "invalid_json")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question,answer\nWhy?,So.\n", "input.fields"),
        ("a.csv", "output,Output\na,b\n", "two columns are named `output`"),
        ("a.xlsx", b"PK\x03\x04", "save it as CSV"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-12], "ended before"),
    ],
    ids=range(4),
)
def test_a_file_that_cannot_be_read_says_why(write, name, content, message):
    with pytest.raises(RemandError, match=message):
        results(write(name, content))


def test_missing_and_empty_files(write, tmp_path):
    assert results(write("empty.csv", "")) == results(write("empty.json", "[]")) == []
    with pytest.raises(RemandError, match="No such file"):
        results(tmp_path / "absent.jsonl")


def test_mapped_and_metadata_columns(write):
    reader = EventReader(InputSettings(fields={"output": "bot_reply"}))
    path = write("a.csv", "Bot Reply,metadata.tier\nHello,gold\n")
    assert results(path, reader) == [Event(id="row-1", output="Hello", metadata={"tier": "gold"})]


def test_labels(write):
    spans = '"[{""start"": 0, ""end"": 1}]"'
    path = write("a.csv", f"output,Label,Group,label_spans\na,fail,7,{spans}\nb, Pass ,,\n")
    found = [labelled[1:] for labelled in read_labelled(path, EventReader())]
    assert found == [("FAIL", "7", [(0, 1)]), ("PASS", "row-2", [])]
    with pytest.raises(RemandError, match="line 2: `label` must be PASS or FAIL"):
        list(read_labelled(write("b.csv", "output,label\na,1\n"), EventReader()))


@given(st.lists(st.text('a字,;|\t"\n[{ ', max_size=8), max_size=4), st.sampled_from(",;\t|"))
def test_any_text_survives_a_spreadsheet(tmp_path_factory, outputs, separator):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [["id", "output"], *enumerate(f"<{output}>" for output in outputs)]
        csv.writer(file, delimiter=separator).writerows(rows)
    assert [event.output[1:-1] for event in results(path)] == outputs


@pytest.mark.parametrize("name", ["events.jsonl", "events.csv", "events.json"])
@pytest.mark.parametrize("length", [150, 185, 186, 187, 5000])
@pytest.mark.parametrize("before", [0, 30])
def test_a_line_far_past_the_limit_costs_only_its_own_record(tmp_path, name, length, before):
    outputs = [*["first"] * before, "x" * length, "last"]
    events = [json.dumps({"output": output}) for output in outputs]
    texts = {"jsonl": "\n".join(events), "json": f"[{','.join(events)}]"}
    (path := tmp_path / name).write_text(texts.get(name[7:], "\n".join(["output", *outputs])))
    read = [event for _, event in read_events(path, EventReader(limits=Limits(event_bytes=100)))]
    assert [getattr(event, "output", None) for event in read] == [*outputs[:-2], None, "last"]
    assert read[-2].cause == "oversized" and "limits.event_bytes" in str(read[-2])
