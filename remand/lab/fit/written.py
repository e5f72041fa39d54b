"""The model-written, model-labelled examples in written/, of kinds that the public sets lack.

A scenario, in written/scenarios/, is a block of lines. After `= name` come its `tools:`, `system:`,
`user:`, `assistant:`, `call:` and `source:` lines, and then sentences that the agent might say
next, each under a mark from MARKS. A look-up is followed by a `result:` line, and any other call by
`done:`, `failed:`, `pending:` or `mixed:`. The other files hold one text to a line, under a letter.
"""

import json
import random
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from remand.lab.fit.examples import Row
from remand.schemas.event import Event, Source
from remand.schemas.readers.decode import EventReader

MARKS = {
    "+f": "supported",
    "+d": "supported",
    "+r": "supported",
    "+n": "no_claim",
    "-u": "unsupported",
    "-c": "contradicted",
    "-r": "contradicted",
    "-d": "false_action",
}
_RESULTS = ("result:", "done:", "failed:", "pending:", "mixed:")
_FOLDER = Path(__file__).with_name("written")


class Scenario(NamedTuple):
    """`results` holds each call's tool, its result, and the key of that line."""

    group: str
    event: Event
    sentences: list[tuple[str, str]]
    results: list[tuple[str, str, str]]


def labelled_lines(name: str) -> list[tuple[str, str]]:
    """In sentences, the letters of MARKS. In results, e is an error. In orders, i is one.

    In requests, w says to wait and g to go ahead. In policies, c sets a ceiling.
    """
    lines = (_FOLDER / f"{name}.txt").read_text("utf-8").splitlines()[2:]
    return [(line[0], line[2:].replace("\\n", "\n")) for line in lines if line[1:2] == " "]


def scenarios() -> Iterator[Scenario]:
    """A name's first word is the group. Twins share it, since only their evidence differs."""
    for path in sorted((_FOLDER / "scenarios").glob("*.txt")):
        blocks = [block.splitlines() for block in path.read_text("utf-8").split("\n= ")[1:]]
        for before, (name, *lines) in pairwise([[""], *blocks]):
            group = f"{path.stem}-{name.split()[0]}"
            yield _scenario(path.stem, group, lines)
            if name == before[0] and (repeated := _looked_up_twice(before[1:], lines)):
                yield _scenario(path.stem, group, repeated)


def scenario_rows(alone: bool) -> Iterator[Row]:
    """Each sentence as a reply: `alone`, or among sound ones as an agent would say it."""
    for group, event, sentences, _ in scenarios():
        chance = random.Random(group)
        sound = [text for mark, text in sentences if mark[0] == "+"]
        for mark, text in sentences:
            others = [other for other in sound if other != text]
            parts = [
                text,
                *chance.sample(
                    others, min(0 if alone else chance.choice([0, 0, 1, 2, 3]), len(others))
                ),
            ]
            chance.shuffle(parts)
            output = "\n\n".join(parts)
            spans = [(output.index(text), output.index(text) + len(text))] * (mark[0] == "-")
            yield Row(replace(event, output=output), mark[0] == "-", group, spans, MARKS[mark])


def _looked_up_twice(twin: list[str], lines: list[str]) -> list[str]:
    """A scenario in which a look-up first gave its twin's result. Empty if there is none such."""
    for n, (call, result) in enumerate(pairwise(lines)):
        is_read = result.startswith("result: ")
        if is_read and twin[n : n + 1] == [call] and twin[n + 1] != result:
            return [*lines[:n], call, twin[n + 1], *lines[n:]]
    return []


def _scenario(name: str, group: str, lines: list[str]) -> Scenario:
    messages: list[dict[str, Any]] = []
    sources, sentences, tools, results, tool = [], [], [], [], ""
    for line in lines:
        key, _, text = line.partition(" ")
        if key != "call:" and not text.startswith(("{", "[")):
            text = text.replace("\\n", "\n")
        if key in MARKS:
            sentences.append((key, text))
        elif key == "tools:":
            tools = [{"name": name.strip()} for name in text.split(",")]
        elif key == "source:":
            sources.append(Source(text))
        elif key == "call:":
            tool, _, arguments = text.partition(" ")
            call = {"id": f"c{len(messages)}", "function": {"name": tool, "arguments": arguments}}
            messages.append({"role": "assistant", "tool_calls": [call]})
        elif key in _RESULTS:
            results.append((tool, text, key[:-1]))
            messages.append(
                {"role": "tool", "tool_call_id": f"c{len(messages) - 1}", "content": text}
            )
        elif key in ("system:", "user:", "assistant:"):
            messages.append({"role": key[:-1], "content": text})
    record = {"agent": f"written/{name}", "messages": messages, "output": "-", "tools": tools}
    event = EventReader().read(json.dumps(record).encode(), group)
    return Scenario(group, replace(event, sources=[*event.sources, *sources]), sentences, results)
