"""Each RPC says what its route does, and tensors survive gRPC."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from numpy.testing import assert_array_equal

from harness.client import model_path
from harness.ensembles import write_chain
from harness.ledger import wait_until_nothing_is_charged
from harness.models import ENDLESS_TRIPS, FEW_TRIPS, VECTOR, adder, write_folder
from harness.places import EXAMPLES, MODELS
from harness.process import Serve, Server, serving
from harness.protocol import DTYPES, fp32, int64
from harness.rpc import (
    GRPC,
    INFERENCE,
    SERVICE_UNKNOWN,
    SERVING,
    TYPED_FIELDS,
    Channel,
    Code,
    grpc,
    infer_request,
    output_of,
    outputs_of,
    pb,
    refused,
    set_parameters,
)
from harness.waiting import wait_for

SERVED = ["identity_all", "identity_fp32", "identity_int8", "identity_fp16", "slow_loop"]
SERVED += ["identity_uint16", "identity_bool", "identity_bytes", "luma_nchw", "scalar"]
CONFIG = """
parameters { key: "names" value { string_value: "caf\\303\\251" } }
version_policy { specific { versions: [1] } }
input { name: "input0" data_type: TYPE_FP32 dims: [-1] }
output { name: "output0" data_type: TYPE_FP32 dims: [-1] label_filename: "labels.txt" }
model_warmup { name: "w" inputs { key: "input0"
    value { data_type: TYPE_FP32 dims: 2 zero_data: true } } }
