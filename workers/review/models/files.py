"""A model's files: from a folder or Hugging Face, and as ONNX."""

import hashlib
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from remand.schemas.config.laya import DEFAULT_MODEL
from remand.schemas.errors import RemandError
from remand.schemas.folders import cache_path

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# What tuning changed in a base model, whose name and labels are in the file's metadata.
DELTA = "delta.safetensors"
SHIPPED_DELTA = Path(__file__).with_name("weights") / DELTA
# Models that are tried with Remand: at these revisions, and converted from their safetensors.
PINNED = {
    "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33": (
        "262ae02f29173eec1c250f90804dc7edc677dcff"
    ),
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "cross-encoder/nli-MiniLM2-L6-H768": "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
}
_SAFETENSORS = "model.safetensors"
_WEIGHTS = ("model.onnx", "onnx/model.onnx", "onnx/model_quantized.onnx", _SAFETENSORS)
# Raise this when the converter's output changes, so that graphs in the cache are built again.
_GRAPH_VERSION = 2


class ModelFiles(NamedTuple):
    """`name` ends in the revision, or for a folder in a digest of its files."""

    name: str
    config: dict[str, Any]
    tokenizer: Path
    weights: Path
    delta: Path | None = None

    @property
    def labels(self) -> list[str]:
        names = self.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        return [str(names[key]).lower() for key in sorted(names, key=int)]


def pinned_name(model: str | Path) -> str | None:
    """The name of a pinned model, which is known without fetching it."""
    if model == DEFAULT_MODEL:
        return _delta_name("laya/encoder", SHIPPED_DELTA)
    return f"{model}@{PINNED[str(model)][:8]}" if model in PINNED else None


def fetch_model(model: str | Path) -> ModelFiles:
    """The files of a folder, or of `owner/name` or `owner/name@revision` on Hugging Face."""
    if model == DEFAULT_MODEL:
        return _tuned("laya/encoder", SHIPPED_DELTA)
    if isinstance(model, str):
        return _download(model)
    if (model / DELTA).is_file():
        return _tuned(model.name, model / DELTA)
    if not model.is_dir():
        raise RemandError(f"there is no model folder {model}")
    config, tokenizer, weights = _find(
        str(model), lambda name: model / name if (model / name).is_file() else None, _WEIGHTS
    )
    digest = hashlib.sha256()
    for path in (config, tokenizer, weights):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    name = f"{model.name}@{digest.hexdigest()[:8]}"
    return ModelFiles(name, _read_config(config), tokenizer, weights)


def onnx_file(files: ModelFiles, int8: bool = True) -> Path:
    """The model's own ONNX file, or else one converted into the cache on first use."""
    if files.weights.suffix == ".onnx":
        return files.weights
    stem = f"{files.name.replace('/', '--')}-{'int8' if int8 else 'fp32'}-{_GRAPH_VERSION}"
    path = cache_path() / "models" / f"{stem}.onnx"
    if path.exists():
        return path
    from filelock import FileLock

    from remand.workers.review.models.convert import convert

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                graph = convert(files.weights, files.config, int8, delta=files.delta)
                path.with_suffix(".part").write_bytes(graph.SerializeToString())
                path.with_suffix(".part").replace(path)
    except OSError as error:
        raise RemandError(
            f"can't write {path} ({error.strerror}): set REMAND_CACHE_DIR to a folder with room"
        ) from error
    return path


def _tuned(name: str, delta: Path) -> ModelFiles:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(delta, "np") as stored:
            base, labels = (stored.metadata()[key] for key in ("base", "labels"))
    except (SafetensorError, KeyError, TypeError) as error:
        raise RemandError(f"{delta} is not a delta that `remand train` wrote") from error
    files = _download(base)
    config = files.config | {"id2label": {str(n): own for n, own in enumerate(labels.split())}}
    return files._replace(name=_delta_name(name, delta), config=config, delta=delta)


def _delta_name(name: str, delta: Path) -> str:
    return f"{name}@{hashlib.sha256(delta.read_bytes()).hexdigest()[:8]}"


def _download(model: str) -> ModelFiles:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

    # The client prints its warnings itself, and also passes them on to the process's handlers.
    logger = logging.getLogger("huggingface_hub")
    logger.handlers = [own for own in logger.handlers if type(own) is not logging.StreamHandler]
    repository, _, revision = model.partition("@")
    revision = revision or PINNED.get(repository, "main")

    def get(name: str) -> Path | None:
        try:
            return Path(hf_hub_download(repository, name, revision=revision))
        except (RemoteEntryNotFoundError, LocalEntryNotFoundError):
            if name not in _WEIGHTS[:-1]:
                raise
            return None

    try:
        choices = (_SAFETENSORS,) if repository in PINNED else _WEIGHTS
        config, tokenizer, weights = _find(repository, get, choices)
    except Exception as error:
        # The client raises its HTTP library's errors as well as its own.
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise RemandError(f"can't fetch {model} from Hugging Face ({cause})") from error
    name = f"{repository}@{config.parent.name[:8]}"
    return ModelFiles(name, _read_config(config), tokenizer, weights)


def _find(place: str, get: Callable[[str], Path | None], weights: tuple[str, ...]) -> list[Path]:
    found = []
    for names in (("config.json",), ("tokenizer.json",), weights):
        path = next(filter(None, map(get, names)), None)
        if path is None:
            raise RemandError(f"{place} has no {' or '.join(names)}")
        found.append(path)
    return found


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise RemandError(f"{path} is not a model's config: {error}") from error
