"""What the gate tells its caller."""

from typing import Any, Literal

from msgspec import Struct

from remand.schemas.verdict import Verdict


class Decision(Struct, frozen=True, kw_only=True):
    """Whether to let an answer or a tool call through.

    Where the models were skipped and nothing else found a fault, `verdict` is None and `reason`
    says why. `feedback` tells the agent what is wrong with something that is not allowed.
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
