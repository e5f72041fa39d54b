"""Assumptions: an answer presumes something of the user that nobody stated. It is flagged."""

import re
from collections.abc import Iterator

import msgspec

from remand.workers.review.checks.check import Finding
from remand.workers.review.document.document import Document
from remand.workers.review.document.wording import share, terms

_PRESUMES = re.compile(
    r"\b(?:since|because|given that|now that|seeing that|(?<!such )(?<!long )(?<!soon )as)"
    r" you(?:['’]re| are| have(?! (?:\w+ed|said|seen)\b)| suffer from| live in| work as)"
    r" (?P<state>[^,.;:!?]{1,50}),"
    r"|\b(?:given|because of|due to|considering|in view of) your (?P<owned>[^,.;:!?]{1,40}),"
    r"|^\W*(?:as|being) an? (?P<role>[^,.;:!?]{1,40}), you\b"
    r"|(?:由于|因为|既然|鉴于|考虑到)[你您]的?(?P<zh_state>[^，。；！？]{1,16})，"
    r"|作为(?:一[名位个])?(?P<zh_role>[^，。；！？]{1,12})，[你您]",
    re.IGNORECASE,
)
# Looking for these first spares most answers being cut into sentences.
_CUES = (
    re.compile(
        r" you(?:(?<=(?:ince|ause|that) you)|(?<=\b[Aa]s you)|(?<=, you)"
        r"|r(?:(?<=(?:iven|ring) your)|(?<=(?:se of|ue to|ew of) your)))"
    ),
    re.compile("[你您](?<=[于为然到，].)"),
)
_NO_ATTRIBUTE = terms(
    "asking question request result rule general already currently interested looking condition"
    " situation history 提到 问题 情况 正 处 患 目前 现"
)
_STATED = 0.5


def find(document: Document) -> Iterator[Finding]:
    if not any(cue.search(text) for text in document.texts for cue in _CUES):
        return
    presumed = [
        (claim, found[found.lastgroup or 0])
        for claim in document.claims
        if (found := _PRESUMES.search(claim.text))
    ]
    if not presumed:
        return
    event = document.event
    given = [document.conversation, msgspec.json.encode(event.metadata).decode()]
    known = terms(document.glossary.respell("\n".join(given + [s.text for s in event.sources])))
    for claim, attribute in presumed:
        wanted = terms(document.glossary.respell(attribute)) - _NO_ATTRIBUTE
        if wanted and share(wanted, known) < _STATED:
            yield Finding(
                type="assumption",
                dimension="logic",
                effect="flags",
                claim=claim,
                description=f'The answer presumes "{attribute}", which nobody stated.',
                resolution="Flagged for a person.",
                suggestion=f'Ask about "{attribute}" before relying on it.',
            )
