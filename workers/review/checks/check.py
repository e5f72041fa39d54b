"""What a check is, what it is given, and what it returns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Literal, ParamSpec, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from remand.schemas.readers.earlier_turns import place_in
from remand.workers.review.checks.result import CandidateResult
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Claim, Passage

P = ParamSpec("P")
T = TypeVar("T")
Effect = Literal[
    "fails", "doubts", "flags", "demotes", "opens", "clears", "confirms", "undecided", "notes"
]


class Finding(Struct, kw_only=True):
    """What a check makes of `claim`, with the other candidates' claims in `others`.

    fails: the answer is wrong, for `reason`. doubts: it may be, so it can't pass unjudged. flags:
    a person should look. demotes: another candidate is better. opens: nothing at hand settles it.
    clears: the claim is right, whatever the scorer makes of it. confirms: an authority backs it.
    undecided: the check broke down, for `reason`. notes: no effect.

    A `final` finding rests on the operator's own data, so no judge can overrule it. `replaces` is
    an earlier finding that this one settles. `issue` words the fault, where the description and
    resolution won't do. Descriptions name no candidate by position, so they hold in any order.
    """

    type: str
    effect: Effect
    claim: Claim
    description: str
    reason: str = "contradicted"
    dimension: str = "accuracy"
    final: bool = False
    severe: bool = False
    resolution: str | None = None
    issue: str | None = None
    suggestion: str | None = None
    others: list[Claim] = []
    evidence: list[Passage] = []
    undated: bool = False
    replaces: "Finding | None" = None

    @property
    def told(self) -> str:
        return self.issue or f"{self.description} {self.resolution or ''}".strip()


class Remark(Struct, kw_only=True):
    """A finding about the whole event: a note for its trace, or a model or fault to record."""

    note: str | None = None
    flags: bool = False
    model: str | None = None
    degraded: str | None = None


Findings = Sequence[Finding | Remark]


class Context(Protocol):
    """What the referee knows when it runs a check. A check reads it, and changes nothing."""

    document: Document
    findings: list[Finding]

    @property
    def hold_until(self) -> float:
        """The time, in seconds since the epoch, up to which an outage may be waited out."""
        ...

    def results(self) -> list[CandidateResult]:
        """Each answer's result, were the review to end here."""
        ...

    async def leader(self) -> tuple[CandidateResult, float]:
        """The result that would speak for the event, and the confidence in it."""
        ...

    def masked(self, text: str) -> str:
        """The text as it may leave the process."""
        ...

    async def compute(self, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run work whose cost grows with the document, where it holds up no other case."""
        ...


class Check(Protocol):
    def applies(self, document: Document, scored: bool) -> bool:
        """Whether it has something to say, so that Laya sends on an event that it was sure of.

        Laya asks this of every event, so it must be cheap. Unless a scorer has read the sources
        (`scored`), searching them would cost many times what the rules did.
        """
        ...

    async def find(self, context: Context) -> Findings: ...


def in_each_turn(
    document: Document, search: Callable[[Document], Iterable[Finding]]
) -> Iterator[Finding]:
    """The findings of the turn under review, and of the earlier ones of a whole transcript."""
    yield from search(document)
    for path, turn in document.earlier if None in document.candidates else ():
        for finding in search(turn):
            claim = copy(finding.claim)
            claim.path = place_in(document.event, path, claim.path)
            yield replace(finding, claim=claim)
