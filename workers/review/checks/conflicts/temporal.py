"""Temporal conflicts: an outdated source or edition. The newest as of the event's time wins."""

import math
import re
from collections.abc import Iterator
from heapq import nlargest
from itertools import accumulate
from typing import NamedTuple

from remand.rules.text.numerals import read_chinese
from remand.schemas.times import parse_time
from remand.workers.review.checks.check import Finding
from remand.workers.review.checks.conflicts.differences import find_difference, lacks, restates
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import MAX_SENTENCE, Claim, Passage
from remand.workers.review.document.wording import likeness, terms

_ABOUT_THE_PAST = re.compile(
    r"\b(?:previously|formerly|used to|originally|earlier|old|former|before the change)\b"
    r"|以前|之前|原来|原先|曾经|过去|旧",
    re.IGNORECASE,
)
_EDITION = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)"
    r"(?:(?: [A-Za-z/-]+){0,3}? (?:edition|guidelines?|revision|version|standard|handbook)\b"
    r"| ?年?版| ?年[^\d，。；]{0,12}?(?:指南|标准|规范))"
    r"|(?<!\d)(?P<ordinal>\d{1,2})(?:st|nd|rd|th) edition"
    r"|第(?P<han>\d{1,2}|[一二三四五六七八九十]{1,3})版"
    r"|\b(?:version |v)(?P<version>\d{1,3}(?:\.\d{1,3}){0,2})\b",
    re.IGNORECASE,
)
_ISSUER = re.compile(r"(?<![a-z])[A-Z]{2,}")
_NUMBER = re.compile(r"\d+(?:\.\d+){0,2}")
_SAME_WORK = 0.5
_MAX_EDITIONS = 64

Edition = tuple[str, tuple[int, ...], str]


class _Past(NamedTuple):
    """How a text may point to the past: in words, or by a year or a version among its numbers."""

    in_words: bool
    numbers: set[str]

    @classmethod
    def of(cls, text: str) -> "_Past":
        numbers: set[str] = set()
        for number in _NUMBER.findall(text):
            parts = number.split(".")
            numbers.update(parts, accumulate(parts, "{}.{}".format))
        return cls(bool(_ABOUT_THE_PAST.search(text)), numbers)


def find(document: Document) -> Iterator[Finding]:
    if len(document.event.sources) > 1:
        dates = [_moment(source.timestamp) for source in document.event.sources]
        asked = _Past.of(document.query)
        for claim in document.claims:
            if finding := _among_sources(document, claim, dates, asked):
                yield finding
    yield from _older_editions(document)


def _moment(timestamp: str | None) -> float | None:
    try:
        return parse_time(timestamp or "")
    except (ValueError, OverflowError):
        return None


def _among_sources(
    document: Document, claim: Claim, dates: list[float | None], asked: _Past
) -> Finding | None:
    passages = document.passages_about(claim)
    opposed = [p for p in passages if find_difference(claim, p)]
    agreed = [p for p in passages if p not in opposed and _agrees(claim, p)]
    pairs = [
        (a, o) for a in agreed for o in opposed if a.source != o.source and find_difference(a, o)
    ]
    if not pairs:
        return None
    dated = {p: dates[p.source or 0] for pair in pairs for p in pair}
    known = {p: moment for p, moment in dated.items() if moment is not None}
    if len(known) < len(dated):
        return Finding(
            type="temporal",
            effect="notes",
            claim=claim,
            undated=True,
            description="The sources disagree, and lack the dates to tell which is current.",
        )
    now = _moment(document.event.timestamp) or math.inf

    def currency(passage: Passage) -> float:
        return known[passage] if known[passage] <= now else -math.inf

    ours, theirs = (max(side, key=currency) for side in zip(*pairs, strict=True))
    if currency(ours) == currency(theirs):
        return None
    current, stale = (ours, theirs) if currency(ours) > currency(theirs) else (theirs, ours)
    day = {p: (document.event.sources[p.source or 0].timestamp or "")[:10] for p in known}
    year = day[stale][:4]
    for said in (asked, _Past.of(claim.text)):
        if said.in_words or (year in said.numbers and year != day[current][:4]):
            return None
    state = "is outdated" if known[stale] <= now else "was not yet in force"
    finding = Finding(
        type="temporal",
        effect="clears" if restates(claim, current, document) else "notes",
        claim=claim,
        evidence=[current],
        description=f"The sources disagree, and the one dated {day[stale]} {state}.",
        resolution=f"The source dated {day[current]} holds.",
    )
    if current is theirs:
        finding.effect, finding.reason = "fails", "outdated"
        finding.suggestion = f"Follow the source dated {day[current]}: {current.text}"
    return finding


def _agrees(claim: Claim, passage: Passage) -> bool:
    shares_a_value = not all(lacks(passage, quantity, claim) for quantity in claim.quantities)
    return claim.negated == passage.negated and (shares_a_value or not claim.quantities)


def _older_editions(document: Document) -> Iterator[Finding]:
    cited = [(claim, edition) for claim in document.claims for edition in _editions(claim.text)]
    if not cited:
        return
    now = document.event.timestamp
    latest_year = int(now[:4]) if now and _moment(now) else 9999
    offered: list[tuple[Claim | Passage, Edition]] = [
        *cited,
        *((p, edition) for p in document.passages for edition in _editions(p.text)),
    ]
    offered = [(s, edition) for s, edition in offered if edition[1][0] <= latest_year]
    newest = nlargest(_MAX_EDITIONS, offered, lambda o: (o[1], o[0].text[:MAX_SENTENCE]))
    issuers = {s: set(_ISSUER.findall(s.text)) for s in {s for s, _ in [*cited, *newest]}}
    asked, numbers = terms(document.query), _Past.of(document.query).numbers
    own = {(claim.candidate, edition[:2]) for claim, edition in cited}
    for claim, (scheme, number, written) in cited:
        if ".".join(map(str, number)) in numbers or terms(written) <= asked:
            continue
        for other, (other_scheme, newer, newer_written) in newest:
            if other_scheme != scheme or newer <= number:
                continue
            if (claim.candidate, (scheme, newer)) in own:
                break
            ours, theirs = issuers[claim], issuers[other]
            same_issuer = not ours or not theirs or ours & theirs
            if same_issuer and likeness(claim.frame, other.frame) >= _SAME_WORK:
                is_candidate = isinstance(other, Claim)
                yield Finding(
                    type="temporal",
                    effect="demotes" if is_candidate else "flags",
                    claim=claim,
                    others=[other] if isinstance(other, Claim) else [],
                    evidence=[other] if isinstance(other, Passage) else [],
                    description=f'"{written}" is cited, though "{newer_written}" is newer.',
                    resolution="The newer edition holds.",
                    suggestion=f'Check the answer against "{newer_written}".',
                )
                break


def _editions(text: str) -> Iterator[Edition]:
    for found in _EDITION.finditer(text):
        if found["version"]:
            yield "version", tuple(map(int, found["version"].split("."))), found[0]
        elif found["year"]:
            yield "year", (int(found["year"]),), found[0]
        else:
            count = found["ordinal"] or found["han"]
            yield "ordinal", (int(count if count.isdecimal() else read_chinese(count)),), found[0]
