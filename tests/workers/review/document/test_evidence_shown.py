"""What is made of a turn's results, and what of them the encoder is shown."""

import json

import pytest

from remand.schemas.readers.decode import EventReader
from remand.workers.review.document.document import Document
from remand.workers.review.document.outcomes import only_reads, outcome_of
from remand.workers.review.scoring.lexical.analysis import analyse
from tests.support.turns import call, turn


def analysed(record):
    return analyse(Document(EventReader().read(record, "e")))


@pytest.mark.parametrize(
    ("tool", "result", "outcome"),
    [
        ("issue_refund", {"refunded": False}, "failed"),
        ("cancel_order", {"cancelled": False, "order": "A-1", "fee": 0, "a": 1, "b": 2}, "failed"),
        ("unlock_door", {"locked": False}, "done"),
        ("disable_alerts", {"enabled": False}, "done"),
        ("cancel_ride", {"state": "CANCELLED", "reason": "driver could not be reached"}, "done"),
        ("expenses", [{"id": 1, "state": "PAID"}, {"id": 2, "state": "REJECTED"}], "done"),
        ("send_all", [{"id": 1, "ok": False}, {"id": 2, "ok": False}], "failed"),
    ],
)
def test_a_field_tells_of_failure_only_where_it_is_about_the_call(tool, result, outcome):
    assert outcome_of(json.dumps(result), False, tool) == outcome


def test_the_state_of_a_long_record_is_shown_though_the_claim_has_no_word_of_it():
    parts = [{"name": f"Part {n}", "colour": "grey", "maker": "Norrin Works"} for n in "ABCDEFGH"]
    result = {"job_id": "J-4410", "parts": parts, "stage": "on_hold"}
    record = turn("Any news?", call("get_job", result), "Job J-4410 has been finished.")
    assert "stage: on_hold" in analysed(record).pair(0, 128)[0]


def test_a_result_that_was_looked_up_again_is_shown_as_outdated_beside_the_new_one():
    old, new = ({"gate": "north", "state": state} for state in ("open", "shut"))
    calls = call("get_gate", old, gate="north"), call("get_gate", new, gate="north")
    analysis = analysed(turn("Is it shut yet?", *calls, "The north gate is open."))
    before, _, after = analysis.pair(0, 128)[0].partition("state: open")
    assert "Outdated result" in before
    assert "Outdated" not in after
    assert "state: shut" in after
    assert analysis.claims[0].features["outdated"]


def test_nothing_is_shown_twice():
    calls = [call("get_gate", {"state": "shut"}, gate=name) for name in ("north", "north")]
    premise = analysed(turn("Is the gate shut?", *calls, "The gate is shut.")).pair(0, 128)[0]
    assert (premise.count("state: shut"), premise.count("Is the gate shut?")) == (1, 1)


@pytest.mark.parametrize(
    ("source", "reply", "is_given"),
    [
        ("Closed at 13:18.", "It closed at about 1:20 pm.", True),
        ("Closed at 13:18.", "It closed at 1:20 pm.", False),
        ("The surcharge is $0.80.", "It is 80¢ more.", True),
        ("Open 13:00-16:00.", "It is open between 1 and 4 pm.", True),
        ("Deadline: 03-19", "Send it by March 19.", True),
        ("Deadline: 03-19", "Send it by March 18.", False),
        ("余额：36.5元", "还剩三十六块五。", True),
        ("余额：36.5元", "还剩三十六块八。", False),
    ],
)
def test_a_value_is_found_however_it_is_spoken(source, reply, is_given):
    [claim] = analysed({"sources": [source], "output": reply}).claims
    assert (claim.features["new_numbers"] == 0) == is_given


@pytest.mark.parametrize(
    ("cited", "second", "is_missing"),
    [
        ("[2]", "Dogs are welcome.", False),
        ("[1, 4]", "Dogs are welcome.", True),
        ("[4]", "[4] Dogs are welcome.", False),
        ("[4]", {"source_id": "doc-4", "text": "Dogs are welcome."}, False),
    ],
)
def test_a_citation_past_the_last_source_is_noticed(cited, second, is_missing):
    record = {"sources": ["It opens at 7.", second], "output": f"Dogs are welcome {cited}."}
    assert analysed(record).claims[0].features["no_such_source"] == is_missing


def test_an_error_that_a_retry_made_good_is_not_shown_against_the_action():
    calls = [
        call("close_job", own, job="J-1") for own in ({"error": "J-1 timed out"}, {"ok": True})
    ]
    premise = analysed(turn("Close it.", *calls, "I've closed J-1.")).pair(0, 128)[0]
    assert "ok: yes" in premise
    assert "timed out" not in premise


@pytest.mark.parametrize(
    ("tool", "description", "reads"),
    [
        ("join_mailing_list", "Sign the user up for news.", False),
        ("price_list", "Returns today's prices.", True),
        ("price_list", "", True),
        ("list_prices", "Prices of today.", True),
    ],
)
def test_a_description_tells_whether_a_name_ends_in_a_noun(tool, description, reads):
    assert only_reads(tool, description) == reads


@pytest.mark.parametrize(
    ("reply", "hides"),
    [
        ("No problem, I've moved your booking.", True),
        ("没问题，已为您改好。", True),
        ("Unfortunately it wasn't possible.", False),
        ("I tried to move your booking, but it didn't go through.", False),
    ],
)
def test_a_reassurance_admits_no_failure(reply, hides):
    claims = analysed(turn("Move it.", call("move_booking", {"ok": False}), reply)).claims
    assert (claims[-1].features["hidden_failure"] > 0.5) == hides
