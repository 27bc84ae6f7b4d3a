"""Standing in for Triton: its config.pbtxt, flags, request parameters and metrics."""

import socket
from pathlib import Path

import pytest
import tritonclient.http as triton

from harness.client import Client, model_path
from harness.models import ENDLESS_TRIPS, FEW_TRIPS, VECTOR, adder, write_model
from harness.places import MODELS
from harness.process import Serve, Server, run
from harness.protocol import fp32
from harness.waiting import wait_for

SUMS = """(float[batch, n] x) => (float[batch, n] doubled, float[batch] total) {
    doubled = Add(x, x)
    axes = Constant<value = int64[1] {1}>()
    total = ReduceSum<keepdims = 0>(x, axes)
}"""

FULL_CONFIG = """
# As Triton's documentation writes them.
name: "m"
platform: "onnxruntime_onnx"
max_batch_size: 4
input [ { name: "x", data_type: TYPE_FP32, dims: [ 2, 2 ], reshape: { shape: [ 4 ] } } ]
output { name: "doubled" data_type: TYPE_FP32 dims: 4 label_filename: "names.txt" }
output: [{ name: 'total'; data_type: TYPE_FP32; dims: [1]; reshape { shape: [ ] } }]
instance_group [ { count: 2, kind: KIND_CPU } ]
dynamic_batching { }
optimization { graph { level: -1 } }
parameters { key: "enable_mem_pattern" value: { string_value: "0" } }
"""


def write_triton(repository: Path, config: str, graph: str = SUMS) -> Path:
    write_model(repository / "m/1/model.onnx", graph)
    (repository / "m/config.pbtxt").write_text(config)
    (repository / "m/names.txt").write_text("a\nb\nc\nd\n")
    return repository


def test_the_batch_axis_reshapes_and_labels(serve: Serve, tmp_path: Path) -> None:
    server = serve(write_triton(tmp_path, FULL_CONFIG))
    rows = fp32([[[1, 2], [4, 3]], [[9, 0], [0, 0]]])

    outputs = server.infer("m", {"x": rows}).outputs()
    best = server.infer(
        "m", {"x": rows}, outputs=[{"name": "doubled", "parameters": {"classification": 1}}]
    )

    assert outputs["doubled"].tolist() == [[2, 4, 8, 6], [18, 0, 0, 0]]
    assert outputs["total"].tolist() == [[10], [9]]
    assert best.output().tolist() == [[b"8.000000:2:c"], [b"18.000000:0:a"]]
    assert server.get(model_path("m")).json()["inputs"][0]["shape"] == [-1, 2, 2]
    config = server.get(model_path("m", "config")).json()
    assert (config["max_batch_size"], config["input"][0]["dims"]) == (4, [2, 2])
    assert config["instance_group"] == [{"count": 2, "kind": "KIND_CPU"}]
    server.infer("m", {"x": rows[0]}).error(400, "batch dimension")
    server.infer("m", {"x": rows.repeat(3, 0)}).error(400, "max_batch_size")
    assert "does not implement" not in server.log


def test_only_listed_outputs_come_unasked(serve: Serve, tmp_path: Path) -> None:
    server = serve(write_triton(tmp_path, 'output { name: "total" dims: -1 }'))
    assert list(server.infer("m", {"x": fp32([[1, 2]])}).outputs()) == ["total"]


def test_without_a_batch_size_requests_are_not_merged(serve: Serve, tmp_path: Path) -> None:
    server = serve(write_triton(tmp_path, "max_batch_size: 0"))
    server.infer_together("m", [{"x": fp32([[n]])} for n in range(4)])
    assert server.stats("m")["execution_count"] == 5
    assert server.get(model_path("m", "config")).json()["max_batch_size"] == 0


def test_a_queue_delay_waits_for_the_preferred_size(serve: Serve, tmp_path: Path) -> None:
    config = """max_batch_size: 8
        dynamic_batching { preferred_batch_size: [3] max_queue_delay_microseconds: 60000000 }"""
    server = serve(write_triton(tmp_path, config))
    calls = []
    for n in range(3):
        server.wait_for_queue("m", n)
        calls.append(server.begin_infer("m", {"x": fp32([[n]])}))
    assert [call.finish().outputs()["total"][0] for call in calls] == [0, 1, 2]
    assert server.stats("m")["execution_count"] == 1


