"""Build the folder for the board, which is written only if the parity check passes."""

import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from remand.edge.export import parity
from remand.edge.export.graph import BLOCK, MAX_TOKENS, input_names, npu_graph
from remand.edge.export.toolkit import TOOLKIT, Simulator, toolkit_python
from remand.edge.manifest import MODEL, TOKENIZER, Manifest, model_digest, write_manifest
from remand.edge.npu import npu_encoder, padded
from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import RemandError
from remand.schemas.event import Event
from remand.workers.review.models.files import ModelFiles, onnx_file
from remand.workers.review.models.pair import Encoder, NliScore, PairEncoder
from remand.workers.review.models.runtime import PairTokenizer, open_session
from remand.workers.review.scoring.loading import (
    CLAIM_TOKENS,
    build_scorer,
    load_encoder,
    model_files,
)

TARGET = "rk3588"
_CALIBRATION_PAIRS = 16


class _CachingEncoder:
    """Reads each pair once, and keeps the pairs."""

    def __init__(self, encoder: Encoder) -> None:
        self.name, self._encoder = encoder.name, encoder
        self.readings: dict[tuple[str, str], NliScore] = {}

    def read(self, premise: str, hypothesis: str) -> NliScore:
        if (premise, hypothesis) not in self.readings:
            self.readings[premise, hypothesis] = self._encoder.read(premise, hypothesis)
        return self.readings[premise, hypothesis]


def export(
    settings: LayaSettings,
    samples: Iterable[Event],
    output: Path,
    *,
    limit: int,
    tokens: int | None = None,
    precision: str = "fp16",
    say: Callable[[str], None] = lambda line: None,
) -> Manifest:
    """It must agree with fp32, which leaves out the noise of the servers' own int8."""
    longest = settings.window_tokens + CLAIM_TOKENS
    tokens = tokens or min(MAX_TOKENS, -(-longest // BLOCK) * BLOCK)
    if tokens % BLOCK or not 2 * BLOCK <= tokens <= MAX_TOKENS:
        raise RemandError(f"--tokens must be a multiple of {BLOCK}, from 32 to {MAX_TOKENS}")
    if output.exists():
        raise RemandError(f"{output} exists already: remove it, or name another folder")
    files = model_files(settings)
    fp32 = _CachingEncoder(PairEncoder(files, open_session(onnx_file(files, int8=False)), longest))
    events = parity.events_using_encoder(build_scorer(settings, fp32), samples, limit)

    def decisions(encoder: Encoder | None) -> list[parity.Decision]:
        scorer = build_scorer(settings, encoder)
        return [parity.decide(scorer, settings, event) for event in events]

    expected = {"fp32": decisions(fp32)}
    expected["served"] = decisions(load_encoder(replace(settings, backend="onnx")))
    python = toolkit_python()
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=output.absolute().parent) as name:
        scratch, folder = Path(name), Path(name) / "model"
        folder.mkdir()
        shutil.copyfile(files.tokenizer, folder / TOKENIZER)
        graph = npu_graph(files, tokens, scratch)
        inputs = input_names(graph)
        job = {"onnx": str(graph), "rknn": str(folder / MODEL), "target": TARGET}
        dataset = None
        if precision == "int8":
            dataset = _calibration(files, list(fp32.readings), inputs, tokens, scratch)
        say(f"Converting {files.name} to {precision} at {tokens} tokens. This takes minutes.")
        with Simulator(
            python, {**job, "inputs": inputs, "tokens": tokens, "dataset": dataset}, scratch
        ) as simulator:
            manifest = Manifest(
                model=files.name,
                target=TARGET,
                precision=precision,
                tokens=tokens,
                inputs=inputs,
                toolkit=TOOLKIT,
                sha256=model_digest(folder),
                config=files.config,
            )
            say(f"Reviewing {len(events)} sample events on the simulator.")
            found = decisions(npu_encoder(folder, manifest, simulator))
        manifest.agreement = {key: parity.compare(them, found) for key, them in expected.items()}
        if not parity.passes(agreement := manifest.agreement["fp32"]):
            raise RemandError(
                f"this {precision} build is refused: of {agreement.events} events, "
                f"{agreement.verdicts_differ} verdicts and {agreement.routes_differ} escalations "
                f"differ from onnxruntime's, and {parity.MAX_DIFFERENT:.0%} may. "
                "Nothing was written"
            )
        write_manifest(folder, manifest)
        folder.rename(output)
    return manifest


def _calibration(
    files: ModelFiles, pairs: list[tuple[str, str]], inputs: list[str], tokens: int, scratch: Path
) -> str:
    """The toolkit's list of sample inputs, from which it learns the range of each layer."""
    tokenize = PairTokenizer(files.tokenizer, tokens)
    lines = []
    for number, pair in enumerate(pairs[:: max(1, len(pairs) // _CALIBRATION_PAIRS)]):
        # Bare names, because the toolkit splits each line at spaces.
        names = [f"{number}-{name}.npy" for name in inputs]
        for name, array in zip(names, padded(tokenize(*pair), inputs, tokens), strict=True):
            np.save(scratch / name, array)
        lines.append(" ".join(names))
    (scratch / "dataset.txt").write_text("\n".join(lines))
    return "dataset.txt"
