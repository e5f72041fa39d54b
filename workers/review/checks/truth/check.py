"""Puts claims to the truth source: those in dispute, and those that everyone is sure of."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from remand.workers.review.checks.check import Context, Effect, Finding, Findings
from remand.workers.review.checks.truth.source import TruthAnswer, TruthFault, TruthSources
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Claim

_MAX_CLAIMS = 32


class _TruthCheck:
    def __init__(self, truth: TruthSources) -> None:
        self._truth = truth

    def applies(self, document: Document, scored: bool) -> bool:
        return document.settings.truth_source is not None and document.has_answer

    async def _consult(
        self, context: Context, claims: Sequence[Claim], reason: str
    ) -> list[Finding]:
        """A finding for each claim, up to the limit. A refuted one fails for `reason`."""
        asked = claims[:_MAX_CLAIMS]
        replies = await asyncio.gather(
            *(ask(context, self._truth, claim.text, context.hold_until) for claim in asked),
            return_exceptions=True,
        )
        found = [_read(claim, reply, reason) for claim, reply in zip(asked, replies, strict=True)]
        if len(claims) > _MAX_CLAIMS:
            found.append(
                _finding("notes", claims[0], f"asked about the first {_MAX_CLAIMS} claims only.")
            )
        return found


class DisputedFactCheck(_TruthCheck):
    """Settles the factual conflicts that the sources left open."""

    async def find(self, context: Context) -> Findings:
        if not context.document.settings.truth_source:
            return []
        found = []
        for result in context.results():
            disputes = [
                finding
                for finding in context.findings
                if finding.effect == "opens" and finding.claim.candidate == result.candidate
            ]
            claims = [] if result.final else list(dict.fromkeys(f.claim for f in disputes))
            answers = await self._consult(context, claims, "contradicted")
            decided = {a.claim: a for a in answers if a.effect in ("confirms", "fails")}
            found += answers
            found += [
                replace(
                    dispute,
                    effect="clears" if decided[dispute.claim].effect == "confirms" else "notes",
                    resolution="The truth source decided.",
                    replaces=dispute,
                )
                for dispute in disputes
                if dispute.claim in decided
            ]
        return found


class PassCheck(_TruthCheck):
    """Agreement is not truth: checks a PASS that is unanimous, very confident or unchecked."""

    async def find(self, context: Context) -> Findings:
        settings, answers = context.document.settings.truth_source, context.document.answers
        if not settings:
            return []
        (top, confidence), results = await context.leader(), context.results()
        is_unanimous = len(results) > 1 and all(result.verdict == "PASS" for result in results)
        is_wanted = is_unanimous or not top.checked or confidence > settings.ask_above
        if top.verdict != "PASS" or top.reason == "confirmed" or not is_wanted:
            return []
        found = await self._consult(context, answers.get(top.candidate, []), "systemic_error")
        effects = {finding.effect: finding for finding in found}
        # The others may share the error, so none can win in this one's place unasked.
        for other in results:
            if other.candidate == top.candidate or other.verdict != "PASS":
                continue
            claims = answers[other.candidate]
            if "fails" in effects:
                found += await self._consult(context, claims, "systemic_error")
            elif "undecided" in effects:
                found += [replace(effects["undecided"], claim=claim) for claim in claims[:1]]
        return found


async def ask(
    context: Context, truth: TruthSources, claim: str, hold_until: float = 0.0
) -> TruthAnswer:
    """Raises TruthFault."""
    document = context.document
    if document.settings.truth_source is None:
        return TruthAnswer("unknown", "No truth source is configured.")
    question = {
        "agent": document.event.agent,
        "query": context.masked(document.query),
        "claim": context.masked(claim),
    }
    return await truth.ask(document.settings.truth_source, question, hold_until)


def _read(claim: Claim, reply: TruthAnswer | BaseException, reason: str) -> Finding:
    if isinstance(reply, TruthFault):
        fault = _finding("undecided", claim, f"it could not be asked ({reply}).")
        return replace(fault, reason="truth_source_error")
    if isinstance(reply, BaseException):
        raise reply
    if reply.finding == "supports":
        return _finding("confirms", claim, "it supports a claim.")
    if reply.finding == "unknown":
        return _finding("notes", claim, "it does not know of a claim.")
    told = f"The truth source refutes this. {reply.explanation}".strip()
    return replace(
        _finding("fails", claim, told), reason=reason, suggestion=reply.explanation or None
    )


def _finding(effect: Effect, claim: Claim, description: str) -> Finding:
    return Finding(
        type="truth source", effect=effect, claim=claim, description=description, final=True
    )
