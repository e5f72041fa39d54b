"""Decide what a verdict means for a correction chain."""

from msgspec.structs import replace

from remand.schemas.config.correction import CorrectionSettings
from remand.schemas.feedback import Correction
from remand.schemas.identity import digest
from remand.schemas.times import format_time, parse_time
from remand.schemas.verdict import Verdict
from remand.workers.corrector.ages import age_s
from remand.workers.corrector.attempts import attempt_key
from remand.workers.corrector.records import delivery, ending, fallback, following
from remand.workers.corrector.reruns import answer_hash, is_rerun, request_hashes
from remand.workers.corrector.writes import barred_tools, failed_if_barred
from remand.workers.store.corrections import CorrectionStore, Step

# The next record; or why a FAIL starts no chain; or None, where there was nothing to do.
Next = Correction | str | None


def next_step(
    verdict: Verdict, position: str, settings: CorrectionSettings, store: CorrectionStore
) -> Next:
    """What follows from the verdict. The same position always gets the same record."""
    chain = _Chain(verdict, position, settings, store)
    with store.transaction():
        if verdict.revision > 1:
            return chain.close() if verdict.verdict == "PASS" else chain.reopen()
        return chain.start() if verdict.parent_id is None else chain.continue_()


def concerns_chains(verdict: Verdict) -> bool:
    """False for most verdicts, which need no look at the database."""
    if verdict.revision > 1:
        return verdict.verdict != "INCONCLUSIVE"
    # A gate has already acted on its own verdict.
    return not verdict.gate and (verdict.verdict == "FAIL" or verdict.parent_id is not None)


def asks_for_a_chain(verdict: Verdict, settings: CorrectionSettings) -> bool:
    # A user's request and a tool's result aren't the agent's words, so it can't rewrite them.
    rewritable = verdict.event is None or verdict.event.stage in ("output", "tool_call")
    was_seen = not verdict.shadow and verdict.gate != "blocked"
    return verdict.verdict == "FAIL" and settings.enabled and rewritable and was_seen


def refusal(verdict: Verdict, settings: CorrectionSettings) -> str | None:
    """Why this FAIL is to start no chain, as far as the verdict alone tells."""
    if verdict.attempt and verdict.parent_id is None:
        return "rerun"
    if verdict.queue == "sample":
        return "sample"
    return "too_old" if age_s(verdict) > settings.max_age_s else None


