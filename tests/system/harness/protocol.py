"""Requests and replies of the Open Inference Protocol, as bytes and as NumPy arrays."""

import json
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = Mapping[str, NDArray[Any]]
Json = dict[str, Any]

HEADER_LENGTH = "Inference-Header-Content-Length"

DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    **{f"UINT{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"INT{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"FP{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "BYTES": np.dtype(object),
}
DATATYPES = {dtype: name for name, dtype in DTYPES.items()}


def fp32(values: object) -> NDArray[np.float32]:
    return np.array(values, np.float32)


def int64(values: object) -> NDArray[np.int64]:
    return np.array(values, np.int64)


def pack(array: NDArray[Any]) -> bytes:
    if array.dtype != object:
        return array.tobytes()
    return b"".join(struct.pack("<I", len(item)) + item for item in array.flat)


def unpack(block: bytes, datatype: str) -> NDArray[Any]:
    if datatype != "BYTES":
        return np.frombuffer(block, DTYPES[datatype])
    items = []
    while block:
        end = 4 + struct.unpack_from("<I", block)[0]
        items.append(block[4:end])
        block = block[end:]
    return np.array(items, object)


def describe(name: str, array: NDArray[Any], binary: bool = False) -> Json:
    """An element of a request's "inputs"."""
    entry = {"name": name, "datatype": DATATYPES[array.dtype], "shape": list(array.shape)}
    if binary:
        return entry | {"parameters": {"binary_data_size": len(pack(array))}}
    items = array.ravel().tolist()
    return entry | {"data": [item.decode() for item in items] if array.dtype == object else items}


@dataclass
class Request:
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def framed(envelope: Json, blocks: bytes | None = None) -> Request:
    """JSON, followed by binary tensors if there are any. Nothing is checked."""
    head = json.dumps(envelope).encode()
    if blocks is None:
        return Request(head)
    return Request(head + blocks, {HEADER_LENGTH: str(len(head))})


def inference(inputs: Tensors, binary: bool = False, **fields: Any) -> Request:
    """A valid request, with its inputs and outputs in JSON or in binary."""
    envelope: Json = {"inputs": [describe(name, array, binary) for name, array in inputs.items()]}
    if not binary:
        return framed(envelope | fields)
    envelope["parameters"] = {"binary_data_output": True}
    return framed(envelope | fields, b"".join(map(pack, inputs.values())))


def multipart(file: bytes, content_type: str = "multipart/form-data; boundary=edge") -> Request:
    """A form with a text field and then a file."""
    return Request(
        b'--edge\r\nContent-Disposition: form-data; name="note"\r\n\r\nhello\r\n'
        b'--edge\r\nContent-Disposition: form-data; name="file"; filename="photo"\r\n'
        b"Content-Type: application/octet-stream\r\n\r\n" + file + b"\r\n--edge--\r\n",
        {"Content-Type": content_type},
    )


def strict_json(text: bytes | str) -> Any:
    """Unlike json.loads(), refuses bare NaN and Infinity, as most parsers do."""

    def refuse(token: str) -> None:
        raise AssertionError(f"{token} is not JSON")

    return json.loads(text, parse_constant=refuse)


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes = field(repr=False)

    def __repr__(self) -> str:
        return f"<{self.status} {self.body[:300]!r}>"

    @property
    def _json_size(self) -> int:
        return int(self.headers.get(HEADER_LENGTH, len(self.body)))

    def json(self, status: int = 200) -> Any:
        """The JSON part of the body, once the status is checked."""
        assert self.status == status, self
        return strict_json(self.body[: self._json_size])

    def error(self, status: int, *mentions: str) -> str:
        """The message of a well-formed error that holds all of `mentions`, in any case."""
        message: str = self.json(status)["error"]
        assert self.headers["Content-Type"] == "application/json"
        assert ("Retry-After" in self.headers) == (status == 503)
        for mention in mentions:
            assert mention.lower() in message.lower()
        return message

    def outputs(self) -> dict[str, NDArray[Any]]:
        """The tensors of a successful inference, whether they came in JSON or in binary."""
        tensors, rest = {}, self.body[self._json_size :]
        for output in self.json()["outputs"]:
            datatype = output["datatype"]
            if "parameters" in output:
                size = output["parameters"]["binary_data_size"]
                flat, rest = unpack(rest[:size], datatype), rest[size:]
            elif datatype == "BYTES":
                flat = np.array([item.encode() for item in output["data"]], object)
            else:
                flat = np.array(output["data"], DTYPES[datatype])
            tensors[output["name"]] = flat.reshape(output["shape"])
        assert rest == b""
        return tensors

    def output(self) -> NDArray[Any]:
        """The only output."""
        [tensor] = self.outputs().values()
        return tensor
