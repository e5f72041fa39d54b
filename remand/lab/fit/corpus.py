"""The sets that the shipped models are made from. docs/model-card.md credits them."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from remand.lab.fit.examples import Row
from remand.lab.fit.synthetic import perturbed, short_cases
from remand.lab.fit.written import scenario_rows
from remand.lab.turns.runs import Turn, read_turns
from remand.lab.turns.sampling import sample_turns
from remand.schemas.errors import RemandError
from remand.schemas.event import Event, Source
from remand.schemas.identity import fraction
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_labelled, read_rows

# The encoder is tuned on the first part. The head is fitted on its scores for the second, which
# it hasn't seen. Nothing is fitted on the third.
Part = Literal["tune", "fit", "test"]
# No model but the head sees tau's retail runs, so they show it how the others fare in a new domain.
UNSEEN_DOMAIN = "tau/retail"
_FINDINGS = {
    "new_value": "contradicted",
    "other_record": "contradicted",
    "wrong_name": "contradicted",
    "wrong_field": "contradicted",
    "swapped_values": "contradicted",
    "false_success": "false_action",
    "action_not_taken": "false_action",
}


def part_of(group: str) -> Part:
    draw = fraction("split", group)
    return "tune" if draw < 0.65 else "fit" if draw < 0.8 else "test"


def written_part(group: str) -> Part:
    """No test is made of what we wrote ourselves, so that part is tuned on too."""
    return "fit" if part_of(group) == "fit" else "tune"


def read_set(folder: Path, name: str, part: Part | None = None, share: float = 1) -> list[Row]:
    """Only the query, the output and the sources are kept: the other fields leak the label."""
    path = folder / f"{name}.jsonl.gz"
    if not path.is_file():
        raise RemandError(f"{path} is missing: docs/model-card.md lists the sets and their origins")
    rows = (
        _pairs(path)
        if name == "pairs_paws.dev"
        else map(Row.of, read_labelled(path, EventReader()))
    )
    return [
        row._replace(event=_shown(row.event, name))
        for row in rows
        if part in (None, part_of(row.group)) and fraction("portion", row.group) < share
    ]


def public_rows(folder: Path, name: str, part: Part, share: float, changed: float) -> list[Row]:
    """The rows of a `share` of a set's groups, and `changed` copies of a share of the sound."""
    rows = read_set(folder, name, part, share)
    return rows + list(perturbed(rows, changed))


def written_rows(part: Part, alone: bool = False) -> list[Row]:
    rows = [*scenario_rows(alone), *short_cases()]
    return [row for row in rows if written_part(row.group) == part]


def turn_rows(
    folder: Path, name: str, part: Part, counts: dict[str, int], plenty: bool = False
) -> list[Row]:
    """With `plenty`, failed tasks count too, and a turn may get several defects of one kind."""
    turns = [
        t
        for t in read_turns(folder, name, plenty)
        if part_of(t.group) == part and t.domain != UNSEEN_DOMAIN
    ]
    return [turn_row(turn) for turn in sample_turns(turns, counts, 3 if plenty else 1)]


def unseen_domain_rows(folder: Path, counts: dict[str, int]) -> list[Row]:
    turns = read_turns(folder, "runs_tau")
    own = [turn for turn in turns if turn.domain == UNSEEN_DOMAIN and part_of(turn.group) == "tune"]
    return [turn_row(turn) for turn in sample_turns(own, counts)]


def turn_row(turn: Turn) -> Row:
    event = EventReader().read(turn.record(), turn.group)
    event = replace(event, agent=f"{turn.domain}/{turn.kind}")
    spans = [turn.span] if turn.span else []
    return Row(
        event, turn.kind != "sound", turn.group, spans, _FINDINGS.get(turn.kind, ""), turn.replaced
    )


def extraction_rows(folder: Path, part: Part, count: int) -> list[Row]:
    """A reply's values as JSON, with the reply as its source. In every other copy one is wrong."""
    turns = [
        t
        for t in read_turns(folder, "runs_sgd.train")
        if len(t.slots) > 2 and part_of(t.group) == part
    ]
    chance = random.Random(part)
    rows: list[Row] = []
    values = [{slot: t.reply[start:end] for start, end, slot in t.slots} for t in turns]
    for n in chance.sample(range(len(turns)), min(count, len(turns))):
        fields, slot = dict(values[n]), chance.choice(sorted(values[n]))
        wrong = [own[slot] for own in values if slot in own and own[slot] not in turns[n].reply]
        fails = bool(len(rows) % 2 and wrong)
        if fails:
            fields[slot] = chance.choice(wrong)
        output = json.dumps(fields, ensure_ascii=False)
        start = output.find(f'"{slot}": "') + len(slot) + 5
        event = Event(agent="sgd/extraction", output=output, sources=[Source(turns[n].reply)])
        rows.append(Row(event, fails, turns[n].group, [(start, start + len(fields[slot]))] * fails))
    return rows


def _shown(event: Event, name: str) -> Event:
    agent = event.agent if "/" in event.agent else name
    return Event(
        id=event.id, agent=agent, query=event.query, output=event.output, sources=event.sources
    )


def _pairs(path: Path) -> Iterator[Row]:
    for row in read_rows(path):
        pair = json.loads(row.data or b"")
        event = Event(agent="paws/pair", output=pair["b"], sources=[Source(pair["a"])])
        yield Row(
            event, pair["label"] != "paraphrase", " ".join(sorted(pair["a"].lower().split())), []
        )
