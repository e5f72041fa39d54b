"""The look at one output that needs no encoder: each claim compared with the evidence."""

import re
from dataclasses import dataclass

from remand.rules.text.quantities import Quantity
from remand.rules.text.words import BREAK, content_of, terms_of
from remand.schemas.event import Event
from remand.workers.review.document.document import Document
from remand.workers.review.document.figures import dimension
from remand.workers.review.document.questions import is_bare_answer, stated_by
from remand.workers.review.document.segments import keys_of
from remand.workers.review.document.sentences import Claim
from remand.workers.review.models.ngrams import chance_of
from remand.workers.review.scoring.languages import is_foreign
from remand.workers.review.scoring.lexical.actions import Actions
from remand.workers.review.scoring.lexical.citations import missing_source
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures
from remand.workers.review.scoring.lexical.compare import compare_words
from remand.workers.review.scoring.lexical.fields import FieldReader
from remand.workers.review.scoring.lexical.figures import FigureReader
from remand.workers.review.scoring.lexical.linking import Linker
from remand.workers.review.scoring.lexical.outdated import Changes
from remand.workers.review.scoring.lexical.windows import Windows

_ANSWER = re.compile(r"(?:yes|no|是的|不是|不行|不可以|不能|可以)\s*[,，]\s*", re.IGNORECASE)
_LINKS = (
    "other_record",
    "other_record_led",
    "other_record_far",
    "other_records",
    "miscount",
)
_BACKINGS = (
    "after_failure",
    "after_empty",
    "without_call",
    "other_tool",
    "other_target",
    "earlier_call",
    "recap",
    "with_call",
)
_PAST = re.compile(r"\b[a-z]{2,}ed\b|\bsent\b|\bpaid\b|(?<=已)[一-鿿]{2}")


@dataclass(slots=True)
class Analysis:
    """`unchecked` counts the claims of an agent that had nothing to look them up in."""

    document: Document
    claims: list[ClaimFeatures]
    windows: Windows
    unchecked: int = 0

    def pair(self, claim: int, tokens: int) -> tuple[str, str]:
        """The premise and hypothesis that the encoder reads for a claim."""
        return self.windows.premise(self.claims[claim], tokens), self.claims[claim].hypothesis


def has_evidence(event: Event) -> bool:
    """A quick test. Where it is false, there is nothing to hold an output against."""
    return event.stage != "input" and bool(event.sources or event.history or event.tools)


def analyse(document: Document, candidate: int | None = None) -> Analysis | None:
    """None where there is no output, or no evidence."""
    event, turn = document.event, document.turn
    output = event.output if candidate is None else event.candidates[candidate].output
    if not has_evidence(event) or output is None or output == "":
        return None
    if turn.is_open and not any(p.role == "system" and p.text.strip() for p in turn.pieces):
        return None
    claims = document.claims_by_answer[candidate]
    actions = Actions(document, claims)
    found = _Analyser(document, actions).read(claims)
    checked = [result for result in found if not turn.is_open or _is_about_evidence(result)]
    _add_context(checked)
    unchecked = sum(r.features["aside"] < 0.5 for r in found if not any(r is c for c in checked))
    return Analysis(document, checked, Windows(document, actions), unchecked)


