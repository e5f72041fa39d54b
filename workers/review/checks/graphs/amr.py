"""Meaning graphs from AMR in PENMAN notation."""

import logging
import re

import penman
from penman.models.amr import model

from remand.workers.review.checks.graphs.meaning import Meaning, Node

_MODALS = {
    "possible-01": ("may", "ARG1"),
    "likely-01": ("may", "ARG1"),
    "permit-01": ("may", "ARG1"),
    "recommend-01": ("should", "ARG1"),
    "obligate-01": ("must", "ARG2"),
}
_SENSE = re.compile(r"-\d\d$")
_IGNORED = {"wiki", "mode", "polite"}
_MAX_CHARS = 50_000

# The library's warnings quote the graph, and so the reviewed text.
logging.getLogger("penman").setLevel(logging.CRITICAL)

Roles = dict[str, list[tuple[str, str]]]


def read_penman(text: str) -> Meaning:
    """Raises ValueError if the text is not one graph."""
    try:
        if len(text) > _MAX_CHARS:
            raise ValueError("the graph is too long")
        graph = penman.decode(text, model=model)
    except (penman.PenmanError, RecursionError):
        raise ValueError("not a graph in PENMAN notation") from None
    concepts = {variable: str(concept) for variable, _, concept in graph.instances() if concept}
    if not concepts:
        raise ValueError("the graph has no concepts")
    roles: Roles = {variable: [] for variable in concepts}
    for variable, role, target in graph.triples:
        if role != ":instance" and role[1:] not in _IGNORED and variable in roles:
            roles[variable].append((role[1:], str(target)))

    meaning = Meaning()
    keys = {variable: key for key, variable in enumerate(concepts)}
    for variable, concept in concepts.items():
        if concept not in ("and", "name", *_MODALS):
            meaning.add(keys[variable], _node(variable, concepts, roles))
    for variable, concept in concepts.items():
        for role, target in roles[variable]:
            if target not in concepts and role != "polarity":
                meaning.add(key := len(keys), _constant(role, target))
                keys[f"#{key}"] = key
                meaning.join(keys[variable], role, key)
            for member in _members(target, concepts, roles):
                for head in _members(variable, concepts, roles):
                    if concept != "and" or not role.startswith("op"):
                        meaning.join(keys[head], role, keys[member])
                if concept in _MODALS and role == _MODALS[concept][1]:
                    node = meaning.nodes[keys[member]]
                    node.modality = _MODALS[concept][0]
                    node.negated ^= ("polarity", "-") in roles[variable]
    for key in set(meaning.nodes) - {k for edge in meaning.edges() for k in (edge[0], edge[2])}:
        if key >= len(concepts):
            del meaning.nodes[key]
    return meaning


def _members(variable: str, concepts: dict[str, str], roles: Roles) -> list[str]:
    """The nodes that a variable stands for. A conjunction's order, like a modal, is no node."""
    members, waiting, seen = [], [variable], set()
    while waiting:
        variable = waiting.pop()
        if variable in seen or concepts.get(variable, "name") == "name":
            continue
        seen.add(variable)
        if concepts[variable] == "and":
            waiting += [target for role, target in roles[variable] if role.startswith("op")]
        elif concepts[variable] in _MODALS:
            scope = _MODALS[concepts[variable]][1]
            waiting += [target for role, target in roles[variable] if role == scope]
        else:
            members.append(variable)
    return members


def _node(variable: str, concepts: dict[str, str], roles: Roles) -> Node:
    """A name, a date and an amount each become one node, which takes in its own parts."""
    concept, own = concepts[variable], roles[variable]
    node = Node(concept, _SENSE.sub("", concept), negated=("polarity", "-") in own)
    if names := [target for role, target in own if role == "name" and target in roles]:
        node.word = " ".join(part.strip('"') for _, part in roles[names[0]])
        node.concept, node.kind = node.word.lower(), "name"
    elif concept == "date-entity":
        order = {"year": 0, "month": 1, "day": 2}
        parts = sorted(own, key=lambda part: (order.get(part[0], 3), part))
        node.word = "-".join(concepts.get(value, value).strip('"') for _, value in parts)
        node.concept, node.kind, node.measure = node.word, "time", "date"
        roles[variable] = []
    elif (
        concept.endswith("-quantity") and (amount := dict(own).get("quant", variable)) not in roles
    ):
        node.measure = concepts.get(dict(own).get("unit", ""), "")
        node.concept = node.word = f"{amount} {node.measure}".strip()
        node.kind = "quantity"
        roles[variable] = [part for part in own if part[0] != "quant"]
    return node


def _constant(role: str, value: str) -> Node:
    word = value.strip('"')
    return Node(word.lower(), word, "quantity" if role in ("quant", "value") else "word")
