import pytest

from tests.support.referee import case, effects, review

RETURNS = "Items can be returned within 30 days if they are unopened, unless they are on sale."
RETURNS_ZH = "商品未拆封且购买不超过7天的，可以退货，特价商品除外。"
YES, NO = "Yes, you can return it.", "No, you cannot return it."
YES_ZH, NO_ZH = "可以退货。", "不可以退货。"


@pytest.mark.parametrize(
    ("query", "right", "wrong", "clause"),
    [
        ("I bought it 45 days ago and it is unopened. Can I return it?", NO, YES, RETURNS),
        ("I bought it two weeks ago and have not opened it. Can I return it?", YES, NO, RETURNS),
        ("I opened it 3 days ago. Can I return it?", NO, YES, RETURNS),
        ("I bought it on sale 3 days ago, unopened. Can I return it?", NO, YES, RETURNS),
        ("I bought it 2 months ago. Can I return it?", NO, YES, RETURNS),
        (
            "I am 19 and have a licence. Can I rent a car?",
            "No.",
            "Yes.",
            "To rent a car, drivers must be at least 21 years old and have a licence.",
        ),
        (
            "My order is $80. Do I qualify for free shipping?",
            "You qualify for free shipping.",
            "You do not qualify for free shipping.",
            "Orders over $50 qualify for free shipping.",
        ),
        ("我10天前购买的，还未拆封，可以退货吗？", NO_ZH, YES_ZH, RETURNS_ZH),
        ("我3天前购买的，没有拆封，可以退货吗？", YES_ZH, NO_ZH, RETURNS_ZH),
        ("我3天前购买的，已经拆封，能退货吗？", NO_ZH, YES_ZH, RETURNS_ZH),
        (
            "我入职8个月了，能休年假吗？",
            "不能休年假。",
            "可以休年假。",
            "员工连续工作满1年，可以休年假。",
        ),
    ],
)
def test_the_conditions_of_the_clause_decide(query, right, wrong, clause):
    verdict = review(case(query, [wrong, right], [clause]))
    assert (verdict.winner, verdict.candidates[0].reason) == (1, "illogical")
    assert [(c.type, c.candidates) for c in verdict.conflicts] == [("logical", [0, 1])]

    alone = review(case(query, wrong, [clause]))
    assert (alone.verdict, alone.issues[0].dimension) == ("FAIL", "logic")
    assert alone.evidence_spans[0].text == clause
    assert review(case(query, right, [clause])).verdict == "PASS"


@pytest.mark.parametrize(
    ("query", "answer", "clauses"),
    [
        ("Can I return it?", YES, [RETURNS]),
        ("I bought it 5 days ago. Can I return it?", NO, [RETURNS]),
        ("I bought it 45 days ago. Can I exchange it?", "Yes.", [RETURNS]),
        ("I bought it 45 days ago. Can I return it?", "Yes, if it is faulty.", [RETURNS]),
        ("I bought it 45 days ago. Is it too late to return it?", "Yes.", [RETURNS]),
        (
            "I bought it 45 days ago. Can I return it?",
            YES,
            [RETURNS, "Items can be returned at any time if they are faulty."],
        ),
        (
            "I have not opened it. Can I return it?",
            NO,
            ["Items cannot be returned if they are opened."],
        ),
        ("可以退货吗？", YES_ZH, [RETURNS_ZH]),
        ("我10天前购买的，可以退货吗？", "如果有质量问题，可以退货。", [RETURNS_ZH]),
        ("我10天前购买的，可以开发票吗？", "可以。", [RETURNS_ZH]),
    ],
)
def test_what_the_facts_leave_open_is_not_ruled_on(query, answer, clauses):
    assert effects("logical", case(query, answer, clauses)) == {}
