"""The words of a sentence, reduced to what the local checks compare."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from remand.workers.review.document.terms import term_of

HAN = re.compile("[一-鿿]")
NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no|never|cannot|neither|nor|without|prohibited|forbidden)\b|n['’]t\b"
    r"|不(?![仅但过错同断少久])|没|未(?!来|成年)|无(?![论线])|勿|禁止|严禁",
    re.IGNORECASE,
)
CLAUSE_BREAK = re.compile(r",(?!\d)|[;，；。！？!?]|\.(?!\d)")
# Words are cached, so an encoded file must not count as one.
_WORD = re.compile(r"[一-鿿]|[^\W一-鿿_]{1,1000}(?:['’][a-z]{1,2}\b)?")
_FUNCTION_WORDS = frozenset(
    """a an the this that these those it its they them their he she him his her we us our you your
    i me my is are was were be been being am do does did have has had will would shall should can
    could may might must of in on at to for from by with within as into about over under up per and
    or but if then than so also there here which who whom whose what when where how why yes no not
    never cannot very just only any some each all such now please
    的 了 是 为 在 和 与 及 或 也 都 就 而 把 被 于 这 那 该 其 之 吗 呢 吧 啊 我 你 您 他 她 它 们
    可 以 能 会 要 有 不 没 未 无 已 请 个 什 么 哪 谁 多 少 几 内""".split()  # noqa: SIM905
)


def strings_in(value: object) -> Iterator[str]:
    """Every string in a JSON value, keys aside."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def words(text: str) -> list[re.Match[str]]:
    """Each word, or in Chinese each character."""
    return list(_WORD.finditer(text))


@lru_cache(maxsize=20_000)
def term(word: str) -> str | None:
    """A word without its ending, or None if it carries no content."""
    word = word.lower().replace("’", "'")
    if word.endswith("n't") or (word := word.partition("'")[0]) in _FUNCTION_WORDS:
        return None
    return term_of(word) if word[0].isalpha() else word


def terms(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(term, _WORD.findall(text))))


def is_negated(text: str) -> bool:
    return len(NEGATION.findall(text)) % 2 == 1


def share(part: frozenset[str], whole: frozenset[str]) -> float:
    """How much of `part` is in `whole`."""
    return len(part & whole) / len(part) if part else 0.0


def likeness(first: frozenset[str], second: frozenset[str], shared: int = 0) -> float:
    """Dice's coefficient, as if the two also had `shared` more terms in common."""
    common = len(first & second) + shared
    return 2 * common / (len(first) + len(second) + 2 * shared) if common else 0.0


def phrase_pattern(phrases: Iterable[str]) -> re.Pattern[str]:
    """Matches any phrase as whole words, in any case, with the phrase in group 1."""
    ordered = sorted({phrase.strip() for phrase in phrases}, key=lambda p: (-len(p), p))
    choices = "|".join(
        rf"(?<![a-z]){re.escape(p)}(?=s?(?![a-z]))" if p.isascii() else re.escape(p)
        for p in ordered
    )
    return re.compile(f"({choices or '(?!)'})", re.IGNORECASE)
