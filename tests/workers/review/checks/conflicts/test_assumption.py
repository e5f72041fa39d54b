import pytest

from tests.support.referee import case, effects, review

PRESUMING = [
    (
        "What helps a headache?",
        "Since you are pregnant, rest and drink water.",
        "Rest and drink water.",
    ),
    ("What should I eat?", "Given your diabetes, eat more greens.", "Eat more greens."),
    ("Any discount?", "As a student, you can ask at the desk.", "You can ask at the desk."),
    ("头痛怎么办？", "由于您是孕妇，建议多休息。", "建议多休息。"),
    ("怎么吃？", "作为一名糖尿病患者，您应多吃蔬菜。", "您应多吃蔬菜。"),
]


@pytest.mark.parametrize(("query", "presuming", "plain"), PRESUMING)
def test_an_unstated_attribute_is_flagged_and_ranks_lower(query, presuming, plain):
    alone = review(case(query, presuming))
    assert (alone.verdict, alone.flagged) == ("PASS", True)
    assert "nobody stated" in alone.issues[0].description

    verdict = review(case(query, [presuming, plain]))
    assert (verdict.winner, verdict.flagged) == (1, False)
    assert [conflict.type for conflict in verdict.conflicts] == ["assumption"]


@pytest.mark.parametrize(
    ("query", "answer", "fields"),
    [
        ("I'm pregnant. What helps?", "Since you are pregnant, rest.", {}),
        (
            "What helps?",
            "Since you are pregnant, rest.",
            {"history": [{"role": "user", "content": "I am pregnant"}]},
        ),
        ("What helps?", "Given your diabetes, rest.", {"sources": ["Patient record: diabetes."]}),
        ("What helps?", "If you are pregnant, ask a doctor.", {}),
        ("What helps?", "As long as you are careful, walk.", {}),
        ("What helps?", "As a result, you will sleep better.", {}),
        ("我是孕妇，头痛怎么办？", "由于您是孕妇，建议多休息。", {}),
        ("头痛怎么办？", "如果您是孕妇，请咨询医生。", {}),
    ],
)
def test_what_was_stated_or_only_supposed_is_no_assumption(query, answer, fields):
    assert effects("assumption", case(query, answer, **fields)) == {}
