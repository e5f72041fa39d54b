"""The encoder's fp32 graph, in a form that fits the NPU."""

from pathlib import Path

import numpy as np
import onnx

from remand.workers.review.models.convert import Transformer, convert
from remand.workers.review.models.files import ModelFiles
from remand.workers.review.models.graph import Array

BLOCK = 16
# The NPU's size fields have 13 bits, and a block's products are read as one row.
MAX_TOKENS = 2**13 // BLOCK - 2 * BLOCK


def npu_graph(files: ModelFiles, tokens: int, scratch: Path) -> Path:
    """An ONNX file for inputs of exactly this length. A model's own file is taken as it is."""
    if files.weights.suffix == ".onnx":
        return files.weights

    class FixedLength(Transformer):
        def by_distance(self, vectors: str, positions: Array) -> str:
            """The same shift of each row as on the CPU, but within blocks of rows."""
            g, heads = self.graph, self.heads
            blocks, width = tokens // BLOCK, tokens + BLOCK
            first = positions.shape[1] // 2 - 1 - BLOCK
            starts = [first - block * BLOCK for block in range(blocks)]
            table = np.stack([positions[:, start : start + width] for start in starts], axis=1)
            rows = g.node("Reshape", vectors, g.integers(heads, blocks, BLOCK, positions.shape[2]))
            products = g.node("MatMul", rows, g.constant(table.transpose(0, 1, 3, 2)))
            flat = g.node("Reshape", products, g.integers(heads, blocks, 1, BLOCK * width))
            flat = g.slice(flat, g.integers(BLOCK), g.integers(BLOCK * width), 3)
            shifted = g.node("Reshape", flat, g.integers(heads, blocks, BLOCK, width - 1))
            square = g.slice(shifted, g.integers(0), g.integers(tokens), 3)
            return g.node("Reshape", square, g.integers(1, heads, tokens, tokens))

    path = scratch / "encoder.onnx"
    onnx.save(
        convert(files.weights, files.config, int8=False, builder=FixedLength, delta=files.delta),
        path,
    )
    return path


def input_names(path: Path) -> list[str]:
    return [entry.name for entry in onnx.load(path, load_external_data=False).graph.input]
