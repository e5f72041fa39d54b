"""Choosing among rival answers. Nothing here reads a rival's position or its model's name."""

from itertools import combinations

from remand.schemas.event import Event
from remand.schemas.identity import digest
from remand.workers.confidence import Agreement
from remand.workers.referee.conflicts.dispute import Dispute, Finding
from remand.workers.referee.ruling import Ruling
from remand.workers.referee.wording import likeness

_STANDING = {"PASS": 0, "INCONCLUSIVE": 1, "FAIL": 2}
_ALIKE = 0.5


def best(rulings: list[Ruling], event: Event, agreeing: dict[int | None, int]) -> Ruling:
    """The winner, or where no rival passes, the one that came closest."""

    def rank(ruling: Ruling) -> tuple[int, bool, int, float, int, str]:
        rival = event.candidates[ruling.candidate or 0]
        return (
            _STANDING[ruling.verdict],
            ruling.final,
            ruling.demerits,
            1.0 if ruling.risk is None else ruling.risk,
            -agreeing.get(ruling.candidate, 0),
            digest(rival.output, rival.tool_calls, rival.model),
        )

    return min(rulings, key=rank)


def count_agreeing(dispute: Dispute, findings: list[Finding]) -> dict[int | None, int]:
    """For each rival, how many others say much the same and contradict it in nothing."""
    opposed = {
        frozenset((finding.claim.candidate, other.candidate))
        for finding in findings
        if finding.type in ("factual", "temporal", "logical", "safety")
        for other in finding.others
    }
    asked, said = dispute.query_terms, {}
    for candidate, claims in dispute.answers.items():
        own = frozenset().union(*(claim.rough_terms for claim in claims)) or frozenset(" ")
        said[candidate] = own - asked
    counts = dict.fromkeys(said, 0)
    for first, second in combinations(said, 2):
        are_alike = likeness(said[first], said[second], len(asked)) >= _ALIKE
        if are_alike and frozenset((first, second)) not in opposed:
            counts[first] += 1
            counts[second] += 1
    return counts


def agreement(
    top: Ruling, rulings: list[Ruling], agreeing: dict[int | None, int]
) -> Agreement | None:
    if len(rulings) < 2:
        return None
    if not any(agreeing.values()):
        return "none"
    return "most" if 2 * (agreeing.get(top.candidate, 0) + 1) > len(rulings) else None
