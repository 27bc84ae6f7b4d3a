"""gRPC, through Triton's client and the messages that it was built with."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np
import pytest
from google.protobuf import descriptor_pool
from numpy.typing import NDArray

from harness.client import HOST
from harness.process import Server
from harness.protocol import DATATYPES, Tensors, pack, unpack

# Tests start programs, which need no gRPC after their fork.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

import grpc

# KServe's messages have the same names, and one pool cannot hold both.
with mock.patch.object(descriptor_pool, "Default", return_value=descriptor_pool.DescriptorPool()):
    import tritonclient.grpc as triton
    import tritonclient.grpc.aio as triton_aio
    from tritonclient.grpc import service_pb2 as pb
    from tritonclient.grpc.model_config_pb2 import ModelConfig
    from tritonclient.grpc.service_pb2_grpc import GRPCInferenceServiceStub as Stub

__all__ = ["ModelConfig", "grpc", "pb", "triton", "triton_aio"]

Code = grpc.StatusCode
GRPC = ("--grpc-port", 0)
INFERENCE = "/inference.GRPCInferenceService/"
HEALTH = "/grpc.health.v1.Health/"
SERVING, NOT_SERVING, SERVICE_UNKNOWN = b"\x08\x01", b"\x08\x02", b"\x08\x03"

TYPED_FIELDS = {
    **dict.fromkeys(["INT8", "INT16", "INT32"], "int_contents"),
    **dict.fromkeys(["UINT8", "UINT16", "UINT32"], "uint_contents"),
    **{t: f"{t.lower()}_contents" for t in ["BOOL", "INT64", "UINT64", "FP32", "FP64", "BYTES"]},
}


def grpc_port(server: Server) -> int:
    return int(server.wait_for_log(r"gRPC is on [\d.]+:(\d+)")[1])


def grpc_address(server: Server) -> str:
    return f"{HOST}:{grpc_port(server)}"


class Channel(Stub):  # type: ignore[misc]
    """The inference service's methods, on a connection of its own. Calls are not sent again."""

    def __init__(self, server: Server, trusted: bytes = b"", authority: str = "") -> None:
        options: list[tuple[str, object]] = [
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", 0),
            ("grpc.max_receive_message_length", -1),
            *([("grpc.default_authority", authority)] if authority else []),
        ]
        address = grpc_address(server)
        self.raw = (
            grpc.secure_channel(address, grpc.ssl_channel_credentials(trusted), options)
            if trusted
            else grpc.insecure_channel(address, options)
        )
        super().__init__(self.raw)

    def __enter__(self) -> "Channel":
        return self

    def __exit__(self, *_: object) -> None:
        self.raw.close()

    def check_health(self, service: str = "", **options: Any) -> bytes:
        return bytes(self.raw.unary_unary(HEALTH + "Check")(health_request(service), **options))

    def watch_health(self, service: str = "", **options: Any) -> Any:
        return self.raw.unary_stream(HEALTH + "Watch")(health_request(service), **options)


def health_request(service: str) -> bytes:
    return b"\x0a" + bytes([len(service)]) + service.encode()


def set_parameters(target: Any, parameters: Mapping[str, object]) -> None:
    kinds = {bool: "bool_param", int: "int64_param", str: "string_param", float: "double_param"}
    for name, value in parameters.items():
        setattr(target.parameters[name], kinds[type(value)], value)


def infer_request(
    model: str,
    inputs: Tensors,
    typed: bool = False,
    outputs: Sequence[str] = (),
    id: str = "",
    **parameters: object,
) -> Any:
    request = pb.ModelInferRequest(model_name=model, id=id)
    set_parameters(request, parameters)
    for name, array in inputs.items():
        datatype = DATATYPES[array.dtype]
        tensor = request.inputs.add(name=name, datatype=datatype, shape=array.shape)
        if typed:
            getattr(tensor.contents, TYPED_FIELDS[datatype]).extend(array.ravel().tolist())
        else:
            request.raw_input_contents.append(pack(array))
    for name in outputs:
        request.outputs.add(name=name)
    return request


def outputs_of(response: Any) -> dict[str, NDArray[Any]]:
    pairs = zip(response.outputs, response.raw_output_contents, strict=True)
    return {t.name: np.reshape(unpack(block, t.datatype), t.shape) for t, block in pairs}


def output_of(response: Any) -> NDArray[Any]:
    [tensor] = outputs_of(response).values()
    return tensor


@contextmanager
def refused(code: Any, *mentions: str) -> Iterator[None]:
    with pytest.raises(grpc.RpcError) as raised:
        yield
    assert raised.value.code() == code, raised.value
    for mention in mentions:
        assert mention in raised.value.details()
