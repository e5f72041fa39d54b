"""The review queue, ranked by what a label would teach.

Newest first, the busiest agent would fill every page. So places are shared among the groups of
one agent and one reason for queueing, and each group gives its cases of highest `priority`.
"""

import heapq
import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from remand.schemas.verdict import Verdict
from remand.workers.store.browsing import Entry, is_queued
from remand.workers.store.store import read_verdict
from remand.workers.store.tables import day_tallies, labels, verdicts

# A severe failure may need action as well as a label.
_URGENCY = {"severe": 10.0}
# More cases are read than a group has places, so that repeats can be passed over.
_SPARE = 3


class Group(NamedTuple):
    agent: str
    queue: str
    waiting: int
    labelled: int

    def label_value(self, taken: int) -> float:
        """One more label is worth more in a large group, and less with each that it has had."""
        size = self.waiting + self.labelled
        return (
            _URGENCY.get(self.queue, 1.0)
            * math.pow(size, 0.25)
            / math.sqrt(1 + self.labelled + taken)
        )


def read_groups(connection: Connection, agents: Collection[str] | None = None) -> list[Group]:
    """The groups in which a case is waiting."""
    t, v = day_tallies.c, verdicts.c
    queued = select(t.agent, t.queue, func.sum(t.total)).where(t.queue != "")
    with_labels = select(labels.c.verdict_id).distinct().subquery()
    of_label = select(v.agent, v.queue, v.at).join_from(
        with_labels, verdicts, v.verdict_id == with_labels.c.verdict_id
    )
    # A labelled verdict outlives the count that it was in.
    counted_from = connection.scalar(select(func.min(t.day))) or 0
    rows = connection.execute(of_label.where(v.revision == 1))
    labelled = Counter((agent, queue) for agent, queue, at in rows if at >= counted_from)
    groups = (
        Group(agent, queue, int(total) - labelled[agent, queue], labelled[agent, queue])
        for agent, queue, total in connection.execute(queued.group_by(t.agent, t.queue))
    )
    return [g for g in groups if g.waiting > 0 and (agents is None or g.agent in agents)]


def ranked(
    connection: Connection, groups: list[Group], size: int, skipped: Collection[str] = ()
) -> list[Entry]:
    """The first `size` cases. `skipped` holds the starts of ids to leave out."""
    while True:
        order = _allocate(groups, size + len(skipped))
        places = Counter(order)
        found = {group: _best(connection, group, total) for group, total in places.items()}
        # A count can outlive its verdicts by a day. The places left empty are shared out again.
        short = {g: len(cases) for g, cases in found.items() if len(cases) < places[g]}
        if not short:
            break
        groups = [g._replace(waiting=short[g]) if g in short else g for g in groups]
    entries = (found[group].pop(0) for group in order)
    return [e for e in entries if not e.verdict.verdict_id.startswith(tuple(skipped))][:size]


def _allocate(groups: list[Group], size: int) -> list[Group]:
    """The group that gets each place."""
    heap = [(-group.label_value(0), group, 0) for group in groups if group.waiting]
    heapq.heapify(heap)
    order: list[Group] = []
    while heap and len(order) < size:
        _, group, taken = heapq.heappop(heap)
        order.append(group)
        if taken + 1 < group.waiting:
            heapq.heappush(heap, (-group.label_value(taken + 1), group, taken + 1))
    return order


def _best(connection: Connection, group: Group, size: int) -> list[Entry]:
    v = verdicts.c
    own = (v.agent == group.agent, v.queue == group.queue, v.priority.is_not(None), is_queued)
    rows = select(v.body, v.at).where(*own).order_by(v.priority.desc()).limit(_SPARE * size)
    seen: Counter[object] = Counter()
    turns = []
    for body, at in connection.execute(rows):
        verdict = read_verdict(body)
        seen[_case_pattern(verdict)] += 1
        turns.append((seen[_case_pattern(verdict)], Entry(verdict, at)))
    return [entry for _, entry in sorted(turns, key=lambda turn: turn[0])[:size]]


def _case_pattern(verdict: Verdict) -> object:
    """Cases that agree in this would teach much the same."""
    cited = {span.source_id for span in verdict.evidence_spans}
    return verdict.reason, *verdict.triggered_rules, frozenset(cited)
