"""The binary tensor extension."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from harness.models import VECTOR, write_model
from harness.process import Serve, Server
from harness.protocol import DTYPES, HEADER_LENGTH, Json, Request, describe, fp32, framed, pack

SCALED = {"input0": fp32([1.5, -2]), "factor": fp32(4)}


def extremes(datatype: str) -> NDArray[Any]:
    dtype = DTYPES[datatype]
    if dtype.kind == "f":
        return np.array([np.finfo(dtype).max, np.nan], dtype)
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    return np.array([True, False] if datatype == "BOOL" else [b"a\0\xff", b""], dtype)


def one_block(datatype: str, shape: list[int], size: object, block: bytes) -> Request:
    entry = {"name": "input0", "datatype": datatype, "shape": shape}
    return framed({"inputs": [entry | {"parameters": {"binary_data_size": size}}]}, block)


def raw(body: bytes) -> Request:
    return Request(body, {HEADER_LENGTH: "0"})


@pytest.mark.parametrize("padding", range(8))
def test_every_datatype_survives_at_any_alignment(server: Server, padding: int) -> None:
    # BYTES goes first, and its odd size leaves no later block aligned with another.
    inputs = {f"in_{datatype}": extremes(datatype) for datatype in reversed(DTYPES)}

    reply = server.infer("identity_all", inputs, binary=True, id="x" * padding)

    assert reply.headers["Content-Type"] == "application/octet-stream"
    outputs = reply.outputs()
    for datatype in DTYPES:
        assert pack(outputs[f"out_{datatype}"]) == pack(inputs[f"in_{datatype}"])


@pytest.mark.parametrize("padding", range(4))
def test_large_tensor_survives_at_any_alignment(server: Server, padding: int) -> None:
    values = np.arange(1_000_003, dtype=np.float32)
    reply = server.infer("identity_fp32", {"input0": values}, binary=True, id="x" * padding)
    np.testing.assert_array_equal(reply.output(), values)


def test_empty_tensor(server: Server) -> None:
    reply = server.infer("identity_matrix", {"input0": np.zeros((0, 3), np.float32)}, binary=True)
    assert reply.output().shape == (0, 3)


def test_json_and_binary_inputs_mix(server: Server) -> None:
    inputs = [describe("input0", SCALED["input0"]), describe("factor", SCALED["factor"], True)]

    reply = server.infer("scalar", framed({"inputs": inputs}, pack(SCALED["factor"])))

    assert reply.outputs()["scaled"].tolist() == [6, -8]
    assert reply.headers["Content-Type"] == "application/json"
    assert HEADER_LENGTH not in reply.headers


@pytest.mark.parametrize("default", [False, True])
def test_an_output_overrides_the_default_form(server: Server, default: bool) -> None:
    reply = server.infer(
        "scalar",
        SCALED,
        parameters={"binary_data_output": default},
        outputs=[{"name": "total", "parameters": {"binary_data": not default}}, {"name": "scaled"}],
    )

    total, scaled = reply.json()["outputs"]
    assert ("data" in total, "parameters" in total) == (default, not default)
    assert ("data" in scaled, "parameters" in scaled) == (not default, default)
    assert [tensor.tolist() for tensor in reply.outputs().values()] == [-2, [6, -8]]


def test_header_may_cover_the_whole_body_and_be_in_any_case(server: Server) -> None:
    body = framed({"inputs": [describe("input0", VECTOR["input0"])]}).body
    reply = server.infer("identity_fp32", Request(body, {HEADER_LENGTH.lower(): str(len(body))}))
    assert reply.output().tolist() == [1.5, -2]


def test_raw_body_is_the_only_input(server: Server) -> None:
    reply = server.infer("identity_fp32", raw(pack(fp32([1, 2, 3]))))
    assert reply.output().tolist() == [1, 2, 3]
    assert HEADER_LENGTH in reply.headers


def test_raw_body_is_one_row_or_one_string(server: Server) -> None:
    assert server.infer("rows_independent", raw(pack(fp32([0, 0, 0])))).output().shape == (1, 3)
    assert server.infer("identity_bytes", raw(b"\xff\0any")).output().tolist() == [b"\xff\0any"]


@pytest.mark.parametrize(("model", "size"), [("identity_fp32", 7), ("divide", 8)])
def test_raw_body_that_fits_no_single_input_is_refused(
    server: Server, model: str, size: int
) -> None:
    server.infer(model, raw(bytes(size))).error(400)


@pytest.mark.parametrize(
    ("datatype", "shape", "size", "block"),
    [
        pytest.param("FP32", [2], 8, bytes(7), id="missing bytes"),
        pytest.param("FP32", [2], 8, bytes(9), id="surplus bytes"),
        pytest.param("FP32", [3], 8, bytes(8), id="size below the shape's"),
        pytest.param("FP32", [1], 8, bytes(8), id="size above the shape's"),
        pytest.param("FP32", [2], -8, bytes(8), id="negative size"),
        pytest.param("FP32", [2], "8", bytes(8), id="size in a string"),
        pytest.param("FP32", [2], 2**64 + 8, bytes(8), id="size that wraps"),
        pytest.param("FP32", [2**62 + 2], 8, bytes(8), id="shape that wraps"),
        pytest.param("BYTES", [1], 6, struct.pack("<I", 3) + b"ab", id="string past its block"),
        pytest.param("BYTES", [1], 4, b"\xff" * 4, id="huge string"),
        pytest.param("BYTES", [2], 5, struct.pack("<I", 1) + b"a", id="too few strings"),
        pytest.param("BYTES", [1], 8, bytes(8), id="too many strings"),
    ],
)
def test_wrong_size_is_refused(
    server: Server, datatype: str, shape: list[int], size: object, block: bytes
) -> None:
    request = one_block(datatype, shape, size, block)
    server.infer(f"identity_{datatype.lower()}", request).error(400)


@pytest.mark.parametrize("length", ["100000", "-1", "ten", "5", str(2**64)])
def test_wrong_header_length_is_refused(server: Server, length: str) -> None:
    request = one_block("FP32", [2], 8, bytes(8))
    request.headers[HEADER_LENGTH] = length
    server.infer("identity_fp32", request).error(400)


def test_input_with_both_forms_is_refused(server: Server) -> None:
    entry = describe("input0", fp32([1])) | describe("input0", fp32([1]), binary=True)
    server.infer("identity_fp32", framed({"inputs": [entry]}, bytes(4))).error(400, "input0")


def test_bf16_converts_between_binary_and_json(serve: Serve, tmp_path: Path) -> None:
    graph = "(bfloat16[n] input0) => (bfloat16[n] output0) { output0 = Identity(input0) }"
    server = serve(write_model(tmp_path / "brain.onnx", graph))
    bits = struct.pack("<2H", 0x3FC0, 0xC000)

    [output] = server.infer("brain", one_block("BF16", [2], 4, bits)).json()["outputs"]
    assert (output["datatype"], output["data"]) == ("BF16", [1.5, -2])

    envelope: Json = {
        "inputs": [{"name": "input0", "datatype": "BF16", "shape": [2], "data": [1.501, -2]}],
        "parameters": {"binary_data_output": True},
    }
    assert server.infer("brain", framed(envelope)).body.endswith(b"}" + bits)
