"""The models to serve, the requests to send them, and the answers to expect."""

import json
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from . import BenchError


@dataclass(frozen=True)
class Goal:
    """inferd answers `ratio` times as many requests a second as `peer`."""

    peer: str
    connections: int
    ratio: float


@dataclass(frozen=True)
class Case:
    """A workload made ready to run: a model file, and a request file with its right answer."""

    model: Path
    request: Path
    expected: NDArray[np.float32]

    @property
    def route(self) -> str:
        return f"/v2/models/{self.model.stem}/infer"

    def check(self, reply: bytes, peer: str) -> None:
        (output,) = json.loads(reply)["outputs"]
        answer = np.reshape(output["data"], output["shape"])
        if answer.shape != self.expected.shape or not np.allclose(
            answer, self.expected, rtol=1e-3, atol=1e-4
        ):
            raise BenchError(f"{peer}'s answer for {self.model.stem} is not ONNX Runtime's")


@dataclass(frozen=True)
class Workload:
    """A perceptron with random weights, sent one row at a time as JSON."""

    name: str
    summary: str
    widths: list[int]
    goals: list[Goal] = field(default_factory=list)

    def prepare(self, folder: Path) -> Case:
        random = np.random.default_rng(0)
        model, request = folder / f"{self.name}.onnx", folder / f"{self.name}.json"
        onnx.save(perceptron(self.widths, random), model)

        row = random.standard_normal((1, self.widths[0]), np.float32)
        tensor = {"name": "x", "datatype": "FP32", "shape": row.shape, "data": row[0].tolist()}
        request.write_text(json.dumps({"inputs": [tensor]}))
        (expected,) = onnxruntime.InferenceSession(model).run(None, {"x": row})
        return Case(model, request, expected)


def perceptron(widths: list[int], random: np.random.Generator) -> onnx.ModelProto:
    nodes, weights, value = [], [], "x"
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        if layer:
            nodes.append(helper.make_node("Relu", [value], [f"active{layer}"]))
            value = f"active{layer}"
        for name, shape in [(f"w{layer}", [inputs, outputs]), (f"b{layer}", [outputs])]:
            values = random.normal(0, (2 / inputs) ** 0.5, shape).astype(np.float32)
            weights.append(numpy_helper.from_array(values, name))
        nodes.append(helper.make_node("Gemm", [value, f"w{layer}", f"b{layer}"], [f"sum{layer}"]))
        value = f"sum{layer}"
    nodes[-1].output[0] = "y"

    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", widths[0]])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["batch", widths[-1]])
    graph = helper.make_graph(nodes, "perceptron", [x], [y], weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


WORKLOADS = [
    Workload("tiny", "4-16-3 MLP", [4, 16, 3], [Goal("fastapi", 32, 2.5)]),
    Workload("wide", "768-3072-768 x4 MLP", [768] + [3072, 768] * 4, [Goal("fastapi", 32, 4)]),
]
