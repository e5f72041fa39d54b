"""The blocking gate: review an answer before the user sees it, and ask again if it fails."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct

from remand.schemas.config.load import ConfigSource
from remand.schemas.config.policy import Policy
from remand.schemas.errors import BadRecord, ConfigError
from remand.schemas.event import Event
from remand.schemas.feedback import write_feedback
from remand.schemas.readers.decode import EventReader
from remand.schemas.verdict import Verdict
from remand.workers.review.reviewer import Reviewer
from remand.workers.runtime.background import Background

logger = logging.getLogger(__name__)

EventLike = Event | Mapping[str, Any] | bytes


class Decision(Struct, frozen=True, kw_only=True):
    """Whether to let an answer through.

    Where the review timed out or the event couldn't be read, `verdict` is None and `reason` says
    which. `feedback` tells the agent what is wrong with an answer that is not allowed.
    """

    allowed: bool
    reason: str
    verdict: Verdict | None = None
    feedback: str = ""


class Answer(Struct, frozen=True, kw_only=True):
    """What to tell the user. `unverified` is an answer that was allowed without a PASS."""

    output: Any
    status: Literal["passed", "corrected", "unverified", "fallback"]
    decisions: list[Decision]


class Gate:
    """Reviews in this process, with no broker. Share one between threads and event loops.

    `deadline_s` limits each review. A missed deadline counts as INCONCLUSIVE.
    """

    def __init__(
        self,
        config: ConfigSource = None,
        *,
        deadline_s: float = 3.0,
        on_inconclusive: Literal["allow", "block"] = "allow",
        fallback: Any = None,
    ) -> None:
        if on_inconclusive not in ("allow", "block"):
            raise ConfigError("on_inconclusive must be 'allow' or 'block'")
        if not deadline_s > 0:
            raise ConfigError("deadline_s must be above 0")
        self._deadline_s = deadline_s
        self._allow_inconclusive = on_inconclusive == "allow"
        self._fallback = fallback
        self._reviewer = Reviewer(config)
        self._policies = self._reviewer.policies
        self._reader = EventReader(self._policies.config.input, self._policies.config.limits)
        # Loading a model takes longer than any deadline.
        self._reviewer.warm_up()
        self._background = Background()

    def check(self, event: EventLike | None = None, **fields: Any) -> Decision:
        """Review one event, given whole or as its fields. `stage="input"` screens a `query`."""
        read, review = self._start(event, fields)
        try:
            return self._decide(read, review.result(self._deadline_s))
        except Exception as error:
            return self._undecided(read, error)
        finally:
            review.cancel()

    async def acheck(self, event: EventLike | None = None, **fields: Any) -> Decision:
        read, review = self._start(event, fields)
        try:
            verdict = await asyncio.wait_for(asyncio.wrap_future(review), self._deadline_s)
        except Exception as error:
            return self._undecided(read, error)
        return self._decide(read, verdict)

    def run(self, generate: Callable[[str | None], Any], **fields: Any) -> Answer:
        """Call `generate(None)`, then after each FAIL `generate(feedback)`, at most twice more.

        `fields` are the event's, such as `query` and `sources`. `generate` returns the output, or
        an Event whose fields go on top of them.
        """
        tries = self._tries(fields)
        while True:
            event = tries.event(generate(tries.feedback))
            if answer := tries.settle(event, self.check(event)):
                return answer

    async def arun(self, generate: Callable[[str | None], Awaitable[Any]], **fields: Any) -> Answer:
        tries = self._tries(fields)
        while True:
            event = tries.event(await generate(tries.feedback))
            if answer := tries.settle(event, await self.acheck(event)):
                return answer

    def close(self) -> None:
        self._background.close()
        self._reviewer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(
        self, given: EventLike | None, fields: dict[str, Any]
    ) -> tuple[Event, Future[Verdict]]:
        if given is not None and fields:
            raise TypeError("give an event or its fields, not both")
        given = Event(**fields) if given is None else given
        try:
            event = self._reader.read(given, uuid.uuid4().hex)
        except BadRecord as error:
            refused: Future[Verdict] = Future()
            refused.set_exception(error)
            agent = (
                given.get("agent") if isinstance(given, Mapping) else getattr(given, "agent", "")
            )
            return Event(agent=str(agent or "unknown")), refused
        return event, self._background.submit(self._reviewer.areview(event))

    def _decide(self, event: Event, verdict: Verdict) -> Decision:
        if verdict.verdict == "PASS":
            return Decision(allowed=True, reason=verdict.reason, verdict=verdict)
        unsure = verdict.verdict == "INCONCLUSIVE"
        allowed = verdict.shadow or (unsure and self._allow_inconclusive)
        _log(event, allowed, verdict.verdict, verdict.reason)
        feedback = (
            f"The answer could not be checked: {verdict.reason}."
            if unsure
            else write_feedback(verdict.issues, verdict.evidence_spans, verdict.suggestion)
        )
        return Decision(allowed=allowed, reason=verdict.reason, verdict=verdict, feedback=feedback)

    def _undecided(self, event: Event, error: Exception) -> Decision:
        if isinstance(error, BadRecord):
            reason, detail = error.cause, str(error)
        elif isinstance(error, TimeoutError):
            reason, detail = "deadline", f"no verdict within {self._deadline_s:g} s"
        else:
            reason, detail = "internal_error", type(error).__name__
        allowed = self._allow_inconclusive or self._policy(event).shadow
        _log(event, allowed, "INCONCLUSIVE", detail)
        return Decision(
            allowed=allowed, reason=reason, feedback=f"The answer could not be checked: {detail}."
        )

    def _policy(self, event: Event) -> Policy:
        return self._policies.choose(event).settings

    def _tries(self, fields: dict[str, Any]) -> "_Tries":
        base = Event(**{"id": uuid.uuid4().hex, **fields})
        correction = self._policy(base).correction
        fallback = self._fallback
        if fallback is None:
            fallback = correction.fallback_for(base.query)
        return _Tries(base, correction.max_attempts, fallback)


class _Tries:
    """The attempts at one answer, each linked to the one before."""

    def __init__(self, base: Event, max_retries: int, fallback: Any) -> None:
        self.feedback: str | None = None
        self._base = base
        self._max_retries = max_retries
        self._fallback = fallback
        self._decisions: list[Decision] = []
        self._parent_id: str | None = None

    def event(self, generated: Any) -> Event:
        fields = {"output": generated}
        if isinstance(generated, Event):
            blank = Event()
            given = msgspec.structs.asdict(generated)
            fields = {name: value for name, value in given.items() if value != getattr(blank, name)}
        if attempt := len(self._decisions):
            root_id = self._base.id
            fields |= {
                "id": f"{root_id}.{attempt}",
                "root_id": root_id,
                "parent_id": self._parent_id,
                "attempt": attempt,
            }
        return msgspec.structs.replace(self._base, **fields)

    def settle(self, event: Event, decision: Decision) -> Answer | None:
        """The final answer, or None if there is to be another try."""
        retries = len(self._decisions)
        self._decisions.append(decision)
        outcome = decision.verdict.verdict if decision.verdict else "INCONCLUSIVE"
        if decision.allowed:
            status: Any = "corrected" if retries else "passed"
            status = status if outcome == "PASS" else "unverified"
            return Answer(output=event.output, status=status, decisions=self._decisions)
        # Where nothing was found wrong, there is nothing to tell the agent to change.
        if outcome != "FAIL" or retries >= self._max_retries:
            return Answer(output=self._fallback, status="fallback", decisions=self._decisions)
        if not retries:
            self._base.id = event.id
        self.feedback, self._parent_id = decision.feedback, event.id
        return None


def _log(event: Event, allowed: bool, outcome: str, reason: str) -> None:
    logger.log(
        logging.WARNING if allowed else logging.INFO,
        "%s event %s of agent %s: %s (%s)",
        "allowed" if allowed else "blocked",
        event.id,
        event.agent,
        outcome,
        reason,
    )
