"""Thousands of terms found in one pass, as whole words in the scripts that mark words."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

import regex
from ahocorasick_rs import AhoCorasick, MatchKind

from remand.rules.matching.fold import fold, fold_text, single_spaced
from remand.rules.matching.view import View
from remand.schemas.errors import require_extra

ARABIC_LETTER = re.compile("[\u0621-\u064a\ufb50-\ufdff\ufe70-\ufefc]")
_UNSPACED = regex.compile(
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
)


class TermFinder:
    """Finds `terms`, except where they lie within one of the `allowed` phrases."""

    def __init__(
        self,
        terms: Sequence[str],
        allowed: Sequence[str] = (),
        whole_words: bool = True,
        arabic: bool = False,
    ) -> None:
        self._whole_words = whole_words
        self._fold_text = fold_text
        self._arabic = None
        if arabic:
            require_extra("arabic", "camel_tools")
            from remand.rules.matching import arabic as module

            self._arabic, self._fold_text = module, module.fold_arabic
        spellings = {self._spell(term): term for term in terms}
        phrases = list(filter(None, map(self._spell, allowed)))
        if "" in spellings:
            raise ValueError("a term is blank, and would match everywhere")
        self._terms = list(spellings.values())
        self._has_spaces = any(" " in spelling for spelling in (*spellings, *phrases))
        self._matcher = AhoCorasick(list(spellings))
        self._allowed = AhoCorasick(phrases, MatchKind.LeftmostLongest) if phrases else None

    def find(self, view: View) -> Iterator[tuple[str, View, int, int]]:
        """Each term as the operator wrote it, with its span in a view derived from this one."""
        folded = fold(view, self._fold_text)
        if self._has_spaces:
            folded = single_spaced(folded)
        text = folded.text
        matches = self._matcher.find_matches_as_indexes(text, overlapping=True)
        if not matches:
            return
        phrases = self._allowed.find_matches_as_indexes(text) if self._allowed else []
        starts = [start for _, start, _ in phrases]
        reach = list(accumulate((end for _, _, end in phrases), max, initial=0))
        for index, start, end in matches:
            if reach[bisect_right(starts, start)] < end and self._stands_alone(text, start, end):
                yield self._terms[index], folded, start, end

    def _spell(self, term: str) -> str:
        return " ".join(self._fold_text(term).split())

    def _stands_alone(self, text: str, start: int, end: int) -> bool:
        before, after = text[start - 1 : start], text[end : end + 1]
        # Folding splits accents from their letters, and a Korean syllable into its sounds.
        if after and (unicodedata.combining(after) or "\u1160" <= after <= "\u11ff"):
            return False
        if not self._whole_words:
            return True
        if self._arabic and ARABIC_LETTER.match(before):
            starts = not ARABIC_LETTER.match(text[start]) or self._arabic.starts_word(text, start)
        else:
            starts = not (_joins(before) and _joins(text[start]))
        if self._arabic and ARABIC_LETTER.match(after):
            ends = not ARABIC_LETTER.match(text[end - 1]) or self._arabic.ends_word(text, end)
        else:
            ends = not (_joins(after) and _joins(text[end - 1]))
        return starts and ends


@lru_cache(maxsize=8192)
def _joins(char: str) -> bool:
    """Whether the character makes one word with its neighbour. Han, written unspaced, doesn't."""
    return bool(char) and unicodedata.category(char)[0] in "LNM" and not _UNSPACED.match(char)
