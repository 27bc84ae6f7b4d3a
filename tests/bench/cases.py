"""Requests for a model, with the answers to expect."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from . import BenchError
from .models import Model
from .server import Reply, Request, Server
from .servers.protocol import JSON_LENGTH, Tensors, describe, pack, unpack


@dataclass(frozen=True)
class Exchange:
    inputs: Tensors
    request: Request
    expected: NDArray[Any]

    def check(self, reply: Reply, peer: str) -> None:
        (answer,) = unpack(reply.body, reply.headers[JSON_LENGTH], "outputs").values()
        tolerance = (1e-2 if answer.dtype == np.float16 else 1e-3) * np.abs(self.expected).max()
        if answer.shape != self.expected.shape or not np.allclose(
            answer, self.expected, rtol=0, atol=tolerance
        ):
            raise BenchError(f"{peer}'s answer is not ONNX Runtime's")

    def verify(self, server: Server) -> None:
        self.check(server.ask(self.request), server.name)


@dataclass(frozen=True)
class Case:
    """The requests are sent in rotation."""

    model: Model
    exchanges: list[Exchange]
    binary: bool


def infer_request(model: str, inputs: Tensors, *, binary: bool) -> Request:
    route = f"/v2/models/{model}/infer"
    if binary:
        message = {"parameters": {"binary_data_output": True}}
        return Request(route, *pack(message, "inputs", inputs))
    entries = [describe(name, x) | {"data": x.ravel().tolist()} for name, x in inputs.items()]
    body = json.dumps({"inputs": entries}).encode()
    return Request(route, body, {"Content-Type": "application/json"})


def make_case(model: Model, *samples: Tensors, binary: bool = False) -> Case:
    session = onnxruntime.InferenceSession(model.file)
    exchanges = [
        Exchange(each, infer_request(model.name, each, binary=binary), session.run(None, each)[0])
        for each in samples
    ]
    return Case(model, exchanges, binary)


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).random(shape, np.float32)
