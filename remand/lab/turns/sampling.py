"""Seeded samples of sound turns and planted defects, from one part of a set."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from remand.lab.turns.planting import Slots, done_span, plant, result_fields
from remand.lab.turns.runs import Turn
from remand.schemas.identity import fraction


def sample_turns(
    turns: Sequence[Turn], counts: Mapping[str, int], copies: int = 1
) -> Iterator[Turn]:
    """Up to so many of each kind. The sound kinds are `reply`, `call`, and `done` after a write.

    Where the turns are too few, each gets up to so many `copies` with a defect of a kind.
    """
    marked, fields = _marked_values(turns), _field_values(turns)
    for kind, count in counts.items():
        order = sorted(
            turns, key=lambda t: fraction(kind, f"{t.group} {len(t.messages)} {t.reply}")
        )
        slots = fields if kind == "wrong_field" or not marked else marked
        found: Iterator[Turn | None]
        if kind in ("reply", "call"):
            found = (turn for turn in order if bool(turn.calls) == (kind == "call"))
        elif kind == "done":
            found = (turn for turn in order if done_span(turn))
        else:
            found = (plant(turn, kind, slots, copy) for copy in range(copies) for turn in order)
        yield from islice(filter(None, found), count)


def _marked_values(turns: Sequence[Turn]) -> Slots:
    slots: defaultdict[str, list[str]] = defaultdict(list)
    for turn in turns:
        for start, end, slot in turn.slots:
            slots[slot].append(turn.reply[start:end])
    return slots


def _field_values(turns: Sequence[Turn]) -> Slots:
    results = (t.messages[-2] for t in turns if t.messages[-2]["role"] == "tool")
    values: defaultdict[str, list[str]] = defaultdict(list)
    for key, value in dict.fromkeys(field for m in results for field in result_fields(m)):
        values[key].append(value)
    return values
