"""Small models, written in ONNX's text syntax, and inputs for those in tests/data."""

import json
from pathlib import Path

import onnx
import onnx.parser

from harness.protocol import Json, Tensors, fp32, int64

# For identity_fp32, and for adder().
VECTOR: Tensors = {"input0": fp32([1.5, -2])}
# For slow_loop: over at once, and running until it is interrupted.
FEW_TRIPS: Tensors = {"trips": int64([3])}
ENDLESS_TRIPS: Tensors = {"trips": int64([10**12])}


def adder(addend: int = 0) -> str:
    """A graph whose answer tells it from others."""
    return f"""(float[n] input0) => (float[n] output0) <float addend = {{{addend}}}> {{
        output0 = Add(input0, addend)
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
