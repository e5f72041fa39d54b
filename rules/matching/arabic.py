"""Arabic spelling variants and word boundaries, through camel-tools."""

import re
import unicodedata

from camel_tools.tokenizers.word import simple_word_tokenize
from camel_tools.utils import normalize
from camel_tools.utils.dediac import dediac_ar

from remand.rules.matching.fold import fold_text

# Conjunction, preposition and article are written onto the front of a word, pronouns onto its end.
_PROCLITICS = re.compile("[وف]?(?:[بك]?(?:ال)?|لل?)")
_ENCLITICS = re.compile("|ا|ه|ها|هم|هما|هن|ك|كم|كما|كن|ي|نا")
_MAX_CLITIC = 5
# Tatweel, and madda and hamza as separate marks, which camel-tools leaves.
_LEFT_OVER = re.compile("[\u0640\u0653-\u0655]")


class _Table(dict[int, str]):
    def __missing__(self, code: int) -> str:
        text: str = normalize.normalize_unicode(chr(code))
        text = normalize.normalize_alef_ar(dediac_ar(text))
        text = normalize.normalize_teh_marbuta_ar(normalize.normalize_alef_maksura_ar(text))
        if len(text) == 1 and text.isdecimal():
            text = str(unicodedata.decimal(text))
        self[code] = _LEFT_OVER.sub("", fold_text(text))
        return self[code]


_TABLE = _Table()


def fold_arabic(text: str) -> str:
    """`fold_text`, and one spelling for alef, yeh and teh marbuta, with no vowel marks."""
    return text.lower() if text.isascii() else text.translate(_TABLE)


def starts_word(text: str, start: int) -> bool:
    """Whether only clitics stand before this place in its word."""
    if start == 0 or not text[start - 1].isalpha():
        return True
    token = simple_word_tokenize(text[max(0, start - _MAX_CLITIC) : start])[-1]
    return _PROCLITICS.fullmatch(token) is not None


def ends_word(text: str, end: int) -> bool:
    if end == len(text) or not text[end].isalpha():
        return True
    token = simple_word_tokenize(text[end : end + _MAX_CLITIC])[0]
    return _ENCLITICS.fullmatch(token) is not None
