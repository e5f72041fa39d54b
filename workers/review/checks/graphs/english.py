"""Roles from the dependency parse of an English sentence."""

from collections.abc import Iterable

from spacy.tokens import Doc, Token

from remand.workers.review.checks.graphs.meaning import Node
from remand.workers.review.checks.graphs.reading import Reading

_FUNCTIONAL = {
    "punct",
    "det",
    "aux",
    "auxpass",
    "case",
    "cc",
    "mark",
    "neg",
    "expl",
    "prt",
    "agent",
}
_MODALITIES = {
    **dict.fromkeys(("may", "might", "could", "possibly", "perhaps", "probably"), "may"),
    **dict.fromkeys(("should", "ought"), "should"),
    "must": "must",
}
_ROLES = {
    "nsubj": "ARG0",
    "csubj": "ARG0",
    "nsubjpass": "ARG1",
    "dobj": "ARG1",
    "attr": "ARG1",
    "ccomp": "ARG1",
    "xcomp": "ARG2",
    "oprd": "ARG2",
    "dative": "to",
    "poss": "of",
    "nummod": "quant",
}
_SAME_PREPOSITION = {"into": "to", "onto": "to", "at": "in", "on": "in", "within": "in"}
_SUBJECTS = ("nsubj", "nsubjpass")


class EnglishReading(Reading):
    def __init__(self, doc: Doc, terms: Iterable[tuple[int, int]] = ()) -> None:
        super().__init__(doc)
        for start, end in terms:
            if span := doc.char_span(start, end, alignment_mode="expand"):
                self.merge(span, span.root, Node(span.text.lower(), span.text, "name"))
        for token in reversed(doc):
            self._add_node(token)
        for token in doc:
            self._add_alias(token)
        for token in doc:
            self._add_roles(token)

    def _add_node(self, token: Token) -> None:
        if token.dep_ in _FUNCTIONAL or token.pos_ in ("ADP", "PUNCT") or token.dep_ == "prep":
            return
        if token.lower_ in _MODALITIES or self._stands_for(token) is not None:
            return
        start = token.i
        while start and token.text[0].isupper() and self._extends_name(start - 1, token):
            start -= 1
        span = self.doc[start : token.i + 1]
        if token.pos_ == "PROPN" or len(span) > 1:
            self.merge(span, token, Node(span.text.lower(), span.text, "name"))
        else:
            self.merge(span, token, Node(token.lemma_.lower(), token.text))

    def _extends_name(self, index: int, head: Token) -> bool:
        token = self.doc[index]
        is_part = token.dep_ == "compound" and index < token.head.i <= head.i
        return is_part and token.text[0].isupper() and not self.is_placed(token)

    @staticmethod
    def _stands_for(token: Token) -> Token | None:
        """A relative pronoun stands for its noun, and "is" for the adjective that follows it."""
        if token.tag_ in ("WP", "WDT") and token.head.dep_ == "relcl":
            return token.head.head
        if token.lemma_ == "be":
            return next((child for child in token.children if child.dep_ == "acomp"), None)
        return None

    def _add_alias(self, token: Token) -> None:
        if (target := self._stands_for(token)) is not None:
            self.alias(token, target)

    def _add_roles(self, token: Token) -> None:
        head, relation = token.head, token.dep_
        if relation == "neg" or (relation == "det" and token.lower_ == "no"):
            self.negate(head)
        elif token.lower_ in _MODALITIES and relation in ("aux", "advmod"):
            self.set_modality(head, _MODALITIES[token.lower_])
        elif relation in ("pobj", "pcomp"):
            self._add_prepositional(token)
        elif relation in ("acl", "relcl"):
            if relation == "acl" or not any(c.tag_ in ("WP", "WDT") for c in token.children):
                has_subject = any(child.dep_ in _SUBJECTS for child in token.children)
                self.join(token, "ARG1" if token.tag_ == "VBN" or has_subject else "ARG0", head)
        elif relation not in ("conj", "appos", "ROOT") and self.key(token) != self.key(head):
            self.join(head, _ROLES.get(relation, "mod"), token)
        if relation in ("conj", "xcomp", "advcl") and token.pos_ == "VERB":
            self._share_subject(token)

    def _add_prepositional(self, token: Token) -> None:
        preposition = token.head
        governor = preposition.head
        while governor.dep_ in ("prep", "agent"):
            governor = governor.head
        role = _SAME_PREPOSITION.get(preposition.lower_, preposition.lower_)
        is_agent = preposition.dep_ == "agent" or (role == "by" and governor.tag_ == "VBN")
        self.join(governor, "ARG0" if is_agent else role, token)

    def _share_subject(self, verb: Token) -> None:
        """In "Ann came and left", Ann is who left."""
        holder = verb
        while not (subjects := [c for c in holder.children if c.dep_ in _SUBJECTS]):
            if holder.dep_ not in ("conj", "xcomp", "advcl"):
                return
            holder = holder.head
        if holder != verb:
            is_passive = any(c.dep_ in ("auxpass", "agent") for c in verb.children) or (
                verb.tag_ == "VBN" and subjects[0].dep_ == "nsubjpass"
            )
            self.join(verb, "ARG1" if is_passive else "ARG0", subjects[0])
