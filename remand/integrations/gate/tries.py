"""The attempts at one answer, each linked to the one before."""

from contextlib import AbstractContextManager
from typing import Any

from remand.integrations.gate.decision import Answer, Decision
from remand.integrations.held_answers import HeldAnswers
from remand.schemas.config.correction import CorrectionSettings
from remand.schemas.event import Event, given_fields


class Tries:
    def __init__(self, fallback: Any) -> None:
        self.feedback: str | None = None
        self._fallback = fallback
        self._decisions: list[Decision] = []
        self._ids: list[str | None] = []
        self._output: Any = None
        self._held = HeldAnswers()

    def generating(self) -> AbstractContextManager[None]:
        """An answer that a hook publishes in this block goes out only if the try is allowed."""
        self._held = HeldAnswers()
        return self._held.collect()

    def fields(self, generated: Any) -> dict[str, Any]:
        """What this try adds to the event."""
        fields = given_fields(generated) if isinstance(generated, Event) else {"output": generated}
        self._output = fields.get("output")
        if self._output is None and not fields.get("tool_calls") and not fields.get("candidates"):
            # With no output, a transcript's last reply would be reviewed in its place.
            fields["output"] = ""
        if attempt := len(self._ids):
            root_id, parent_id = self._ids[0], self._ids[-1]
            fields |= {"id": f"{root_id}.{attempt}", "root_id": root_id}
            fields |= {"parent_id": parent_id, "attempt": attempt}
        return fields

    def settle(
        self, event: Event, decision: Decision, settings: CorrectionSettings
    ) -> Answer | None:
        """The final answer, or None if there is to be another try."""
        self._held.settle(allowed=decision.allowed)
        retries = len(self._decisions)
        self._decisions.append(decision)
        self._ids.append(event.id)
        outcome = decision.verdict.verdict if decision.verdict else "INCONCLUSIVE"
        if decision.allowed:
            status: Any = "corrected" if retries else "passed"
            status = status if outcome == "PASS" else "unverified"
            return Answer(output=self._output, status=status, decisions=self._decisions)
        # Where nothing was found wrong, there is nothing to tell the agent to change.
        if outcome != "FAIL" or retries >= settings.max_attempts:
            fallback = self._fallback
            output = settings.fallback_for(event.query) if fallback is None else fallback
            return Answer(output=output, status="fallback", decisions=self._decisions)
        self.feedback = decision.feedback
        return None
