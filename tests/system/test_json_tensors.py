"""Inference in JSON, beyond the cases of requests.json."""

import json
from pathlib import Path

import numpy as np
import psutil
import pytest

from harness.models import VECTOR, write_model
from harness.places import MODELS
from harness.process import Serve, Server
from harness.protocol import DTYPES, Request, describe, fp32, framed

INPUT = describe("input0", VECTOR["input0"])


@pytest.mark.parametrize("datatype", ["FP16", "FP32", "FP64"])
def test_a_large_array_of_any_floats_returns_bit_for_bit(server: Server, datatype: str) -> None:
    dtype = DTYPES[datatype]
    values = np.frombuffer(np.random.default_rng(0).bytes(150_000 * dtype.itemsize), dtype)
    values = values[~np.isnan(values)]

    reply = server.infer(f"identity_{datatype.lower()}", {"input0": values})

    assert reply.output().tobytes() == values.tobytes()


def test_a_large_body_is_parsed_off_the_loop_thread(serve: Serve) -> None:
    server = serve(MODELS / "scalar")
    count = 5_000_000
    inputs = [INPUT | {"shape": [count], "data": "DATA"}, describe("factor", fp32(0))]
    body = framed({"inputs": inputs, "outputs": [{"name": "total"}]}).body
    data = b"[%b]" % b",".join([b"0.5"] * count)

    assert server.infer("scalar", Request(body.replace(b'"DATA"', data))).output() == 0

    threads = psutil.Process(server.pid).threads()
    assert sum(thread.user_time for thread in threads if thread.id != server.pid) > 0


def test_floats_are_written_in_their_shortest_form(server: Server) -> None:
    reply = server.infer("identity_fp32", {"input0": fp32([0.1, 0.96, 1e-7])})
    assert reply.json()["outputs"][0]["data"] == [0.1, 0.96, 1e-7]


def test_keys_come_in_any_order_and_null_means_absent(server: Server) -> None:
    backwards = dict(reversed(INPUT.items())) | {"parameters": None}
    envelope = {"outputs": None, "parameters": None, "inputs": [backwards], "id": None}

    reply = server.infer("identity_fp32", framed(envelope))

    assert reply.output().tolist() == [1.5, -2]
    assert "id" not in reply.json()


def test_outputs_come_in_the_order_asked_for(server: Server) -> None:
    outputs = [{"name": "total"}, {"name": "scaled"}]
    reply = server.infer("scalar", {**VECTOR, "factor": fp32(4)}, outputs=outputs)
    assert [(name, t.tolist()) for name, t in reply.outputs().items()] == [
        ("total", -2),
        ("scaled", [6, -8]),
    ]


def test_strings_marked_base64_are_decoded(server: Server) -> None:
    entry = describe("input0", np.array([b"/wBh"], object))
    envelope = {
        "inputs": [entry | {"parameters": {"content_type": "base64"}}],
        "parameters": {"binary_data_output": True},
    }
    assert server.infer("identity_bytes", framed(envelope)).output().tolist() == [b"\xff\0a"]


def test_input_of_optional_type_may_be_left_out(serve: Serve, tmp_path: Path) -> None:
    graph = """(float[n] input0, optional(float[n]) extra) => (float[n] same, bool given) {
        same = Identity(input0)
        given = OptionalHasElement(extra)
    }"""
    server = serve(write_model(tmp_path / "maybe.onnx", graph))

    assert not server.infer("maybe", VECTOR).outputs()["given"]
    assert server.infer("maybe", {**VECTOR, "extra": fp32([1, 2])}).outputs()["given"]


@pytest.mark.parametrize(
    ("envelope", "mention"),
    [
        pytest.param([1], "object", id="not an object"),
        pytest.param({}, "input", id="no inputs"),
        pytest.param({"inputs": 7}, "inputs", id="inputs not a list"),
        pytest.param({"inputs": [INPUT, INPUT]}, "input0", id="input twice"),
        pytest.param({"inputs": [INPUT | {"data": None}]}, "data", id="no data"),
        pytest.param({"inputs": [INPUT | {"datatype": "FLOAT"}]}, "FLOAT", id="unknown datatype"),
        pytest.param({"inputs": [INPUT | {"data": [1, "two"]}]}, "input0", id="word for a number"),
        pytest.param({"inputs": [INPUT | {"shape": [2**40]}]}, "input0", id="shape of 4 TiB"),
        pytest.param({"inputs": [INPUT | {"shape": [2**64 + 2]}]}, "shape", id="shape that wraps"),
        pytest.param({"inputs": [INPUT | {"shape": [1] * 99 + [2]}]}, "", id="rank of 100"),
    ],
)
def test_malformed_request_is_refused(server: Server, envelope: object, mention: str) -> None:
    server.infer("identity_fp32", Request(json.dumps(envelope).encode())).error(400, mention)


def test_dimensions_whose_product_wraps_are_refused(server: Server) -> None:
    entry = INPUT | {"shape": [2**32, 2**32], "data": []}
    server.infer("identity_matrix", framed({"inputs": [entry]})).error(400, "input0")


def test_wrong_fixed_dimension_is_refused_with_the_right_one(server: Server) -> None:
    server.infer("rows_independent", {"input0": fp32([[1, 2]])}).error(400, "input0", "3")


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(b"", id="empty"),
        pytest.param(framed({"inputs": [INPUT]}).body + b"]", id="trailing text"),
        pytest.param(b'{"unknown":' + b"[" * 200_000, id="deep envelope"),
        pytest.param(
            framed({"inputs": [INPUT]}).body.replace(b"[1.5", b"[" * 200_000), id="deep data"
        ),
    ],
)
def test_broken_json_is_refused(server: Server, body: bytes) -> None:
    server.infer("identity_fp32", Request(body)).error(400)
