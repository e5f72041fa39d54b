import pytest

from tests.support.referee import case, effects, review

SETTLED = [
    (
        "How long is the warranty?",
        "The warranty lasts 24 months.",
        "The warranty lasts 12 months.",
        "The warranty lasts two years.",
    ),
    (
        "Can I return it?",
        "Yes, within 30 days.",
        "Yes, within 90 days.",
        "Returns are taken for 30 days.",
    ),
    (
        "When was Acme founded?",
        "Acme was founded in 1987.",
        "It was founded in 1978.",
        "Acme was founded on 3 May 1987.",
    ),
    (
        "What is the capital of Australia?",
        "Canberra is the capital.",
        "The capital is Sydney.",
        "The capital of Australia is Canberra.",
    ),
    ("Who wrote Emma?", "Jane Austen", "Charlotte Brontë", "Jane Austen wrote Emma."),
    (
        "Is the pool heated?",
        "The pool is heated.",
        "The pool is not heated.",
        "The hotel's pool is heated.",
    ),
    ("保修期多久？", "保修期为24个月。", "保修期为12个月。", "本产品保修期为两年。"),
    (
        "澳大利亚的首都是哪里？",
        "澳大利亚的首都是堪培拉。",
        "澳大利亚的首都是悉尼。",
        "堪培拉是澳大利亚的首都。",
    ),
    ("周日配送吗？", "周日配送。", "周日不配送。", "本店周日照常配送。"),
]


@pytest.mark.parametrize(("query", "right", "wrong", "source"), SETTLED)
def test_the_sources_settle_different_values(query, right, wrong, source):
    event = case(query, [wrong, right], [source])
    assert effects("factual", event) == {0: "fails", 1: "clears"}
    verdict = review(event)
    assert (verdict.verdict, verdict.winner) == ("PASS", 1)
    assert verdict.candidates[0].reason == "contradicted"
    assert [(c.type, c.candidates) for c in verdict.conflicts] == [("factual", [0, 1])]


@pytest.mark.parametrize(("query", "right", "wrong", "_"), SETTLED)
def test_without_sources_nobody_wins_a_disputed_fact(query, right, wrong, _):
    verdict = review(case(query, [wrong, right]))
    assert (verdict.verdict, verdict.reason) == ("INCONCLUSIVE", "unresolved_conflict")
    assert verdict.winner is None


@pytest.mark.parametrize(
    ("query", "first", "second"),
    [
        (
            "How long is the warranty?",
            "The warranty lasts 24 months.",
            "The warranty lasts two years.",
        ),
        ("What did it cost?", "It cost $1.5 million.", "It cost $1,500,000."),
        ("How tall is it?", "The tower is about 300 m tall.", "The tower is 312 m tall."),
        ("What do the plans cost?", "The basic plan costs $10.", "The pro plan costs $20."),
        ("What is the dose?", "The dose for adults is 500 mg.", "The dose for children is 250 mg."),
        ("When was it founded?", "It was founded in 1987.", "It was founded on 3 May 1987."),
        ("Who wrote Emma?", "Jane Austen wrote it.", "Austen did."),
        ("How big is it?", "It has 3 floors.", "It has 12 rooms."),
        ("What should I do?", "1. Restart the router.", "2. Restart the router."),
        ("保修期多久？", "保修期为24个月。", "保修期为两年。"),
        ("套餐多少钱？", "基础版每月10元。", "专业版每月20元。"),
        ("花了多少钱？", "总共花了150万元。", "总共花了1,500,000元。"),
        ("这本书怎么样？", "这本书很有趣。", "这本书很精彩。"),
    ],
)
def test_near_misses_are_no_conflict(query, first, second):
    assert effects("factual", case(query, [first, second])) == {}


@pytest.mark.parametrize(
    ("answer", "source"),
    [
        ("Delivery takes 8 days.", "Delivery takes 3 days."),
        ("配送需要8天。", "配送需要3天。"),
    ],
)
def test_one_answer_against_its_source(answer, source):
    verdict = review(case("", answer, [source]), judge_all=True)
    assert verdict.verdict == "FAIL"
    assert [conflict.type for conflict in verdict.conflicts] == ["factual"]
    assert "3" in verdict.suggestion
    assert [span.text for span in verdict.evidence_spans] == [source]
