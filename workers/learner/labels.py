"""An agent's labels from the audit store, each weighted by the chance that it was drawn."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, func, select

from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.workers.learner.examples import Example, Scored
from remand.workers.store.browsing import choices, last_label
from remand.workers.store.erasing import batches
from remand.workers.store.originals import Originals
from remand.workers.store.rows import judge_agrees
from remand.workers.store.store import AuditStore, read_verdict
from remand.workers.store.tables import labels, trends, verdicts

MAX_LABELS = 5000
# Fewer labels than this can't speak for the unlabelled outputs of their kind.
_LEAST_OF_A_STRATUM = 10

_v = verdicts.c
_STRATUM = (_v.basis, _v.verdict, _v.spot_check)
_is_scored = (_v.revision == 1) & (_v.basis != "rules")
_is_labelled = (_v.basis == "judge") | _v.verdict_id.in_(select(labels.c.verdict_id))

# The scorer's row, the judge's word if there is one, and the content's hash.
_Read = tuple[Scored | None, str | None, str]


class Labels:
    """Keeps each label's row of numbers, so that an event is fetched and scored once."""

    def __init__(self, config: Config, store: AuditStore) -> None:
        self._store, self._originals = store, Originals(config)
        self._read: dict[str, tuple[str, dict[str, _Read]]] = {}

    def agents(self) -> list[str]:
        with self._store.transaction() as connection:
            return list(choices(connection, trends.c.agent))

    def newest(self, agent: str) -> list[Any]:
        """The labelled verdicts, oldest first. `labelled_at` is when a person last labelled."""
        labelled_at = select(func.max(labels.c.at)).where(labels.c.verdict_id == _v.verdict_id)
        rows = select(*_STRATUM, _v.verdict_id, _v.at, _v.probability, last_label.label("label"))
        rows = rows.add_columns(
            func.coalesce(_v.conversation_id, _v.root_id, _v.verdict_id).label("chain"),
            func.coalesce(labelled_at.scalar_subquery(), _v.at).label("labelled_at"),
        )
        rows = rows.where(_v.agent == agent, _is_scored, _is_labelled).order_by(_v.at.desc())
        with self._store.transaction() as connection:
            return list(connection.execute(rows.limit(MAX_LABELS)))[::-1]

    def examples(
        self, agent: str, base: str, score: Callable[[Event], Scored | None]
    ) -> list[Example]:
        """A person outranks the judge. What Laya or a local check decided is never a label."""
        rows = self.newest(agent)
        read = self._read_all(agent, rows, base, score)
        usable: dict[str, tuple[Any, Scored, str]] = {}
        # A person's label comes first, should the same content have been labelled twice.
        for row in sorted(rows, key=lambda row: row.label is None):
            scored, judged, content = read.get(row.verdict_id, (None, None, ""))
            if scored and (label := row.label or judged):
                usable.setdefault(content, (row, scored, label))
        if not usable:
            return []
        with self._store.transaction() as connection:
            totals = _count(connection, agent, rows[0].at, rows[-1].at)
        found = Counter(row[:3] for row, _, _ in usable.values())
        examples = []
        for row, scored, label in usable.values():
            chance = row.probability if row.spot_check in ("checked", "unchecked") else 1.0
            # A pass that was not drawn was picked by someone, so it speaks for itself alone.
            if row.spot_check != "not_sampled" and found[row[:3]] >= _LEAST_OF_A_STRATUM:
                chance *= found[row[:3]] / max(totals[row[:3]], found[row[:3]])
            examples.append(Example(scored, label == "FAIL", 1 / chance, row.chain, row.at))
        return sorted(examples, key=lambda example: example.at)

    def _read_all(
        self, agent: str, rows: list[Any], base: str, score: Callable[[Event], Scored | None]
    ) -> dict[str, _Read]:
        known_base, known = self._read.get(agent, (base, {}))
        wanted = {row.verdict_id for row in rows}
        read = {id: each for id, each in known.items() if id in wanted and known_base == base}
        self._read[agent] = base, read
        for batch in batches(wanted - read.keys()):
            with self._store.transaction() as connection:
                bodies = select(_v.body).where(_v.verdict_id.in_(batch), _v.revision == 1)
                found = list(map(read_verdict, connection.scalars(bodies)))
            self._originals.attach(found)
            for verdict in found:
                scored = score(verdict.event) if verdict.event else None
                judged = verdict.verdict if judge_agrees(verdict) else None
                read[verdict.verdict_id] = scored, judged, verdict.content_hash
        return read


def _count(connection: Connection, agent: str, since_s: float, until_s: float) -> Counter[Any]:
    rows = select(*_STRATUM, func.count()).where(_v.agent == agent, _is_scored)
    rows = rows.where(_v.at >= since_s, _v.at <= until_s).group_by(*_STRATUM)
    return Counter({row[:3]: row[3] for row in connection.execute(rows)})
