"""Run a candidate policy over recorded events, and compare it with the recorded verdicts."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from msgspec import Struct

from remand.lab.trial import NOT_JUDGED, TrialReviewer
from remand.schemas import identity
from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord
from remand.schemas.event import Event
from remand.schemas.readers.decode import EventReader
from remand.schemas.verdict import Verdict
from remand.schemas.wire import decode_record
from remand.streams.cluster_info import ClusterInfo
from remand.streams.scan import scan
from remand.workers.runtime.intake import input_topics, read_event


class Flip(Struct, kw_only=True):
    verdict_id: str
    event_id: str
    agent: str
    before: str
    after: str
    reason_before: str
    reason_after: str
    triggered_rules: list[str]


class Spend(Struct):
    """`usd` is None where it would be a guess: no judge was called, and none is on record."""

    escalations: int = 0
    judge_calls: int = 0
    usd: float | None = 0.0


class Replay(Struct, kw_only=True):
    """`not_judged` counts events that the candidate would put to a judge that wasn't called.

    Their cost is estimated at the recorded average for a judged event.
    """

    schema_version: int = 1
    compared: int = 0
    without_verdict: int = 0
    unreadable: int = 0
    not_judged: int = 0
    flip_counts: dict[str, int] = {}
    flips: list[Flip] = []
    before: Spend
    after: Spend
    cpu_ms_per_event: float = 0.0


class _Recorded(NamedTuple):
    verdict: str
    reason: str
    escalated: bool
    calls: int
    usd: float


def replay(
    live: Config, candidate: Config, since_s: float | None, until_s: float | None, *, judges: bool
) -> Replay:
    """Reads outside any consumer group and writes nothing. A re-sent event counts once."""
    recorded = _recorded_verdicts(live, since_s)
    result = Replay(before=Spend(), after=Spend())
    waiting: deque[_Recorded] = deque()

    def events() -> Iterator[Event]:
        seen = set()
        for event in _recorded_events(live, since_s, until_s, result):
            key = identity.verdict_id(event.agent, event.id or "", identity.content_hash(event))
            if key not in recorded:
                result.without_verdict += 1
            elif key not in seen:
                seen.add(key)
                waiting.append(recorded[key])
                yield event

    with closing(TrialReviewer(candidate, call_judges=judges)) as reviewer:
        reviewer.warm_up()
        started_s = time.process_time()
        for verdict in reviewer.review_all(events()):
            escalated = reviewer.escalated.pop(verdict.verdict_id, None) is not None
            _compare(result, waiting.popleft(), verdict, escalated)
        cpu_ms = 1000 * (time.process_time() - started_s)
    result.cpu_ms_per_event = round(cpu_ms / max(1, result.compared), 2)
    result.flip_counts = Counter(f"{flip.before} -> {flip.after}" for flip in result.flips)
    _estimate_unjudged(result, [old for old in recorded.values() if old.calls])
    return result


def _recorded_verdicts(config: Config, since_s: float | None) -> dict[str, _Recorded]:
    recorded: dict[str, _Recorded] = {}
    for record in scan(config, config.topics.verdicts, since_s):
        try:
            v = decode_record(record.value, Verdict)
        except BadRecord:
            continue
        if v.revision == 1:
            checked = v.sampling is not None and v.sampling.status == "checked"
            escalated = checked or (v.tier == "referee" and not v.cached)
            entry = _Recorded(v.verdict, v.reason, escalated, v.cost.calls, v.cost.usd)
            recorded.setdefault(v.verdict_id, entry)
    return recorded


def _recorded_events(
    config: Config, since_s: float | None, until_s: float | None, result: Replay
) -> Iterator[Event]:
    reader = EventReader(config.input, config.limits)
    for topic in ClusterInfo(config).topics(input_topics(config)):
        for record in scan(config, topic, since_s, until_s):
            try:
                yield read_event(reader, record, record.origin)
            except BadRecord:
                result.unreadable += 1


def _compare(result: Replay, old: _Recorded, new: Verdict, escalated: bool) -> None:
    result.compared += 1
    _add(result.before, old.escalated, old.calls, old.usd)
    _add(result.after, escalated, new.cost.calls, new.cost.usd)
    if new.reason == NOT_JUDGED:
        result.not_judged += 1
    elif new.verdict != old.verdict:
        result.flips.append(
            Flip(
                verdict_id=new.verdict_id,
                event_id=new.event_id,
                agent=new.agent,
                before=old.verdict,
                after=new.verdict,
                reason_before=old.reason,
                reason_after=new.reason,
                triggered_rules=new.triggered_rules,
            )
        )


def _add(spend: Spend, escalations: int, calls: int, usd: float) -> None:
    spend.escalations += escalations
    spend.judge_calls += calls
    spend.usd = (spend.usd or 0.0) + usd


def _estimate_unjudged(result: Replay, judged: list[_Recorded]) -> None:
    if result.not_judged and judged:
        share = result.not_judged / len(judged)
        calls, usd = sum(old.calls for old in judged), sum(old.usd for old in judged)
        _add(result.after, 0, round(share * calls), share * usd)
    elif result.not_judged:
        result.after.judge_calls += result.not_judged
        result.after.usd = None