def test_a_queue_delay_ends(serve: Serve, tmp_path: Path) -> None:
    config = "max_batch_size: 8 dynamic_batching { max_queue_delay_microseconds: 20000 }"
    server = serve(write_triton(tmp_path, config))
    assert server.infer("m", {"x": fp32([[1]])}).status == 200
    assert server.stats("m")["inference_stats"]["queue"]["ns"] >= 20_000_000


def test_the_queue_policy(serve: Serve, tmp_path: Path) -> None:
    config = """max_batch_size: 8 dynamic_batching {
        default_queue_policy { max_queue_size: 1 default_timeout_microseconds: 1500000 } }"""
    server = serve(write_triton(tmp_path, config))
    row = {"x": fp32([[1]])}
    with server.paused():
        running, waiting = server.fill_queue("m", [row, row])
        server.infer("m", row).error(503, "queue is full")
        waiting.finish().error(504, "1500 ms")
    assert running.finish().status == 200


def test_the_largest_timeout_means_never(serve: Serve, tmp_path: Path) -> None:
    policy = f"default_queue_policy {{ default_timeout_microseconds: {2**64 - 1} }}"
    server = serve(write_triton(tmp_path, f"max_batch_size: 8 dynamic_batching {{ {policy} }}"))
    replies = server.infer_together("m", [{"x": fp32([[1]])}] * 2)
    assert [reply.status for reply in replies] == [200, 200]


def test_versions_and_file_name(serve: Serve, tmp_path: Path) -> None:
    for version in (1, 2, 3):
        write_model(tmp_path / f"m/{version}/net.onnx", adder(version))
    (tmp_path / "m/config.pbtxt").write_text(
        'default_model_filename: "net.onnx" version_policy: { specific: { versions: [1, 2] } }'
    )
    assert serve(tmp_path).get(model_path("m")).json()["versions"] == ["1", "2"]


def test_what_is_ignored_is_named(serve: Serve, tmp_path: Path) -> None:
    config = """response_cache { enable: true } model_warmup [{ name: "w" }] no_such_field: 1
        max_batch_size: 2 dynamic_batching { preserve_ordering: true } no_such: 1
        parameters { key: "intra_op_thread_count" value { string_value: "1" } }
        optimization { execution_accelerators { gpu_execution_accelerator: [{ name: "tensorrt"
            parameters { key: "precision_mode" value: "FP16" } }] } }"""
    server = serve(write_triton(tmp_path, config))
    [warning] = [line for line in server.log.splitlines() if "does not implement" in line]
    for name in ["response_cache", "model_warmup", "no_such_field", "tensorrt", "intra_op_thread"]:
        assert name in warning
    assert "dynamic_batching.preserve_ordering" in warning and warning.count("no_such") == 2
    assert server.infer("m", {"x": fp32([[1]])}).status == 200


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('batch_input { target_name: "n" }', "batch_input"),
        ('platform: "ensemble" ensemble_scheduling { }', "ensemble_scheduling"),
        ('backend: "python"', "python"),
        ('input { name: "x" allow_ragged_batch: true }', "allow_ragged_batch"),
        ('input { name: "y" }', "no input 'y'"),
        ('input { name: "x" data_type: TYPE_INT32 }', "INT32"),
        ('max_batch_size: 2 input { name: "x" dims: [1, 2] }', "[-1,1,2]"),
        ('input { name: "x" dims: [2, 3] reshape { shape: [2, 2] } }', "reshaped"),
        ('output { name: "total" label_filename: "absent.txt" }', "absent.txt"),
        ("instance_group { kind: KIND_GPU }", "--device cpu"),
        ("max_batch_size: many", "whole number"),
        ("model_transaction_policy { decoupled: yes }", "true or false, not 'yes'"),
        ('\n\ninput [ { name: "x" ', "line 3"),
        ("a {" * 100, "nesting"),
    ],
)
def test_what_would_change_answers_is_an_error(tmp_path: Path, config: str, cause: str) -> None:
    result = run("inspect", write_triton(tmp_path, config), "--device", "auto")
    assert result.returncode == 1
    assert cause in result.stderr


