"""Times the same networks, with the same weights, in PyTorch's eager mode."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from . import MODELS, Settings
from .machine import Utilisation
from .models import Array, Model, check_answer
from .timing import record_runs

WARM_UP_RUNS = 3


def operators(torch: Any) -> dict[str, Callable[..., Any]]:
    """Only as far as models.py uses them."""
    f = torch.nn.functional
    return {
        "Add": torch.add,
        "Concat": lambda *parts, axis: torch.cat(parts, axis),
        "Conv": lambda x, w, b, pads, strides: f.conv2d(x, w, b, strides, pads[0]),
        "Flatten": lambda x: x.flatten(1),
        "Gather": lambda table, x: f.embedding(x, table),
        "Gemm": lambda x, w, b: torch.addmm(b, x, w),
        "GlobalAveragePool": lambda x: f.adaptive_avg_pool2d(x, 1),
        "LayerNormalization": lambda x, scale, bias: f.layer_norm(x, scale.shape, scale, bias),
        "MatMul": torch.matmul,
        "MaxPool": lambda x, kernel_shape, pads, strides: f.max_pool2d(
            x, kernel_shape, strides, pads[0]
        ),
        "Mul": torch.mul,
        "ReduceMean": lambda x, axes, keepdims: x.mean(axes, bool(keepdims)),
        "Relu": torch.relu,
        "Reshape": torch.reshape,
        "Resize": lambda x, _scales, mode: f.interpolate(x, scale_factor=2, mode=mode.decode()),
        "Sigmoid": torch.sigmoid,
        "Softmax": lambda x: x.softmax(-1),
        "Transpose": lambda x, perm: x.permute(perm),
    }


def translate(torch: Any, model: Model, device: str) -> Callable[[Array], Array]:
    """A function from the host's memory to the host's memory, with one call for each node."""
    graph, table, constants = onnx.load(model.file).graph, operators(torch), {}
    for tensor in graph.initializer:
        array = numpy_helper.to_array(tensor)
        is_shape = array.dtype == np.int64
        constants[tensor.name] = array.tolist() if is_shape else torch.tensor(array, device=device)
    calls = [
        (
            node.output[0],
            table[node.op_type],
            [name for name in node.input if name],
            {each.name: helper.get_attribute_value(each) for each in node.attribute},
        )
        for node in graph.node
    ]

    def network(x: Array) -> Array:
        values = constants | {"x": torch.from_numpy(x).to(device)}
        for output, operator, inputs, attributes in calls:
            values[output] = operator(*[values[name] for name in inputs], **attributes)
        return np.asarray(values["y"].cpu())

    return network


def mean_ms(network: Callable[[Array], Array], x: Array, seconds: float) -> float:
    for _ in range(WARM_UP_RUNS):
        network(x)
    started, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        network(x)
        count += 1
    return elapsed / count * 1e3


def time_all(settings: Settings) -> None:
    import torch  # here, so that no other step waits for it or needs it

    device = "cuda" if torch.cuda.is_available() else "cpu"
    gpu = Utilisation(f"GPU-{torch.cuda.get_device_properties(0).uuid}" if device == "cuda" else "")
    torch.set_grad_enabled(False)
    # As ONNX Runtime does by default.
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    seconds = settings.seconds / 2
    for name in MODELS:
        model = Model(settings.models / name)
        network, (x, y) = translate(torch, model, device), model.samples()[0]
        for rows in (1, settings.rows(name)):
            batch = np.repeat(x, rows, axis=0)
            check_answer(network(batch), y)
            run_ms = mean_ms(network, batch, seconds)
            path = f"eager, on {device}"
            record_runs(name, "PyTorch", path, rows, run_ms, gpu.over_the_last(seconds))
