"""Know an attempt that was published as if it were a new answer.

An agent that is run again to answer a request may publish through its hooks, in a process that
knows nothing of the request. If each such FAIL started a chain, chains would multiply without end.
"""

import re
import time

from remand.schemas.config.correction import CorrectionSettings
from remand.schemas.content import as_text, tool_calls
from remand.schemas.event import Event
from remand.schemas.feedback import Correction
from remand.schemas.identity import digest
from remand.schemas.verdict import Verdict
from remand.workers.corrector.ages import published_at, said_at
from remand.workers.store.corrections import CorrectionStore, Step, Window

# The start of a line of feedback, up to where quoting it in JSON would change it.
_PROBLEM = re.compile(r'Problem: ([^\n\\"]{1,80})')
_MAX_PROBLEMS = 100
_MAX_CHAINS = 2
# How long a request may have waited on our side, before its time for an answer began.
_DELAY_S = 900


def request_hashes(request: Correction) -> dict[str, str | None]:
    """What an event that stems from this request may have in common with it."""
    event = request.event or Event()
    return {
        "turn_hash": _turn_hash(event, event.stage),
        "feedback_hash": next(iter(_problem_hashes(request.feedback())), None),
    }


def answer_hash(event: Event) -> str:
    calls = [call.name for call in tool_calls(event)]
    return digest(event.agent, as_text(event.output).strip(), calls)


def is_rerun(verdict: Verdict, settings: CorrectionSettings, store: CorrectionStore) -> bool:
    """Whether the event came while a request was open, and bears a sign of answering it."""
    event, window = verdict.event, _window(verdict, settings)
    if event is None:
        return False
    if store.matching("feedback_hash", _problem_hashes(event.query or ""), window):
        return True
    if any(
        s.outcome == "failed" for s in store.matching("answer_hash", [answer_hash(event)], window)
    ):
        return True
    # A rerun for a reply makes calls too. A reply that follows a failed call is no rerun, though.
    turns = {found for stage in (event.stage, "output") if (found := _turn_hash(event, stage))}
    same_turn = store.matching("turn_hash", turns, window)
    # Another user may well ask the same, so a turn of no known conversation takes more.
    if same_turn and (event.conversation_id or _was_rerun_in_vain(same_turn, settings)):
        return True
    return _would_multiply_chains(verdict, settings, store)


def may_prove_a_rerun(
    verdict: Verdict, settings: CorrectionSettings, store: CorrectionStore
) -> bool:
    """Whether the verdict on an attempt, which is yet to come, could show this event to be one."""
    return store.has_open(verdict.agent, _window(verdict, settings))


def _was_rerun_in_vain(steps: list[Step], settings: CorrectionSettings) -> bool:
    return any(
        step.outcome == "failed" or (settings.webhook and step.outcome != "delivered")
        for step in steps
    )


def _would_multiply_chains(
    verdict: Verdict, settings: CorrectionSettings, store: CorrectionStore
) -> bool:
    """A rerun that shares no text looks like the user's next turn, so only their number tells."""

    def in_its_conversation(window: Window) -> list[Step]:
        return [
            step
            for step in store.matching("agent", [verdict.agent], window)
            if (step.request.conversation_id or step.request.trace_id) == conversation
        ]

    if not (conversation := verdict.conversation_id or verdict.trace_id):
        return False
    window = _window(verdict, settings)
    if not _was_rerun_in_vain(in_its_conversation(window), settings):
        return False
    # A chain may have begun since the event was published.
    lately = Window(window.asked_after_s, window.asked_after_s, time.time())
    return len({step.request.chain_id for step in in_its_conversation(lately)}) >= _MAX_CHAINS


def _window(verdict: Verdict, settings: CorrectionSettings) -> Window:
    published_s = published_at(verdict)
    # A trace is published some time after it has ended.
    from_s = max(said_at(verdict), published_s - settings.timeout_s)
    return Window(published_s - settings.timeout_s - _DELAY_S, from_s, published_s)


def _turn_hash(event: Event, stage: str) -> str | None:
    query = (event.query or "").strip()
    context = event.conversation_id or sorted({source.text for source in event.sources})
    return digest(event.agent, context, query, stage) if query else None


def _problem_hashes(text: str) -> list[str]:
    return [digest(problem.strip()) for problem in _PROBLEM.findall(text)[:_MAX_PROBLEMS]]
