"""What is known of one claim before the encoder reads it."""

from dataclasses import dataclass, field

from remand.rules.text.quantities import Quantity
from remand.workers.review.document.sentences import Claim, Passage


@dataclass(slots=True)
class ClaimFeatures:
    """`conflicts` and `gaps` say in words what is contradicted and what is missing.

    `ranked` numbers the passages that bear on it, best first, and `near` holds the best of them.
    `explained` are terms that no passage has, but that a field or a calculation accounts for.
    `respellings` give the encoder its values as the evidence spells them, and `computed` those
    that follow from the evidence. `action` is a fault in its report of an action: the reason, the
    words for it, and the call.
    """

    claim: Claim
    text: str
    words: list[str | Quantity]
    terms: list[str]
    features: dict[str, float] = field(default_factory=dict)
    new_terms: list[str] = field(default_factory=list)
    ranked: list[int] = field(default_factory=list)
    near: list[Passage] = field(default_factory=list)
    evidence: list[Passage] = field(default_factory=list)
    explained: set[str] = field(default_factory=set)
    conflicts: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    respellings: list[tuple[int, int, str]] = field(default_factory=list)
    computed: list[str] = field(default_factory=list)
    action: tuple[str, str, list[Passage]] | None = None

    @property
    def hypothesis(self) -> str:
        """The claim as the encoder reads it."""
        text, claim = self.text, self.claim
        for start, end, written in sorted(self.respellings, reverse=True):
            text = text[:start] + written + text[end:]
        text = f"{claim.label}: {text}" if claim.label else text
        return f"({claim.lead}) {text}" if claim.lead and len(text) < 120 else text
