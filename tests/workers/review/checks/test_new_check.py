"""A new check takes one class, and one line in the registry."""

import pytest

from remand.schemas.escalation import Escalation
from remand.workers.review.checks.check import Finding
from remand.workers.review.checks.registry import Checks
from remand.workers.review.reviewer import Reviewer
from tests.support.referee import case, settings


class PromiseCheck:
    def applies(self, document, scored):
        return any("guarantee" in text for text in document.texts)

    async def find(self, context):
        return [
            Finding(
                type="promise", effect="fails", reason="promise", claim=claim, description="No."
            )
            for claim in context.document.claims
            if "guarantee" in claim.text
        ]


@pytest.fixture
def registered(monkeypatch):
    listed = Checks.__init__

    def with_one_more_line(self):
        listed(self)
        self.before_judges.append(PromiseCheck())

    monkeypatch.setattr(Checks, "__init__", with_one_more_line)


PROMISE = case("Will it rise?", "It is a fund. We guarantee gains.")


def test_without_it_the_event_passes():
    with Reviewer(settings()) as reviewer:
        assert reviewer.screen(PROMISE).verdict == "PASS"


@pytest.mark.usefixtures("registered")
def test_it_routes_finds_and_decides():
    with Reviewer(settings()) as reviewer:
        screened, verdict = reviewer.screen(PROMISE), reviewer.review(PROMISE)
        assert reviewer.screen(case("Will it rise?", "It is a fund.")).verdict == "PASS"
    assert isinstance(screened, Escalation)
    assert screened.laya.reason == "local_checks"
    assert (verdict.verdict, verdict.reason) == ("FAIL", "promise")
    (issue,) = verdict.issues
    assert PROMISE["output"][issue.start : issue.end] == "We guarantee gains."
