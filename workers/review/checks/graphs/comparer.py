"""Parses pairs of sentences and aligns them, with the parser that a policy names."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from remand.schemas.config.local_checks import GraphSettings
from remand.workers.review.checks.cpu import CpuThread
from remand.workers.review.checks.graphs.alignment import align
from remand.workers.review.checks.graphs.differences import Difference, differences
from remand.workers.review.checks.graphs.loading import load_parser

if TYPE_CHECKING:
    from remand.workers.review.checks.graphs.meaning import Meaning


class GraphDiff(NamedTuple):
    """`overlap` is the share of the claim's graph that the other text's graph has too."""

    overlap: float
    differences: list[Difference]


def compare(
    claim: "Meaning | None", other: "Meaning | None", max_steps: int, query: str = ""
) -> GraphDiff | None:
    """None if a graph is missing or the steps ran out, since differences could then be false."""
    if claim is None or other is None:
        return None
    keys = {node.concept for node in claim.nodes.values()}
    keys |= {n.concept for n in other.nodes.values() if n.kind == "name" and n.word in query}
    near = other.around(keys)
    alignment = align(claim, near, max_steps)
    if not alignment.complete:
        return None
    return GraphDiff(alignment.overlap, differences(claim, near, alignment))


async def compare_texts(
    pairs: Sequence[tuple[str, str]],
    settings: GraphSettings,
    cpu: CpuThread,
    *,
    query: str,
    mask: Callable[[str], str] = str,
) -> tuple[str, list[GraphDiff | None]]:
    """The parser's name and a comparison for each pair. Raises ParserUnavailable."""
    parser = await cpu.run(load_parser, settings)
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    if parser.remote:
        graphs = await asyncio.to_thread(parser.parse, [mask(text) for text in texts])
    else:
        graphs = await cpu.run(parser.parse, texts)
    parsed = dict(zip(texts, graphs, strict=True))
    return parser.name, [
        await cpu.run(compare, parsed[claim], parsed[other], settings.max_steps, query)
        for claim, other in pairs
    ]
