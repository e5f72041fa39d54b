"""What two aligned meanings disagree on, in words that a person can read."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Literal, NamedTuple

from remand.workers.review.checks.graphs.alignment import Alignment
from remand.workers.review.checks.graphs.meaning import Edge, Meaning

# Either party can be named first, with no change of meaning.
_MUTUAL = frozenset(
    """be become call name know marry meet merge border join adjoin resemble equal match play face
    fight date divorce tie partner share combine mix connect link compete collaborate
    是 为 结婚 合并 会见 见 合作 相邻 等于 对阵 接壤 离婚 连接 遇到 称为 叫""".split()  # noqa: SIM905
)
_ACTOR, _UNDERGOER = "ARG0", "ARG1"
_STRENGTH = {"may": "possible", "should": "advised", "must": "required", None: "a plain fact"}


class Difference(NamedTuple):
    """A `swap` is two parties in each other's roles around one verb.

    A `role` is any looser change of places. The verbs may then differ, and so may be converses,
    as "beat" and "lost to" are.
    """

    kind: Literal["swap", "role", "polarity", "quantity", "time", "modality"]
    description: str


def differences(claim: Meaning, other: Meaning, alignment: Alignment) -> list[Difference]:
    pairs = alignment.pairs
    back = {theirs: ours for ours, theirs in pairs.items()}
    # Both graphs' edges among paired nodes, in terms of the claim's keys.
    ours = {edge for edge in claim.edges() if edge[0] in pairs and edge[2] in pairs}
    theirs = {(back[h], role, back[d]) for h, role, d in other.edges() if h in back and d in back}
    found = list(_swaps(claim, sorted(ours - theirs), theirs - ours))
    found = found or list(_reversals(claim, other, pairs))
    found = found or [*_displaced(claim, other, pairs), *_displaced(other, claim, back)]
    for key, partner in pairs.items():
        node, their_node = claim.nodes[key], other.nodes[partner]
        if node.negated != their_node.negated:
            said = "denies" if node.negated else "affirms"
            description = f'the claim {said} "{node.word}", and the other text does the opposite'
            found.append(Difference("polarity", description))
        elif node.modality != their_node.modality:
            description = (
                f'"{node.word}" is {_STRENGTH[node.modality]} in the claim, '
                f"but {_STRENGTH[their_node.modality]} in the other text"
            )
            found.append(Difference("modality", description))
        found += _values(claim, other, key, pairs, back)
    return list(dict.fromkeys(found))


def _swaps(claim: Meaning, ours: list[Edge], theirs: set[Edge]) -> Iterator[Difference]:
    """From the edges that only we have, and those that only they have."""
    word = {key: node.word for key, node in claim.nodes.items()}
    for (head, role, x), (other_head, other_role, y) in combinations(ours, 2):
        if (head, role, y) not in theirs or (other_head, other_role, x) not in theirs:
            continue
        concepts = [claim.nodes[key].concept for key in (head, other_head, x, y)]
        if head == other_head and concepts[0].rsplit("-", 1)[0] not in _MUTUAL:
            yield Difference("swap", _swap(word[head], {role: word[x], other_role: word[y]}))
        elif head != other_head and concepts[2] == concepts[3]:
            yield Difference("role", f'what is said of each "{word[x]}" is swapped')
        elif head != other_head and concepts[0] == concepts[1]:
            yield Difference("role", f'"{word[x]}" and "{word[y]}" have changed places')


def _swap(verb: str, parties: dict[str, str]) -> str:
    if parties.keys() == {_ACTOR, _UNDERGOER}:
        actor, undergoer = parties[_ACTOR], parties[_UNDERGOER]
        return (
            f'who {verb} whom is swapped: the claim has "{actor} {verb} {undergoer}", '
            f'the other text "{undergoer} {verb} {actor}"'
        )
    first, second = parties.values()
    return f'"{first}" and "{second}" have swapped roles around "{verb}"'


def _reversals(claim: Meaning, other: Meaning, pairs: dict[int, int]) -> Iterator[Difference]:
    ours, theirs = _acts_on(claim), _acts_on(other)
    for x, y in sorted(ours):
        if x in pairs and y in pairs and (y, x) not in ours:
            is_reversed = (pairs[y], pairs[x]) in theirs and (pairs[x], pairs[y]) not in theirs
            if is_reversed:
                actor, party = claim.nodes[x].word, claim.nodes[y].word
                told = (
                    f'"{actor}" acts on "{party}" in the claim, and the other text has the reverse'
                )
                yield Difference("role", told)


def _displaced(first: Meaning, second: Meaning, pairs: dict[int, int]) -> Iterator[Difference]:
    """A party that has lost its core role to another, which may be worded differently."""
    for head, role, party in first.edges():
        if head in pairs and party in pairs and role.startswith("ARG"):
            theirs = second.roles(pairs[head])
            holders = {key for own, key in theirs if own == role}
            # One that shared the role all along, as in "Ann and Bob play", has not taken it.
            takers = holders - {pairs.get(key) for own, key in first.roles(head) if own == role}
            had = {own for own, key in first.roles(head) if key == party}
            has = {own for own, key in theirs if key == pairs[party]}
            if takers and role not in has and has - had:
                name, verb = first.nodes[party].word, first.nodes[head].word
                yield Difference(
                    "role", f'"{name}" has a different role with "{verb}" in each text'
                )


def _acts_on(meaning: Meaning) -> set[tuple[int, int]]:
    """Each actor, with each other party to what it does, and with what is joined to that party."""
    joined: defaultdict[int, list[int]] = defaultdict(list)
    for head, role, dependant in meaning.edges():
        joined[head].append(dependant)
        if not role.startswith("ARG"):
            joined[dependant].append(head)
    found = set()
    for head, role, actor in meaning.edges():
        if role == _ACTOR:
            parties = [party for own, party in meaning.roles(head) if own != _ACTOR]
            parts = [part for party in parties for part in joined[party]]
            found |= {(actor, party) for party in parties + parts if party != actor}
    return found


def _values(
    claim: Meaning, other: Meaning, key: int, pairs: dict[int, int], back: dict[int, int]
) -> Iterator[Difference]:
    """Amounts and times that hang on the same node in both graphs, and differ."""
    for _, dependant in claim.roles(key):
        ours = claim.nodes[dependant]
        if ours.kind not in ("quantity", "time") or dependant in pairs:
            continue
        for _, their_key in other.roles(pairs[key]):
            theirs = other.nodes[their_key]
            if their_key not in back and (theirs.kind, theirs.measure) == (ours.kind, ours.measure):
                description = (
                    f'the {ours.kind} of "{claim.nodes[key].word}" is {ours.word} in the claim, '
                    f"but {theirs.word} in the other text"
                )
                yield Difference("time" if ours.kind == "time" else "quantity", description)
                break
