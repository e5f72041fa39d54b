"""Everything that the store knows about an id, found through indexes alone."""

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Select, select, union

from remand.rules.redaction import redact, redact_letter
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.feedback import Correction, Label
from remand.schemas.verdict import Verdict
from remand.workers.store.tables import corrections, dead_letters, labels, verdicts

# A trace, or a careless event id such as "1", can have any number of verdicts.
MAX_CASES = 100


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


class Story(Struct, kw_only=True):
    """Cases are in order of time. `cut` says that there were more than are shown."""

    schema_version: int = 1
    cases: list[Case]
    dead_letters: list[DeadLetter]
    cut: bool


def read_story(connection: Connection, id: str) -> Story:
    """The story of a verdict, event or trace, with the other attempts in its correction chain."""
    v = verdicts.c
    columns = select(v.verdict_id, v.agent, v.event_id, v.root_id, v.at)
    matches = union(*(columns.where(key == id) for key in (v.verdict_id, v.event_id, v.trace_id)))
    found = connection.execute(matches.order_by("at").limit(MAX_CASES + 1)).all()
    named = {row.verdict_id for row in found[:MAX_CASES]}

    chains = {(row.agent, row.root_id or row.event_id) for row in found[:MAX_CASES]}
    roots = {root for _, root in chains}
    in_chain = union(
        columns.where(v.root_id.in_(roots)),
        columns.where(v.event_id.in_({row.root_id for row in found if row.root_id})),
    )
    related = {
        row.verdict_id
        for row in connection.execute(in_chain.limit(10 * MAX_CASES))
        if (row.agent, row.root_id or row.event_id) in chains
    }

    d = dead_letters.c
    letters = select(d.body).where((d.event_id == id) | (d.trace_id == id) | (d.letter_id == id))
    lost = [msgspec.json.decode(body, type=DeadLetter) for body in _some(connection, letters)]
    # What an earlier release stored is not masked yet.
    lost = [redact_letter(letter, personal=False) for letter in lost]
    return Story(
        cases=redact(_read_cases(connection, named, related), personal=False),
        dead_letters=sorted(lost, key=lambda letter: letter.timestamp),
        cut=len(found) > MAX_CASES,
    )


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
    whole = [case for case in cases.values() if case.revisions]
    return sorted(whole, key=lambda case: (case.first.timestamp, case.first.attempt))
