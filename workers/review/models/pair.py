"""An encoder reads a claim beside its evidence, and says whether the one follows from the other."""

import re
from typing import NamedTuple, Protocol

from remand.schemas.errors import RemandError
from remand.workers.review.models.files import ModelFiles
from remand.workers.review.models.runtime import PairTokenizer, Run, softmax

_SUPPORT = re.compile(r"entail\w*|support\w*|consistent|faithful|factual|grounded|no_claim|o")


class NliScore(NamedTuple):
    """Probabilities. Those of classes that a model doesn't know are None.

    `entailment` takes in the chance that the claim asserts nothing.
    """

    entailment: float
    contradiction: float | None = None
    false_action: float | None = None


class Encoder(Protocol):
    @property
    def name(self) -> str:
        """The model, with its revision."""
        ...

    def read(self, premise: str, hypothesis: str) -> NliScore: ...


class PairEncoder:
    """An NLI model, or a token classifier that marks unsupported words, behind any runtime.

    Pairs go through one at a time. A batch would share its int8 scales, so that one claim's score
    would depend on the others, and on one thread it is no faster.
    """

    def __init__(self, files: ModelFiles, run: Run, max_tokens: int = 256) -> None:
        self.name = files.name
        self._run = run
        longest = files.config.get("max_position_embeddings", 512) - 2
        self._tokenize = PairTokenizer(files.tokenizer, min(max_tokens, longest))
        labels = files.labels
        self._per_token = "TokenClassification" in str(files.config.get("architectures"))
        supports = [n for n, label in enumerate(labels) if _SUPPORT.fullmatch(label)]
        if self._per_token and labels == ["label_0", "label_1"]:
            supports = [0]
        if not supports:
            raise RemandError(
                f"{self.name} has the labels {labels}, and none of them is `entailment` or "
                "`supported`: name them in `id2label` of its config.json"
            )
        self._supports = supports
        self._false_action = labels.index("false_action") if "false_action" in labels else None
        self._contradiction = next((n for n, x in enumerate(labels) if "contradict" in x), None)

    def read(self, premise: str, hypothesis: str) -> NliScore:
        feed = self._tokenize(premise, hypothesis)
        chances = softmax(self._run(feed)[0])
        if self._per_token:
            # The claim's tokens are the last ones before the closing separator.
            alone, empty = (self._tokenize("", text)["input_ids"].size for text in (hypothesis, ""))
            return NliScore(
                float(chances[-1 - max(alone - empty, 1) : -1, self._supports[0]].min())
            )
        others = (
            None if n is None else float(chances[n])
            for n in (self._contradiction, self._false_action)
        )
        return NliScore(float(chances[self._supports].sum()), *others)
