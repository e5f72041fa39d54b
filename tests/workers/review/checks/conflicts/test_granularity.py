import pytest

from tests.support.referee import case, effects, review

BRIDGE = "The bridge opened on 3 May 1987. It is made of steel and spans the river Wye."
BRIDGE_ZH = "大桥于1987年5月3日通车，全长1200米。"


@pytest.mark.parametrize(
    ("query", "vague", "precise", "source"),
    [
        (
            "When did the bridge open?",
            "The bridge opened in 1987.",
            "The bridge opened on 3 May 1987.",
            BRIDGE,
        ),
        (
            "Describe the bridge.",
            "It is made of steel.",
            "It is made of steel and spans the river Wye.",
            BRIDGE,
        ),
        ("大桥何时通车？", "大桥于1987年通车。", "大桥于1987年5月3日通车。", BRIDGE_ZH),
    ],
)
def test_more_supported_information_wins(query, vague, precise, source):
    verdict = review(case(query, [vague, precise], [source]))
    assert verdict.winner == 1
    assert [rival.verdict for rival in verdict.candidates] == ["PASS", "PASS"]
    assert [(c.type, c.candidates) for c in verdict.conflicts] == [("granularity", [0, 1])]


@pytest.mark.parametrize(
    ("rivals", "source"),
    [
        (
            [
                "The bridge opened in 1987.",
                "The bridge opened in 1987 after protests by fishermen.",
            ],
            BRIDGE,
        ),
        (["The bridge opened in 1987.", "The bridge opened on 9 June 1987."], BRIDGE),
        (["The bridge opened in 1987.", "In 1987 the bridge was opened."], BRIDGE),
        (["It is made of steel.", "It spans the river Wye."], BRIDGE),
        (["大桥于1987年通车。", "大桥于1987年通车，耗资9亿元。"], BRIDGE_ZH),
        (["大桥于1987年通车。", "1987年，大桥通车了。"], BRIDGE_ZH),
    ],
)
def test_detail_that_is_invented_or_merely_other_wins_nothing(rivals, source):
    assert effects("granularity", case("", rivals, [source])) == {}
