"""The stretch of the sources that the encoder is shown beside a claim."""

import re

from remand.workers.review.document.passages import Passage

_REFERS_BACK = re.compile(
    r"\W*(?:he|she|it|they|this|these|that|his|her|its|their)\b|[他她它其这该此]", re.I
)


def reading_length(text: str) -> int:
    """About how many tokens an encoder makes of the text."""
    wide = (len(text.encode()) - len(text)) // 2
    return wide + (len(text) - wide) // 4 + 1


def window(passages: list[Passage], ranked: list[int], tokens: int) -> str:
    """The best passages that fit, in their own order, with what their pronouns refer to."""
    wanted = ranked[:2]
    for n in ranked[:2]:
        if (
            n
            and passages[n - 1].source == passages[n].source
            and _REFERS_BACK.match(passages[n].text)
        ):
            wanted.append(n - 1)
    wanted += ranked[2:]
    # A short source is shown whole, since a paraphrase may share no word with its evidence.
    if len(passages) <= 6:
        wanted += range(len(passages))
    return _fill(passages, wanted, tokens)


def wide_window(passages: list[Passage], ranked: list[int], tokens: int) -> str:
    """The best passages with their neighbours, as many as fit."""
    around = [n + step for step in (-1, 1, -2, 2) for n in ranked[:3]]
    return _fill(passages, [n for n in ranked + around if 0 <= n < len(passages)], tokens)


def _fill(passages: list[Passage], wanted: list[int], tokens: int) -> str:
    chosen: list[int] = []
    for n in dict.fromkeys(wanted or [0]):
        length = reading_length(passages[n].text)
        if length <= tokens or not chosen:
            chosen.append(n)
            tokens -= length
    return " ".join(passages[n].text + "." * passages[n].is_field for n in sorted(chosen))