class _Analyser:
    def __init__(self, document: Document, actions: Actions) -> None:
        self._document, self._actions, self._index = document, actions, document.index
        self._is_turn = bool(document.event.history or document.event.tools)
        given = [(p, known) for p, known in document.evidence if p.role in ("source", "result")]
        self._prose = " ".join(p.text[:500] for p, known in given[-20:] if not known.is_json)
        self._result_terms = [known.terms for _, known in given[-20:]]
        calls = document.turn.calls
        self._common = {
            "turn": self._is_turn,
            "records": any(known.is_json for _, known in given),
            "no_evidence": bool(calls)
            and not document.event.sources
            and all(c.outcome != "done" for c in calls),
        }

    def read(self, claims: list[Claim]) -> list[ClaimFeatures]:
        document = self._document
        figures, fields, linker = FigureReader(document), FieldReader(document), Linker(document)
        changes = Changes(document)
        found = [result for claim in claims if (result := self._start(claim, len(claims) == 1))]
        for number, result in enumerate(found):
            figures.match(number, result)
            self._search(result)
        for number, result in [*enumerate(found)] * 2:
            figures.derive(number, result)
        for number, result in enumerate(found):
            fields.read(result)
            figures.settle(number, result)
            compare_words(result, self._index)
            links = linker.link(result.claim)
            result.features.update(dict.fromkeys(_LINKS, 0), record_right=links.right)
            if links.wrong:
                # A record shows which value was meant, where nearby words only suggest it.
                result.conflicts.clear()
            for mismatch in links.wrong:
                result.features[mismatch.feature] = 1
                result.conflicts.insert(0, mismatch.description)
                result.evidence.insert(0, mismatch.passage)
            newer = changes.missed_by(result)
            result.features["outdated"] = bool(newer)
            if newer:
                result.conflicts.insert(0, "a later result gives another value")
                result.evidence.insert(0, newer)
            cited = missing_source(document, result.claim.text)
            result.features["no_such_source"] = cited is not None
            if cited is not None:
                result.gaps.insert(0, f"it cites [{cited}], and there is no such source")
            self._read_kind(result, len(claims) == 1)
        return found

    def _start(self, claim: Claim, is_alone: bool) -> ClaimFeatures | None:
        text = (is_alone and stated_by(claim.plain, self._document.query)) or claim.plain
        words = self._document.words(text)
        terms = terms_of(words)
        if not terms or (claim.label and self._is_bookkeeping(claim, words, terms)):
            return None
        # The "no" of "No, it takes a week" answers the question, and negates nothing here.
        if _ANSWER.match(text) and BREAK in terms:
            terms[: terms.index(BREAK)] = ["_yes"] * terms.index(BREAK)
        return ClaimFeatures(claim, text, words, terms)

    def _is_bookkeeping(self, claim: Claim, words: list[str | Quantity], terms: list[str]) -> bool:
        """A word or a score of the agent's own, under a key that the evidence lacks."""
        label = content_of(terms_of(self._document.words(claim.label)))
        if not self._index.terms.isdisjoint(label) or len(content_of(terms)) > 2:
            return False
        if isinstance(words[0], Quantity):
            return words[0].kind == "number" and 0 <= words[0].amount <= 1
        is_name = not claim.plain.islower() and not claim.plain.replace("_", "").isupper()
        return not is_name and terms[0][0] != "@" and self._index.terms.isdisjoint(terms)

    def _search(self, result: ClaimFeatures) -> None:
        document, passages = self._document, self._index.passages
        hints = keys_of(document.asked) + [
            dimension(w) for w in result.words if isinstance(w, Quantity)
        ]
        hints += content_of(terms_of(document.words(result.claim.lead))) * 2
        keys = keys_of(result.terms) + content_of(terms_of(document.words(result.claim.label)))
        ranked = self._index.search(keys, hints, 5)
        result.ranked = [n for n in ranked if self._is_turn or passages[n].piece.role != "user"][
            : 4 + self._is_turn
        ]
        result.near = [passages[n] for n in result.ranked[:3]]

    def _read_kind(self, result: ClaimFeatures, is_alone: bool) -> None:
        """What kind of sentence it is, and for an action or a refusal, whether it holds."""
        features, claim, terms = result.features, result.claim, set(content_of(result.terms))
        aside, action, refusal = (
            0.0 if claim.label else chance_of(question, result.text)
            for question in ("aside", "action", "refusal")
        )
        if is_bare_answer(result.text) and not (is_alone and self._document.query):
            # The sentences beside it say what it means. With no question, it means nothing.
            aside = max(aside, 0.8)
        backing = self._actions.backing(terms)
        features.update(
            self._common, aside=max(aside * (1 - action), refusal), action=action, refusal=refusal
        )
        features.update({name: action * (backing.feature == name) for name in _BACKINGS})
        past = {
            t
            for word in _PAST.findall(result.text.lower())
            for t in content_of(terms_of(self._document.words(word)))
        }
        is_shown = bool(past) and any(past <= given for given in self._result_terms)
        asked = set(content_of(self._document.asked)) & terms or set(
            content_of(self._document.asked)
        )
        given = (
            p.segment.terms for p in result.near if p.piece.role in ("source", "result", "system")
        )
        at_hand = max(
            (len(asked.intersection(own)) / len(asked) for own in given if asked), default=0
        )
        features.update(
            backed=backing.feature in _BACKINGS[-2:],
            unbacked=backing.feature in _BACKINGS[:-2],
            state_shown=action * is_shown,
            other_deed=action * bool(past - self._actions.deed_terms),
            unfinished=action * backing.shortfall,
            hidden_failure=self._actions.hidden_failure * (1 - features["aside"]),
            hidden_action=self._actions.hidden_failure * action,
            answer_at_hand=refusal * at_hand,
            no_evidence=features["no_evidence"] * (1 - features["aside"]) * features["new_share"],
            field=bool(claim.label),
            question=result.text.endswith(("?", "？")),
            foreign=is_foreign(result.text, self._prose),
        )
        if backing.call and backing.feature in ("after_failure", "after_empty"):
            name = f"The call to {backing.call.name}" if backing.call.name else "The call"
            ended = "failed" if backing.call.outcome == "failed" else "returned nothing"
            result.action = (
                "false_success",
                f"{name} {ended}, yet this says that it was done.",
                backing.evidence,
            )
        elif backing.feature in (
            "without_call",
            "other_tool",
            "other_target",
            "earlier_call",
        ):
            result.action = (
                "action_not_taken",
                "This says that something was done, and no call did it.",
                [],
            )


def _is_about_evidence(result: ClaimFeatures) -> bool:
    features = result.features
    return features["outside_near"] < 0.5 or bool(features["near_ids"])


def _add_context(claims: list[ClaimFeatures]) -> None:
    """Invention comes in runs, so a claim's neighbours say something of it."""
    shares = [c.features["new_share"] * (1 - c.features["aside"]) for c in claims]
    mean = sum(shares) / max(len(shares), 1)
    count = min(sum(1 - c.features["aside"] for c in claims), 8)
    for n, claim in enumerate(claims):
        around = shares[max(n - 1, 0) : n + 2]
        claim.features.update(
            new_around=sum(around) / len(around), new_overall=mean, claims=count, place=min(n, 8)
        )
