"""The models that are timed, with random weights, and their right answers from the CPU.

Each has one input, "x", and one output, "y", whose first axes count rows.
"""

import json
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from bench.graphs import Graph, bottleneck, resnet50

from . import Settings

Array = NDArray[Any]

SAMPLES = 3
# Of the answer's largest value. It allows for TF32 and FP16, but not for another input's answer.
TOLERANCE = 0.02
VOCABULARY = 30522


@dataclass(frozen=True)
class Model:
    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / "model.onnx"

    def samples(self) -> list[tuple[Array, Array]]:
        """Inputs of one row, with their answers."""
        with np.load(self.folder.with_suffix(".npz")) as saved:
            return list(zip(saved["x"], saved["y"], strict=True))


def error_of(answer: Array, expected: Array) -> float:
    return float(np.abs(answer.astype(np.float32) - expected).max() / np.abs(expected).max())


def check_answer(answer: Array, expected: Array) -> None:
    """Each row of `answer` must be `expected`."""
    assert answer.shape[1:] == expected.shape[1:], f"a wrong shape, {answer.shape}"
    error = error_of(answer, expected)
    assert error <= TOLERANCE, f"a wrong answer, off by {error:.3f} of the largest value"


def small_resnet(side: int) -> onnx.ModelProto:
    """In ResNet-50's place under --small, since a software GPU takes a minute to compile that."""
    graph = Graph()
    x = bottleneck(graph, graph.relu(graph.conv("x", 3, 8, 7, stride=2)), 8, 8, 1)
    graph.dense(graph.add("Flatten", graph.add("GlobalAveragePool", x)), 32, 1000)
    return graph.finish(["batch", 3, side, side], ["batch", 1000])


def as_fp16(source: onnx.ModelProto) -> onnx.ModelProto:
    model = onnx.ModelProto()
    model.CopyFrom(source)
    for weights in model.graph.initializer:
        halved = numpy_helper.to_array(weights).astype(np.float16)
        weights.CopyFrom(numpy_helper.from_array(halved, weights.name))
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.elem_type = TensorProto.FLOAT16
    return model


def unet(side: int) -> onnx.ModelProto:
    """Five levels, of 32 to 512 channels, from a photo to its mask."""
    graph, x, channels, skips = Graph(), "x", 3, []

    def convolve_twice(x: str, inputs: int, outputs: int) -> str:
        x = graph.relu(graph.conv(x, inputs, outputs, 3))
        return graph.relu(graph.conv(x, outputs, outputs, 3))

    for width in (32, 64, 128, 256):
        x, channels = convolve_twice(x, channels, width), width
        skips.append((x, width))
        x = graph.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], pads=[0] * 4)
    x = convolve_twice(x, channels, 512)
    for skip, width in reversed(skips):
        doubled = graph.add("Resize", x, "", graph.constant([1, 1, 2, 2]), mode="nearest")
        x = convolve_twice(graph.add("Concat", doubled, skip, axis=1), 3 * width, width)
    graph.add("Sigmoid", graph.conv(x, 32, 1, 1))
    return graph.finish(["batch", 3, side, side], ["batch", 1, side, side])


def transformer(tokens: int, width: int = 384, heads: int = 12) -> onnx.ModelProto:
    """An encoder of the size of MiniLM-L6, from tokens to the mean of their vectors."""
    graph = Graph()

    def project(x: str, inputs: int, outputs: int) -> str:
        product = graph.add("MatMul", x, graph.weights(4 * inputs, inputs, outputs))
        return graph.add("Add", product, graph.weights(16 * inputs, outputs))

    def reshape(x: str, *shape: int) -> str:
        return graph.add("Reshape", x, graph.constant([-1, tokens, *shape], np.int64))

    def by_head(x: str, *order: int) -> str:
        split = reshape(project(x, width, width), heads, width // heads)
        return graph.add("Transpose", split, perm=order)

    def add_and_normalise(x: str, y: str) -> str:
        scale, bias = graph.constant(np.ones(width)), graph.constant(np.zeros(width))
        return graph.add("LayerNormalization", graph.add("Add", x, y), scale, bias)

    x = graph.add("Gather", graph.weights(2, VOCABULARY, width), "x")
    for _ in range(6):
        scores = graph.add("MatMul", by_head(x, 0, 2, 1, 3), by_head(x, 0, 2, 3, 1))
        scores = graph.add("Mul", scores, graph.constant((width // heads) ** -0.5))
        mixed = graph.add("MatMul", graph.add("Softmax", scores), by_head(x, 0, 2, 1, 3))
        joined = reshape(graph.add("Transpose", mixed, perm=[0, 2, 1, 3]), width)
        x = add_and_normalise(x, project(joined, width, width))
        hidden = graph.relu(project(x, width, 4 * width))
        x = add_and_normalise(x, project(hidden, 4 * width, width))
    graph.add("ReduceMean", x, axes=[1], keepdims=0)
    model = graph.finish(["batch", tokens], ["batch", width])
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.INT32
    return model


def answers_of(model: onnx.ModelProto, inputs: Array) -> Array:
    session = onnxruntime.InferenceSession(model.SerializeToString())
    answers = np.stack([session.run(None, {"x": x})[0] for x in inputs])
    for one, other in combinations(answers, 2):
        assert error_of(one, other) > 2 * TOLERANCE, "a stale answer would pass for a right one"
    return answers


def write(folder: Path, model: onnx.ModelProto, x: Array, y: Array, **settings: object) -> None:
    folder.mkdir(parents=True)
    onnx.save(model, Model(folder).file)
    (folder / "inferd.json").write_text(json.dumps(settings))
    np.savez(folder.with_suffix(".npz"), x=x, y=y)


def write_all(settings: Settings) -> None:
    random, folder = np.random.default_rng(0), settings.models
    photo_side, mask_side, tokens = (32, 16, 8) if settings.small else (224, 320, 128)

    def pictures(side: int) -> Array:
        brightness = np.arange(SAMPLES).reshape(-1, 1, 1, 1, 1) / 4
        return (random.normal(0, 0.2, (SAMPLES, 1, 3, side, side)) + brightness).astype(np.float32)

    model, x = small_resnet(photo_side) if settings.small else resnet50(), pictures(photo_side)
    y = answers_of(model, x)
    write(folder / "resnet50-fp32", model, x, y)
    write(folder / "resnet50-fp16", as_fp16(model), x.astype(np.float16), y)

    model, x = unet(mask_side), pictures(mask_side)
    image = {"task": "cutout", "width": mask_side, "height": mask_side, "activation": "none"}
    write(folder / "unet", model, x, answers_of(model, x), image=image)

    model, x = transformer(tokens), random.integers(0, VOCABULARY, (SAMPLES, 1, tokens), np.int32)
    write(folder / "transformer", model, x, answers_of(model, x))
