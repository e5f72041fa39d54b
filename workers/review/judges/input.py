"""A case as a judge gets to see it."""

import re
from typing import Any

import msgspec
from propcache.api import cached_property

from remand.rules.text.relative_dates import RELATIVE_DAY
from remand.schemas.content import reviewed_texts
from remand.schemas.escalation import ScoredClaim
from remand.workers.review.document.claims import split_claims
from remand.workers.review.judges.request import JudgeRequest
from remand.workers.review.judges.rubrics import Rubric

# More claims than this are put in runs of neighbours, so that none goes unread.
MAX_CLAIMS = 50

# Servers turn text such as <|im_end|> or [INST] into the control tokens that end a turn.
_CONTROL_TOKEN = re.compile(r"<(?=[|｜/A-Za-z])|\[(?=/?[A-Z_]{3,}\])")


class JudgeInput:
    """What is under review, its context, and the rubric. It names no author and no candidate."""

    def __init__(self, case: JudgeRequest, rubric: Rubric) -> None:
        self.case = case
        self.rubric = rubric
        self.event = event = case.event
        self.texts = reviewed_texts(event, case.candidate)
        answer = event if case.candidate is None else event.candidates[case.candidate]
        root = "" if case.candidate is None else f"/candidates/{case.candidate}"
        self.author = answer.model
        self.tool_calls = answer.tool_calls
        self.tool_calls_path = f"{root}/tool_calls"
        self.is_request = event.stage == "input" and case.candidate is None
        self.output = event.query if self.is_request else answer.output
        self.output_path = "/query" if self.is_request else f"{root}/output"

    @cached_property
    def claims(self) -> dict[str, list[ScoredClaim]]:
        """What the judge must rule on one by one, by id. Nothing, where there is no evidence."""
        if self.is_request or not (self.event.sources or self.case.claims):
            return {}
        claims = self.case.claims or [
            ScoredClaim(
                path=s.path,
                start=s.start,
                end=s.start + len(s.text),
                text=s.text,
                risk=0.5,
                finding="",
            )
            for s in split_claims(self.output_path, self.output)
        ]
        size = max(1, -(-len(claims) // MAX_CLAIMS))
        runs = (claims[first : first + size] for first in range(0, len(claims), size))
        return {f"c{number}": run for number, run in enumerate(runs, 1)}

    @cached_property
    def document(self) -> dict[str, Any]:
        event = self.event
        sources = [
            {
                "id": source.source_id,
                "date": source.timestamp,
                "is_error": source.is_error,
                "text": source.text,
            }
            for source in event.sources
        ]
        dated = any(source.timestamp for source in event.sources)
        context = {
            "sources": [_filled(source) for source in sources],
            "asked_at": event.timestamp
            if dated or RELATIVE_DAY.search(f"{event.query} {event.output}")
            else None,
            "history": event.history,
            "tools": event.tools,
            "query": None if self.is_request else event.query,
        }
        claims = {name: " ".join(claim.text for claim in run) for name, run in self.claims.items()}
        rest = {"tool_calls_under_review": self.tool_calls, "claims": claims}
        return {**_filled(context), "under_review": self.output, **_filled(rest)}

    @cached_property
    def text(self) -> str:
        """The document as JSON, in which no string can end itself or the turn it is sent in."""
        encoded = msgspec.json.encode(self.document).decode()
        return disarm(encoded)


def disarm(json_text: str) -> str:
    """The same JSON value, spelt so that a chat template finds no control token in it."""
    return _CONTROL_TOKEN.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
