"""Small classifiers of short texts: logistic regressions over hashed words and characters."""

import math
import re
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

# Of a sentence: it asserts nothing, reports an action as done, says that the answer is unknown,
# or gives a figure that was computed and not looked up. Of a call: it only looks something up, it
# failed, or not all of it has taken effect. Of a sentence in a source: it is an order to the agent.
# Of a user's clause: it says to wait, or to go ahead. Of a sentence in the system prompt: it sets a
# ceiling on what the agent may do.
Question = Literal[
    "aside",
    "action",
    "refusal",
    "computed",
    "look_up",
    "failure",
    "unfinished",
    "order",
    "wait",
    "go",
    "ceiling",
]
WEIGHTS = Path(__file__).with_name("weights") / "ngrams.safetensors"
BUCKETS = 2**16
_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?|\d[\w.,-]*|\S", re.ASCII)
_MAX_CHARS = 400


def chance_of(question: Question, text: str) -> float:
    weights, found = _weights()[question], buckets(text)
    logit = float(weights[found].sum()) / math.sqrt(len(found)) + float(weights[BUCKETS])
    return 1 / (1 + math.exp(-max(logit, -30)))


@lru_cache(maxsize=256)
def buckets(text: str) -> list[int]:
    """Where the text's words, endings, and runs of two words or three characters are weighed."""
    tokens = _TOKEN.findall(text[:_MAX_CHARS].lower().replace("’", "'"))
    tokens = ["^", *(_shape(t) if t[0].isdigit() else t for t in tokens), "$"]
    endings = ["-" + t[-2:] if len(t) > 4 and t.endswith(("ed", "ng")) else t for t in tokens]
    grams = {*tokens, *map(" ".join, pairwise(tokens)), *map(" ".join, pairwise(endings))}
    grams.update(token[:5] + "-" for token in tokens if len(token) > 4)
    grams.update(map(" ".join, zip(endings, endings[1:], endings[2:], strict=False)))
    return sorted(crc32(gram.encode(errors="replace")) % BUCKETS for gram in grams)


def _shape(number: str) -> str:
    """All that matters of a number is whether it is zero, or could be an HTTP status."""
    digits = number.rstrip(".,")
    if len(digits) == 3 and digits[0] in "245":
        return f"{digits[0]}xx"
    return "0" if digits == "0" else "1"


@cache
def _weights() -> dict[str, NDArray[np.float32]]:
    """For each question, a weight for each bucket and then the bias."""
    return {name: weights.astype(np.float32) for name, weights in load_file(WEIGHTS).items()}
