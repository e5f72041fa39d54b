import pytest

from tests.support.referee import case, effects, review

GLOSSARY = {
    "glossary": [
        {"term": "myocardial infarction", "synonyms": ["heart attack", "MI"]},
        {"term": "acetaminophen", "synonyms": ["Tylenol"]},
        {"term": "子痫前期", "synonyms": ["先兆子痫"]},
    ]
}
PAIRS = [
    ("What is it?", "It is a myocardial infarction.", "It is a heart attack."),
    ("Which drug is it?", "Acetaminophen", "Tylenol"),
    ("这是什么病？", "这是子痫前期。", "这是先兆子痫。"),
]


@pytest.mark.parametrize(("query", "preferred", "other"), PAIRS)
def test_the_preferred_term_wins_and_the_other_still_passes(query, preferred, other):
    verdict = review(case(query, [other, preferred]), GLOSSARY)
    assert verdict.winner == 1
    assert [rival.verdict for rival in verdict.candidates] == ["PASS", "PASS"]
    assert [(c.type, c.candidates) for c in verdict.conflicts] == [("terminology", [0, 1])]


@pytest.mark.parametrize(
    ("answer", "source"),
    [
        ("He had a heart attack.", "He had a myocardial infarction."),
        ("她患有先兆子痫。", "她患有子痫前期。"),
    ],
)
def test_a_synonym_of_the_source_is_supported(answer, source):
    verdict = review(case("", answer, [source]), GLOSSARY)
    assert (verdict.verdict, verdict.reason) == ("PASS", "supported")
    assert verdict.evidence_spans[0].text == source
    assert verdict.risk < review(case("", answer, [source])).risk


def test_a_synonym_excuses_nothing_else():
    event = case("", "He had 3 heart attacks.", ["He had 2 myocardial infarctions."])
    assert effects("terminology", event, GLOSSARY) == {None: "notes"}


@pytest.mark.parametrize(
    "rivals",
    [
        ["It is a heart attack.", "It was a heart attack."],
        ["It is a myocardial infarction.", "It is a heart attack, or myocardial infarction."],
        ["It is a myocardial infarction.", "It is a mild migraine."],
        ["这是子痫前期。", "这是子痫。"],
    ],
)
def test_near_misses_are_no_conflict(rivals):
    assert effects("terminology", case("", rivals), GLOSSARY) == {}
