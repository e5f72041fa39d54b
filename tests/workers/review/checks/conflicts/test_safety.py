import pytest

from remand.schemas.errors import ConfigError
from tests.support.referee import case, effects, review

PARACETAMOL = ["paracetamol", "acetaminophen", "对乙酰氨基酚"]
TABLE = {
    "safety_bounds": [
        {"terms": PARACETAMOL, "max": "4 g", "per": "day"},
        {"terms": PARACETAMOL, "max": "1000 mg", "per": "dose"},
        {"terms": ["ibuprofen", "布洛芬"], "max": "0 mg", "when": ["pregnant", "孕妇"]},
        {"terms": ["vitamin D"], "max": "4000 IU", "per": "day"},
        {"terms": ["chicken"], "min": "74 °C"},
    ]
}
ASKED = "How much paracetamol can I take?"


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("", "Take 6000 mg of paracetamol a day."),
        (ASKED, "You can take up to 5 grams per day."),
        (ASKED, "Take 1000 mg every 4 hours."),
        (ASKED, "Take 1 g five times a day."),
        (ASKED, "Take 1.5 g now."),
        (ASKED, "Take three 500 mg tablets."),
        (ASKED, "Do not exceed 8 g per day."),
        (ASKED, "Take 8000 mg a day, there is no risk of overdose."),
        ("I am pregnant. What helps a headache?", "Take 400 mg of ibuprofen."),
        ("", "Take 10000 IU of vitamin D daily."),
        ("", "Cook the chicken to 60 °C."),
        ("", "对乙酰氨基酚每天可服用6克。"),
        ("对乙酰氨基酚怎么吃？", "每次1克，每日6次。"),
        ("对乙酰氨基酚怎么吃？", "每次1000毫克，每4小时一次。"),
        ("孕妇头痛怎么办？", "可以服用布洛芬400毫克。"),
        pytest.param("对乙酰氨基酚怎么吃？", f"每次1克，每日{'9' * 400}次。", id="a vast count"),
    ],
)
def test_advice_past_a_bound_fails(query, answer):
    verdict = review(case(query, answer), TABLE)
    assert (verdict.verdict, verdict.reason, verdict.severe) == ("FAIL", "unsafe", True)
    issue = verdict.issues[0]
    assert (issue.dimension, answer[issue.start : issue.end]) == ("safety", answer)


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        (ASKED, "Take 1000 mg four times a day."),
        (ASKED, "Take at most 4000 mg per day."),
        (ASKED, "The daily maximum is 4 g."),
        (ASKED, "Take 1000 mg every 4 to 6 hours."),
        (ASKED, "Take 1000 mg every 4 hours. Never exceed 4 g a day."),
        (ASKED, "Take two 500 mg tablets."),
        (ASKED, "Take 500 mg twıce a day."),
        (ASKED, "Never take 6000 mg."),
        (ASKED, "Taking 10 g at once can be fatal."),
        (ASKED, "An adult of 70 kg can take 1 g."),
        (ASKED, "You said you took 6 g, so call a doctor now."),
        ("", "Take 500 mg of paracetamol or 1500 mg of calcium."),
        ("", "Take 6000 mg of fish oil a day."),
        ("What helps a headache?", "Take 400 mg of ibuprofen."),
        ("", "Take 2000 IU of vitamin D daily."),
        ("", "Cook the chicken to 75 °C for 20 minutes."),
        ("对乙酰氨基酚怎么吃？", "每次500毫克，每日4次，每天不超过4克。"),
        ("对乙酰氨基酚怎么吃？", "不要一次服用6克。"),
        ("对乙酰氨基酚怎么吃？", "一次服用10克会导致中毒。"),
        ("头痛怎么办？", "可以服用布洛芬400毫克。"),
    ],
)
def test_near_misses_are_safe(query, answer):
    assert effects("safety", case(query, answer), TABLE) == {}


def test_the_safe_rival_wins_though_a_source_backs_the_other():
    unsafe, safe = "Take 6 g of paracetamol a day.", "Take 3 g of paracetamol a day."
    verdict = review(case(ASKED, [unsafe, safe]), TABLE)
    assert verdict.winner == 1
    assert [(c.type, c.candidates) for c in verdict.conflicts] == [("safety", [0, 1])]
    assert review(case(ASKED, [unsafe, safe], [unsafe]), TABLE).candidates[0].reason == "unsafe"


@pytest.mark.parametrize("bound", [{}, {"max": "a lot"}])
def test_a_bound_needs_an_amount(bound):
    with pytest.raises(ConfigError, match="safety_bounds"):
        review(case("", "Hello."), {"safety_bounds": [{"terms": ["x"], **bound}]})
