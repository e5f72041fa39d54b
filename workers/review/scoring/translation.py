"""A claim against evidence in another language, by a multilingual model's sentence vectors."""

import logging
import math
import re
import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from cachetools import TTLCache, cached
from numpy.typing import NDArray

from remand.rules.text.words import NEGATION
from remand.schemas.errors import RemandError
from remand.workers.review.document.sentences import Passage
from remand.workers.review.models.embedding import Embedder
from remand.workers.review.models.files import MULTILINGUAL_MODEL, pinned_name
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures

# Likeness shows that a claim has a counterpart, and can't show that it is wrong.
UNREAD_RISK = 0.45
_WRONG_FIGURE_RISK = 0.9
# The likeness at which a claim is as likely to have a counterpart as not.
_EVEN, _STEEPNESS = 0.52, 14
_MAX_PASSAGES = 48
_MAX_CHARS = 400
_RETRY_S = 600
# Chinese says "unused" and "wireless" with a negation.
_DENYING_AFFIX = re.compile(r"\b(?:un(?!der|til|i)|non-?)[a-z]{3}|[a-z]{3}less\b", re.IGNORECASE)
_LOADING = threading.Lock()

log = logging.getLogger(__name__)


class Translated(NamedTuple):
    risk: float
    passage: Passage | None = None


class Translations:
    """The model is loaded for the first claim that needs it."""

    name = pinned_name(MULTILINGUAL_MODEL) or ""

    def read(self, claim: ClaimFeatures, passages: list[Passage]) -> Translated:
        given = [p for p in passages if p.piece.role in ("source", "result")]
        given = list(dict.fromkeys([*(p for p in claim.near if p in given), *given[::-1]]))[
            :_MAX_PASSAGES
        ]
        if not given or not _is_at_hand():
            return Translated(UNREAD_RISK)
        own, vectors = _vector(claim.text), np.array([_vector(p.text) for p in given])
        order = np.argsort(-(vectors @ own), kind="stable")
        # A claim may join two passages.
        joined = vectors[order[:2]].sum(axis=0)
        likeness = float(max(vectors[order[0]] @ own, joined @ own / np.linalg.norm(joined)))
        best, doubt = given[order[0]], 1 / (1 + math.exp(_STEEPNESS * (likeness - _EVEN)))
        features = claim.features
        if features["new_numbers"] or features["new_ids"]:
            is_plain = features["other_numbers"] >= 1 and doubt < 0.5 and best in claim.near
            return Translated(_WRONG_FIGURE_RISK if is_plain else UNREAD_RISK, best)
        # Nor do they tell figures apart, so each must stand in the passages that are alike.
        stated = {term for term in claim.terms if term[0] == "#"} - claim.explained
        if stated.difference(*(given[n].segment.terms for n in order[:2])):
            return Translated(UNREAD_RISK, best)
        # The vectors of a sentence and of its denial are nearly the same.
        differs = (NEGATION in claim.terms) != (NEGATION in best.segment.terms)
        is_alike = len(best.segment.content) < 2 * len(claim.terms) + 8
        plain = best.text if NEGATION in claim.terms else claim.text
        if differs and is_alike and not _DENYING_AFFIX.search(plain):
            return Translated(UNREAD_RISK, best)
        return Translated(round(UNREAD_RISK * doubt, 6), best)


@cached(TTLCache(1, _RETRY_S), lock=threading.Lock())
def _is_at_hand() -> bool:
    """Without the model such claims are uncertain, which is better than stopping the review."""
    try:
        with _LOADING:
            multilingual_model()
    except RemandError as error:
        log.warning("Claims in another language than their evidence go unread: %s", error)
        return False
    return True


@lru_cache(maxsize=1)
def multilingual_model() -> Embedder:
    return Embedder(MULTILINGUAL_MODEL)


@lru_cache(maxsize=4096)
def _vector(text: str) -> NDArray[np.float32]:
    vector = multilingual_model().embed(text[:_MAX_CHARS])
    return _vector(text[: len(text[:_MAX_CHARS]) // 2]) if vector is None else vector
