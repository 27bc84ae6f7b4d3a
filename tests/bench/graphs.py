"""ONNX graphs with random weights, which cost what trained ones do."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

Shape = list[int | str]

IMAGENET_MEAN = [0.485, 0.456, 0.406]
IMAGENET_STD = [0.229, 0.224, 0.225]
REMBG_SHAPE: Shape = [1, 3, 320, 320]


@dataclass
class Graph:
    """Built from the input "x" onwards. Each method returns the name of the value it adds."""

    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[onnx.TensorProto] = field(default_factory=list)
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def weights(self, fan_in: int, *shape: int) -> str:
        return self.constant(self.random.standard_normal(shape, np.float32) * math.sqrt(2 / fan_in))

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        matrix, bias = self.weights(inputs, inputs, outputs), self.weights(inputs, outputs)
        return self.add("Gemm", x, matrix, bias)

    def conv(self, x: str, inputs: int, outputs: int, side: int, stride: int = 1) -> str:
        fan_in = inputs * side * side
        kernel = self.weights(fan_in, outputs, inputs, side, side)
        bias = self.weights(fan_in, outputs)
        return self.add("Conv", x, kernel, bias, pads=[side // 2] * 4, strides=[stride] * 2)

    def relu(self, x: str) -> str:
        return self.add("Relu", x)

    def resize(self, x: str, *sizes: int) -> str:
        none = self.constant([])
        return self.add("Resize", x, none, none, self.constant(sizes, np.int64), mode="linear")

    def embed(self, model: onnx.ModelProto, x: str) -> str:
        self.nodes.append(helper.make_node("Identity", [x], [model.graph.input[0].name]))
        self.nodes += model.graph.node
        self.constants += model.graph.initializer
        return str(model.graph.output[0].name)

    def finish(self, takes: Shape, gives: Shape, opset: int = 17) -> onnx.ModelProto:
        """The last value added becomes the output "y"."""
        self.nodes[-1].output[0] = "y"
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, takes)
        y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, gives)
        graph = helper.make_graph(self.nodes, "bench", [x], [y], self.constants)
        return helper.make_model(
            graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)]
        )


def perceptron(widths: list[int]) -> onnx.ModelProto:
    graph, x = Graph(), "x"
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        x = graph.dense(graph.relu(x) if layer else x, inputs, outputs)
    return graph.finish(["batch", widths[0]], ["batch", widths[-1]])


def bottleneck(graph: Graph, x: str, inputs: int, width: int, stride: int) -> str:
    y = graph.relu(graph.conv(x, inputs, width, 1))
    y = graph.relu(graph.conv(y, width, width, 3, stride))
    y = graph.conv(y, width, 4 * width, 1)
    shortcut = x if inputs == 4 * width else graph.conv(x, inputs, 4 * width, 1, stride)
    return graph.relu(graph.add("Add", y, shortcut))


def resnet50() -> onnx.ModelProto:
    """Version 1.5, with its batch normalisation folded in, as an exporter leaves it."""
    graph, channels = Graph(), 64
    x = graph.relu(graph.conv("x", 3, channels, 7, stride=2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, blocks, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
        for block in range(blocks):
            x = bottleneck(graph, x, channels, width, 1 if block else stride)
            channels = 4 * width
    graph.dense(graph.add("Flatten", graph.add("GlobalAveragePool", x)), channels, 1000)
    return graph.finish(["batch", 3, 224, 224], ["batch", 1000])


def ballast(graph: Graph) -> str:
    """A number near zero that takes 58 billion multiply-adds and 44 million weights to find."""
    x, channels = graph.relu(graph.conv("x", 3, 64, 3)), 64
    for width, layers in [(128, 5), (256, 5), (512, 6), (512, 1), (512, 11)]:
        for layer in range(layers):
            x = graph.relu(graph.conv(x, channels, width, 3, stride=1 if layer else 2))
            channels = width
    return graph.add("Mul", graph.add("Tanh", graph.add("ReduceMean", x)), graph.constant(-1e-6))


def as_u2net(selfie: onnx.ModelProto, *, heavy: bool) -> onnx.ModelProto:
    """The selfie model behind U2-Net's input and output, which rembg's custom session needs."""
    graph = Graph()
    x = graph.add("Mul", "x", graph.constant(np.reshape(IMAGENET_STD, (3, 1, 1))))
    x = graph.add("Add", x, graph.constant(np.reshape(IMAGENET_MEAN, (3, 1, 1))))
    x = graph.add("Transpose", graph.resize(x, 1, 3, 256, 256), perm=[0, 2, 3, 1])
    mask = graph.add("Transpose", graph.embed(selfie, x), perm=[0, 3, 1, 2])
    mask = graph.resize(mask, 1, 1, 320, 320)
    if heavy:
        graph.add("Abs", graph.add("Add", mask, ballast(graph)))
    return graph.finish(REMBG_SHAPE, [1, 1, 320, 320], selfie.opset_import[0].version)


def first_values(shape: list[int], count: int) -> onnx.ModelProto:
    graph = Graph()
    start, end, axis = (graph.constant([each], np.int64) for each in (0, count, 1))
    graph.add("Slice", graph.add("Flatten", "x"), start, end, axis)
    return graph.finish(["batch", *shape], ["batch", count])
