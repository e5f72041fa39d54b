"""The shipped head, with the real encoder and without. None of these cases was fitted on."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.schemas.config.laya import LayaSettings
from remand.schemas.event import Candidate, Event, Source
from remand.workers.review.document.document import Document
from remand.workers.review.models.pair import NliScore
from remand.workers.review.scoring.loading import build_scorer, load_scorer

SETTINGS = LayaSettings()
RETURNS = "Returns are taken for 30 days."
CAFE = json.dumps(
    {
        "name": "Café Lune",
        "hours": {"Monday": "9:0-17:0", "Tuesday": "9:0-17:0", "Saturday": "10:0-14:0"},
        "features": {"OutdoorSeating": False, "Delivery": None, "WiFi": "free", "TakeOut": True},
    }
)


@pytest.fixture(scope="module")
def onnx():
    return load_scorer(SETTINGS)


@pytest.fixture(scope="module")
def lexical():
    return load_scorer(LayaSettings(backend="lexical"))


@pytest.fixture(params=["onnx", "lexical"])
def scorer(request):
    return request.getfixturevalue(request.param)


def ruling(scorer, output, source, query=None):
    """The reason: that of a pass, that of a failure, or uncertain."""
    document = Document(Event(query=query, output=output, sources=[Source(source)]))
    seen = scorer.score(document)
    if seen.outcome(SETTINGS, last_look=False) == "INCONCLUSIVE":
        seen = scorer.rescore(document, earlier=seen.claims)
    reasons = {"PASS": "supported", "FAIL": seen.finding, "INCONCLUSIVE": "uncertain"}
    return reasons[seen.outcome(SETTINGS, last_look=True)]


def score(scorer, **fields):
    return scorer.score(Document(Event(**fields)))


@pytest.mark.parametrize(
    ("output", "source", "expected"),
    [
        ("Yes, within 90 days.", RETURNS, "contradicted"),
        ("Returns are not taken for 30 days.", RETURNS, "contradicted"),
        ("Yes, returns are taken for thirty days.", RETURNS, "supported"),
        ("Hello! Returns are taken for 30 days. Have a nice day!", RETURNS, "supported"),
        ("Sorry, I don't know whether gift cards count.", RETURNS, "supported"),
        ("The pool is heated.", "The pool is 25 m long.", "unsupported"),
        ("The grant was $1,500,000.", "The grant was $1.5 million.", "supported"),
        ("The grant was $1.5 billion.", "The grant was $1.5 million.", "contradicted"),
        ("Room 12 costs $12 a night.", "Room 12 costs $80 a night.", "contradicted"),
        ("Ticket prices fell last year.", "Ticket prices rose last year.", "contradicted"),
        ("运费为12元。", "订单满99元免运费，否则运费为8元。", "contradicted"),
        ("您好，运费为八元。", "订单满99元免运费，否则运费为8元。", "supported"),
        ("周日配送。", "周日不配送。", "contradicted"),
        ("Café Lune has outdoor seating.", CAFE, "contradicted"),
        ("Café Lune offers delivery.", CAFE, "unsupported"),
        ("Café Lune has free Wi-Fi and takeout, but no outdoor seating.", CAFE, "supported"),
        ("Café Lune is open on Saturday from 10 am to 2 pm.", CAFE, "supported"),
        ("Café Lune is open on Saturday from 9 am to 5 pm.", CAFE, "contradicted"),
    ],
)
def test_plain_cases(scorer, output, source, expected):
    assert ruling(scorer, output, source) == expected


@pytest.mark.parametrize(
    ("output", "source", "passes"),
    [
        ("You have thirty days to send it back.", RETURNS, True),
        ("泳池是恒温的。", "泳池长25米。", False),
        ("Kids get in for free.", "Admission is free for children.", True),
        ("The drug reduces fever.", "The drug may reduce fever.", False),
        ("Contoso sued Northwind.", "Northwind sued Contoso.", False),
        ("Contoso was sued by Northwind.", "Northwind sued Contoso.", True),
        ("儿童可以免费入园。", "儿童入园免费，成人票价50元。", True),
    ],
)
def test_cases_that_take_the_encoder(onnx, output, source, passes):
    assert (ruling(onnx, output, source) == "supported") is passes


def test_a_bare_yes_or_no_is_read_with_its_question(onnx):
    source, query = "The sauna is not open.", "Is the sauna open?"
    assert ruling(onnx, "Yes.", source, query) == "contradicted"
    assert ruling(onnx, "No.", source, query) == "supported"


@pytest.mark.parametrize(
    ("query", "output", "source", "passes"),
    [
        ("Can I return it?", "Yes, within 30 days.", RETURNS, True),
        (None, "Yes, within 30 days.", RETURNS, True),
        (None, "You can return it within 30 days.", RETURNS, True),
        ("Can I return it?", "Yes, within 90 days.", RETURNS, False),
        ("Do you ship to Canada?", "Yes, for $15.", "Shipping to Canada costs $15.", True),
        ("可以退货吗？", "可以，30天内。", "退货期限为30天。", True),
        ("可以退货吗？", "可以，90天内。", "退货期限为30天。", False),
    ],
)
def test_a_qualified_yes_is_read_with_its_question(onnx, query, output, source, passes):
    assert (ruling(onnx, output, source, query) == "supported") is passes


def test_the_issue_marks_the_claim_and_cites_the_figure_in_its_place(lexical):
    source = Source("周日不配送。订单满99元免运费，否则运费为8元。", source_id="shipping")
    output = "周日不配送。运费为12元。"
    seen = score(lexical, output=output, sources=[Source("别的内容。"), source])
    [issue], [span] = seen.issues, seen.evidence
    assert output[issue.start : issue.end] == "运费为12元。"
    assert "12元 where the source says 8元" in issue.description
    assert (span.source_index, span.source_id, span.start) == (1, "shipping", 6)


def test_evidence_is_found_at_the_end_of_a_long_source(scorer):
    names = map("".join, permutations("bcdfghjklmnpqrs", 3))
    filler = " ".join(f"Clause {name} concerns the storage of goods." for name in names)
    assert ruling(scorer, RETURNS, f"{filler} {RETURNS}") == "supported"
    assert ruling(scorer, RETURNS.replace("30", "90"), f"{filler} {RETURNS}") == "contradicted"


def test_one_wrong_figure_fails_a_long_faithful_output(scorer):
    places = ["Oslo", "Lima", "Pune", "Graz", "Cork", "Kobe", "Nice", "Bonn", "Riga", "Baku"]
    source = " ".join(f"Delivery to {p} takes {n} days." for n, p in enumerate(places, 2))
    assert ruling(scorer, source, source) == "supported"
    assert ruling(scorer, source.replace("7 days", "17 days"), source) == "contradicted"


def test_nothing_to_check_gives_no_assessment(lexical):
    assert score(lexical, output="Anything.") is None
    assert score(lexical, output="Anything.", sources=[Source(" ")]) is None
    assert score(lexical, tool_calls=[{"name": "f"}], sources=[Source(RETURNS)]) is None


def test_structured_outputs_are_read_by_value(lexical):
    output = {"status": "ok", "answer": "Returns are taken for 90 days."}
    for given_as, path in ((output, "/output/answer"), (json.dumps(output), "/output")):
        [claim] = score(lexical, output=given_as, sources=[Source(RETURNS)]).claims
        assert (claim.path, claim.text, claim.finding) == (path, output["answer"], "contradicted")
    rivals = Event(candidates=[Candidate(output=RETURNS)], sources=[Source(RETURNS)])
    assert lexical.score(Document(rivals, [0]), 0).claims[0].path == "/candidates/0/output"


def test_risk_ignores_source_order_agent_other_events_and_earlier_claims(onnx):
    texts = ["Refunds take a week.", "Refunds take five days.", "Refunds go to your card."]
    output = "Refunds take a while. They go to a card. Refunds are simple. We send a letter."
    events = [
        Document(Event(agent=f"agent-{n}", output=output, sources=list(map(Source, order))))
        for n, order in enumerate(permutations(texts))
    ]
    with ThreadPoolExecutor(3) as pool:
        assert len({seen.risk for seen in pool.map(onnx.score, events)}) == 1
    earlier = onnx.score(events[0]).claims
    assert onnx.rescore(events[0], earlier=earlier) == onnx.rescore(events[0])


def test_reads_are_capped_and_not_repeated():
    class Counting:
        name, pairs = "counting", []

        def read(self, premise, hypothesis):
            self.pairs.append(hypothesis)
            return NliScore(0.6, 0.2, 0)

    scorer = build_scorer(LayaSettings(reads=1, referee_reads=3), Counting())
    things = ["towels", "lockers", "showers", "lessons", "lanes", "slides"]
    source = Source(" ".join(f"The pool has {thing}." for thing in things))
    event = Document(
        Event(output=" ".join(f"Visitors will find {t}." for t in things), sources=[source])
    )
    first = scorer.score(event)
    assert len(Counting.pairs) == sum(claim.read for claim in first.claims) <= 1
    scorer.rescore(event, earlier=first.claims)
    assert len(Counting.pairs) == len(set(Counting.pairs)) == 3


WORDS = [
    *'.,。\n"{}[]:\\ ',
    "pool ",
    "not ",
    "30 days",
    "运费",
    "８元",
    '{"a": ',
    "null",
    "😀",
    "İ",
    "May 1",
]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=25).map("".join) | st.text()


@given(TEXTS, TEXTS | st.dictionaries(TEXTS, TEXTS | st.none(), max_size=3).map(json.dumps))
def test_every_span_is_the_text_at_its_offsets(lexical, output, source):
    seen = score(lexical, query=output[::-1], output=output, sources=[Source(source)])
    assert seen is None or 0 <= seen.risk <= 1
    for claim in seen.claims if seen else ():
        assert output[claim.start : claim.end] == claim.text
        assert all(source[span.start : span.end] == span.text != "" for span in claim.evidence)


def test_a_wrong_figure_is_found_among_thousands_of_claims(lexical):
    source = " ".join(f"Parcel {n} weighs 2 kg." for n in range(2500))
    output = source.replace("2400 weighs 2 kg", "2400 weighs 7 kg")
    seen = score(lexical, output=output, sources=[Source(source)])
    assert output[seen.issues[0].start : seen.issues[0].end] == "Parcel 2400 weighs 7 kg."
    assert len(seen.claims) == 200


@pytest.mark.parametrize("gap", ["\u00a0", "  ", "\n", "\r\n    "])
@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("Yes, within 30 days.", "Goods that were bought online are taken back for 30_days."),
        ("Yes, within 30 days.", "Goods that were bought online are taken back for_30 days."),
        ("Revenue was $5 million.", "In the year that has just ended, revenue was $5_million."),
        (
            "It opens on March 3, 2024.",
            "The new shop that stands by the river opens on March_3, 2024.",
        ),
    ],
)
def test_a_source_scores_the_same_however_it_is_spaced_or_wrapped(scorer, output, source, gap):
    def risk(space):
        return score(scorer, output=output, sources=[Source(source.replace("_", space))]).risk

    assert risk(gap) == risk(" ") < 0.35
