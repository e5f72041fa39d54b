"""The word pairs of an output's riskiest claims, for a learned head to weigh.

They let it learn the wordings that one agent uses soundly, though the scorer doubts them. Stored
heads rest on how pairs are hashed, so that never changes.
"""

import re
from itertools import islice, pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from remand.schemas.escalation import ScoredClaim
from remand.schemas.learning import PHRASE_BUCKETS
from remand.workers.review.scoring.head import Matrix

MAX_PHRASES = 96
# A pair's bucket, and its claim's share of the risk. Unused places have a share of zero.
PHRASE = np.dtype([("bucket", np.int16), ("share", np.float16)])
Phrases = NDArray[np.void]
_STEPS = 64
# In a script without spaces, each character counts as a word. All numbers count as the same one.
_WORD = re.compile(r"([a-z]+|[^\W\d])|\d+")


def phrases_of(claims: list[ScoredClaim]) -> Phrases:
    total = sum(claim.risk for claim in claims) + 1e-6
    found = (
        (crc32(" ".join(pair).encode()) % PHRASE_BUCKETS, claim.risk / total)
        for claim in sorted(claims, key=lambda claim: -claim.risk)
        for pair in dict.fromkeys(pairwise(_WORD.findall(claim.text.lower())))
    )
    kept = list(islice(found, MAX_PHRASES))
    return np.array(kept + [(0, 0.0)] * (MAX_PHRASES - len(kept)), PHRASE)


def pack(weights: Matrix) -> bytes:
    return np.round(weights * _STEPS).clip(-127, 127).astype(np.int8).tobytes()


def weigh(phrases: Phrases, packed: bytes) -> Matrix:
    """What these weights add to the log-odds of one output, or of many."""
    weights = np.frombuffer(packed or bytes(PHRASE_BUCKETS), np.int8)
    return np.asarray((weights[phrases["bucket"]] / _STEPS * phrases["share"]).sum(axis=-1))
