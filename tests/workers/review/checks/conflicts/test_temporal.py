import pytest

from tests.support.referee import case, effects, review

ENGLISH = ("How long do returns take?", "Returns are accepted within {} days.")
CHINESE = ("退货期限是多久？", "退货期限为{}天。")
LANGUAGES = pytest.mark.parametrize(("query", "sentence"), [ENGLISH, CHINESE])


def sources(sentence, old="2023-01-01", new="2026-05-01"):
    return [
        {"source_id": "old", "text": sentence.format(30), "timestamp": old},
        {"source_id": "new", "text": sentence.format(60), "timestamp": new},
    ]


@LANGUAGES
def test_an_answer_from_the_outdated_source_fails(query, sentence):
    verdict = review(case(query, sentence.format(30), sources(sentence)))
    assert (verdict.verdict, verdict.reason, verdict.tier) == ("FAIL", "outdated", "referee")
    assert verdict.evidence_spans[0].source_id == "new"
    assert [conflict.type for conflict in verdict.conflicts] == ["temporal"]


@LANGUAGES
def test_the_rival_from_the_newest_source_wins(query, sentence):
    verdict = review(case(query, [sentence.format(30), sentence.format(60)], sources(sentence)))
    assert verdict.winner == 1
    assert [(c.type, c.candidates) for c in verdict.conflicts] == [("temporal", [0, 1])]


@LANGUAGES
def test_a_source_from_after_the_event_is_not_yet_in_force(query, sentence):
    rivals = [sentence.format(30), sentence.format(60)]
    event = case(query, rivals, sources(sentence), timestamp="2025-06-01T12:00:00Z")
    assert review(event).winner == 0


@LANGUAGES
def test_missing_dates_lower_confidence_and_fail_nothing(query, sentence):
    undated = case(query, sentence.format(30), sources(sentence, old=None, new="2026-05-01"))
    assert effects("temporal", undated) == {None: "notes"}
    verdict = review(undated, judge_all=True)
    assert verdict.verdict == "PASS"
    assert verdict.confidence_score == pytest.approx((1 - verdict.risk) * 0.7 * 0.9, abs=1e-3)


def test_a_ban_that_was_lifted():
    given = [
        {"text": "Pets are not allowed in the rooms.", "timestamp": "2021-03-01"},
        {"text": "Pets are allowed in the rooms.", "timestamp": "2025-01-01"},
    ]
    event = case("Pets?", [source["text"] for source in given], given)
    assert review(event).winner == 1


@pytest.mark.parametrize(
    ("query", "answer", "old", "new"),
    [
        ("Returns?", "Returns take 30 days.", "Returns take 30 days.", "Returns take thirty days."),
        ("Returns?", "Returns take 30 days.", "Returns take 30 days.", "Delivery takes 5 days."),
        (
            "Price?",
            "The basic plan costs $10.",
            "The basic plan costs $10.",
            "The pro plan costs $20.",
        ),
        (
            "How long were returns in 2023?",
            "Returns took 30 days.",
            "Returns take 30 days.",
            "Returns take 60 days.",
        ),
        ("退货？", "退货期限为30天。", "退货期限为30天。", "配送期限为5天。"),
        ("以前的退货期限是多久？", "退货期限为30天。", "退货期限为30天。", "退货期限为60天。"),
    ],
)
def test_near_misses_are_not_outdated(query, answer, old, new):
    given = [{"text": old, "timestamp": "2023-01-01"}, {"text": new, "timestamp": "2026-05-01"}]
    assert effects("temporal", case(query, answer, given)) == {}


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (
            "The 2013 ACOG guideline sets the dose at 60 mg.",
            "The 2020 ACOG guideline sets the dose at 81 mg.",
        ),
        ("根据2015年版指南，剂量为60毫克。", "根据2020年版指南，剂量为81毫克。"),
        ("See the 4th edition of the manual.", "See the 5th edition of the manual."),
    ],
)
def test_the_newer_edition_wins(older, newer):
    verdict = review(case("Dose?", [older, newer]))
    assert verdict.winner == 1
    assert [conflict.type for conflict in verdict.conflicts] == ["temporal"]


@pytest.mark.parametrize(
    ("query", "first", "second"),
    [
        (
            "What did the 2013 guideline say?",
            "The 2013 guideline says to rest.",
            "The 2020 guideline says to rest.",
        ),
        (
            "Advice?",
            "The 2013 WHO guideline says to rest.",
            "The 2020 NICE guideline says to rest.",
        ),
        ("建议？", "2015年版指南建议休息，2020年版指南也建议休息。", "2020年版指南建议休息。"),
    ],
)
def test_an_older_edition_may_be_cited_on_purpose(query, first, second):
    assert effects("temporal", case(query, [first, second])) == {}


def test_digits_within_another_number_ask_for_nothing_old():
    rivals = ["See the 4th edition of the manual.", "See the 5th edition of the manual."]
    assert effects("temporal", case("I am 45. Dose?", rivals)) == {0: "demotes"}
    _, sentence = ENGLISH
    event = case("Can I return order 120234?", sentence.format(30), sources(sentence))
    assert effects("temporal", event) == {None: "fails"}
