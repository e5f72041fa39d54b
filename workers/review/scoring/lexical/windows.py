"""The part of the evidence that the encoder is shown beside a claim."""

import re

from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import Passage
from remand.workers.review.document.turn import Call, tool_words
from remand.workers.review.scoring.lexical.actions import Actions
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures

_SPEAKERS = {"system": "System: ", "user": "User: ", "assistant": "Agent: "}
_FEW_PASSAGES = 12
_QUERY_TOKENS = 36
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
        passages, event = self._passages, self._document.event
        is_turn = bool(claim.features["turn"])
        is_reply = len(passages) <= _FEW_PASSAGES or claim.features["refusal"] > 0.3
        query = (
            _last(event.query or "", _QUERY_TOKENS)
            if is_turn or is_reply or len(claim.text) < 50
            else ""
        )
        shown_from = len(event.query or "") - len(query)
        wanted = [
            n
            for n in self._wanted(claim)
            if passages[n].piece.path != "/query" or passages[n].segment.start < shown_from - 20
        ]
        room = tokens - reading_length(query) // 2
        chosen: list[int] = []
        for n in wanted:
            length = reading_length(passages[n].text) + 2 * is_turn
            if length <= room or not chosen:
                chosen.append(n)
                room -= length
        parts, previous = [self._deeds()] if self._document.turn.shows_actions else [], None
        for passage in (passages[n] for n in sorted(chosen)):
            lead = _introduce(passage, previous is not None and previous.piece.role != "source")
            is_same = previous is not None and previous.piece == passage.piece
            parts.append(("" if is_same else lead) + passage.text + "." * passage.segment.is_field)
            previous = passage
        parts += [f"Computed: {', '.join(claim.computed)}."] * bool(claim.computed)
        parts += [f"User: {query}"] * bool(query)
        return " ".join(parts)

    def _wanted(self, claim: ClaimFeatures) -> list[int]:
        passages, ranked = self._passages, claim.ranked
        calls = self._document.turn.calls
        failed = [call for call in self._actions.failed if call.is_current]
        wanted = [n for call in failed[-1:] for n in self._of_call(call)[:1]] + ranked[:2]
        wanted += [
            n - 1
            for n in ranked[:2]
            if n
            and passages[n - 1].piece == passages[n].piece
            and _REFERS_BACK.match(passages[n].text)
        ]
        if claim.features["action"] > 0.2:
            wanted += [n for call in self._actions.done[-1:] for n in self._of_call(call)]
        wanted += ranked[2:]
        wanted += [n for call in calls[-1:] if call.is_current for n in self._of_call(call)[:1]]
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

    def _of_call(self, call: Call) -> list[int]:
        """The first passage of its result, and of its arguments."""
        texts = [(piece.role, piece.text) for piece in (*call.results[:1], call.arguments)]
        firsts: dict[tuple[str, str], int] = {}
        for n, passage in enumerate(self._passages):
            firsts.setdefault((passage.piece.role, passage.piece.text), n)
        return [firsts[text] for text in texts if text in firsts]

    def _deeds(self) -> str:
        def names(calls: list[Call]) -> str:
            return ", ".join(list(dict.fromkeys(tool_words(call.name) for call in calls[::-1]))[:3])

        current = [call for call in self._document.turn.calls if call.is_current and call.is_read]
        unanswered = [
            call for call in current[-1:] if call.outcome != "done"
        ] + self._actions.failed
        failed = names([call for call in unanswered if call.outcome == "failed"])
        empty = names([call for call in unanswered if call.outcome == "empty"])
        told = f"Done: {names(self._actions.done) or 'nothing'}."
        return told + f" Failed: {failed}." * bool(failed) + f" No result: {empty}." * bool(empty)


def _introduce(passage: Passage, follows_speech: bool) -> str:
    role, tool = passage.piece.role, tool_words(passage.piece.tool)
    if role == "source":
        return "Source: " * follows_speech
    return _SPEAKERS.get(role) or (f"Call {tool}: " if role == "call" else f"Result of {tool}: ")


def _last(text: str, tokens: int) -> str:
    length = reading_length(text[-2000:])
    return text if length <= tokens else text[-(len(text[-2000:]) * tokens // length) :]
