"""Whether the calls of a turn bear out a claim that something has been done."""

import re
from typing import NamedTuple

from propcache.api import cached_property

from remand.rules.text.words import NEGATION, is_identifier, split_words, terms_of
from remand.workers.review.document.document import Document
from remand.workers.review.document.outcomes import in_words
from remand.workers.review.document.segments import segmented
from remand.workers.review.document.sentences import Claim, Passage
from remand.workers.review.document.turn import Call, Piece, name_terms
from remand.workers.review.models.ngrams import chance_of

_MAX_CALLS = 24
_MAX_QUOTE = 400
_MAX_ENVELOPE = 12
_CLAUSE_END = re.compile(r", |，")


class Backing(NamedTuple):
    """`feature` is the head's name for how the calls stand to the claim, and `call` the nearest."""

    feature: str
    call: Call | None = None

    @property
    def shortfall(self) -> float:
        """The chance that a call which didn't fail is pending, or did only a part of its job."""
        is_done = self.call and self.call.outcome == "done"
        return chance_of("unfinished", in_words(self.call.result)) if self.call and is_done else 0

    @property
    def evidence(self) -> list[Passage]:
        pieces = [*self.call.results[:1], self.call.arguments] if self.call else []
        return [Passage.at(p, 0, min(len(p.text), _MAX_QUOTE)) for p in pieces if p.text and p.path]


class Actions:
    """`failed` are the writes that failed, or returned nothing, and were not made good."""

    def __init__(self, document: Document, claims: list[Claim]) -> None:
        self._turn = turn = document.turn
        writes = [call for call in turn.calls if not call.is_read][-_MAX_CALLS:]
        self.done = [call for call in writes if call.outcome == "done"]
        self.failed = [
            call
            for n, call in enumerate(writes)
            if call.outcome != "done"
            and not any(later.job == call.job and later.outcome == "done" for later in writes[n:])
        ]
        if not turn.calls:
            self.failed = [call for call in _bare_results(document) if call.outcome == "failed"]
        called = {call.name for call in turn.calls}
        self._unused = [
            name for name in turn.tools if name not in called and not turn.only_reads(name)
        ]
        self.hidden_failure = 0.0
        if current := [call for call in self.failed if call.is_current]:
            admits = any(
                _admits(claim.plain, set(terms_of(document.words(claim.plain))), current, n < 4)
                for n, claim in enumerate(claims)
            )
            is_plain = any(call.outcome == "failed" for call in current)
            self.hidden_failure = (
                0.0 if admits or document.event.tool_calls else 1.0 if is_plain else 0.4
            )

    @cached_property
    def deed_terms(self) -> set[str]:
        """The words of the writes that succeeded."""
        return set().union(*(_terms(call) | name_terms(call.job) for call in self.done))

    def backing(self, terms: set[str]) -> Backing:
        """How the calls stand to a claim with these terms, should it report an action."""
        done = max(self.done[::-1], key=lambda call: _fit(terms, call), default=None)
        failed = max(self.failed[::-1], key=lambda call: _fit(terms, call), default=None)
        is_nearer = failed and (not done or _fit(terms, failed) > _fit(terms, done))
        if failed and is_nearer and (failed.is_current or _named(terms, failed.job)):
            return Backing("after_failure" if failed.outcome == "failed" else "after_empty", failed)
        if not self._turn.shows_actions:
            return Backing("")
        if not done:
            return Backing("without_call")
        unused = max((_named(terms, name) for name in self._unused[:200]), default=0)
        if unused > _named(terms, done.job):
            return Backing("other_tool", done)
        if (ids := set(filter(is_identifier, terms))) and not any(
            ids & _terms(call) for call in self.done
        ):
            return Backing("other_target", done)
        if done.is_current:
            return Backing("with_call", done)
        return Backing("recap" if _named(terms, done.job) else "earlier_call", done)


def _admits(sentence: str, terms: set[str], failed: list[Call], is_early: bool) -> bool:
    """Whether a sentence may be telling of the failure. An early one needn't name the call."""
    if not is_early and not any(_named(terms, call.job) for call in failed):
        return False
    clauses = _CLAUSE_END.split(sentence) if NEGATION in terms else []
    # The negation of a courtesy, as in "No problem", owns up to nothing.
    return chance_of("failure", sentence) > 0.8 or any(
        NEGATION in terms_of(split_words(clause)) and chance_of("aside", clause) < 0.9
        for clause in clauses
    )


def _terms(call: Call) -> set[str]:
    results = (
        segmented(piece.text, True).terms for piece in call.results if len(piece.text) < 20_000
    )
    return segmented(call.arguments.text[:2000]).terms.union(*results)


def _bare_results(document: Document) -> list[Call]:
    """A short JSON source may be a result whose call the event leaves out."""
    return [
        Call("", Piece("call", "", ""), results=[piece])
        for piece, known in document.evidence[-_MAX_CALLS:]
        if piece.role in ("source", "result")
        and known.is_json
        and len(known.fields) <= _MAX_ENVELOPE
    ]


def _named(terms: set[str], tool: str) -> int:
    return len(terms & name_terms(tool))


def _fit(terms: set[str], call: Call) -> float:
    return 2 * _named(terms, call.job) + min(len(terms & _terms(call)), 4) + 2.5 * call.is_current
