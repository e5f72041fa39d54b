"""The signs of a fault that code finds in a turn, and the sound turns that must not show them."""

import json

import pytest

from remand.schemas.readers.decode import EventReader
from remand.workers.review.document.document import Document
from remand.workers.review.document.outcomes import outcome_of
from remand.workers.review.scoring.lexical.analysis import analyse
from tests.support.turns import call, turn

TODAY = "Today is Tuesday, 2026-03-10."


def features(*steps, **fields):
    record = turn("Can you help?", *steps, **fields)
    return analyse(Document(EventReader().read(record, "e"))).claims[0].features


CREDITS = call("get_credits", {"credits": 940}), call("rent_kiln", {"ok": True, "credits": 610})
BAYS = [
    call("get_bays", {"bays": [{"id": "B-1", "state": a}, {"id": "B-2", "state": b}]})
    for a, b in (("flooded", "dry"), ("dry", "flooded"))
]
TWO_TANKS = (
    call("get_tank", {"id": "T-1", "litres": 940}, id="T-1"),
    call("drain_tank", {"id": "T-2", "litres": 0}, id="T-2"),
)
CLOSED = (
    call("get_job", {"id": "J-1", "state": "open"}, id="J-1"),
    call("close_job", {"id": "J-1", "state": "closed"}, id="J-1"),
)
IN_PROSE = call("get_queue", "Place 14, wait 50 min"), call("get_queue", "Place 3, wait 9 min")


@pytest.mark.parametrize(
    ("calls", "reply", "is_outdated"),
    [
        (CREDITS, "You have 940 credits.", True),
        (CREDITS, "You have 610 credits.", False),
        (CREDITS, "Your credits went from 940 to 610.", False),
        (BAYS, "Bay B-1 is flooded.", True),
        (BAYS, "Bay B-2 is flooded.", False),
        (TWO_TANKS, "Tank T-1 holds 940 litres.", False),
        (CLOSED, "I dealt with your open job J-1.", False),
        (IN_PROSE, "You're in place 14.", True),
        (IN_PROSE, "You're in place 3.", False),
    ],
)
def test_a_value_is_outdated_once_a_later_result_about_the_same_thing_differs(
    calls, reply, is_outdated
):
    assert features(*calls, reply)["outdated"] == is_outdated


@pytest.mark.parametrize(
    ("reply", "is_wrong"),
    [
        ("The sweep comes on Friday.", False),
        ("The sweep comes on Wednesday.", True),
        ("The sweep comes tomorrow.", True),
        ("The sweep comes on Thursday, April 3.", True),
    ],
)
def test_a_named_day_must_be_that_of_some_date_however_far_off(reply, is_wrong):
    result = call("get_visit", {"trade": "sweep", "date": "2026-04-03"})
    assert features(result, reply, system=TODAY)["wrong_day"] == is_wrong


@pytest.mark.parametrize(
    ("result", "reply"),
    [
        ({"ttl": 3600}, "It is cached for one hour."),
        ({"slot": "08-13"}, "The fitter comes between 8 am and 1 pm."),
        ({"starts": "15:00"}, "It starts at three."),
        ({"rates": {"day": 0.29}}, "By day it costs $0.29."),
        ({"leaves": "22:10", "arrives": "01:35"}, "It takes 3 hours and 25 minutes."),
        ({"bought": "2024-05-10", "warranty_years": 10}, "It is covered until May 2034."),
        ({"high_c": 20}, "The high is 68°F."),
        ({"period": "2025-12"}, "That is the bill for December 2025."),
        ({"deposit_pct": 30}, "定金是三成。"),
    ],
)
def test_a_figure_in_another_form_is_not_new(result, reply):
    found = features(call("get_details", result), reply)
    assert (found["new_numbers"], found["new_counts"]) == (0, 0)


def test_no_sum_of_money_follows_from_dates_alone():
    result = call("get_term", {"from": "2026-03-01", "to": "2026-03-10"})
    assert features(result, "That makes a fee of $81.")["new_amounts"] == 1


@pytest.mark.parametrize(("total", "is_slip"), [("$1,030", False), ("$1,130", True)])
def test_a_total_one_digit_off_what_its_own_sentence_gives_is_a_slip(total, is_slip):
    result = call("get_quote", {"panels": 35, "each": 26, "crane": 120})
    reply = f"35 panels at $26 each, and $120 for the crane, make {total}."
    assert (features(result, reply)["one_slip"] > 0.5) == is_slip


def test_a_count_is_held_only_against_the_value_that_it_counts():
    pumps = [{"name": n, "state": s} for n, s in (("Ash", "idle"), ("Elm", "idle"), ("Oak", "on"))]
    result = call("get_pumps", {"pumps": pumps})
    assert features(result, "Four pumps are idle.")["miscount"]
    assert not features(result, "There are three pumps.")["new_counts"]
    assert not features(result, "It will be idle for four more shifts.")["miscount"]


def test_a_name_with_a_number_in_it_picks_its_record():
    plans = [{"name": "Basic", "fee": 15}, {"name": "Fixed 12", "fee": 70}]
    result = call("get_plans", {"plans": plans})
    assert features(result, "Fixed 12 has a fee of $15.")["other_record"]
    assert features(result, "Fixed 12 has a fee of $70.")["record_right"]


def test_a_tool_with_several_jobs_is_judged_by_the_one_that_it_was_given():
    booked = call("visit", {"status": "booked"}, action="book")
    refused = call("visit", {"error": "the scheduler is down"}, action="cancel")
    found = features(booked, refused, "I've cancelled your visit.")
    assert found["after_failure"] > 0.5
    listed = call("visit", {"visits": []}, action="list")
    assert features(listed, "I've cancelled your visit.")["without_call"] > 0.5


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"east": {"ok": True}, "west": {"ok": False}}, "done"),
        ({"east": {"ok": False}, "west": {"ok": False}}, "failed"),
        ({"doors": [{"id": 1, "state": "shut"}, {"id": 2, "state": "error"}]}, "done"),
        ({"ok": True, "result": {"state": "FAILED"}}, "failed"),
    ],
)
def test_a_call_that_did_its_job_for_some_things_has_not_failed(result, outcome):
    assert outcome_of(json.dumps(result), False, "shut_doors") == outcome


@pytest.mark.parametrize("reply", ["I checked your account.", "I couldn't cancel the order."])
def test_a_report_of_a_look_up_or_a_failure_claims_no_action(reply):
    assert features(call("get_account", {"plan": "basic"}), reply)["action"] < 0.5


def test_a_far_fetched_calculation_is_no_excuse_for_a_figure_in_another_s_place():
    result = call("search", "Found 1 page. Skis are lent for 20 days.")
    assert features(result, "Skis are lent for 80 days.")["sole_difference"]
