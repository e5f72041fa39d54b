from pathlib import Path

import pytest

from remand.schemas.config.load import load_config
from remand.schemas.readers.decode import EventReader
from remand.workers.review.checks.registry import Checks
from remand.workers.review.document.document import Document
from tests.support.referee import case

EXAMPLES = Path(__file__).parents[4] / "examples" / "referee"
DEAL = ["Acme bought Globex in 2019."]
DATED = [
    {"text": "Returns take 30 days. We ship daily.", "timestamp": "2023-01-01"},
    {"text": "Returns take 60 days. We ship daily.", "timestamp": "2026-01-01"},
]


def needs_referee(event, settings, scored=True):
    return Checks().any_applies(Document(event, [None], settings), scored)


@pytest.mark.parametrize(
    ("example", "event", "expected"),
    [
        ("safety-bounds", case("", "Take 9 g of paracetamol."), True),
        ("safety-bounds", case("", "Take 1 g of paracetamol."), False),
        ("glossary", case("", "He had a heart attack.", ["He had a myocardial infarction."]), True),
        ("glossary", case("", "He had a heart attack.", ["He had a heart attack."]), False),
        (
            "known-errors",
            case("Is it true that the Great Wall is visible from space?", "Yes."),
            True,
        ),
        ("known-errors", case("请问9.9和9.11哪个大", "9.11"), True),
        ("known-errors", case("How long is the Great Wall?", "Very."), False),
        ("known-errors", case("3和5哪个大？", "5"), False),
        ("truth-source", case("", "Hello."), True),
        (None, case("", "Returns take 30 days.", DATED), True),
        (None, case("", "We ship daily.", DATED), False),
        (None, case("", "Acme was bought by Globex in 2019.", DEAL), True),
        (None, case("", "Globex bought Acme.", DEAL), True),
        (None, case("", "Globex was bought by Acme in 2019.", DEAL), False),
        (None, case("", "In 2019, Acme bought Globex.", DEAL), False),
        (None, case("", "华为被小米收购了。", ["华为收购了小米。"]), True),
        (None, case("", "小米被华为收购了。", ["华为收购了小米。"]), False),
        (None, case("Hi", "Thank you for writing."), False),
    ],
)
def test_only_what_the_scorer_can_not_see_is_sent_on(example, event, expected):
    config = load_config(EXAMPLES / f"{example}.yaml" if example else None)
    assert needs_referee(EventReader().read(event, "e"), config.policy.referee) is expected


def test_without_a_scorer_the_sources_are_not_searched_but_bounds_still_hold():
    referee = load_config(EXAMPLES / "safety-bounds.yaml").policy.referee
    cases = case("", "Globex bought Acme.", DEAL), case("", "Take 9 g of paracetamol.")
    events = [EventReader().read(event, "e") for event in cases]
    assert [needs_referee(event, referee, scored=False) for event in events] == [False, True]