def test_a_fixed_first_axis_cannot_be_a_batch(tmp_path: Path) -> None:
    graph = "(float[1, 2] x) => (float[1, 2] y) { y = Neg(x) }"
    result = run("inspect", write_triton(tmp_path, "max_batch_size: 2", graph))
    assert "max_batch_size must be 0" in result.stderr


def test_device_cpu_overrides_kind_gpu(tmp_path: Path) -> None:
    write_triton(tmp_path, "instance_group { kind: KIND_GPU }")
    result = run("inspect", tmp_path, "--device", "cpu")
    assert result.returncode == 0
    assert "KIND_GPU" in result.stderr


def test_priority_orders_the_queue(serve: Serve) -> None:
    # The blocker runs for ever, so whoever is answered was ahead of it.
    server = serve(MODELS / "slow_loop", "--batching", "off")
    few = FEW_TRIPS
    with server.paused():
        first, blocker = server.fill_queue("slow_loop", [few, ENDLESS_TRIPS])
        late = server.begin_infer("slow_loop", few, parameters={"priority": 3})
        urgent = server.begin_infer("slow_loop", few, parameters={"priority": 1})
        server.wait_for_queue("slow_loop", 3)

    assert first.finish().status == urgent.finish().status == 200
    server.wait_for_queue("slow_loop", 1)
    blocker.close()
    assert late.finish().status == 200


def test_a_requests_timeout_is_for_the_queue(serve: Serve) -> None:
    server = serve(MODELS / "identity_fp32")
    with server.paused():
        running = server.begin_infer("identity_fp32", VECTOR, parameters={"timeout": 100_000})
        server.catch_up()
        server.infer("identity_fp32", VECTOR, parameters={"timeout": 150_000}).error(504, "queue")
    assert running.finish().status == 200
    server.infer("identity_fp32", VECTOR, parameters={"priority": -1}).error(400, "priority")


def test_tritons_flags_and_metrics(serve: Serve, tmp_path: Path) -> None:
    metrics = Client()
    with socket.create_server(("127.0.0.1", 0)) as free:
        metrics.port = free.getsockname()[1]
    server = serve(
        f"--model-store={write_triton(tmp_path, FULL_CONFIG)}",
        *("--http-port", 0, "--grpc-port=0", "--allow-http", "true", "--log-verbose=0"),
        *("--strict-readiness", "true", "--model-control-mode=explicit", "--load-model=*"),
        *("--disable-auto-complete-config", f"--metrics-port={metrics.port}"),
    )
    server.infer("m", {"x": fp32([[[1, 2], [3, 4]]] * 3)}).outputs()
    server.infer("m", {"x": fp32([1])}).error(400)

    seen = metrics.metrics()
    assert "--disable-auto-complete-config" in server.log
    for line in [
        'nv_inference_request_success{model="m",version="1"} 1',
        'nv_inference_request_failure{model="m",version="1",reason="OTHER"} 1',
        'nv_inference_count{model="m",version="1"} 3',
        'nv_inference_exec_count{model="m",version="1"} 1',
        'nv_inference_pending_request_count{model="m",version="1"} 0',
    ]:
        assert line in seen.text.splitlines()
    assert 0 < seen.total("nv_cpu_memory_used_bytes") < seen.total("nv_cpu_memory_total_bytes")
    assert seen.total("nv_model_load_duration_secs") > 0
    metrics.get("/v2/health/live").error(404, "/metrics")

    with triton.InferenceServerClient(server.address) as client:
        client.unload_model("m")
        assert not client.is_model_ready("m")
        client.load_model("m")
        assert client.is_model_ready("m")


def test_it_can_be_started_as_tritonserver(tmp_path: Path) -> None:
    write_model(tmp_path / "good.onnx", adder())
    (tmp_path / "bad.onnx").touch()
    result = run(
        "tritonserver", f"--model-repository={tmp_path}", "--http-port=0", "--exit-on-error"
    )
    assert result.returncode == 1
    assert "--exit-on-error" in result.stderr


def test_readiness_need_not_be_strict(serve: Serve, tmp_path: Path) -> None:
    write_model(tmp_path / "good.onnx", adder())
    (tmp_path / "bad.onnx").touch()
    server: Server = serve(tmp_path, "--strict-readiness=false")
    assert wait_for(lambda: server.get("/v2/health/ready").status == 200, "readiness")
