"""Tensors in the bodies of the Open Inference Protocol, as flat JSON or as binary data."""

import math
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]

JSON_LENGTH = "Inference-Header-Content-Length"
DTYPES: dict[str, np.dtype[Any]] = {
    "FP16": np.dtype("float16"),
    "FP32": np.dtype("float32"),
    "INT64": np.dtype("int64"),
}
DATATYPES = {dtype: name for name, dtype in DTYPES.items()}


def describe(name: str, values: NDArray[Any]) -> dict[str, Any]:
    return {"name": name, "datatype": DATATYPES[values.dtype], "shape": values.shape}


def pack(message: dict[str, Any], key: str, tensors: Tensors) -> tuple[bytes, dict[str, str]]:
    """The body and headers of `message`, with `tensors` as binary data under `key`."""
    entries = [
        describe(name, values) | {"parameters": {"binary_data_size": values.nbytes}}
        for name, values in tensors.items()
    ]
    text = orjson.dumps(message | {key: entries})
    headers = {"Content-Type": "application/octet-stream", JSON_LENGTH: str(len(text))}
    return b"".join([text, *(values.data for values in tensors.values())]), headers


def unpack(body: bytes, json_length: str | None, key: str) -> Tensors:
    offset = int(json_length or len(body))
    tensors: Tensors = {}
    for entry in orjson.loads(body[:offset])[key]:
        dtype, shape = DTYPES[entry["datatype"]], entry["shape"]
        if "data" in entry:
            values = np.array(entry["data"], dtype)
        else:
            values = np.frombuffer(body, dtype, math.prod(shape), offset)
            offset += values.nbytes
        tensors[entry["name"]] = values.reshape(shape)
    return tensors
