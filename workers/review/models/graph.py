"""A small writer of ONNX graphs, whose dense layers are either fp32 or int8."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]


class Graph:
    """Collects nodes. Each method returns the name of the value that it adds."""

    def __init__(self, tensor: Callable[[str], Array], epsilon: float, int8: bool) -> None:
        self.tensor = tensor
        self._epsilon = epsilon
        self._int8 = int8
        self._model = helper.make_model(
            helper.make_graph([], "encoder", [], []),
            opset_imports=[helper.make_opsetid("", 17)],
            ir_version=8,
        )

    def constant(self, value: Array) -> str:
        name = f"constant{len(self._model.graph.initializer)}"
        self._model.graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self._model.graph.node)}"
        self._model.graph.node.append(
            helper.make_node(operator, inputs, [name], name, **attributes)
        )
        return name

    def slice(self, value: str, start: str, end: str, axis: int) -> str:
        return self.node("Slice", value, start, end, self.integers(axis))

    def lookup(self, name: str, ids: str) -> str:
        table = self.tensor(f"{name}.weight")
        if not self._int8:
            return self.node("Gather", self.constant(table), ids)
        rows, scales = _quantise(table, 127)
        found = self.node(
            "Cast", self.node("Gather", self.constant(rows), ids), to=TensorProto.FLOAT
        )
        return self.node("Mul", found, self.node("Gather", self.constant(scales), ids))

    def dense(self, name: str, value: str, scale: float = 1, exact: bool = False) -> str:
        weight, bias = (self.tensor(f"{name}.{part}") * scale for part in ("weight", "bias"))
        if exact or not self._int8:
            product = self.node("MatMul", value, self.constant(weight.T))
        else:
            product = self._int8_product(value, weight)
        return self.node("Add", product, self.constant(bias))

    def normalise(self, name: str, value: str) -> str:
        weight, bias = (self.constant(self.tensor(f"{name}.{p}")) for p in ("weight", "bias"))
        return self.node("LayerNormalization", value, weight, bias, axis=-1, epsilon=self._epsilon)

    def gelu(self, value: str) -> str:
        erf = self.node("Erf", self.node("Div", value, self.number(2**0.5)))
        doubled = self.node("Mul", value, self.node("Add", erf, self.number(1)))
        return self.node("Mul", doubled, self.number(0.5))

    def finish(self, inputs: Sequence[str], logits: str, shape: list[str | int]) -> onnx.ModelProto:
        graph = self._model.graph
        graph.node.append(helper.make_node("Identity", [logits], ["logits"]))
        for name in inputs:
            graph.input.append(
                helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"])
            )
        graph.output.append(helper.make_tensor_value_info("logits", TensorProto.FLOAT, shape))
        return self._model

    def _int8_product(self, value: str, weight: Array) -> str:
        # Seven bits, since sums of full 8-bit products saturate on x86 processors without VNNI.
        rows, scales = _quantise(weight, 63)
        nodes = self._model.graph.node
        parts = [f"{part}{len(nodes)}" for part in ("bytes", "scale", "zero")]
        nodes.append(helper.make_node("DynamicQuantizeLinear", [value], parts))
        product = self.node("MatMulInteger", parts[0], self.constant(rows.T), parts[2])
        both = self.node("Mul", parts[1], self.constant(scales.ravel()))
        return self.node("Mul", self.node("Cast", product, to=TensorProto.FLOAT), both)


def _quantise(matrix: Array, largest: int) -> tuple[Array, Array]:
    """Rows as small integers, each with its own scale. Works in place, to spare memory."""
    peaks = np.maximum(matrix.max(axis=1, keepdims=True), -matrix.min(axis=1, keepdims=True))
    scales = (np.maximum(peaks, 1e-12) / largest).astype(np.float32)
    matrix /= scales
    return np.rint(matrix, out=matrix).astype(np.int8), scales
