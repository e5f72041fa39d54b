"""Sentence embeddings on onnxruntime."""

import numpy as np
from numpy.typing import NDArray

from remand.workers.review.models.files import fetch_model, onnx_file
from remand.workers.review.models.runtime import PairTokenizer, open_session

_MAX_TOKENS = 256


class Embedder:
    """A Hugging Face model whose token vectors are averaged."""

    def __init__(self, model: str) -> None:
        files = fetch_model(model)
        self.name = files.name
        self._tokenize = PairTokenizer(files.tokenizer, _MAX_TOKENS)
        self._run = open_session(onnx_file(files))

    def embed(self, text: str) -> NDArray[np.float32] | None:
        """A unit vector, or None for a text too long to be read whole."""
        feed = self._tokenize(text[: 16 * _MAX_TOKENS], "")
        if len(text) > 16 * _MAX_TOKENS or feed["input_ids"].size >= _MAX_TOKENS:
            return None
        vector: NDArray[np.float32] = self._run(feed)[0].mean(axis=0)
        return vector / np.linalg.norm(vector)
