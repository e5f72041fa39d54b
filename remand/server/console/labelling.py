"""A person's label: stored beside the original, and published along with a new revision."""

import time
from collections.abc import Callable
from typing import Literal

import msgspec
from sqlalchemy import select

from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.schemas.feedback import Label
from remand.schemas.identity import digest
from remand.schemas.times import format_time
from remand.schemas.verdict import Cost, Verdict
from remand.streams.handler import Output, Outputs
from remand.workers.runtime.outcomes import outcome_output
from remand.workers.store.privacy import Privacy
from remand.workers.store.rows import time_of, to_row
from remand.workers.store.store import AuditStore, read_verdict
from remand.workers.store.tables import verdicts
from remand.workers.store.weekly_sample import read_sample
from remand.workers.store.writing import write_rows


class HumanLabel(msgspec.Struct, frozen=True):
    """`revision` is the one that the person had before them. `winner` is a candidate's index."""

    verdict_id: str
    revision: int
    label: Literal["PASS", "FAIL"]
    reviewer: str | None = None
    note: str | None = None
    winner: int | None = None


class Superseded(RemandError):
    """The verdict is not at the revision that the person saw."""


class NoWinner(RemandError):
    """A PASS on several candidates must say which of them is right."""


class Labelling:
    def __init__(
        self, config: Config, store: AuditStore, privacy: Privacy, send: Callable[[Outputs], object]
    ) -> None:
        self._config = config
        self._store = store
        self._privacy = privacy
        self._send = send

    def record(self, given: HumanLabel) -> Verdict:
        """Returns the original. If the label can't be published, nothing is stored."""
        now = time.time()
        superseded = Superseded("someone else has labelled this verdict since you opened it")
        with self._store.transaction() as connection:
            revisions = select(verdicts).where(verdicts.c.verdict_id == given.verdict_id)
            rows = connection.execute(revisions.order_by(verdicts.c.revision)).all()
            if not rows or rows[-1].revision != given.revision:
                raise superseded
            first = rows[0]
            drawn = dict(read_sample(connection, first.week, self._store.settings.weekly_sample))
            original = read_verdict(first.body)
            verdict = _revise(read_verdict(rows[-1].body), original, given, now)
            # How the case was chosen decides what the label can be counted for.
            verdict.queue = "sample" if first.verdict_id in drawn else first.queue
            label = Label(
                label_id=digest(verdict.verdict_id, verdict.revision),
                verdict_id=verdict.verdict_id,
                agent=verdict.agent,
                revision=verdict.revision,
                label=given.label,
                reviewer=given.reviewer,
                note=given.note,
                queue=verdict.queue,
                winner=verdict.winner,
                timestamp=verdict.timestamp,
            )
            # The insert claims the revision: of two people who label at once, only one publishes.
            verdict, label = self._privacy.protect(verdict), self._privacy.protect(label)
            stored = [to_row(each, now) for each in (verdict, label)]
            if not write_rows(connection, stored)["verdicts"]:
                raise superseded
            published = outcome_output(self._config, verdict)
            labelled = Output(self._config.topics.labels, published.key, msgspec.json.encode(label))
            self._send([published, labelled])
        return original


def _winner(first: Verdict, given: HumanLabel) -> int | None:
    if not first.candidates:
        return None
    winner = first.winner if given.winner is None else given.winner
    if winner not in range(len(first.candidates)):
        raise NoWinner("pick the answer that is right, or fail the case if none is")
    return winner


def _revise(latest: Verdict, first: Verdict, given: HumanLabel, now: float) -> Verdict:
    """Cost and sampling stay on the first revision, so that nobody counts them twice."""
    failed = given.label == "FAIL"
    winner = None if failed else _winner(first, given)
    step = f"{given.reviewer or 'A person'} labelled it {given.label}."
    return msgspec.structs.replace(
        first,
        revision=latest.revision + 1,
        verdict=given.label,
        reason="human_ruling",
        tier="human",
        confidence_score=0.99,
        degraded=None,
        flagged=False,
        severe=first.severe and failed,
        cached=False,
        issues=first.issues if failed else [],
        winner=winner,
        candidates=[
            msgspec.structs.replace(own, verdict="PASS", reason="human_ruling", issues=[])
            if index == winner
            else own
            for index, own in enumerate(first.candidates)
        ],
        suggestion=(given.note or first.suggestion) if failed else None,
        reasoning_trace=[*latest.reasoning_trace, f"{step} {given.note or ''}".strip()],
        judge_calls=[],
        criteria={},
        sampling=None,
        cost=Cost(),
        latency_ms=round(max(0.0, now - time_of(first, now)) * 1000 + first.latency_ms, 1),
        timestamp=format_time(now),
    )
