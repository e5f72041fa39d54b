import random
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.workers.review.checks.graphs.alignment import align
from remand.workers.review.checks.graphs.amr import read_penman
from remand.workers.review.checks.graphs.comparer import compare
from remand.workers.review.checks.graphs.meaning import Meaning, Node

ACME = '(a / company :name (n / name :op1 "Acme"))'
GLOBEX = '(g / company :name (m / name :op1 "Globex" :op2 "Corp"))'
BOUGHT = f"(b / buy-01 :ARG0 {ACME} :ARG1 {GLOBEX} {{}})"
YEAR, PRICE = ":time (d / date-entity :year {})", ":ARG3 (q / monetary-quantity :quant {})"


def kinds(claim, other):
    return [d.kind for d in compare(read_penman(claim), read_penman(other), 1000).differences]


@pytest.mark.parametrize(
    ("claim", "other", "expected"),
    [
        (f"(b / buy-01 :ARG1 {ACME} :ARG0 {GLOBEX})", BOUGHT.format(""), ["swap"]),
        (f"(p / purchase-01 :ARG1 {ACME} :ARG0 {GLOBEX})", BOUGHT.format(""), ["role"]),
        (f"{GLOBEX[:-1]} :ARG1-of (b / buy-01 :ARG0 {ACME}))", BOUGHT.format(""), []),
        (BOUGHT.format(""), BOUGHT.format(YEAR.format(2019)), []),
        (BOUGHT.format(":polarity -"), BOUGHT.format(""), ["polarity"]),
        (BOUGHT.format(YEAR.format(2021)), BOUGHT.format(YEAR.format(2019)), ["time"]),
        (BOUGHT.format(PRICE.format(5)), BOUGHT.format(PRICE.format(7)), ["quantity"]),
        (BOUGHT.format(""), f"(p / possible-01 :ARG1 {BOUGHT.format('')})", ["modality"]),
        (
            f"(w / win-01 :ARG0 (x / and :op1 {ACME} :op2 {GLOBEX}))",
            f"(w / win-01 :ARG0 (x / and :op2 {ACME} :op1 {GLOBEX}))",
            [],
        ),
    ],
)
def test_each_kind_of_difference_is_named(claim, other, expected):
    assert kinds(claim, other) == expected


def test_a_swap_is_told_in_plain_words():
    swapped = read_penman(f"(b / buy-01 :ARG1 {ACME} :ARG0 {GLOBEX})")
    (difference,) = compare(swapped, read_penman(BOUGHT.format("")), 1000).differences
    assert difference.description == (
        'who buy whom is swapped: the claim has "Globex Corp buy Acme", '
        'the other text "Acme buy Globex Corp"'
    )


def tree(seed, size, concepts, shuffle=False):
    draw = random.Random(seed)
    keys = random.Random(0).sample(range(size), size) if shuffle else range(size)
    meaning = Meaning()
    for n in range(size):
        word = f"c{draw.randrange(concepts)}"
        meaning.add(keys[n], Node(word, word))
        meaning.join(keys[draw.randrange(n or 1)], f"ARG{draw.randrange(2)}", keys[n])
    return meaning


def test_a_large_graph_is_found_in_its_own_renumbering():
    alignment = align(tree(1, 200, 100), tree(1, 200, 100, shuffle=True), 20_000)
    assert (alignment.overlap, alignment.complete) == (1.0, True)


def test_a_hard_search_stops_at_its_limit_and_rules_on_nothing():
    first, second = tree(1, 200, 1), tree(2, 200, 1)
    alignment = align(first, second, 500)
    assert (alignment.steps, alignment.complete) == (500, False)
    assert compare(first, second, 500) is None


@given(st.integers(), st.integers(), st.integers(1, 5))
def test_it_finds_what_trying_every_pairing_finds(seed, other_seed, size):
    first, second = tree(seed, size, 2), tree(other_seed, size, 2)
    theirs = set(second.edges())

    def score(partners):
        pairs = {a: b for a, b in partners if first.nodes[a].concept == second.nodes[b].concept}
        edges = sum((pairs.get(h), role, pairs.get(d)) in theirs for h, role, d in first.edges())
        return 2 * len(pairs) + edges

    best = max(score(enumerate(order)) for order in permutations(range(size)))
    assert score(align(first, second, 100_000).pairs.items()) == best


pieces = st.sampled_from(
    ["(a / and", "(b / possible-01", "(c / name", "(d / date-entity", "(e / x-quantity", "(f", ")",
     ":op1", ":ARG1", ":ARG1-of", ":name", ":quant", ":polarity", "a", "b", "c", "-", '"Z"', "5"]
)  # fmt: skip


@given(st.lists(pieces, max_size=14))
def test_any_text_gives_a_graph_or_a_value_error(parts):
    text = " ".join(["(z / go-01 :ARG0", *parts])
    try:
        meaning = read_penman(text + ")" * (text.count("(") - text.count(")")))
    except ValueError:
        return
    assert compare(meaning, meaning, 1000).differences == []
