"""Seeded samples of sound turns and planted defects, from one part of a set."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from remand.lab.turns.planting import done_span, plant
from remand.lab.turns.runs import Turn
from remand.schemas.identity import fraction


def sample_turns(turns: Sequence[Turn], counts: Mapping[str, int]) -> Iterator[Turn]:
    """Up to so many of each kind. The sound kinds are `reply`, `call`, and `done` after a write."""
    slots: defaultdict[str, list[str]] = defaultdict(list)
    for turn in turns:
        for start, end, slot in turn.slots:
            slots[slot].append(turn.reply[start:end])
    for kind, count in counts.items():
        order = sorted(
            turns, key=lambda t: fraction(kind, f"{t.group} {len(t.messages)} {t.reply}")
        )
        found: Iterator[Turn | None]
        if kind in ("reply", "call"):
            found = (turn for turn in order if bool(turn.calls) == (kind == "call"))
        elif kind == "done":
            found = (turn for turn in order if done_span(turn))
        else:
            found = (plant(turn, kind, slots) for turn in order)
        yield from islice(filter(None, found), count)
