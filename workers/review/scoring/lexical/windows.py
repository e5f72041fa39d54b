"""The part of the evidence that the encoder is shown beside a claim."""

import re

from propcache.api import cached_property

from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Passage
from remand.workers.review.document.turn import Call, tool_words
from remand.workers.review.scoring.lexical.actions import Actions
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures

_SPEAKERS = {"system": "System: ", "user": "User: ", "assistant": "Agent: "}
_FEW_PASSAGES = 12
_QUERY_TOKENS = 36
_RECORD_REACH = 24
_REFERS_BACK = re.compile(
    r"\W*(?:he|she|it|they|this|these|that|his|her|its|their)\b|[他她它其这该此]", re.I
)


def reading_length(text: str) -> int:
    """About how many tokens an encoder makes of the text."""
    wide = (len(text.encode()) - len(text)) // 2
    return wide + (len(text) - wide) // 4 + 1


class Windows:
    def __init__(self, document: Document, actions: Actions) -> None:
        self._document, self._actions = document, actions
        self._passages = document.index.passages

    def premise(self, claim: ClaimFeatures, tokens: int) -> str:
        """What was done, then the best passages in their own order, then what was asked."""
        passages, is_turn = self._passages, bool(claim.features["turn"])
        is_reply = len(passages) <= _FEW_PASSAGES or claim.features["refusal"] > 0.3
        needs_query = is_turn or is_reply or len(claim.text) < 50
        query = _last(self._document.query, _QUERY_TOKENS) if needs_query else ""
        room = tokens - reading_length(query) // 2
        chosen: dict[str, int] = {}
        for n in (m for wanted in self._wanted(claim) for m in self._newest_first(wanted, claim)):
            text = passages[n].text
            is_shown = text in chosen or (passages[n].piece.role == "user" and text in query)
            length = reading_length(text) + 2 * is_turn
            if not is_shown and (length <= room or not chosen):
                chosen[text] = n
                room -= length
        parts, previous = [self._deeds(claim)] if self._document.turn.shows_actions else [], None
        for passage in (passages[n] for n in sorted(chosen.values())):
            lead = _introduce(passage, previous is not None and previous.piece.role != "source")
            if passage.piece in self._document.turn.newer_results:
                lead = f"Outdated {lead.lower()}"
            is_same = previous is not None and previous.piece == passage.piece
            parts.append(("" if is_same else lead) + passage.text + "." * passage.segment.is_field)
            previous = passage
        parts += [f"Computed: {', '.join(claim.computed)}."] * bool(claim.computed)
        parts += [f"User: {query}"] * bool(query)
        return " ".join(parts)

    def _wanted(self, claim: ClaimFeatures) -> list[int]:
        passages = self._passages
        # The agent's earlier replies share the most words with a claim, and show the least.
        ranked = sorted(claim.ranked, key=lambda n: passages[n].piece.role == "assistant")
        calls = self._document.turn.calls
        failed = [call for call in self._actions.failed if call.is_current]
        newest = [n for call in calls[-1:] if call.is_current for n in self._of_call(call)[:1]]
        wanted = [n for call in failed[-1:] for n in self._of_call(call)[:1]] + ranked[:1]
        # A wrong value matches no field, so the record that it is said of has to be shown too.
        results = [n for n in (*ranked, *newest) if passages[n].piece.role == "result"][:1]
        fields = [m for n in results for m in self._of_record(n)]
        wanted += results + fields[:1] + ranked[1:2]
        wanted += [
            n - 1
            for n in ranked[:2]
            if n
            and passages[n - 1].piece == passages[n].piece
            and _REFERS_BACK.match(passages[n].text)
        ]
        if claim.features["action"] > 0.2:
            wanted += [n for call in self._actions.done[-1:] for n in self._of_call(call)]
        wanted += ranked[2:3] + fields[1:2] + ranked[3:] + newest + fields[2:]
        # A short source is shown whole, since a paraphrase may share no word with its evidence.
        if len(passages) <= _FEW_PASSAGES:
            wanted += range(len(passages) - 1, -1, -1) if calls else range(len(passages))
        beside = ((n, n + step) for n in ranked[:2] for step in (-1, 1))
        wanted += [
            m
            for n, m in beside
            if 0 <= m < len(passages) and passages[m].piece == passages[n].piece
        ]
        return list(dict.fromkeys(wanted)) or [0] * bool(passages)

    def _newest_first(self, n: int, claim: ClaimFeatures) -> list[int]:
        """A passage after the one that replaced it, if any. An action is shown only the new one."""
        newer = self._document.turn.newer_results.get(self._passages[n].piece)
        counterpart = self._document.index.counterpart(n, newer) if newer else None
        if counterpart is None:
            return [n]
        return [counterpart] if claim.features["action"] > 0.5 else [counterpart, n]

    def _of_record(self, n: int) -> list[int]:
        """The other runs of fields of a passage's record, and of the outermost, shortest first."""
        passages, own = self._passages, self._passages[n]
        near = range(max(n - _RECORD_REACH, 0), min(n + _RECORD_REACH, len(passages)))
        runs = [
            m
            for m in near
            if m != n
            and passages[m].piece is own.piece
            and passages[m].segment.is_field
            and passages[m].segment.record in (own.segment.record, own.segment.outermost)
            and passages[m].text.count(": unknown") < 2
        ]
        return sorted(runs, key=lambda m: len(passages[m].text))

    def _of_call(self, call: Call) -> list[int]:
        """The first passage of its result, and of its arguments."""
        texts = [(piece.role, piece.text) for piece in (*call.results[:1], call.arguments)]
        return [self._firsts[text] for text in texts if text in self._firsts]

    @cached_property
    def _firsts(self) -> dict[tuple[str, str], int]:
        numbered = reversed(list(enumerate(self._passages)))
        return {(passage.piece.role, passage.piece.text): n for n, passage in numbered}

    def _deeds(self, claim: ClaimFeatures) -> str:
        def names(calls: list[Call]) -> str:
            return ", ".join(list(dict.fromkeys(tool_words(call.job) for call in calls[::-1]))[:3])

        reads = [call for call in self._document.turn.calls if call.is_read]
        current = [call for call in reads if call.is_current]
        unanswered = [
            call for call in current[-1:] if call.outcome != "done"
        ] + self._actions.failed
        failed = names([call for call in unanswered if call.outcome == "failed"])
        empty = names([call for call in unanswered if call.outcome == "empty"])
        told = f"Done: {names(self._actions.done) or 'nothing'}."
        if claim.features["action"] > 0.1 and (read := [c for c in reads if c.outcome == "done"]):
            told += f" Looked up: {names(read)}."
        return told + f" Failed: {failed}." * bool(failed) + f" No result: {empty}." * bool(empty)


def _introduce(passage: Passage, follows_speech: bool) -> str:
    role, tool = passage.piece.role, tool_words(passage.piece.tool)
    if role == "source":
        return "Source: " * follows_speech
    return _SPEAKERS.get(role) or (f"Call {tool}: " if role == "call" else f"Result of {tool}: ")


def _last(text: str, tokens: int) -> str:
    text = " ".join(text[-2000:].replace("**", "").split())
    if (length := reading_length(text)) <= tokens:
        return text
    return re.sub(r"^[A-Za-z]* ", "", text[-(len(text) * tokens // length) :])
