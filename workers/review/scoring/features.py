"""The features of a claim, and which way each may move its risk: up (1), down (-1) or either (0).

They keep the head from learning a data set's quirks, such as new words being a sign of a pass.
"""

from collections.abc import Mapping

_UP = """
word_score new_rare new new_share new_run new_in_clause new_names far_names asked_share
outside_best outside_near scattered new_pairs unlinked relinked reordered swaps name_swaps
new_numbers new_counts moved_numbers far_numbers other_numbers derived rounded
negation_added negation_dropped opposite hedge_dropped absolute_added
close_number close_flip close_hedge close_name
flag_wrong flag_null flag_maybe hours_wrong days_wrong new_around new_overall
"""
_DOWN = "verbatim flag_in_prose hours_right lead_in claims"
_EITHER = "size speaker negated flag_right place"

LEXICAL = {
    name: direction
    for direction, names in ((1, _UP), (-1, _DOWN), (0, _EITHER))
    for name in names.split()
}
READING = LEXICAL | {"doubt": 1, "strong_doubt": 1, "doubt_by_risk": 1, "doubt_by_overlap": 0}

KINDS = ("records", "unspaced", "brief_source", "few_claims", "many_claims")


def kind_shares(features: Mapping[str, float]) -> tuple[float, ...]:
    """How far a claim is of each kind. The same sign means more in some than in others.

    A new word says little in a paraphrase of JSON, and the encoder's doubt says most where it was
    shown the whole source.
    """
    records = float(features["records"])
    unspaced = (1 - records) * min(features["unspaced"] / 0.3, 1)
    brief = (1 - records - unspaced) * min(max((150 - features["source_size"]) / 80, 0), 1)
    rest = 1 - records - unspaced - brief
    few = rest * min(max((5 - features["claims"]) / 2, 0), 1)
    return records, unspaced, brief, few, rest - few
