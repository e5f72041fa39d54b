"""Everything that the store knows about an id, found through indexes alone."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, Select, select, union

from remand.rules.redaction import redact, redact_letter
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.event import Event
from remand.schemas.feedback import Correction, Label
from remand.schemas.verdict import Verdict
from remand.workers.store.browsing import without_index
from remand.workers.store.rows import time_of
from remand.workers.store.tables import corrections, dead_letters, labels, verdicts

# A trace, or a careless event id such as "1", can have any number of verdicts.
MAX_CASES = 100

_BURST_S = 1.0


class Case(Struct):
    """One verdict with its revisions, oldest first. `related` ones share only its chain."""

    revisions: list[Verdict]
    labels: list[Label]
    corrections: list[Correction]
    related: bool

    @property
    def first(self) -> Verdict:
        return self.revisions[0]

    @property
    def latest(self) -> Verdict:
        return self.revisions[-1]

    @property
    def automatic(self) -> Verdict:
        """The latest revision that no person made. It holds the findings and the evidence."""
        return next((v for v in reversed(self.revisions) if v.tier != "human"), self.latest)


class TimelineEntry(NamedTuple):
    """One thing that happened to a case."""

    at: float
    record: Verdict | Label | Correction
    case: Case


def timeline(cases: Iterable[Case]) -> list[TimelineEntry]:
    """The verdicts, labels and corrections of these cases, oldest first.

    A person's revision is left out where its label, which also has their name, is at hand.
    """
    steps = []
    for case in cases:
        labelled = {label.revision for label in case.labels}
        revisions = [v for v in case.revisions if v.tier != "human" or v.revision not in labelled]
        records: list[Verdict | Label | Correction] = [*revisions, *case.labels, *case.corrections]
        steps += [TimelineEntry(time_of(record, 0.0), record, case) for record in records]
    return sorted(steps, key=lambda step: step.at)


class History(Struct, kw_only=True):
    """Cases are in order of time. `cut` says that there were more than are shown."""

    schema_version: int = 1
    cases: list[Case]
    dead_letters: list[DeadLetter]
    cut: bool


def read_history(connection: Connection, id: str, agents: Collection[str] | None = None) -> History:
    """The history of a verdict, event, trace or conversation, with its correction chains.

    With `agents`, that of the others is left out.
    """
    v = verdicts.c
    matches = [
        _ids(connection, agents, key == id) for key in (v.verdict_id, v.event_id, v.trace_id)
    ]
    # A conversation can be of any length, and its index has it in order.
    turns = _turns(connection, id, agents).limit(MAX_CASES + 1).subquery()
    in_order = union(*matches, select(turns)).order_by("at").limit(10 * MAX_CASES)
    # Each revision of a verdict has its own row.
    found = list({row.verdict_id: row for row in connection.execute(in_order)}.values())

    d = dead_letters.c
    letters = select(d.body).where((d.event_id == id) | (d.trace_id == id) | (d.letter_id == id))
    if agents is not None:
        letters = letters.where(without_index(connection, d.agent).in_(agents))
    lost = [msgspec.json.decode(body, type=DeadLetter) for body in _some(connection, letters)]
    lost = [redact_letter(letter, personal=False) for letter in lost]
    return History(
        cases=_with_chains(connection, found[:MAX_CASES]),
        dead_letters=sorted(lost, key=lambda letter: letter.timestamp),
        cut=len(found) > MAX_CASES,
    )


def read_conversation(
    connection: Connection, id: str, agents: Collection[str] | None, start: int, size: int
) -> History:
    """`size` turns of a conversation, from number `start`, each with its later attempts."""
    v = verdicts.c
    turns = _turns(connection, id, agents).where(v.root_id.is_(None) | (v.root_id == v.event_id))
    found = connection.execute(turns.offset(start).limit(size + 1)).all()
    return History(
        cases=_with_chains(connection, found[:size]), dead_letters=[], cut=len(found) > size
    )


def _ids(
    connection: Connection, agents: Collection[str] | None, condition: ColumnElement[bool]
) -> Select[Any]:
    v = verdicts.c
    ids = select(v.verdict_id, v.agent, v.event_id, v.root_id, v.at).where(condition)
    return ids if agents is None else ids.where(without_index(connection, v.agent).in_(agents))


def _turns(connection: Connection, id: str, agents: Collection[str] | None) -> Select[Any]:
    v = verdicts.c
    turns = _ids(connection, agents, (v.conversation_id == id) & (v.revision == 1))
    return turns.order_by(v.at, v.verdict_id)


def _with_chains(connection: Connection, found: Sequence[Row[Any]]) -> list[Case]:
    v = verdicts.c
    chains = {(row.agent, row.root_id or row.event_id) for row in found}
    in_chain = union(
        _ids(connection, None, v.root_id.in_({root for _, root in chains})),
        _ids(connection, None, v.event_id.in_({row.root_id for row in found if row.root_id})),
    )
    related = {
        row.verdict_id
        for row in connection.execute(in_chain.limit(10 * MAX_CASES))
        if (row.agent, row.root_id or row.event_id) in chains
    }
    cases = _read_cases(connection, {row.verdict_id for row in found}, related)
    # What an earlier release stored is not masked yet.
    return redact(cases, personal=False)


def _some(connection: Connection, bodies: Select[str]) -> list[str]:
    return list(connection.scalars(bodies.limit(MAX_CASES)))


def _read_cases(connection: Connection, named: set[str], related: set[str]) -> list[Case]:
    cases = {key: Case([], [], [], key not in named) for key in named | related}
    for table, kind, part in (
        (verdicts, Verdict, "revisions"),
        (labels, Label, "labels"),
        (corrections, Correction, "corrections"),
    ):
        rows = connection.execute(select(table).where(table.c.verdict_id.in_(cases))).all()
        for row in sorted(rows, key=lambda row: (getattr(row, "revision", 0), row.at)):
            getattr(cases[row.verdict_id], part).append(msgspec.json.decode(row.body, type=kind))
    return in_event_order(case for case in cases.values() if case.revisions)


def in_event_order(cases: Iterable[Case]) -> list[Case]:
    """By when each event was published: a turn that waited for a judge is decided after the next.

    A conversation that was published all at once is put in order by its times or its histories.
    """
    bursts: list[list[Case]] = []
    for case in sorted(cases, key=lambda case: (_published_s(case), case.first.attempt)):
        if not bursts or _published_s(case) - _published_s(bursts[-1][-1]) > _BURST_S:
            bursts.append([])
        bursts[-1].append(case)
    for burst in bursts:
        if all(case.first.event for case in burst):
            burst.sort(key=_place_in_burst)
    return [case for burst in bursts for case in burst]


def _published_s(case: Case) -> float:
    return time_of(case.first, 0.0) - case.first.latency_ms / 1000


def _place_in_burst(case: Case) -> tuple[int, str, int]:
    event = case.first.event or Event()
    return case.first.attempt, event.timestamp or "", len(event.history)
