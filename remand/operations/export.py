"""Labelled events for calibration and training, and pairs for preference training."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Select, select

from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.schemas.identity import digest
from remand.schemas.verdict import Verdict
from remand.workers.store.browsing import last_label
from remand.workers.store.originals import Originals
from remand.workers.store.privacy import Privacy
from remand.workers.store.rows import judge_agrees
from remand.workers.store.store import read_verdict
from remand.workers.store.tables import labels, verdicts

_BATCH = 2000

_firsts = select(verdicts.c.body, last_label).where(verdicts.c.revision == 1)


class Selection(NamedTuple):
    """Which first verdicts to export."""

    agent: str | None = None
    since_s: float | None = None
    until_s: float | None = None


class Exporter:
    """`gone` counts the verdicts that were left out because their event is nowhere to be had."""

    def __init__(self, connection: Connection, config: Config, selection: Selection) -> None:
        self.gone = 0
        self._connection = connection
        self._privacy = Privacy(config)
        self._originals = Originals(config, self._privacy)
        self._selection = selection

    def labelled_events(self, source: str = "any") -> Iterator[dict[str, Any]]:
        """Events with a label from `source`: people, judge or any. A person outranks the judge."""
        by_judge = verdicts.c.basis == "judge"
        by_people = verdicts.c.verdict_id.in_(select(labels.c.verdict_id))
        wanted = {"judge": by_judge, "people": by_people, "any": by_judge | by_people}[source]
        rows = _read(self._connection, _firsts.where(wanted), self._selection)
        if source == "judge":
            rows = ((verdict, None) for verdict, _ in rows)
        labelled = (
            (verdict, by_person)
            for verdict, by_person in rows
            if by_person or judge_agrees(verdict)
        )
        for verdict, event, by_person in self._with_events(labelled):
            label = by_person or verdict.verdict
            row = msgspec.to_builtins(event)
            row |= {"label": label, "label_source": "people" if by_person else "judge"}
            row["group"] = _group(event, verdict)
            if label == "PASS" and verdict.winner is not None:
                row["winner"] = verdict.winner
            if label == verdict.verdict == "FAIL" and (spans := _spans(verdict)):
                row["label_spans"] = spans
            yield row

    def preference_pairs(self) -> Iterator[dict[str, Any]]:
        """A correction against each failed attempt before it, and a winner against those that fail.

        A person's label overrides the verdict on either side.
        """
        possible = _firsts.where(verdicts.c.root_id.is_not(None) | (verdicts.c.tier == "referee"))
        passes = (
            (verdict, by_person)
            for verdict, by_person in _read(self._connection, possible, self._selection)
            if (
                by_person == "PASS"
                if by_person
                else verdict.verdict == "PASS" and not verdict.degraded
            )
            and (
                verdict.attempt
                or any(candidate.verdict == "FAIL" for candidate in verdict.candidates)
            )
        )
        for verdict, event, _ in self._with_events(passes):
            yield from _candidate_pairs(verdict, event)
            if verdict.root_id is not None:
                yield from self._correction_pairs(verdict, event)

    def _correction_pairs(self, verdict: Verdict, event: Event) -> Iterator[dict[str, Any]]:
        v = verdicts.c
        chain = _firsts.where((v.root_id == verdict.root_id) | (v.event_id == verdict.root_id))
        for body, label in self._connection.execute(chain).all():
            earlier = self._privacy.protect(read_verdict(body))
            before = earlier.agent == verdict.agent and earlier.attempt < verdict.attempt
            # An agent that reuses an event id has other cases under it, with other queries.
            if before and earlier.event and earlier.event.query == event.query:
                sides = _answer(event), _answer(earlier.event)
                if (label or earlier.verdict) == "FAIL" and sides[1] not in (None, sides[0]):
                    yield _pair(earlier, earlier.event, *sides, kind="correction")

    def _with_events(
        self, rows: Iterator[tuple[Verdict, str | None]]
    ) -> Iterator[tuple[Verdict, Event, str | None]]:
        while batch := list(islice(rows, _BATCH)):
            self._originals.attach(verdict for verdict, _ in batch)
            for stored, by_person in batch:
                # It may have been stored by an earlier release, or before `redact` was set.
                verdict = self._privacy.protect(stored)
                if verdict.event is None:
                    self.gone += 1
                else:
                    yield verdict, verdict.event, by_person


def _read(
    connection: Connection, rows: Select[str, Any], selection: Selection
) -> Iterator[tuple[Verdict, str | None]]:
    if selection.agent is not None:
        rows = rows.where(verdicts.c.agent == selection.agent)
    if selection.since_s is not None:
        rows = rows.where(verdicts.c.at >= selection.since_s)
    if selection.until_s is not None:
        rows = rows.where(verdicts.c.at < selection.until_s)
    rows = rows.order_by(verdicts.c.at, verdicts.c.verdict_id).execution_options(yield_per=200)
    with connection.execute(rows) as result:
        for body, label in result:
            verdict = read_verdict(body)
            if label == "PASS" and verdict.candidates:
                verdict.winner = _peoples_winner(connection, verdict)
                # An earlier release let a person pass candidates without saying which was right.
                if verdict.winner is None:
                    continue
            yield verdict, label


def _peoples_winner(connection: Connection, first: Verdict) -> int | None:
    revisions = select(verdicts.c.body).where(verdicts.c.verdict_id == first.verdict_id)
    latest = revisions.order_by(verdicts.c.revision.desc()).limit(1)
    return read_verdict(connection.scalars(latest).one()).winner


def _group(event: Event, verdict: Verdict) -> str:
    """Events that share their sources, or else their conversation, must not be split up."""
    shared = sorted(source.text for source in event.sources)
    return digest(shared or event.conversation_id or event.query or verdict.content_hash)


def _spans(verdict: Verdict) -> list[dict[str, Any]]:
    return [
        {"start": issue.start, "end": issue.end, "kind": issue.dimension}
        for issue in verdict.issues
        if issue.path == "/output" and issue.start is not None and issue.end is not None
    ]


def _candidate_pairs(verdict: Verdict, event: Event) -> Iterator[dict[str, Any]]:
    if verdict.winner is None or not 0 <= verdict.winner < len(event.candidates):
        return
    winner = event.candidates[verdict.winner]
    for candidate, result in zip(event.candidates, verdict.candidates, strict=False):
        if result.verdict == "FAIL" and candidate is not winner:
            yield _pair(verdict, event, _answer(winner), _answer(candidate), kind="rivals")


def _answer(holder: Any) -> Any:
    if holder.tool_calls:
        return {"output": holder.output, "tool_calls": holder.tool_calls}
    return holder.output


def _pair(verdict: Verdict, event: Event, chosen: Any, rejected: Any, kind: str) -> dict[str, Any]:
    return {
        "prompt": event.query,
        "chosen": chosen,
        "rejected": rejected,
        "sources": event.sources,
        "history": event.history,
        "agent": verdict.agent,
        "kind": kind,
        "verdict_id": verdict.verdict_id,
        "group": _group(event, verdict),
    }
