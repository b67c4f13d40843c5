"""Builds small ONNX graphs by hand, and saves models with their description."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from smilestream.networks.formats import FORMAT
from smilestream.networks.inference import METADATA_KEY
from smilestream.system.files import atomic

Shape = Sequence[int | str]


class Graph:
    """`graph.op("Add", x, 1.0)` adds a node and returns its output's name. Operands that aren't names are weights."""

    def __init__(self, precision: str = "f4") -> None:
        self._precision = precision
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, shape: Shape, dtype: type = np.float32) -> str:
        self._inputs.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        )
        return name

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        inputs = [operand if isinstance(operand, str) else self._weight(operand) for operand in operands]
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], name=output, **attributes))
        return output

    def _weight(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"w{len(self._weights)}"
        self._weights.append(
            numpy_helper.from_array(array.astype(self._precision if array.dtype.kind == "f" else "i8"), name)
        )
        return name

    def model(self, outputs: Mapping[str, tuple[str, Shape]]) -> onnx.ModelProto:
        """The model that computes `outputs` (public name -> value and shape), without what they don't need."""
        nodes = self._nodes + [helper.make_node("Identity", [value], [name]) for name, (value, _) in outputs.items()]
        needed, kept = set(outputs), []
        for node in reversed(nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                kept.append(node)
        graph = helper.make_graph(
            kept[::-1],
            "smilestream",
            [value for value in self._inputs if value.name in needed],
            [
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
                for name, (_, shape) in outputs.items()
            ],
            [weight for weight in self._weights if weight.name in needed],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def save_model(model: onnx.ModelProto, folder: Path, kind: str, **metadata: Any) -> Path:
    """Writes `folder/<kind>.onnx`, which describes itself to `smilestream.networks.inference.Network`."""
    helper.set_model_props(model, {METADATA_KEY: json.dumps({"format": FORMAT, "kind": kind, **metadata})})
    onnx.checker.check_model(model)
    path = folder / f"{kind}.onnx"
    with atomic(path) as temporary:
        temporary.write_bytes(model.SerializeToString())
    return path
