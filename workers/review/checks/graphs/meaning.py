"""The meaning graph of a sentence: concepts, and the roles that join them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

import networkx as nx

Kind = Literal["word", "name", "quantity", "time"]
Edge = tuple[int, str, int]

_RADIUS = 2


@dataclass
class Node:
    """`concept` is what gets compared, and `word` what a person is shown.

    `modality` is may, should or must. A quantity's `measure` is its unit, or what it counts.
    """

    concept: str
    word: str
    kind: Kind = "word"
    negated: bool = False
    modality: str | None = None
    measure: str = ""


class Meaning:
    """Roles are AMR's: ARG0 acts and ARG1 is acted on, whether the wording is active or passive."""

    def __init__(self) -> None:
        self.nodes: dict[int, Node] = {}
        self._graph = nx.MultiDiGraph()

    def add(self, key: int, node: Node) -> None:
        self.nodes[key] = node
        self._graph.add_node(key)

    def join(self, head: int, role: str, dependant: int) -> None:
        if head != dependant and head in self.nodes and dependant in self.nodes:
            self._graph.add_edge(head, dependant, key=role)

    def edges(self) -> Iterator[Edge]:
        return ((head, role, dependant) for head, dependant, role in self._graph.edges(keys=True))

    def roles(self, head: int) -> list[tuple[str, int]]:
        return [(role, to) for _, to, role in self._graph.out_edges(head, keys=True)]

    def around(self, concepts: Collection[str]) -> "Meaning":
        """The part within two steps of any of these concepts."""
        seeds = [key for key, node in self.nodes.items() if node.concept in concepts]
        layers = nx.bfs_layers(self._graph.to_undirected(as_view=True), seeds)
        kept = {key for layer, _ in zip(layers, range(_RADIUS + 1), strict=False) for key in layer}
        part = Meaning()
        for key in sorted(kept):
            part.add(key, self.nodes[key])
        for edge in self.edges():
            part.join(*edge)
        return part
