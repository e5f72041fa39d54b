"""A call under review, and how a finding points at it."""

import re
from itertools import islice, pairwise

from propcache.api import cached_property

from remand.rules.text.words import is_character, is_content, split_words, terms_of
from remand.schemas.content import ToolCall, tool_calls
from remand.schemas.json_values import json_text, pointer
from remand.workers.review.checks.check import Effect, Finding
from remand.workers.review.document.claims import Span
from remand.workers.review.document.document import Document
from remand.workers.review.document.records import Field, key_words, read_fields
from remand.workers.review.document.sentences import Claim, Passage
from remand.workers.review.document.turn import Piece, arguments_piece, tool_words

AMOUNT_KEY = re.compile(r"\b(?:amount|price|total|fee|cost|refund|payment)\b|金额|价格|费用")
NUMBER = re.compile(r"\d{1,12}(?:\.\d{1,6})?")
MAX_CALLS, MAX_QUOTE = 32, 400
_IN_CENTS = re.compile(r"\bcents?\b|minor|smallest|分")
_MAX_ARGUMENTS, _MAX_TOOLS, _MAX_SENTENCES = 64, 200, 200


class ReviewedCall:
    def __init__(self, document: Document, call: ToolCall, candidate: int | None) -> None:
        self.document, self.turn, self.call = document, document.turn, call
        self.name, self.arguments, self._candidate = call.name, arguments_piece(call), candidate
        self.whole = Span(call.path, 0, "", "", is_text=False)

    @cached_property
    def fields(self) -> list[Field]:
        return [] if self.call.free_form else read_fields(self.arguments.text)[:_MAX_ARGUMENTS]

    @cached_property
    def schema(self) -> str:
        return json_text(self.turn.tools.get(self.name))

    @cached_property
    def is_write(self) -> bool:
        return not self.turn.as_call(self.call).is_read

    @property
    def description(self) -> str:
        return self.turn.description(self.name)

    @cached_property
    def job(self) -> set[str]:
        return topic_of(tool_words(self.turn.as_call(self.call).job))

    @cached_property
    def topic(self) -> set[str]:
        """The words by which people may speak of this tool's job."""
        return self.job | topic_of(self.description)

    @cached_property
    def other_writes(self) -> list[tuple[set[str], set[str]]]:
        """The job and the topic of each other declared tool that writes."""
        names = [name for name in list(self.turn.tools)[:_MAX_TOOLS] if name != self.name]
        jobs = {n: topic_of(tool_words(n)) for n in names if not self.turn.only_reads(n)}
        return [(job, job | topic_of(self.turn.description(n))) for n, job in jobs.items()]

    def lead(self, words: set[str]) -> int:
        """How much better the words fit this tool than any other that writes.

        A word of a tool's name counts twice, since descriptions share many words by chance.
        """
        fits = (len(words & job) + len(words & topic) for job, topic in self.other_writes)
        return len(words & self.job) + len(words & self.topic) - max(fits, default=0)

    @cached_property
    def beside(self) -> str:
        """The arguments of all the calls that are made with this one, and its own."""
        calls = tool_calls(self.document.event, self._candidate)[:MAX_CALLS]
        return " ".join(arguments_piece(call).text for call in calls)

    def is_in_cents(self, item: Field) -> bool:
        return bool(_IN_CENTS.search(f"{key_of(item)} {self.schema}"))

    def amount(self, item: Field) -> float:
        return float(item.value) / (100 if self.is_in_cents(item) else 1)

    @cached_property
    def figures_in_prompt(self) -> list[Passage]:
        """The system prompt's sentences that give a figure."""
        prompts = ((p, known) for p, known in self.document.evidence if p.role == "system")
        found = (Passage(p, s) for p, known in prompts for s in known.segments if s.mentions)
        return list(islice(found, _MAX_SENTENCES))

    @cached_property
    def policies(self) -> list[Passage]:
        """Those of them that speak of this tool's job."""
        return [
            passage
            for passage in self.figures_in_prompt
            if not self.topic.isdisjoint(words := topic_of(passage.text)) and self.lead(words) >= 0
        ]

    def place(self, item: Field) -> Span:
        path = self.call.arguments_path
        if self.arguments.is_quotable:
            return Span(path, item.value_start, item.raw, item.value)
        has_own_key = len(item.records) == 1 and item.start < item.value_start - 1
        own = pointer(path, item.keys) if has_own_key else path
        return Span(own, 0, "", item.value, is_text=False)

    def finding(
        self,
        reason: str,
        place: Span,
        description: str,
        suggestion: str,
        evidence: list[Passage] | None = None,
        effect: Effect = "fails",
    ) -> Finding:
        return Finding(
            type="call",
            effect=effect,
            claim=Claim(place, self._candidate),
            description=description,
            reason=reason,
            dimension="tool_use",
            suggestion=suggestion,
            evidence=evidence or [],
        )


def key_of(item: Field) -> str:
    return key_words(item.keys[-1]) if item.keys else ""


def topic_of(text: str) -> set[str]:
    """A text's content words. In Chinese, they are pairs of characters."""
    terms = terms_of(split_words(text))
    words = {t for t in terms if is_content(t) and t[0] != "#" and not is_character(t)}
    return words | {a + b for a, b in pairwise(terms) if is_character(a) and is_character(b)}


def opening(piece: Piece) -> Passage:
    return Passage.at(piece, 0, min(len(piece.text), MAX_QUOTE))
