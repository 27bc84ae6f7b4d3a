"""Small models, written in ONNX's text syntax, and inputs for those in tests/data."""

import json
import platform
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

from harness.protocol import Json, Tensors, fp32, int64

# For identity_fp32, and for adder().
VECTOR: Tensors = {"input0": fp32([1.5, -2])}
# For slow_loop: over at once, and running until it is interrupted.
FEW_TRIPS: Tensors = {"trips": int64([3])}
ENDLESS_TRIPS: Tensors = {"trips": int64([10**12])}
# For endless_loop, and for STALLING.
QUICK_LOOP: Tensors = {"a": int64([3])}
ENDLESS_LOOP: Tensors = {"a": int64([10**12])}

# Returns its input. Like endless_loop it cannot be cancelled, and unlike it, it can be batched.
STALLING = """(int64[n] a) => (int64[n] y) <bool go = {1}, int64[1] zero = {0}> {
    trips = ReduceMax<keepdims = 0>(a)
    nothing = Loop(trips, go, zero) <body = body(int64 i, bool c, int64[1] v)
                                            => (bool c, int64[1] v) {}>
    y = Add(a, nothing)
}"""


def division(a: int, b: int) -> Tensors:
    """For int_div."""
    return {"a": np.array([a], np.int32), "b": np.array([b], np.int32)}


FATAL_DIVISION = division(-(2**31), -1)
division_traps = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="only x86 traps on integer division"
)


def adder(addend: int = 0) -> str:
    """A graph whose answer tells it from others."""
    return f"""(float[n] input0) => (float[n] output0) <float addend = {{{addend}}}> {{
        output0 = Add(input0, addend)
    }}"""


def weights(name: str, *shape: int) -> str:
    values = np.random.default_rng(len(shape)).normal(0, 0.3, shape).ravel()
    return f"float{list(shape)} {name} = {{{', '.join(f'{value:.3f}' for value in values)}}}"


CONVOLUTIONS = f"""(float[batch,3,16,16] input0) => (float[batch,5] output0)
    <{weights("first", 8, 3, 3, 3)}, {weights("bias", 8)}, {weights("second", 5, 8, 3, 3)}> {{
    edges = Conv<pads = [1, 1, 1, 1]>(input0, first, bias)
    active = Relu(edges)
    small = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(active)
    features = Conv(small, second)
    means = GlobalAveragePool(features)
    output0 = Flatten(means)
}}"""


def write_model(file: Path, graph: str) -> Path:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> graph {graph}')
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(model.SerializeToString())
    return file


def write_folder(folder: Path, graph: str, settings: Json | None = None) -> Path:
    """A model's folder, with its inferd.json if there are settings."""
    write_model(folder / "model.onnx", graph)
    if settings:
        (folder / "inferd.json").write_text(json.dumps(settings))
    return folder
