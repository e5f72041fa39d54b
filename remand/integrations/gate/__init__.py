"""The blocking gate: review an answer before the user sees it, or a tool call before it runs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any, Literal, Self

from msgspec.structs import replace
from prometheus_client import CollectorRegistry

from remand.integrations.gate.decision import Answer, Decision
from remand.integrations.gate.events import EventLike, GateReader, ReadEvent
from remand.integrations.gate.tries import Tries
from remand.schemas.config.correction import CorrectionSettings
from remand.schemas.config.load import ConfigSource
from remand.schemas.errors import ConfigError
from remand.schemas.event import Event
from remand.schemas.feedback import CALL_BLOCKED, write_feedback
from remand.schemas.verdict import Verdict
from remand.streams.attempt_scope import current_request
from remand.streams.publisher import Publisher
from remand.workers.corrector.writes import failed_if_barred
from remand.workers.heads import follow_named_broker
from remand.workers.review.masking import mask_verdict
from remand.workers.review.timed import TimedReviewer
from remand.workers.runtime.outcomes import outcome_output

__all__ = ["Answer", "Decision", "Gate"]

logger = logging.getLogger(__name__)

_SKIPPED = ("deadline", "internal_error")


class Gate:
    """Reviews in this process, and needs no broker. Share one between threads and event loops.

    `deadline_s` limits the wait for models. The rules and the local checks always run. With
    `publish`, each verdict is also written to the verdict topic, in the background.
    """

    def __init__(
        self,
        config: ConfigSource = None,
        *,
        deadline_s: float = 3.0,
        on_inconclusive: Literal["allow", "block"] = "allow",
        fallback: Any = None,
        publish: bool = False,
        registry: CollectorRegistry | None = None,
    ) -> None:
        if on_inconclusive not in ("allow", "block"):
            raise ConfigError("on_inconclusive must be 'allow' or 'block'")
        if not deadline_s > 0:
            raise ConfigError("deadline_s must be above 0")
        self._deadline_s = deadline_s
        self._allow_inconclusive = on_inconclusive == "allow"
        self._fallback = fallback
        self._reviewer = TimedReviewer(config, registry)
        self._policies = self._reviewer.policies
        self._reader = GateReader(self._policies.config)
        # Loading a model takes longer than any deadline.
        self._reviewer.warm_up()
        self._publisher = Publisher(self._policies.config) if publish else None
        self._following = ExitStack()
        self._following.enter_context(follow_named_broker(self._policies))

    def check(self, event: EventLike | None = None, **fields: Any) -> Decision:
        """Review one event, given whole, as fields, or both. `stage="input"` screens a `query`."""
        return self._start(event, fields).result()[1]

    async def acheck(self, event: EventLike | None = None, **fields: Any) -> Decision:
        return (await asyncio.wrap_future(self._start(event, fields)))[1]

    def check_call(self, call: Any, event: EventLike | None = None, **fields: Any) -> Decision:
        """Review a tool call, in any vendor's form, before it runs. The event is its context."""
        return self.check(event, **_call_fields(call, fields))

    async def acheck_call(
        self, call: Any, event: EventLike | None = None, **fields: Any
    ) -> Decision:
        return await self.acheck(event, **_call_fields(call, fields))

    def run(
        self, generate: Callable[[str | None], Any], event: EventLike | None = None, **fields: Any
    ) -> Answer:
        """Call `generate(None)`, then after each FAIL `generate(feedback)`, at most twice more.

        The event or its fields give the context, such as `query` and `sources`, or `messages`.
        `generate` returns the output, or an Event whose fields go on top of them.
        """
        base, tries = self._reader.combine(event, fields), Tries(self._fallback)
        while True:
            with tries.generating():
                generated = generate(tries.feedback)
            read, decision = self._start(base, tries.fields(generated)).result()
            if answer := tries.settle(read, decision, self._correction(read)):
                return answer

    async def arun(
        self,
        generate: Callable[[str | None], Awaitable[Any]],
        event: EventLike | None = None,
        **fields: Any,
    ) -> Answer:
        base, tries = self._reader.combine(event, fields), Tries(self._fallback)
        while True:
            with tries.generating():
                generated = await generate(tries.feedback)
            read, decision = await asyncio.wrap_future(self._start(base, tries.fields(generated)))
            if answer := tries.settle(read, decision, self._correction(read)):
                return answer

    def close(self) -> None:
        self._following.close()
        self._reviewer.close()
        if self._publisher:
            self._publisher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(
        self, event: EventLike | None, fields: Mapping[str, Any]
    ) -> Future[tuple[Event, Decision]]:
        given, deadline_s = self._reader.combine(event, fields), time.monotonic() + self._deadline_s
        request = current_request()
        barred = request.barred_tools if request else []
        return self._reviewer.submit(self._review(given, deadline_s, barred))

    async def _review(
        self, given: EventLike, deadline_s: float, barred_tools: list[str]
    ) -> tuple[Event, Decision]:
        reviewer = self._reviewer
        read: ReadEvent = await reviewer.compute(self._reader.read, given)
        event, refusal = read.event, read.refusal
        if event is None:
            return self._unread(given, read)
        if refusal:
            verdict = await reviewer.review_without_models(event, read.size_bytes, refusal.cause)
        else:
            verdict = await reviewer.review_by(event, read.size_bytes, deadline_s)
        if (barred := failed_if_barred(verdict, event, barred_tools)) is not verdict:
            policy = self._policies.choose(event)
            verdict = await reviewer.compute(mask_verdict, barred, event, policy)
        decision = self._decide(event, verdict, read)
        if self._publisher:
            await reviewer.compute(self._publish, self._publisher, verdict, decision)
        return event, decision

    def _decide(self, event: Event, verdict: Verdict, read: ReadEvent) -> Decision:
        reason = verdict.reason
        if verdict.verdict == "PASS":
            return Decision(allowed=True, reason=reason, verdict=verdict)
        is_call = event.stage == "tool_call"
        if verdict.verdict == "FAIL":
            _log(event, verdict.shadow, "FAIL", reason)
            suggestion = verdict.suggestion or ("Correct the call." if is_call else None)
            told = write_feedback(verdict.issues, verdict.evidence_spans, suggestion, reason)
            told = f"{CALL_BLOCKED}\n{told}" if is_call else told
            return Decision(allowed=verdict.shadow, reason=reason, verdict=verdict, feedback=told)
        is_skipped = read.refusal is not None or reason in _SKIPPED
        detail = str(read.refusal or reason)
        if reason == "deadline":
            detail = f"no verdict within {self._deadline_s:g} s"
        # With no verdict, the caller can't tell which candidate to leave out.
        has_fault = is_skipped and any(own.verdict == "FAIL" for own in verdict.candidates)
        allowed = verdict.shadow or (self._allow_inconclusive and not has_fault)
        _log(event, allowed, "INCONCLUSIVE", detail)
        told = f"The {'call' if is_call else 'answer'} could not be checked: {detail}."
        told = f"{CALL_BLOCKED}\n{told}" if is_call and not allowed else told
        shown = None if is_skipped else verdict
        return Decision(allowed=allowed, reason=reason, verdict=shown, feedback=told)

    def _unread(self, given: EventLike, read: ReadEvent) -> tuple[Event, Decision]:
        agent = given.get("agent") if isinstance(given, Mapping) else getattr(given, "agent", "")
        event, refusal = Event(agent=str(agent or "unknown")), read.refusal
        allowed = self._allow_inconclusive and not read.escapes_the_rules
        allowed = allowed or self._policies.choose(event).settings.shadow
        _log(event, allowed, "INCONCLUSIVE", str(refusal))
        reason = refusal.cause if refusal else "internal_error"
        told = f"The answer could not be checked: {refusal}."
        return event, Decision(allowed=allowed, reason=reason, feedback=told)

    def _publish(self, publisher: Publisher, verdict: Verdict, decision: Decision) -> None:
        marked = replace(verdict, gate="allowed" if decision.allowed else "blocked")
        publisher.send(outcome_output(self._policies.config, marked))

    def _correction(self, event: Event) -> CorrectionSettings:
        return self._policies.choose(event).settings.correction


def _call_fields(call: Any, fields: dict[str, Any]) -> dict[str, Any]:
    return {**fields, "stage": "tool_call", "tool_calls": [call], "output": None}


def _log(event: Event, allowed: bool, outcome: str, reason: str) -> None:
    # Doubt is routine, unlike a review that broke down or a fault that shadow mode lets through.
    logger.log(
        logging.WARNING if allowed and reason != "uncertain" else logging.INFO,
        "%s event %s of agent %s: %s (%s)",
        "allowed" if allowed else "blocked",
        event.id,
        event.agent,
        outcome,
        reason,
    )