class _Chain:
    """One verdict's effect, within one database transaction."""

    def __init__(
        self, verdict: Verdict, position: str, settings: CorrectionSettings, store: CorrectionStore
    ) -> None:
        self._verdict = verdict
        self._position = position
        self._settings = settings
        self._store = store

    def start(self) -> Next:
        verdict, settings, store = self._verdict, self._settings, self._store
        if not asks_for_a_chain(verdict, settings):
            return None
        record = following(verdict, None)
        # A request that is on file must be written, whatever has changed since the last reading.
        if store.step(record.correction_id) is None:
            if cause := refusal(verdict, settings):
                return cause
            if verdict.event is None:
                return "no_event"
            # A person's label may have overtaken the verdict that it overturns.
            if store.claimed([_passed_key(verdict, verdict.revision + 1)]):
                return None
            if is_rerun(verdict, settings, store):
                return "rerun"
        return self._ask(record, barred_tools(verdict)) if self._claim(verdict.verdict_id) else None

    def continue_(self) -> Next:
        verdict = self._verdict
        if not self._claim(attempt_key(verdict.verdict_id, verdict.parent_id, verdict.attempt)):
            return None
        step = self._answered_step()
        if step is None:
            return self.start()
        request, event = step.request, verdict.event
        if event:
            verdict = failed_if_barred(verdict, event, request.barred_tools)
        record, failed = following(verdict, request), verdict.verdict == "FAIL"
        if not self._store.settle(
            request.correction_id,
            self._position,
            "failed" if failed or verdict.shadow else "delivered",
            delivered=None if failed or verdict.shadow else verdict.verdict_id,
            answer_hash=answer_hash(event) if event else None,
        ):
            return None
        if verdict.shadow:
            return ending(record, "abandoned", "shadow")
        if failed:
            return self._ask(record, barred_tools(verdict, request.barred_tools))
        status = "corrected" if _is_verified(verdict, request) else "unverified"
        return delivery(record, status, verdict)

    def close(self) -> Next:
        """A person has passed an answer. If it is being corrected, it stands."""
        verdict, store = self._verdict, self._store
        self._claim(_passed_key(verdict, verdict.revision))
        asked = store.steps_for(verdict.agent, verdict.event_id)
        own = [step for step in asked if step.request.verdict_id == verdict.verdict_id]
        if not own:
            return None
        chain_id = own[0].request.chain_id
        # Another corrector may settle the open request first, and so open the next.
        while step := self._open(store.steps_of(chain_id)):
            request = step.request
            if store.settle(
                request.correction_id, self._position, "ruled", delivered=verdict.verdict_id
            ):
                record = replace(following(verdict, request), attempt=own[0].request.attempt - 1)
                is_first = verdict.verdict_id == chain_id
                return delivery(record, "overturned" if is_first else "corrected", verdict)
        return None

    def reopen(self) -> Next:
        """A person has failed an answer. If a chain ended with it, that chain goes on."""
        verdict, settings, store = self._verdict, self._settings, self._store
        asked = store.steps_for(verdict.agent, verdict.event_id)
        answered = self._answerable_steps() if verdict.parent_id else []
        chain_ids = {step.request.chain_id for step in (*asked, *answered)}
        steps = [step for chain_id in sorted(chain_ids) for step in store.steps_of(chain_id)]
        ended = [step for step in steps if step.delivered == verdict.verdict_id]
        if not ended:
            return None if answered else self.start()
        if not asks_for_a_chain(verdict, settings):
            return None
        if age_s(verdict) > settings.max_age_s:
            return "too_old"
        for step in ended:
            request = step.request
            if self._claim(digest(request.correction_id, "reopened")):
                record = following(verdict, request)
                record.correction_id = digest(request.correction_id, "reopened")
                # A try that a label cut short was never made.
                record.attempt -= step.outcome == "ruled"
                barred = dict.fromkeys([*request.barred_tools, *barred_tools(verdict)])
                return self._ask(record, list(barred))
        return None

    def _ask(self, record: Correction, barred: list[str]) -> Correction:
        settings = self._settings
        if record.attempt >= settings.max_attempts:
            return fallback(record, "attempts_spent", settings)
        if record.event is None:
            return fallback(record, "no_event", settings)
        record.attempt += 1
        record.barred_tools = barred
        record.expires_at = format_time(parse_time(record.timestamp) + settings.timeout_s)
        self._store.add_step(record, **request_hashes(record))
        return record

    def _answered_step(self) -> Step | None:
        """An attempt that comes too late still belongs to its chain, and must not start another."""
        steps = self._answerable_steps()
        return self._open(steps) or next(iter(steps), None)

    def _answerable_steps(self) -> list[Step]:
        verdict, store = self._verdict, self._store
        named = store.step(verdict.event_id)
        # An agent that keeps one id for all its attempts names the request that is already settled.
        if named and verdict.parent_id != verdict.event_id:
            return [named]
        return store.steps_for(verdict.agent, verdict.parent_id or "")

    def _open(self, steps: list[Step]) -> Step | None:
        """The step that this record settled on an earlier reading, or else the first open one."""
        ours = [step for step in steps if step.settled_by == self._position]
        return next(iter(ours or [step for step in steps if step.settled_by is None]), None)

    def _claim(self, key: str) -> bool:
        return self._store.claim(key, self._position)


def _passed_key(verdict: Verdict, revision: int) -> str:
    return digest(verdict.verdict_id, "passed", revision)


def _is_verified(verdict: Verdict, request: Correction) -> bool:
    """An attempt that leaves out the sources passes only because nothing can contradict it."""
    had_sources = request.reason in ("unsupported", "contradicted")
    lacks_sources = verdict.reason == "rules_only" and not (verdict.event and verdict.event.sources)
    return verdict.verdict == "PASS" and not (had_sources and lacks_sources)