"""


def vectors() -> str:
    """A graph that returns a vector of each type that has typed contents."""
    renamed = {"FP32": "float", "FP64": "double", "BYTES": "string"}
    ports = [f"{renamed.get(name, name.lower())}[n] @_{name}" for name in TYPED_FIELDS]
    inputs, outputs = (", ".join(ports).replace("@", side) for side in ("in", "out"))
    nodes = " ".join(f"out_{name} = Identity(in_{name})" for name in TYPED_FIELDS)
    return f"({inputs}) => ({outputs}) {{ {nodes} }}"


@pytest.fixture(scope="module")
def served(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder = tmp_path_factory.mktemp("grpc")
    write_folder(folder / "plus_one/1", adder(1))
    (folder / "plus_one/config.pbtxt").write_text(CONFIG)
    (folder / "plus_one/labels.txt").write_text("cat\ndog\nbird\n")
    write_folder(folder / "vectors", vectors())
    write_chain(folder / "plus_two", "plus_one", "plus_one")
    paths = [MODELS / name for name in SERVED]
    with serving(folder, EXAMPLES / "models/digits", *paths, *GRPC) as server:
        yield server
        wait_until_nothing_is_charged(server)


@pytest.fixture(scope="module")
def rpc(served: Server) -> Iterator[Channel]:
    with Channel(served) as channel:
        yield channel


def extremes(dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "O":
        return np.array([b"", b"\0\xff"], object)
    if dtype.kind == "b":
        return np.array([True, False])
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return np.array([limits.min, limits.max], dtype)


def test_there_is_no_grpc_unless_it_is_asked_for(server: Server) -> None:
    assert "gRPC" not in server.log


def test_health(rpc: Channel) -> None:
    assert rpc.ServerLive(pb.ServerLiveRequest()).live
    assert rpc.ServerReady(pb.ServerReadyRequest()).ready
    assert rpc.ModelReady(pb.ModelReadyRequest(name="digits", version="1")).ready
    assert not rpc.ModelReady(pb.ModelReadyRequest(name="digits", version="2")).ready
    assert not rpc.ModelReady(pb.ModelReadyRequest(name="digits\0x")).ready
    assert rpc.check_health() == rpc.check_health(INFERENCE.strip("/")) == SERVING
    with refused(Code.NOT_FOUND):
        rpc.check_health("other")
    for service, status in ("", SERVING), ("other", SERVICE_UNKNOWN):
        watch = rpc.watch_health(service)
        assert next(watch) == status
        watch.cancel()


def as_message(route: Any, kind: Any) -> Any:
    return ParseDict(route, kind(), ignore_unknown_fields=True)


@pytest.mark.parametrize("model", ["digits", "identity_all", "plus_one", "plus_two", "scalar"])
def test_a_model_is_described_as_over_rest(served: Server, rpc: Channel, model: str) -> None:
    metadata = rpc.ModelMetadata(pb.ModelMetadataRequest(name=model))
    config = rpc.ModelConfig(pb.ModelConfigRequest(name=model, version="1")).config

    assert metadata == as_message(served.get(model_path(model)).json(), type(metadata))
    assert config == as_message(served.get(model_path(model, "config")).json(), type(config))
    assert metadata.name == config.name == model and metadata.inputs and config.input


def test_the_server_is_described_as_over_rest(served: Server, rpc: Channel) -> None:
    rpc.ModelInfer(infer_request("plus_one", VECTOR))
    stats = rpc.ModelStatistics(pb.ModelStatisticsRequest())
    one = rpc.ModelStatistics(pb.ModelStatisticsRequest(name="plus_one")).model_stats
    index = rpc.RepositoryIndex(pb.RepositoryIndexRequest())

    assert MessageToDict(rpc.ServerMetadata(pb.ServerMetadataRequest())) == served.get("/v2").json()
    assert stats == as_message(served.get("/v2/models/stats").json(), type(stats))
    assert [(s.name, s.inference_stats.success.count > 0) for s in one] == [("plus_one", True)]
    assert MessageToDict(index)["models"] == served.post("/v2/repository/index").json()


@pytest.mark.parametrize("name, version", [("absent", ""), ("digits", "7"), ("digits", "1\0")])
def test_an_unknown_model_is_not_found(rpc: Channel, name: str, version: str) -> None:
    for method in "ModelMetadata", "ModelConfig", "ModelStatistics":
        with refused(Code.NOT_FOUND, name):
            getattr(rpc, method)(getattr(pb, method + "Request")(name=name, version=version))
    with refused(Code.NOT_FOUND, "Request for unknown model", name):
        rpc.ModelInfer(pb.ModelInferRequest(model_name=name, model_version=version))


def test_loading_and_unloading(serve: Serve, rpc: Channel, tmp_path: Path) -> None:
    shutil.copytree(MODELS / "identity_fp32", tmp_path / "echo")
    load = pb.RepositoryModelLoadRequest(model_name="echo")
    with refused(Code.UNAVAILABLE, "--model-control-mode"):
        rpc.RepositoryModelLoad(load)

    with Channel(serve(tmp_path, "--model-control-mode", "explicit", *GRPC)) as own:
        ready = pb.RepositoryIndexRequest(ready=True)
        assert not own.RepositoryIndex(ready).models
        own.RepositoryModelLoad(load)
        assert [m.name for m in own.RepositoryIndex(ready).models] == ["echo"]

        set_parameters(load, {"config": json.dumps({"parameters": {"k": {"string_value": "v"}}})})
        own.RepositoryModelLoad(load)
        config = own.ModelConfig(pb.ModelConfigRequest(name="echo")).config
        assert config.parameters["k"].string_value == "v"

        load.parameters["file:1/model.onnx"].bytes_param = b"graph"
        with refused(Code.INVALID_ARGUMENT, "file"):
            own.RepositoryModelLoad(load)
        with refused(Code.UNIMPLEMENTED, "repository_name"):
            own.RepositoryIndex(pb.RepositoryIndexRequest(repository_name="other"))
        with refused(Code.NOT_FOUND):
            own.RepositoryModelLoad(pb.RepositoryModelLoadRequest(model_name="absent"))

        own.RepositoryModelUnload(pb.RepositoryModelUnloadRequest(model_name="echo"))
        assert not own.ModelReady(pb.ModelReadyRequest(name="echo")).ready


def test_every_datatype_travels_raw(rpc: Channel) -> None:
    inputs = {f"in_{name}": extremes(dtype) for name, dtype in DTYPES.items()}

    response = rpc.ModelInfer(infer_request("identity_all", inputs, id="caf\u00e9\0!"))

    assert (response.model_name, response.model_version) == ("identity_all", "1")
    assert response.id == "caf\u00e9\0!"
    for name, tensor in outputs_of(response).items():
        assert_array_equal(tensor, inputs[name.replace("out_", "in_")], strict=True)
    assert len(response.outputs) == len(DTYPES)


def test_every_datatype_but_fp16_travels_typed(rpc: Channel) -> None:
    inputs = {f"in_{name}": extremes(DTYPES[name]) for name in TYPED_FIELDS}

    outputs = outputs_of(rpc.ModelInfer(infer_request("vectors", inputs, typed=True)))

    for name, tensor in inputs.items():
        assert_array_equal(outputs[name.replace("in_", "out_")], tensor, strict=True)


@pytest.mark.parametrize("count", [0, 4000, 4096, 150_000, 1_500_000])
def test_tensors_of_any_size_and_alignment(rpc: Channel, count: int) -> None:
    values = np.random.default_rng(count).random(count, np.float32)
    for id in "", "x", "x" * 8000:
        response = rpc.ModelInfer(infer_request("identity_fp32", {"input0": values}, id=id))
        assert_array_equal(output_of(response), values)


def test_large_tensors_follow_each_other_unaligned(rpc: Channel) -> None:
    inputs = {f"in_{name}": np.resize(extremes(DTYPES[name]), 20_001) for name in TYPED_FIELDS}
    wanted = ["out_FP64", "out_BOOL", "out_INT16"]

    outputs = outputs_of(rpc.ModelInfer(infer_request("vectors", inputs, outputs=wanted)))

    assert list(outputs) == wanted
    for name in wanted:
        assert_array_equal(outputs[name], inputs[name.replace("out_", "in_")])


@pytest.mark.parametrize("how", [grpc.Compression.Gzip, grpc.Compression.Deflate])
@pytest.mark.parametrize("typed", [False, True])
def test_compressed_requests(rpc: Channel, how: Any, typed: bool) -> None:
    values = np.arange(50_000, dtype=np.float32) % 7
    request = infer_request("identity_fp32", {"input0": values}, typed)
    assert_array_equal(output_of(rpc.ModelInfer(request, compression=how)), values)


def test_classification(rpc: Channel) -> None:
    request = infer_request("plus_one", {"input0": fp32([1, 3, 2])}, outputs=["output0"])
    set_parameters(request.outputs[0], {"classification": 2})
    assert output_of(rpc.ModelInfer(request)).tolist() == [b"4.000000:1:dog", b"3.000000:2:bird"]


def test_an_ensemble(rpc: Channel) -> None:
    values = np.arange(100_000, dtype=np.float32)
    response = rpc.ModelInfer(infer_request("plus_two", {"input0": values}))
    assert_array_equal(output_of(response), values + 2)


@pytest.mark.parametrize("typed", [False, True])
def test_a_photo_as_bytes(served: Server, rpc: Channel, typed: bool) -> None:
    name = served.get(model_path("luma_nchw")).json()["inputs"][0]["name"]
    photo = {name: np.array([(EXAMPLES / "product.jpg").read_bytes()], object)}
    response = rpc.ModelInfer(infer_request("luma_nchw", photo, typed))
    assert_array_equal(output_of(response), served.infer("luma_nchw", photo, binary=True).output())


def tensor(model: str, datatype: str, shape: list[int], *raw: bytes, **contents: Any) -> Any:
    request = pb.ModelInferRequest(model_name=f"identity_{model}", raw_input_contents=raw)
    request.inputs.add(name="input0", datatype=datatype, shape=shape, contents=contents or None)
    return request


BAD_REQUESTS = {
    "takes 8 bytes, but it has 4": tensor("fp32", "FP32", [2], bytes(4)),
    "has 2 blocks, but the inputs take 1": tensor("fp32", "FP32", [1], bytes(4), bytes(4)),
    "cannot have 'contents'": tensor("fp32", "FP32", [1], bytes(4), fp32_contents=[1]),
    "takes 2 values, but 'fp32_contents' has 1": tensor("fp32", "FP32", [2], fp32_contents=[1]),
    "takes 1 value, but 'fp32_contents' has 0": tensor("fp32", "FP32", [1]),
    "not in 'fp64_contents'": tensor("fp32", "FP32", [1], fp64_contents=[1]),
    "value 1 is 128": tensor("int8", "INT8", [2], int_contents=[127, 128]),
    "value 0 is -129": tensor("int8", "INT8", [1], int_contents=[-129]),
    "value 0 is 65536": tensor("uint16", "UINT16", [1], uint_contents=[65536]),
    "only in 'raw_input_contents'": tensor("fp16", "FP16", [1], fp32_contents=[1]),
    "the byte 0 or 1": tensor("bool", "BOOL", [1], b"\2"),
    "4-byte length": tensor("bytes", "BYTES", [1], b"\xff\0\0\0a"),
    "is no datatype": tensor("fp32", "FP32\0", [1], bytes(4)),
    "holds -1": tensor("fp32", "FP32", [-1], bytes(4)),
    "over 16 dimensions": tensor("fp32", "FP32", [1] * 17, bytes(4)),
    "too large": tensor("fp32", "FP32", [2**62, 2**62], bytes(4)),
    "FP32": tensor("fp32", "INT64", [1], bytes(8)),
    "is missing": infer_request("identity_fp32", {}),
    "input0": infer_request("identity_fp32", {"input0\0": fp32([1])}),
    "stray": infer_request("identity_fp32", VECTOR, outputs=["stray"]),
    "asked for twice": infer_request("identity_fp32", VECTOR, outputs=["output0"] * 2),
    "'priority' cannot be negative": infer_request("identity_fp32", VECTOR, priority=-1),
    "'timeout' must be a whole number": infer_request("identity_fp32", VECTOR, timeout="soon"),
}


@pytest.mark.parametrize("cause", BAD_REQUESTS)
def test_a_bad_request_is_told_why(rpc: Channel, cause: str) -> None:
    with refused(Code.INVALID_ARGUMENT, cause):
        rpc.ModelInfer(BAD_REQUESTS[cause])


def test_an_input_without_its_block(rpc: Channel) -> None:
    request = infer_request("identity_all", {f"in_{t}": extremes(d) for t, d in DTYPES.items()})
    del request.raw_input_contents[-1]
    with refused(Code.INVALID_ARGUMENT, "input 'in_BYTES'", "none for it"):
        rpc.ModelInfer(request)


def errors(server: Server, reason: str) -> float:
    return server.metrics().total("inferd_request_errors_total", model="slow_loop", reason=reason)


def begin_endless(server: Server, rpc: Channel, **options: Any) -> Any:
    call = rpc.ModelInfer.future(infer_request("slow_loop", ENDLESS_TRIPS), **options)
    wait_for(lambda: server.metrics().total("inferd_arena_bytes", arena="inputs"), "the request")
    return call


def test_cancelling_stops_the_run(served: Server, rpc: Channel) -> None:
    before = errors(served, "cancelled")
    begin_endless(served, rpc).cancel()
    wait_for(lambda: errors(served, "cancelled") == before + 1, "the cancellation")
    assert rpc.ModelInfer(infer_request("slow_loop", FEW_TRIPS)).outputs


def test_a_deadline_stops_the_run(rpc: Channel) -> None:
    with refused(Code.DEADLINE_EXCEEDED):
        rpc.ModelInfer(infer_request("slow_loop", ENDLESS_TRIPS), timeout=0.1)
    assert rpc.ModelInfer(infer_request("slow_loop", FEW_TRIPS)).outputs


def test_priority_and_timeout_are_heeded(serve: Serve) -> None:
    server = serve(MODELS / "slow_loop", "--instances", 1, *GRPC)
    with Channel(server) as rpc:
        blocker = begin_endless(server, rpc)
        with refused(Code.DEADLINE_EXCEEDED):
            rpc.ModelInfer(infer_request("slow_loop", FEW_TRIPS, timeout=1000))

        endless = rpc.ModelInfer.future(infer_request("slow_loop", ENDLESS_TRIPS, priority=2))
        server.wait_for_queue("slow_loop", 1)
        request = infer_request("slow_loop", {"trips": int64([1])})
        request.parameters["priority"].uint64_param = 1
        urgent = rpc.ModelInfer.future(request)
        server.wait_for_queue("slow_loop", 2)
        blocker.cancel()
        assert urgent.result().outputs
        endless.cancel()
