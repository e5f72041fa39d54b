import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from jsonpointer import resolve_pointer

from remand.workers.review.reviewer import Reviewer
from tests.support.judge_server import JudgeServer, Reply
from tests.support.referee import case, review, settings

POLICY = "Returns are taken for 30 days."
TABLES = {
    "glossary": [{"term": "refund", "synonyms": ["money back"]}],
    "safety_bounds": [{"terms": ["paracetamol", "对乙酰氨基酚"], "max": "4 g", "per": "day"}],
}
SENTENCES = [
    POLICY,
    "Returns are taken for 60 days.",
    "Returns are not taken.",
    "Items can be returned within 30 days if they are unopened.",
    "Yes, you can return it.",
    "No.",
    "You get a refund.",
    "You get your money back.",
    "Since you are a student, shipping is free.",
    "Take 2 g of paracetamol every 6 hours.",
    "See the 2019 edition.",
    "See the 2024 edition.",
    "退货期限为30天。",
    "退货期限为七天。",
    "对乙酰氨基酚每天3克。",
    "It opens at 9:30 on 3 May.",
]
texts = st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=3).map(" ".join)
dates = st.sampled_from([None, "2023-01-01", "2026-05-01"])
sources = st.lists(st.fixed_dictionaries({"text": texts, "timestamp": dates}), max_size=3)
queries = st.sampled_from(
    ["I bought it 45 days ago. Can I return it?", "退货期限是多久？", "What?"]
)


@pytest.fixture(scope="module")
def reviewer():
    with Reviewer(settings(TABLES)) as opened:
        yield opened


def ruling(verdict, answers):
    """The verdict, with each rival named by its text and not its place."""
    return (
        (verdict.verdict, verdict.reason, verdict.risk, verdict.confidence_score),
        None if verdict.winner is None else answers[verdict.winner],
        {
            a: (c.verdict, c.reason, c.risk)
            for a, c in zip(answers, verdict.candidates, strict=True)
        },
        [(c.type, sorted(answers[n] for n in c.candidates)) for c in verdict.conflicts],
    )


@hypothesis_settings(max_examples=100)
@given(queries, st.lists(texts, min_size=2, max_size=4, unique=True), sources, st.data())
def test_order_never_changes_the_ruling(reviewer, query, answers, given_sources, data):
    other_answers = data.draw(st.permutations(answers))
    other_sources = data.draw(st.permutations(given_sources))
    first = reviewer.review(case(query, answers, given_sources))
    second = reviewer.review(case(query, other_answers, other_sources))
    assert ruling(first, answers) == ruling(second, other_answers)


noise = st.lists(st.sampled_from([*" ".join(SENTENCES).split(), *"\n#-，。İ😀%$"]), max_size=25)
noisy = noise.map(" ".join).filter(str.strip)


@hypothesis_settings(max_examples=100)
@given(noisy, st.lists(noisy, min_size=1, max_size=3), st.lists(noisy, max_size=3))
def test_every_span_is_real(reviewer, query, answers, passages):
    dated = [{"text": text, "timestamp": f"202{n}-01-01"} for n, text in enumerate(passages)]
    event = case(query, answers, dated)
    verdict = reviewer.review(event)
    for span in verdict.evidence_spans:
        assert span.text == passages[span.source_index][span.start : span.end] != ""
    for issue in verdict.issues:
        if issue.start is not None:
            assert resolve_pointer(event, issue.path)[issue.start : issue.end].strip()


def test_a_rival_that_a_rule_rejects_keeps_that_verdict():
    verdict = review(case("Returns?", [" ", POLICY], [POLICY]))
    rejected, winner = verdict.candidates
    assert (rejected.verdict, rejected.reason, rejected.risk) == ("FAIL", "rule", None)
    assert rejected.triggered_rules and not verdict.triggered_rules
    assert (verdict.winner, verdict.risk, verdict.issues) == (1, winner.risk, [])


def test_where_all_fail_none_wins():
    rivals = ["Returns are taken for 90 days.", "Returns are taken for 10 days."]
    verdict = review(case("Returns?", rivals, [POLICY]))
    assert (verdict.verdict, verdict.winner) == ("FAIL", None)
    assert verdict.issues[0].path.startswith("/candidates/")


def test_agreement_moves_confidence():
    agreed = review(case("Say hello.", ["Hello to you.", "Hello to you!", "Hello."]))
    apart = review(case("Speak.", ["Rain falls softly.", "Buy cheap shoes.", "Cats purr loudly."]))
    assert (agreed.confidence_score, apart.confidence_score) == (0.45, 0.15)


@pytest.mark.parametrize("rivals", [["It is blue.", "It is red."], ["It is red.", "It is blue."]])
def test_judges_hear_each_rival_alone(rivals):
    with JudgeServer(lambda r: r.fails() if "red" in r.output else r.passes()) as judge:
        verdict = review(case("What colour is the sky?", rivals), {"judges": [judge.judge()]})
    assert (rivals[verdict.winner], verdict.cost.calls) == ("It is blue.", 2)
    assert not any("red." in str(r.case) and "blue" in str(r.case) for r in judge.requests)


def test_a_fault_on_one_rival_is_not_taken_for_its_failure():
    with JudgeServer(lambda r: r.fails() if "red" in r.output else Reply(status=503)) as judge:
        referee = {"judges": [judge.judge()], "attempts": 1}
        verdict = review(case("Colour?", ["It is red.", "It is blue."]), referee)
    assert [rival.verdict for rival in verdict.candidates] == ["FAIL", "INCONCLUSIVE"]
    assert (verdict.verdict, verdict.winner) == ("INCONCLUSIVE", None)
