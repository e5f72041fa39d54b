"""The one tokeniser: text as word stems, Chinese characters, identifiers and quantities."""

import re
import threading
import unicodedata
from functools import lru_cache
from operator import itemgetter

import Stemmer

from remand.rules.text import vocabulary
from remand.rules.text.identifiers import IDENTIFIER, identifier_term
from remand.rules.text.quantities import Quantity, date_parts, find_quantities

BREAK = ","
NEGATION = "¬"

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_LISTED = " ".join(
    getattr(vocabulary, name)
    for name in ("FUNCTION_WORDS", "NEGATIONS", "HEDGES", "ABSOLUTES", "NOT_NEGATIONS", "OPPOSITES")
)
_CHINESE_WORDS = sorted(set(re.findall("[一-鿿]{2,}", _LISTED)), key=lambda w: (-len(w), w))
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u064b-\u0652\u0900-\u0963])"
# "Refunds are unavailable" denies what "refunds are available" says. "Unused items" denies nothing.
_NEGATIVE_PREFIX = (
    r"(?=[ui]n|non)(?:(?<=\bis )|(?<=\bare )|(?<=\bwas )|(?<=\bwere )"
    r"|(?<=\bbe )|(?<=ly )|(?<=still ))"
    r"(?:un(?!der|i[fotvq]|less|til)(?=[a-z]{4})|in(?=eligib|valid|activ|correct|comp[al][te][ie]|suffic)"
    r"|non-?(?=[a-z]{4,}ble))"
)
WORD = re.compile(
    rf"[A-Za-z]{{1,40}}n['’]t\b|(?:[A-Z]\.){{2,4}}|[Nn]ot (?:only|just)\b|{_NEGATIVE_PREFIX}"
    rf"|{_LETTER}{{1,60}}|\d{{1,30}}"
    rf"|(?=[{_UNSPACED}])(?:{'|'.join(_CHINESE_WORDS)}|.)|[,;:.!?()，；：。！？（）—\n]"
)
_DIGIT = re.compile(r"[\d@]")
_IRREGULAR = {
    form: entry.split(":")[0]
    for entry in vocabulary.IRREGULAR.split()
    for form in entry.split(":")[1].split(",")
}
_FUNCTION_WORDS = frozenset(vocabulary.FUNCTION_WORDS.split())
_NEGATIONS = frozenset(vocabulary.NEGATIONS.split())
_STEMMERS = {"english": Stemmer.Stemmer("english"), "arabic": Stemmer.Stemmer("arabic")}
_STEMMING = threading.Lock()


@lru_cache(maxsize=100_000)
def term_of(word: str) -> str:
    """A word's term. A function word's starts with an underscore."""
    if _DIGIT.search(word):
        return word if word.isdigit() else identifier_term(word)
    if not word[0].isalpha():
        return BREAK
    word = unicodedata.normalize("NFKC", word).casefold()
    if word in _NEGATIONS or word.endswith(("n't", "n’t")) or word == "non-":
        return NEGATION
    if word in _FUNCTION_WORDS or word.startswith("not "):
        return f"_{word}"
    if word < "\u0250":
        word = unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode() or word
    word = _IRREGULAR.get(word, word.replace(".", ""))
    with _STEMMING:
        stemmer = _STEMMERS["arabic" if "\u0600" <= word < "\u0700" else "english"]
        return str(stemmer.stemWord(word)) or word


HEDGES = frozenset(map(term_of, vocabulary.HEDGES.split()))
ABSOLUTES = frozenset(map(term_of, vocabulary.ABSOLUTES.split())) - {NEGATION}
_SETS = [
    [frozenset(map(term_of, side.split())) for side in line.split("/")]
    for line in vocabulary.OPPOSITES.strip().splitlines()
]
SYNONYMS = {term: side for sides in reversed(_SETS) for side in sides for term in side}
ANTONYMS = {term: sides[1 - n] for sides in reversed(_SETS) for n in (0, 1) for term in sides[n]}


def is_content(term: str) -> bool:
    return term[0] not in "_,¬"


def content_of(terms: list[str]) -> list[str]:
    return [term for term in terms if term[0] not in "_,¬"]


def is_character(term: str) -> bool:
    """Whether the term is part of a word, in a script that doesn't mark where words end."""
    return len(term) == 1 and ("\u3040" <= term <= "\u9fff" or "\u0e00" <= term <= "\u0eff")


def split_words(text: str) -> list[str | Quantity]:
    """The text's words, clause breaks, identifiers and quantities, in order."""
    identifiers = list(IDENTIFIER.finditer(text)) if _DIGIT.search(text) else []
    whole: list[tuple[int, int, str | Quantity]] = [
        (*found.span(), found[0]) for found in identifiers
    ]
    # The digits of an identifier count nothing.
    blanked = IDENTIFIER.sub(lambda found: "_" * len(found[0]), text) if identifiers else text
    whole += [(quantity.start, quantity.end, quantity) for quantity in find_quantities(blanked)]
    words: list[str | Quantity] = []
    position = 0
    for start, end, word in sorted(whole, key=itemgetter(0)):
        words += _plain_words(text, position, start)
        words.append(word)
        position = end
    return words + _plain_words(text, position, len(text))


def _plain_words(text: str, start: int, end: int) -> list[str]:
    words: list[str] = WORD.findall(text, start, end)
    if "in" not in words:
        return words
    # As a prefix, "in" negates just as "un" does.
    found = WORD.finditer(text, start, end)
    return ["un" if m[0] == "in" and text[m.end() : m.end() + 1].isalpha() else m[0] for m in found]


def is_identifier(term: str) -> bool:
    return term[0] == "@"


def terms_of(words: list[str | Quantity]) -> list[str]:
    return [term_of(word) if isinstance(word, str) else quantity_term(word) for word in words]


def quantity_term(quantity: Quantity) -> str:
    """A term that every spelling of the quantity shares. It starts with #."""
    if quantity.kind == "date" and not any(date_parts(quantity)[1:]):
        return f"#{date_parts(quantity)[0]} number"
    return f"#{quantity.value:.15g} {quantity.unit or quantity.kind}"


def scope(terms: list[str], markers: frozenset[str], reach: int) -> set[str]:
    """The content terms that closely follow a marker within its clause."""
    found: set[str] = set()
    left = 0.0
    for term in () if markers.isdisjoint(terms) else terms:
        if term in markers:
            left = reach
        elif term == BREAK:
            left = 0
        elif left > 0 and is_content(term):
            found.add(term)
            left -= 0.7 if is_character(term) else 1
    return found
