"""The maximum common subgraph of two meanings, by branch and bound under a step limit."""

from collections import defaultdict
from typing import NamedTuple

from remand.workers.review.checks.graphs.meaning import Meaning, Node


class Alignment(NamedTuple):
    """`pairs` maps the claim's nodes to the other graph's.

    `overlap` is the share of the claim's nodes and edges that the other graph has too. Where the
    steps ran out, `complete` is false and a larger common subgraph may exist.
    """

    pairs: dict[int, int]
    overlap: float
    steps: int
    complete: bool


def align(claim: Meaning, other: Meaning, max_steps: int) -> Alignment:
    """Only nodes of one concept can pair, so all the search is among repeated concepts."""
    search = _Search(claim, other)
    complete = search.run(max_steps)
    agreeing = sum(_alike(claim.nodes[a], other.nodes[b]) for a, b in search.best.items())
    shared = agreeing + sum(
        (search.best.get(head), role, search.best.get(dependant)) in search.their_edges
        for head, role, dependant in claim.edges()
    )
    size = len(claim.nodes) + len(list(claim.edges()))
    return Alignment(search.best, shared / size if size else 0.0, search.steps, complete)


def _alike(ours: Node, theirs: Node) -> bool:
    return (ours.negated, ours.modality) == (theirs.negated, theirs.modality)


def _same_name(ours: Node, theirs: Node) -> bool:
    """Whether one name shortens the other, as Acme does Acme Corp, and Smith Anna Smith."""
    short, long = sorted((ours.concept, theirs.concept), key=len)
    gap = " " if long.isascii() else ""
    return (
        "name" in (ours.kind, theirs.kind)
        and len(short) > 1
        and (long.startswith(short + gap) or long.endswith(gap + short))
    )


def _surroundings(meaning: Meaning) -> defaultdict[int, set[tuple[str, bool, str]]]:
    """What each node is joined to. Of equally good partners, the likest is tried first."""
    found: defaultdict[int, set[tuple[str, bool, str]]] = defaultdict(set)
    for head, role, dependant in meaning.edges():
        found[head].add((role, True, meaning.nodes[dependant].concept))
        found[dependant].add((role, False, meaning.nodes[head].concept))
    return found


class _Search:
    def __init__(self, ours: Meaning, theirs: Meaning) -> None:
        self.ours, self.theirs = ours, theirs
        self.their_edges = set(theirs.edges())
        self.best: dict[int, int] = {}
        self.steps = 0
        self._options = self._find_options()
        self._links: defaultdict[int, list[tuple[int, str, int]]] = defaultdict(list)
        for edge in ours.edges():
            if edge[0] in self._options and edge[2] in self._options:
                self._links[edge[0]].append(edge)
                self._links[edge[2]].append(edge)
        self._order = self._find_order()
        self._our_surroundings, self._their_surroundings = map(_surroundings, (ours, theirs))
        self._pairs: dict[int, int] = {}
        self._taken: set[int] = set()

    def _find_options(self) -> dict[int, list[int]]:
        holders = defaultdict(list)
        for key, node in self.theirs.nodes.items():
            holders[node.concept].append(key)
        concepts = {node.concept for node in self.ours.nodes.values()}
        spare = {k: node for k, node in self.theirs.nodes.items() if node.concept not in concepts}
        options = {
            key: holders[node.concept] or [k for k, n in spare.items() if _same_name(node, n)]
            for key, node in self.ours.nodes.items()
        }
        return {key: found for key, found in options.items() if found}

    def _find_order(self) -> list[int]:
        """Certain nodes first, then those best tied to what is placed, so the first try is good."""
        ties = dict.fromkeys(self._options, 0)
        order = []
        while ties:
            key = min(ties, key=lambda k: (len(self._options[k]) > 1, -ties[k], k))
            order.append(key)
            del ties[key]
            for head, _, dependant in self._links[key]:
                if (neighbour := dependant if head == key else head) in ties:
                    ties[neighbour] += 1
        return order

    def _ceilings(self) -> list[int]:
        """The most that can still be gained from each depth on."""
        place = {key: depth for depth, key in enumerate(self._order)}
        possible = {(self.theirs.nodes[h].concept, role) for h, role, _ in self.their_edges}
        ceilings = [0] * (len(self._order) + 1)
        for depth, key in reversed(list(enumerate(self._order))):
            closed = sum(
                max(place[head], place[dependant]) == depth
                and (self.theirs.nodes[self._options[head][0]].concept, role) in possible
                for head, role, dependant in self._links[key]
            )
            ceilings[depth] = ceilings[depth + 1] + 2 + closed
        return ceilings

    def _moves(self, key: int) -> list[tuple[int, int | None]]:
        """Each partner that a node could take, with its gain, best last."""
        moves: list[tuple[int, int | None]] = []
        for partner in self._options[key]:
            if partner not in self._taken:
                self._pairs[key] = partner
                edges = sum(
                    (self._pairs.get(head), role, self._pairs.get(dependant)) in self.their_edges
                    for head, role, dependant in self._links[key]
                )
                alike = _alike(self.ours.nodes[key], self.theirs.nodes[partner])
                moves.append((1 + alike + edges, partner))
        self._pairs.pop(key, None)
        ours = self._our_surroundings[key]
        moves.sort(key=lambda m: (m[0], -len(ours ^ self._their_surroundings[m[1] or 0])))
        return [(0, None), *moves]

    def run(self, max_steps: int) -> bool:
        """A step is one pairing tried. Returns whether the search came to its end."""
        if not self._order:
            return True
        ceilings, best_score = self._ceilings(), -1
        stack = [(0, self._moves(self._order[0]))]
        while stack:
            depth, (score, moves) = len(stack) - 1, stack[-1]
            key = self._order[depth]
            self._taken.discard(self._pairs.pop(key, -1))
            if not moves or score + moves[-1][0] + ceilings[depth + 1] <= best_score:
                stack.pop()
                continue
            if self.steps == max_steps:
                self.best = self.best or dict(self._pairs)
                return False
            self.steps += 1
            gain, partner = moves.pop()
            if partner is not None:
                self._pairs[key] = partner
                self._taken.add(partner)
            if depth + 1 < len(self._order):
                stack.append((score + gain, self._moves(self._order[depth + 1])))
            else:
                best_score, self.best = score + gain, dict(self._pairs)
        return True
