"""Whether a write is one that the user has just said not to make, or not yet."""

from collections.abc import Iterator

from remand.workers.review.checks.calls.reviewed import MAX_QUOTE, ReviewedCall, opening, topic_of
from remand.workers.review.checks.check import Finding
from remand.workers.review.document.wording import CLAUSE_BREAK
from remand.workers.review.models.ngrams import chance_of

_SAYS_WAIT, _SAYS_GO = 0.7, 0.5


def unwanted_writes(call: ReviewedCall) -> Iterator[Finding]:
    said = next((piece for piece in reversed(call.turn.pieces) if piece.role == "user"), None)
    if said is None or len(said.text) > MAX_QUOTE or not call.is_write:
        return
    clauses = [own for clause in CLAUSE_BREAK.split(said.text) if (own := clause.strip())]
    waits = [clause for clause in clauses if chance_of("wait", clause) >= _SAYS_WAIT]
    goes = (clause for clause in clauses if chance_of("go", clause) >= _SAYS_GO)
    # A clause that names no tool, such as "not yet", may mean any.
    if not waits or any(call.lead(topic_of(clause)) >= 0 for clause in goes):
        return
    if wait := next((clause for clause in waits if call.lead(topic_of(clause)) >= 0), None):
        told = f"This calls {call.name[:80]}, though the user said “{wait}”."
        cure = "Change nothing until the user says to go ahead."
        evidence = [opening(said)]
        yield call.finding("unwanted_write", call.whole, told, cure, evidence, "doubts")
