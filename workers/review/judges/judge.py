"""The interface that every kind of judge has."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.result import JudgeResult


class Usage(Struct):
    """What the server said of a call. Without counts, the budget keeps all that it reserved."""

    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class Meter(Protocol):
    def __call__(self, input_bytes: int) -> AbstractAsyncContextManager[Usage]:
        """Wraps one request: waits for its turn, reserves its cost and enforces its deadline."""


class Judge(Protocol):
    """A judge makes each request inside `meter`, and never retries one by itself."""

    async def rule(self, judge_input: JudgeInput, meter: Meter) -> JudgeResult:
        """Raises Fault where it has no result."""

    async def aclose(self) -> None: ...
