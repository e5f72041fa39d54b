"""Telling a claim in one language from evidence in another."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from remand.rules.text.words import term_of

_LETTERS = re.compile(r"[^\W\d_]+")
_FEWEST_WORDS = 3
# Most function words of two letters are words of other languages too.
_SHORT_ENGLISH = frozenset({"of", "to", "is", "it", "by", "at"})


def is_foreign(claim: str, evidence: str) -> bool:
    """Whether next to none of the evidence is in the language that most of the claim is in."""
    own, given = _languages(claim), _languages(evidence)
    if own.total() < _FEWEST_WORDS or given.total() < 2 * _FEWEST_WORDS:
        return False
    language = own.most_common(1)[0][0]
    # A few Latin words are most likely a name or a code, which any language may hold.
    if language == "LATIN":
        return False
    # Logs and tables have too few function words to show that they are English.
    same = given[language] + given["LATIN"] * (language == "English")
    return same < 0.1 * given.total()


@lru_cache(maxsize=64)
def _languages(text: str) -> Counter[str]:
    """How many words are in each script. Of Latin ones, enough tell English from the rest."""
    counts: Counter[str] = Counter()
    english = accented = 0
    for word in _LETTERS.findall(text):
        script = "LATIN" if word.isascii() else unicodedata.name(word[-1], "?").partition(" ")[0]
        script = "CJK" if script in ("HIRAGANA", "KATAKANA") else script
        counts[script] += (len(word) + 1) // 2 if script in ("CJK", "THAI") else 1
        if script == "LATIN":
            english += word in _SHORT_ENGLISH or (len(word) > 2 and term_of(word[:20])[0] in "_¬")
            accented += word.islower() and not word.isascii()
    latin = counts["LATIN"]
    if english > 0.08 * latin:
        counts["English"] = counts.pop("LATIN")
    elif latin and (
        accented
        or (latin >= 20 and text.count(" ") > 4 * sum(map(text.count, ":,|=")) and not english)
    ):
        counts["other"] = counts.pop("LATIN")
    return counts
