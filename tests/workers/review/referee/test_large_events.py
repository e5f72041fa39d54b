"""Work on a large event is counted, since its time would depend on the machine."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from remand.rules.engine import load_rules
from remand.rules.redaction import redact
from remand.schemas.config.local_checks import LocalCheckSettings
from remand.schemas.event import Candidate, Event
from remand.workers.review.checks.conflicts import clauses
from remand.workers.review.document import document, limits
from remand.workers.review.document.document import Document
from remand.workers.review.document.turn import Turn
from remand.workers.review.document.wording import terms
from remand.workers.review.referee import case as case_module
from tests.support.referee import case, effects, review


def counted(monkeypatch, module, name, function):
    calls = []
    monkeypatch.setattr(module, name, lambda text: calls.append(text) or function(text))
    return calls


def among(answers, query=None):
    event = Event(query=query, candidates=[Candidate(output=answer) for answer in answers])
    return Document(event, range(len(answers)), LocalCheckSettings())


def stock(last):
    return (
        " ".join(f"Part p{n}x is in stock." for n in range(199)) + f" Delivery takes {last} days."
    )


def test_far_into_long_answers_a_claim_meets_two_rivals_whatever_their_order():
    def met(answers):
        return {
            (answers[claim.candidate], claim.start): sorted(answers[rival] for rival in rivals)
            for claim, rivals in among(answers).opponents()
        }

    answers = [stock(days) for days in range(2, 10)]
    claims = len(among(answers).answers[0])
    assert claims > 64
    assert sum(map(len, met(answers).values())) == 8 * (64 * 7 + (claims - 64) * 2)
    assert met(answers) == met(answers[1::2] + answers[::2])


def test_the_odd_one_out_is_found_at_the_end_of_a_long_answer():
    event = case("When?", [stock(3), stock(3), stock(9), stock(3)], ["Delivery takes 3 days."])
    assert effects("factual", event) == {0: "clears", 1: "clears", 2: "fails", 3: "clears"}


def test_a_vast_query_is_not_copied_for_each_bare_answer():
    vast = among(["30 days."], " ".join(f"w{n}" for n in range(5000)))
    short = among(["30 days."], "How long is the warranty?")
    assert vast.subject(vast.claims[0]) == frozenset()
    assert short.subject(short.claims[0]) == terms("long warranty")


def test_the_facts_of_a_query_are_read_once(monkeypatch):
    calls = counted(monkeypatch, clauses, "find_quantities", clauses.find_quantities)
    facts = " ".join(f"{days} days" for days in range(40, 140))
    given = [f"Item {name} can be returned within 30 days." for name in "bcdefg"]
    assert effects("logical", case(f"{facts}. Can I return it?", "Yes.", given)) == {None: "fails"}
    assert calls.count(facts) == 1


def test_the_event_is_searched_once_for_the_truth_source(monkeypatch):
    calls = Mock(wraps=case_module.outside_masker)
    monkeypatch.setattr(case_module, "outside_masker", calls)
    referee = {"truth_source": {"function": "examples.referee.price_list:check"}}
    review(case("Any news?", "It rains. It snows. It blows."), referee, redact=True)
    assert calls.call_count == 1


def test_claims_past_those_looked_through_are_listed_as_unread_even_if_the_rest_repeat(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLAIMS_SEEN", 10)
    assert Document(Event(output=[1] * 10)).unread_claims(None) == []
    long = Document(Event(output=[*[1] * 20, 2]))
    assert ([claim.plain for claim in long.claims], long.unread_claims(None)) == (
        ["1"],
        ["/output"],
    )


@pytest.mark.parametrize("dense", ["7 ", "a\n"])
def test_less_is_read_of_evidence_that_is_all_figures_or_short_lines(monkeypatch, dense):
    monkeypatch.setattr(limits, "MAX_EVIDENCE_CHARS", 15_000)

    def characters_read(text):
        long = Document(Event(output="So it is.", sources=[text]))
        assert long.unread_evidence == ["/sources/0/text"]
        return sum(known.size for _, known in long.evidence)

    assert 0 < 3 * characters_read(dense * 5000) <= characters_read("a " * 10_000) <= 15_000


def test_a_card_far_into_a_long_series_is_found_and_masked():
    event = Event(output=[*[7] * 20_000, 4111111111111111])
    assert [issue.path for issue in load_rules(["builtin:pii"]).apply(event).issues] == [
        "/output/20000"
    ]
    assert redact(event, personal=False).output[-2:] == [7, "*" * 16]


def test_an_encoded_file_is_not_kept_as_a_word():
    assert max(map(len, terms("ab1" * 10_000))) <= 1000


def test_reading_one_case_does_not_lock_out_another(monkeypatch):
    slow, quick = among(["Slow."]), among(["Quick."])
    started, release = threading.Event(), threading.Event()

    def read_turn(event):
        if event is slow.event:
            started.set()
            release.wait()
        return Turn(event)

    monkeypatch.setattr(document, "Turn", read_turn)
    with ThreadPoolExecutor(2) as threads:
        try:
            threads.submit(lambda: slow.passages)
            started.wait(60)
            assert threads.submit(lambda: quick.passages).result(60) == []
        finally:
            release.set()
