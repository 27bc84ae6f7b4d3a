"""What the server says of itself and its models: health, metadata, config, statistics, index."""

import time

import pytest

from harness.models import VECTOR
from harness.places import MODELS
from harness.process import Serve, Server
from harness.protocol import Request, fp32, inference


def test_health_has_the_bodies_that_kserve_parses(server: Server) -> None:
    assert server.get("/v2/health/live").json() == {"live": True}
    assert server.get("/v2/health/ready").json() == {"live": True, "ready": True}
    assert server.get("/v2/models/digits/ready").json() == {"name": "digits", "ready": True}


@pytest.mark.parametrize("path", ["/v2", "/v2/"])
def test_server_metadata(server: Server, path: str) -> None:
    metadata = server.get(path).json()
    assert metadata["name"] == "inferd"
    assert metadata["version"].count(".") == 2
    assert {"binary_tensor_data", "classification", "model_configuration", "statistics"} <= set(
        metadata["extensions"]
    )


def test_model_metadata(server: Server) -> None:
    assert server.get("/v2/models/scalar").json() == {
        "name": "scalar",
        "versions": ["1"],
        "platform": "onnxruntime_onnx",
        "inputs": [
            {"name": "input0", "datatype": "FP32", "shape": [-1]},
            {"name": "factor", "datatype": "FP32", "shape": []},
        ],
        "outputs": [
            {"name": "scaled", "datatype": "FP32", "shape": [-1]},
            {"name": "total", "datatype": "FP32", "shape": []},
        ],
        "batching": False,
        "batching_reason": "not all of its tensors have a dynamic first axis",
        "devices": [
            {
                "name": "cpu",
                "instances": 1,
                "nodes": 2,
                "cpu_nodes": 0,
                "path": "plain",
                "path_reason": "the CPU needs no device buffers",
            }
        ],
        "tasks": [],
    }


def test_a_map_output_is_described_as_bytes(server: Server) -> None:
    outputs = server.get("/v2/models/zipmap_int").json()["outputs"]
    assert outputs[1] == {"name": "probabilities", "datatype": "BYTES", "shape": [-1]}


@pytest.mark.parametrize("action", ["", "/ready", "/config", "/stats"])
def test_a_version_may_be_named(server: Server, action: str) -> None:
    versioned = server.get(f"/v2/models/scalar/versions/1{action}")
    assert versioned.json() == server.get(f"/v2/models/scalar{action}").json()


@pytest.mark.parametrize(
    ("model", "batched", "data_type", "dims"),
    [
        ("digits", True, "TYPE_FP32", [8, 8]),
        ("rows_coupled", False, "TYPE_FP32", [-1, 3]),
        ("luma_nchw", False, "TYPE_FP32", [1, 3, 64, 64]),
        ("identity_bytes", False, "TYPE_STRING", [-1]),
    ],
)
def test_config_leaves_out_the_batch_axis_as_triton_does(
    server: Server, model: str, batched: bool, data_type: str, dims: list[int]
) -> None:
    config = server.get(f"/v2/models/{model}/config").json()

    assert (config["name"], config["platform"]) == (model, "onnxruntime_onnx")
    assert (config["max_batch_size"] > 0) == batched
    assert [(entry["data_type"], entry["dims"]) for entry in config["input"]] == [(data_type, dims)]


def test_statistics_count_rows_runs_and_requests(serve: Serve) -> None:
    server = serve(MODELS / "rows_independent")
    assert server.stats("rows_independent")["execution_count"] == 0, "warm-up must not count"

    for rows in (1, 4):
        assert server.infer("rows_independent", {"input0": fp32([[1, 2, 3]] * rows)}).status == 200
    server.infer("rows_independent", VECTOR).error(400)

    stats = server.stats("rows_independent")
    assert (stats["version"], stats["inference_count"], stats["execution_count"]) == ("1", 5, 2)
    assert stats["last_inference"] / 1000 == pytest.approx(time.time(), abs=60)
    assert [batch["batch_size"] for batch in stats["batch_stats"]] == [1, 4]
    assert {name: entry["count"] for name, entry in stats["inference_stats"].items()} == {
        **dict.fromkeys(
            ["success", "queue", "compute_input", "compute_infer", "compute_output"], 2
        ),
        "fail": 1,
        "cache_hit": 0,
        "cache_miss": 0,
    }
    times = stats["inference_stats"]
    assert times["success"]["ns"] > times["compute_infer"]["ns"] > 0


def test_statistics_and_index_list_every_model(server: Server) -> None:
    names = sorted([folder.name for folder in MODELS.iterdir()] + ["backdrop", "digits"])

    assert [
        entry["name"] for entry in server.get("/v2/models/stats").json()["model_stats"]
    ] == names
    for body in (b"", b"{}", b'{"ready":true}'):
        assert server.post("/v2/repository/index", Request(body)).json() == [
            {"name": name, "version": "1", "state": "READY"} for name in names
        ]


def test_inference_may_name_the_version(server: Server) -> None:
    reply = server.post("/v2/models/identity_fp32/versions/1/infer", inference(VECTOR))
    assert reply.output().tolist() == [1.5, -2]
