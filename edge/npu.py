"""Laya's encoder on a Rockchip NPU: `laya: {backend: rknn}`."""

import platform
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from remand.edge.manifest import MODEL, TOKENIZER, Manifest, read_manifest
from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import ConfigError, RemandError, require_extra
from remand.workers.review.models.files import ModelFiles
from remand.workers.review.models.pair import Encoder, PairEncoder
from remand.workers.review.models.runtime import Feed

_USE_THE_CPU = "`policy: {laya: {backend: onnx}}` runs the same model on the CPU"
# A runtime keeps one set of input buffers, and encoders share runtimes.
_NPU = threading.Lock()


class Runtime(Protocol):
    """What we use of RKNNLite on a board, and of the toolkit's simulator."""

    def inference(self, inputs: list[NDArray[np.int64]]) -> Sequence[NDArray[Any]] | None: ...


def load_encoder(settings: LayaSettings) -> Encoder:
    """The `rknn` entry of `remand.backends`."""
    if platform.machine() != "aarch64":
        raise ConfigError(
            f"`backend: rknn` needs an RK3588's NPU, and this {platform.machine()} machine has "
            f"none; {_USE_THE_CPU}"
        )
    if settings.rknn_model is None:
        raise ConfigError("`backend: rknn` needs `rknn_model`, a folder from `remand edge export`")
    folder = Path(settings.rknn_model)
    manifest = read_manifest(folder)
    return npu_encoder(folder, manifest, _on_board(folder / MODEL, manifest.sha256))


def npu_encoder(folder: Path, manifest: Manifest, runtime: Runtime) -> Encoder:
    """An encoder that gives the runtime its inputs at the model's one length."""

    def run(feed: Feed) -> NDArray[Any]:
        with _NPU:
            outputs = runtime.inference(inputs=padded(feed, manifest.inputs, manifest.tokens))
        # RKNNLite reports a failure by returning None, and fp16 can overflow. Neither is a score.
        if not outputs or not np.isfinite(outputs[0]).all():
            raise RemandError("the NPU gave no usable result; the runtime's log says why")
        logits = np.asarray(outputs[0])
        return logits[:, : feed["input_ids"].size] if logits.ndim == 3 else logits

    files = ModelFiles(manifest.name, manifest.config, folder / TOKENIZER, folder / MODEL)
    return PairEncoder(files, run, manifest.tokens)


def padded(feed: Feed, inputs: Sequence[str], tokens: int) -> list[NDArray[np.int64]]:
    """Zeros serve for every input, since the mask hides the tokens that they stand for."""
    return [np.pad(feed[name], [(0, 0), (0, tokens - feed[name].size)]) for name in inputs]


@lru_cache(maxsize=2)
def _on_board(model: Path, content: str) -> Runtime:
    """Policies share one copy. `content` tells a file from one that has since taken its place."""
    require_extra("edge", "rknnlite")
    from rknnlite.api import RKNNLite

    lite = RKNNLite()
    if lite.load_rknn(str(model)) != 0 or lite.init_runtime(core_mask=RKNNLite.NPU_CORE_AUTO) != 0:
        raise ConfigError(
            "the NPU did not start. It needs an RK3588 with the rknpu driver, librknnrt.so in "
            f"/usr/lib, and a user who may open its device; {_USE_THE_CPU}"
        )
    runtime: Runtime = lite
    return runtime
