import pytest

from remand.workers.review.confidence import confidence


@pytest.mark.parametrize(
    ("verdict", "risk", "facts", "expected"),
    [
        ("PASS", 0.1, {}, 0.9),
        ("FAIL", 0.8, {}, 0.8),
        ("PASS", 0.1, {"backed": False}, 0.63),
        ("PASS", 0.1, {"backed": False, "undated": True}, 0.441),
        ("PASS", 0.1, {"conflicts": ["temporal", "assumption", "factual"]}, 0.36),
        ("PASS", 0.1, {"conflicts": ["a type from a later release"]}, 0.9),
        ("PASS", 0.2, {"agreement": "most"}, 0.9),
        ("PASS", 0.2, {"agreement": "none"}, 0.6),
        ("PASS", 0.0, {"agreement": "most"}, 0.99),
        ("FAIL", 0.1, {"agreement": "none"}, 0.01),
        ("FAIL", None, {}, 0.99),
        ("PASS", None, {"backed": False}, 0.35),
        ("INCONCLUSIVE", 0.5, {"agreement": "most"}, 0.01),
    ],
)
def test_the_formula(verdict, risk, facts, expected):
    assert confidence(verdict, risk, **{"backed": True, **facts}) == pytest.approx(expected)
