"""What English and Chinese share in turning a dependency parse into a meaning graph."""

from collections.abc import Iterable

from spacy.tokens import Doc, Token

from remand.rules.text.quantities import find_quantities
from remand.workers.review.checks.graphs.meaning import Meaning, Node


class Reading:
    """Several tokens may make one node, which has the index of their head as its key."""

    def __init__(self, doc: Doc) -> None:
        self.doc = doc
        self.meaning = Meaning()
        self._owner: dict[int, int] = {}
        for quantity in find_quantities(doc.text):
            span = doc.char_span(quantity.start, quantity.end, alignment_mode="expand")
            is_year = quantity.unit is None and 1500 < quantity.value < 2100
            value = quantity.value * 10000 if is_year else quantity.value
            measure = "date" if is_year else quantity.unit or quantity.kind
            if span and len(span.text) <= quantity.end - quantity.start + 1:
                node = Node(f"{value:.12g} {measure}", span.text, "quantity", measure=measure)
                node.kind = "time" if measure in ("date", "time") else "quantity"
                self.merge(span, span.root, node)

    def merge(self, tokens: Iterable[Token], head: Token, node: Node) -> None:
        tokens = list(tokens)
        if not any(map(self.is_placed, tokens)):
            self.meaning.add(head.i, node)
            self._owner.update({token.i: head.i for token in tokens})

    def alias(self, token: Token, target: Token) -> None:
        """Let whatever hangs on `token` hang on `target`."""
        self._owner[token.i] = self.key(target)

    def is_placed(self, token: Token) -> bool:
        return token.i in self._owner

    def key(self, token: Token) -> int:
        return self._owner.get(token.i, token.i)

    def node(self, token: Token) -> Node | None:
        return self.meaning.nodes.get(self.key(token))

    def join(self, head: Token, role: str, dependant: Token) -> None:
        """Joins the dependant, and all that are listed with it by "and" or stand in apposition."""
        self.meaning.join(self.key(head), role, self.key(dependant))
        for fellow in dependant.children:
            if fellow.dep_ in ("conj", "appos") and fellow.pos_ != "VERB":
                self.join(head, role, fellow)

    def negate(self, token: Token) -> None:
        if node := self.node(token):
            node.negated = not node.negated

    def set_modality(self, token: Token, modality: str) -> None:
        if node := self.node(token):
            node.modality = modality
