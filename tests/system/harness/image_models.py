"""Image models whose answer a test can choose."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import onnx.parser
from onnx import helper, numpy_helper

from harness.protocol import Json, Tensors, int64

SQUARE = "float[1,3,64,64] image"


def graph_of(text: str) -> onnx.ModelProto:
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> graph {text}')


def echo(form: str) -> onnx.ModelProto:
    """Returns its input, which is of a form such as float[1,3,8,8]."""
    return graph_of(f"({form} image) => ({form} seen) {{ seen = Identity(image) }}")


def answering(outputs: Tensors, inputs: str = SQUARE, dynamic: bool = False) -> onnx.ModelProto:
    """Gives these outputs for any `image`. With `dynamic`, only a run tells their shapes."""
    model = graph_of(f"""({inputs}) => () <float nothing = {{0}}> {{
        floats = Cast<to = 1>(image)
        most = ReduceMax<keepdims = 0>(floats)
        product = Mul(most, nothing)
        zero = Cast<to = 7>(product)
    }}""")
    graph = model.graph
    for name, array in outputs.items():
        graph.initializer.append(numpy_helper.from_array(array.ravel(), f"{name}.data"))
        graph.initializer.append(numpy_helper.from_array(int64(array.shape), f"{name}.dims"))
        graph.node.append(helper.make_node("Add", [f"{name}.dims", "zero"], [f"{name}.shape"]))
        graph.node.append(helper.make_node("Reshape", [f"{name}.data", f"{name}.shape"], [name]))
        dims = [f"{name}{axis}" for axis in range(array.ndim)] if dynamic else array.shape
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        graph.output.append(helper.make_tensor_value_info(name, element, dims))
    return model


def install(
    folder: Path,
    model: onnx.ModelProto,
    image: Json | None = None,
    *,
    metadata: Mapping[str, str] | None = None,
    processor: Json | None = None,
    config: Json | None = None,
    labels: list[str] | None = None,
) -> Path:
    """A model's folder. `image` goes in inferd.json, and the next two in Hugging Face's files."""
    folder.mkdir(parents=True)
    helper.set_model_props(model, dict(metadata or {}))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    files: dict[str, Any] = {
        "inferd.json": image and {"image": image},
        "preprocessor_config.json": processor,
        "config.json": config,
    }
    for name, content in files.items():
        if content:
            (folder / name).write_text(json.dumps(content))
    if labels:
        (folder / "labels.txt").write_text("\n".join(labels) + "\n")
    return folder


def hub_config(architecture: str, labels: list[str], **more: str) -> Json:
    return {"architectures": [architecture], "id2label": dict(enumerate(labels)), **more}
