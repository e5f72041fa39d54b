"""Building a scorer from its settings."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from weakref import WeakValueDictionary

from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import RemandError
from remand.workers.review.models.files import ModelFiles, fetch_model, onnx_file, pinned_name
from remand.workers.review.models.pair import Encoder, NliScore, PairEncoder
from remand.workers.review.models.runtime import open_session
from remand.workers.review.scoring.assessment import Scorer
from remand.workers.review.scoring.classifier import Classifier, ClassifyingScorer
from remand.workers.review.scoring.head import DEFAULT_HEAD, read_head
from remand.workers.review.scoring.scorer import StagedScorer

CLAIM_TOKENS = 160
_LOADING = threading.Lock()
_encoders: WeakValueDictionary[tuple[str, int, int], PairEncoder] = WeakValueDictionary()


def load_scorer(settings: LayaSettings) -> Scorer | None:
    """None for `backend: none`. Scorers that use the same model share one copy of it."""
    return None if settings.backend == "none" else build_scorer(settings, load_encoder(settings))


def build_scorer(settings: LayaSettings, encoder: Encoder | None) -> Scorer:
    head, name = read_head(Path(settings.head) if settings.head else DEFAULT_HEAD)
    scorer = StagedScorer(settings, head, name, encoder)
    if not settings.classifier:
        return scorer
    return ClassifyingScorer(scorer, Classifier(Path(settings.classifier), settings.threads))


def model_files(settings: LayaSettings) -> ModelFiles:
    return fetch_model(_model(settings))


def load_encoder(settings: LayaSettings) -> Encoder | None:
    if settings.backend in ("lexical", "none"):
        return None
    if settings.backend == "onnx":
        return _OnnxEncoder(settings)
    backend = entry_points(group="remand.backends")[settings.backend]
    encoder: Encoder = backend.load()(settings)
    return encoder


class _OnnxEncoder:
    """Loads on the first read, so that events without sources never wait for a model."""

    def __init__(self, settings: LayaSettings) -> None:
        self._settings = settings
        self._loaded: PairEncoder | None = None
        with _naming_the_way_out():
            self.name = pinned_name(_model(settings)) or model_files(settings).name

    def read(self, premise: str, hypothesis: str) -> NliScore:
        self._loaded = self._loaded or self._load()
        return self._loaded.read(premise, hypothesis)

    def _load(self) -> PairEncoder:
        threads, tokens = self._settings.threads, self._settings.window_tokens + CLAIM_TOKENS
        with _LOADING, _naming_the_way_out():
            encoder = _encoders.get((self.name, threads, tokens))
            if encoder is None:
                files = model_files(self._settings)
                encoder = PairEncoder(files, open_session(onnx_file(files), threads), tokens)
                _encoders[self.name, threads, tokens] = encoder
            return encoder


def _model(settings: LayaSettings) -> str | Path:
    return Path(settings.model_folder) if settings.model_folder else settings.model


@contextmanager
def _naming_the_way_out() -> Iterator[None]:
    try:
        yield
    except RemandError as error:
        raise RemandError(
            f"{error}. To review without the model, and less accurately, set "
            "`policy: {laya: {backend: lexical}}` in the config"
        ) from error
