"""Making detectors with the names that their families have, and reading what `detect` gives."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper

from harness.image_models import answering
from harness.protocol import Json, Tensors, fp32

CELLS = 8 * 8 + 4 * 4 + 2 * 2


def detector(
    outputs: Tensors,
    name: str = "images",
    form: str = "float[1,3,64,64]",
    *,
    more_inputs: str = "",
    operators: tuple[str, ...] = (),
    dynamic: bool = False,
) -> onnx.ModelProto:
    """As answering(), with an input of this name. The operators are there only to be seen."""
    model = answering(outputs, f"{form} image{more_inputs}", dynamic)
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    for operator in operators:
        operands = ["most"] * (1 if operator == "Exp" else 2)
        model.graph.node.append(helper.make_node(operator, operands, [operator]))
    return model


def ultralytics(task: str, classes: int = 3, **more: str) -> dict[str, str]:
    names = {index: f"c{index}" for index in range(classes)}
    return {"author": "Ultralytics", "task": task, "imgsz": "[64, 64]", "names": str(names), **more}


def rows(count: int, *given: ArrayLike, at: int = 0, fill: float = 0) -> NDArray[np.float32]:
    """[1,count,columns], with the given rows from `at` on."""
    table = np.full((1, count, np.size(given[0])), fill, np.float32)
    table[0, at : at + len(given)] = fp32(given)
    return table


def columns(count: int, *given: ArrayLike) -> NDArray[np.float32]:
    return rows(count, *given).transpose(0, 2, 1)


def mask_of(found: Json) -> NDArray[np.bool_]:
    (height, width), counts = found["mask"]["size"], found["mask"]["counts"]
    assert all(count > 0 for count in counts[1:])
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T


def sampled(plane: NDArray[Any], ys: NDArray[Any], xs: NDArray[Any]) -> NDArray[Any]:
    """Bilinear, at places that are given from the plane's edge, in its cells."""
    height, width = plane.shape
    across = np.array([np.interp(xs - 0.5, np.arange(width), row) for row in plane])
    return np.array([np.interp(ys - 0.5, np.arange(height), column) for column in across.T]).T
