"""Tokenising a pair of texts, and running a graph on onnxruntime."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from remand.schemas.errors import RemandError

# `input_ids`, `attention_mask` and `token_type_ids`, each int64 of shape (1, tokens).
Feed = dict[str, NDArray[np.int64]]
Run = Callable[[Feed], NDArray[Any]]
# Lone surrogates can't be encoded, and DeBERTa's vocabulary spells its separators as plain text.
_NOT_TEXT = re.compile(r"[\ud800-\udfff]|\[(?:CLS|SEP)\]")


class PairTokenizer:
    """No text becomes a special token. Too long a pair is cut at its ends."""

    def __init__(self, path: Path, max_tokens: int) -> None:
        from tokenizers import Tokenizer

        try:
            self._tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:
            raise RemandError(f"{path} is not a tokenizer: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        self._tokenizer.encode_special_tokens = True

    def __call__(self, first: str, second: str) -> Feed:
        encoding = self._tokenizer.encode(_NOT_TEXT.sub(" ", first), _NOT_TEXT.sub(" ", second))
        return {
            "input_ids": np.array([encoding.ids], np.int64),
            "attention_mask": np.array([encoding.attention_mask], np.int64),
            "token_type_ids": np.array([encoding.type_ids], np.int64),
        }


def open_session(path: Path, threads: int = 1) -> Run:
    """A function from a feed to the graph's logits. Threads may call it at the same time."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 3
    # Patterns are kept for each input length, and spinning threads burn CPU between events.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise RemandError(f"{path} can't be loaded as ONNX: {error}") from error
    names = [entry.name for entry in session.get_inputs()]
    if unknown := set(names) - {"input_ids", "attention_mask", "token_type_ids"}:
        raise RemandError(f"{path} wants inputs that a text model lacks: {sorted(unknown)}")

    def run(feed: Feed) -> NDArray[Any]:
        return np.asarray(session.run(None, {name: feed[name] for name in names})[0])

    return run


def softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    powers = np.exp(logits.astype(np.float64) - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
