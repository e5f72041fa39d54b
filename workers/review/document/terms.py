"""Text as a sequence of terms: word stems, single Chinese characters, and quantities."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

from remand.rules.text.quantities import Quantity, date_parts, find_quantities
from remand.workers.review.document import vocabulary

BREAK = ","
NEGATION = "¬"

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_LISTED = " ".join(
    getattr(vocabulary, name)
    for name in ("FUNCTION_WORDS", "NEGATIONS", "HEDGES", "ABSOLUTES", "NOT_NEGATIONS", "OPPOSITES")
)
_CHINESE_WORDS = sorted(set(re.findall("[一-鿿]{2,}", _LISTED)), key=lambda w: (-len(w), w))
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u064b-\u0652\u0900-\u0963])"
_WORD = re.compile(
    rf"[A-Za-z]{{1,40}}n['’]t\b|(?:[A-Z]\.){{2,4}}|[Nn]ot only|{_LETTER}{{1,60}}"
    rf"|(?=[{_UNSPACED}])(?:{'|'.join(_CHINESE_WORDS)}|.)|[,;:.!?()，；：。！？（）—\n]"
)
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
    if not word[0].isalpha():
        return BREAK
    word = unicodedata.normalize("NFKC", word).casefold()
    if word in _NEGATIONS or word.endswith(("n't", "n’t")):
        return NEGATION
    if word in _FUNCTION_WORDS or word == "not only":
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
    """The text's words, clause breaks and quantities, in order."""
    words: list[str | Quantity] = []
    position = 0
    for quantity in find_quantities(text):
        words += _WORD.findall(text, position, quantity.start)
        words.append(quantity)
        position = quantity.end
    return words + _WORD.findall(text, position)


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
