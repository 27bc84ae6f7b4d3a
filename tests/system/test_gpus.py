"""Serving on CUDA: on two stand-in GPUs, or under --gpu on the real ones."""

from pathlib import Path

import numpy as np
import pytest

from harness.models import ENDLESS_TRIPS, FEW_TRIPS, VECTOR, adder, write_folder
from harness.places import MODELS
from harness.process import Server
from harness.protocol import fp32
from harness.providers import Provider
from harness.waiting import wait_for

QUICK = MODELS / "identity_fp32"
SLOW = MODELS / "slow_loop"


@pytest.fixture(scope="module")
def names(cuda: Provider) -> list[str]:
    """Those of the usable GPUs."""
    devices = cuda.doctor("--device", "cuda").devices
    return [name for name in devices if name.startswith("cuda") and devices[name]["usable"]]


@pytest.fixture
def two(cuda: Provider, names: list[str]) -> Provider:
    if len(names) < 2:
        pytest.skip("there is only one GPU")
    return cuda


def runs(server: Server) -> list[float]:
    metrics = server.metrics()
    return [metrics.total("inferd_device_runs_total", device=f"cuda:{gpu}") for gpu in (0, 1)]


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_every_gpu_gets_two_instances(cuda: Provider, names: list[str], device: str) -> None:
    with cuda.serving(QUICK, "--device", device) as server:
        devices = server.devices("identity_fp32")

        assert {name: devices[name]["instances"] for name in devices} == dict.fromkeys(names, 2)
        assert server.infer("identity_fp32", VECTOR).output().tolist() == [1.5, -2]
        assert "using the CPU" not in server.log


def test_only_runners_load_the_driver(cuda: Provider) -> None:
    with cuda.serving(QUICK) as server:
        front = Path(f"/proc/{server.pid}/maps").read_text()
        runners = "".join(Path(f"/proc/{r.pid}/maps").read_text() for r in server.runners())

    assert "libcuda.so" in runners
    assert "libcuda.so" not in front
    assert "libnvidia-ml" not in front


def test_requests_go_to_the_least_loaded_gpu(two: Provider) -> None:
    with two.serving(SLOW, "--device", "cuda:0,1", "--drain-timeout", 0) as server:
        busy = server.begin_infer("slow_loop", ENDLESS_TRIPS)
        server.catch_up()
        before = runs(server)

        for _ in range(10):
            assert server.infer("slow_loop", FEW_TRIPS).output().tolist() == [3]

        assert sorted(a - b for a, b in zip(runs(server), before, strict=True)) == [0, 10]
        busy.close()


def test_the_load_of_other_models_counts(two: Provider, tmp_path: Path) -> None:
    pinned = tmp_path / "pinned"
    pinned.mkdir()
    (pinned / "model.onnx").write_bytes((SLOW / "1/model.onnx").read_bytes())
    (pinned / "inferd.json").write_text('{"device": "cuda:0"}')

    with two.serving(pinned, QUICK, "--device", "cuda:0,1", "--drain-timeout", 0) as server:
        busy = server.begin_infer("pinned", ENDLESS_TRIPS)
        server.catch_up()
        first, second = runs(server)

        for _ in range(10):
            assert server.infer("identity_fp32", VECTOR).status == 200

        assert list(server.devices("pinned")) == ["cuda:0"]
        assert runs(server) == [first, second + 10]
        busy.close()


def test_every_instance_is_used_before_a_request_waits(two: Provider) -> None:
    with two.serving(QUICK, "--device", "cuda:0,1", "--batching", "off") as server:
        before = runs(server)
        with server.paused():
            calls = [server.begin_infer("identity_fp32", {"input0": fp32([n])}) for n in range(5)]
            server.catch_up()
            server.wait_for_queue("identity_fp32", 1)

        assert [call.finish().output().tolist() for call in calls] == [[n] for n in range(5)]
        assert sorted(a - b for a, b in zip(runs(server), before, strict=True)) == [2, 3]


def test_an_output_has_its_real_shape_whatever_its_axes_are_called(
    cuda: Provider, tmp_path: Path
) -> None:
    turn = write_folder(tmp_path / "turn", "(float[h,w] x) => (float[h,w] y) { y = Transpose(x) }")
    x = np.arange(64 * 256, dtype=np.float32).reshape(64, 256)
    with cuda.serving(turn) as server:
        assert np.array_equal(server.infer("turn", {"x": x}, binary=True).output(), x.T)


def test_a_model_cannot_ask_for_a_gpu_that_the_server_lacks(cuda: Provider, tmp_path: Path) -> None:
    with cuda.serving(
        write_folder(tmp_path / "far", adder(), {"device": "cuda:7"}), QUICK
    ) as server:
        server.infer("far", VECTOR).error(503, "cuda:7")


def test_a_gpu_that_does_not_exist_exits_with_its_name(cuda: Provider, names: list[str]) -> None:
    result = cuda.run("serve", "--port", 0, QUICK, "--device", f"cuda:0,{len(names)}")

    assert result.returncode == 1
    assert f"cuda:{len(names)}" in result.stderr


def test_hiding_every_gpu_is_named_as_the_cause(cuda: Provider) -> None:
    result = cuda.with_env(CUDA_VISIBLE_DEVICES="").run("serve", "--port", 0, QUICK)

    assert result.returncode == 1
    assert "CUDA_VISIBLE_DEVICES" in result.stderr


def test_the_usual_options_and_pinned_arenas_work(cuda: Provider) -> None:
    options = (
        "gpu_mem_limit=1GiB,arena_extend_strategy=kSameAsRequested,use_tf32=0,"
        "cudnn_conv_algo_search=HEURISTIC,do_copy_in_default_stream=1"
    )
    large = {"input0": fp32(range(100_000))}
    with cuda.serving(QUICK, "--provider-options", options, "--pinned-memory", "16MiB") as server:
        answer = server.infer("identity_fp32", large, binary=True).output()

        assert answer.tolist() == large["input0"].tolist()
        assert " warning " not in server.log


def test_an_unknown_option_exits_with_its_name(cuda: Provider) -> None:
    result = cuda.run("serve", "--port", 0, QUICK, "--provider-options", "no_such_key=1")

    assert result.returncode == 1
    assert "no_such_key" in result.stderr


def test_each_gpu_has_gauges(cuda: Provider, names: list[str]) -> None:
    with cuda.serving(QUICK, "--device", "cuda") as server:
        wait_for(
            lambda: len(server.metrics().values("inferd_gpu_memory_total_bytes")) == len(names),
            "a sample of each GPU",
        )
        metrics = server.metrics()

    for name in names:
        [used] = metrics.values("inferd_gpu_memory_used_bytes", device=name)
        [total] = metrics.values("inferd_gpu_memory_total_bytes", device=name)
        [share] = metrics.values("inferd_gpu_utilization_ratio", device=name)
        assert 0 < used < total
        assert 0 <= share <= 1
