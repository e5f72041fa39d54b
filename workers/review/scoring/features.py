"""The features of a claim, and which way each may move its risk: up (1), down (-1) or either (0).

They keep the head from learning a data set's quirks, such as new words being a sign of a pass.
"""

from collections.abc import Mapping

_WORDING = """
word_score new_rare new new_share new_run new_in_clause asked_share new_around new_overall
outside_best outside_near scattered new_pairs unlinked relinked reordered swaps
"""
WORDING = _WORDING.split()
_UP = f"""{_WORDING}
new_names far_names name_swaps
new_numbers new_counts moved_numbers far_numbers other_numbers rounded
negation_added negation_dropped opposite hedge_dropped absolute_added
close_number close_flip close_hedge close_name sole_difference
flag_wrong flag_null flag_maybe hours_wrong days_wrong
new_ids near_ids new_amounts new_moments new_spans by_chance said_against wrong_day
other_record other_record_led other_record_far outdated miscount
after_failure after_empty without_call other_tool earlier_call hidden_failure hidden_action
answer_at_hand no_evidence other_target derived_unsaid derived_in_place
other_records swapped wrong_comparison not_looked_up wrong_total new_among_few no_such_source
wrong_equation one_slip work_shown other_deed unfinished
"""
_DOWN = """
verbatim flag_in_prose hours_right lead_in claims values_right record_right with_call state_shown
"""
_EITHER = (
    "size speaker negated flag_right place derived said_values action recap refusal field question"
)

LEXICAL = {
    name: direction
    for direction, names in ((1, _UP), (-1, _DOWN), (0, _EITHER))
    for name in names.split()
}
# Code finds these faults exactly, and the sets hold too few of them to show how much they weigh.
PRIORS = {
    **dict.fromkeys(("wrong_comparison", "miscount", "sole_difference"), 6.0),
    **dict.fromkeys(("no_such_source", "wrong_equation"), 8.0),
    **dict.fromkeys(("swapped", "no_evidence", "other_record_led", "outdated"), 4.0),
    **dict.fromkeys(("wrong_total", "one_slip", "work_shown"), 3.0),
    **dict.fromkeys(("wrong_day", "other_tool"), 2.5),
}
EXACT = (
    "new_ids",
    "wrong_comparison",
    "miscount",
    "no_such_source",
    "wrong_equation",
    "sole_difference",
)
VALUE_DOUBTS = (
    *("new_numbers", "not_looked_up", "one_slip", "wrong_day", "outdated"),
    *("other_record", "other_record_led"),
)
READING = LEXICAL | {"doubt": 1, "strong_doubt": 1, "doubt_by_risk": 1, "doubt_by_overlap": 0}
READING |= dict.fromkeys(("backed_doubt", "unbacked_doubt", "unbacked_action_doubt"), 1)
READING |= {"trust_in_doubted_value": 1}

KINDS = (
    "records",
    "unspaced",
    "unspaced_brief_source",
    "brief_source",
    "few_claims",
    "many_claims",
    "turn",
    "brief_turn",
    "unspaced_turn",
    "aside",
    "refusal",
)


def kind_shares(features: Mapping[str, float]) -> tuple[float, ...]:
    """How far a claim is of each kind. The same sign means more in some than in others.

    A new word says little in a paraphrase of JSON, and the encoder's doubt says most where it was
    shown the whole source. An aside is a sentence that asserts nothing, such as a courtesy.
    """
    aside, refusal = features["aside"], features["refusal"]
    is_unspaced = min(features["unspaced"] / 0.3, 1)
    turn = (1 - aside) * features["turn"]
    records = (1 - aside - turn) * features["records"]
    prose = 1 - aside - turn - records
    is_brief = min(max((150 - features["source_size"]) / 80, 0), 1)
    unspaced = prose * is_unspaced * (1 - is_brief), prose * is_unspaced * is_brief
    brief = prose * (1 - is_unspaced) * is_brief
    rest = prose * (1 - is_unspaced) - brief
    few = rest * min(max((5 - features["claims"]) / 2, 0), 1)
    spaced = turn * (1 - is_unspaced)
    is_brief_turn = min(max((500 - features["source_size"]) / 300, 0), 1)
    turns = spaced * (1 - is_brief_turn), spaced * is_brief_turn, turn * is_unspaced
    return records, *unspaced, brief, few, rest - few, *turns, aside - refusal, refusal
