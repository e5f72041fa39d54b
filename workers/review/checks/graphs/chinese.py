"""Roles from the dependency parse of a Chinese sentence, mended by templates of word order."""

from collections.abc import Collection

from spacy.tokens import Doc, Token

from remand.rules.text import vocabulary
from remand.workers.review.checks.graphs.meaning import Node
from remand.workers.review.checks.graphs.reading import Reading

# Verbs that say how binding the verb after them is: the modality, and whether they deny it.
_TEMPLATES = {
    **dict.fromkeys(("可能", "或许", "也许", "可以", "允许"), ("may", False)),
    **dict.fromkeys(("建议", "推荐", "应", "应该", "应当", "宜"), ("should", False)),
    **dict.fromkeys(("需", "需要", "须", "必须"), ("must", False)),
    **dict.fromkeys(("禁止", "严禁", "不得"), ("must", True)),
}
_NEGATIONS = {*vocabulary.NEGATIONS.split(), "没有", "并未", "从未", "尚未"} - _TEMPLATES.keys()
# Words that the segmenter must leave whole. A domain's terms are nouns, whatever the tagger says.
WHOLE_WORDS = ("建议", "禁止", "严禁", "需", "需要", "需求", "必需", "无需", "必须", "服用", "收购")
DOMAIN_TERMS = ("子痫前期", "阿司匹林", "布洛芬", "对乙酰氨基酚")
_NOUNS = {"NN", "NR", "PN", "FW"}
_PREDICATES = {"VV", "VA", "VC", "VE"}
_CONTENT = _NOUNS | _PREDICATES | {"NT", "JJ", "CD", "AD", "OD"}
# The role of the noun after each of these words, and then that of the subject before it.
_MARKERS = {
    **dict.fromkeys(("被", "由", "遭", "遭到"), ("ARG0", "ARG1")),
    **dict.fromkeys(("把", "将"), ("ARG1", "ARG0")),
    **dict.fromkeys(("向", "给", "对"), ("to", "ARG0")),
    **dict.fromkeys(("从", "自"), ("from", "ARG0")),
    "比": ("than", "ARG0"),
}


class ChineseReading(Reading):
    """The small model often loses an argument, so a verb's own are taken from word order."""

    def __init__(self, doc: Doc, terms: Collection[str]) -> None:
        for token in doc:
            if token.text in terms:
                token.tag_ = "NN"
        super().__init__(doc)
        self._add_nodes()
        self._placed: set[int] = set()
        clause: list[Token] = []
        for token in doc:
            if token.tag_ == "PU" and token.text in "，。；！？,;":
                self._read_clause(clause)
                clause = []
            else:
                clause.append(token)
        self._read_clause(clause)
        for token in doc:
            if token.i in self.meaning.nodes and token.i not in self._placed:
                self._add_parsed_role(token)

    def _add_nodes(self) -> None:
        """A run of nouns is one name, since the segmenter cuts names in many ways."""
        run: list[Token] = []
        for token in [*self.doc, None]:
            is_free = token is not None and not self.is_placed(token) and not _is_operator(token)
            if token is not None and is_free and token.tag_ in _NOUNS:
                run.append(token)
                continue
            if run:
                text = "".join(noun.text for noun in run)
                self.merge(run, run[-1], Node(text.lower(), text, "name"))
                run = []
            if token is not None and is_free and token.tag_ in _CONTENT:
                self.merge([token], token, Node(token.text, token.text))

    def _read_clause(self, clause: list[Token]) -> None:
        verbs = [t for t in clause if t.tag_ in _PREDICATES and t.i in self.meaning.nodes]
        start, carried = 0, None
        for number, verb in enumerate(verbs):
            position = clause.index(verb)
            end = clause.index(verbs[number + 1]) if number + 1 < len(verbs) else len(clause)
            carried = self._read_before(verb, clause[start:position], carried)
            self._read_after(verb, clause[position + 1 : end])
            start = position + 1

    def _read_before(self, verb: Token, tokens: list[Token], subject: Token | None) -> Token | None:
        """Gives the verb its subject and marked arguments, and returns the subject."""
        role, subject_role = None, "ARG0"
        for token in tokens:
            if token.text in _NEGATIONS:
                self.negate(verb)
            elif token.text in _TEMPLATES:
                modality, denies = _TEMPLATES[token.text]
                self.set_modality(verb, modality)
                if denies:
                    self.negate(verb)
            elif token.text in _MARKERS and token.tag_ != "AD":
                role, turned = _MARKERS[token.text]
                subject_role = turned if turned == "ARG1" else subject_role
            elif token.tag_ == "P":
                role = token.text
            elif self._is_value(token):
                self._give(
                    verb, "when" if self.meaning.nodes[token.i].kind == "time" else "by", token
                )
                role = role if role in ("ARG0", "ARG1") else None
            elif self._is_head_noun(token):
                if role:
                    self._give(verb, role, token)
                else:
                    subject = token
                role = None
        if subject is not None:
            self._give(verb, subject_role, subject)
        return subject

    def _read_after(self, verb: Token, tokens: list[Token]) -> None:
        role = "ARG1"
        for token in tokens:
            if token.tag_ == "P" or token.text in _MARKERS:
                role = _MARKERS.get(token.text, (token.text,))[0]
            elif self._is_head_noun(token):
                self._give(verb, role, token)
                return

    def _is_value(self, token: Token) -> bool:
        node = self.meaning.nodes.get(token.i)
        return node is not None and node.kind in ("time", "quantity")

    def _is_head_noun(self, token: Token) -> bool:
        """A noun that no 的 ties to a later one."""
        node = self.meaning.nodes.get(token.i)
        following = self.doc[token.i + 1].text if token.i + 1 < len(self.doc) else ""
        return (
            node is not None and node.kind == "name" and following not in ("的", "和", "与", "、")
        )

    def _give(self, verb: Token, role: str, noun: Token) -> None:
        self.meaning.join(verb.i, role, noun.i)
        self._placed.add(noun.i)
        before = next((t for t in reversed(self.doc[: noun.i]) if self.key(t) != noun.i), None)
        if before is not None and before.i and before.text in ("和", "与", "、"):
            self._give(verb, role, self.doc[self.key(self.doc[before.i - 1])])

    def _add_parsed_role(self, token: Token) -> None:
        is_verb = token.tag_ in _PREDICATES
        self.meaning.join(self.key(token.head), "next" if is_verb else "mod", token.i)


def _is_operator(token: Token) -> bool:
    return token.text in _TEMPLATES or token.text in _NEGATIONS or token.text in _MARKERS
