"""What a GPU's runner asks of the driver and of the provider, as the stand-ins record it."""

import subprocess
from pathlib import Path

import pytest

from harness.models import VECTOR, adder, write_folder
from harness.places import MODELS, program
from harness.process import Serve, Server, run
from harness.protocol import fp32
from harness.stand_in import StandInGpus, uuid
from harness.waiting import PATIENCE, wait_for

QUICK = MODELS / "identity_fp32"
# A session whose graph is not kept is made anew without one.
ONE_SESSION_EACH = ("--graph-capture", "off")
# Its rows cannot be proved independent, so its batches are cut and never filled up.
ALWAYS_ZERO = "(float[n] input0) => (float[n] output0) { output0 = Sub(input0, input0) }"


def uuids(server: Server) -> dict[str, str]:
    infos = [s.labels for s in server.metrics().samples if s.name == "inferd_device_info"]
    return {info["device"]: info["uuid"] for info in infos if info["device"] != "cpu"}


def options_of_sessions(gpus: StandInGpus) -> dict[str, str]:
    """The last value of each key."""
    return dict(call.subject.split("=", 1) for call in gpus.calls("CUDAProviderOption"))


@pytest.mark.parametrize(
    ("visible", "device", "expected"),
    [
        (None, "cuda", {"cuda:0": 0, "cuda:1": 1, "cuda:2": 2}),
        (None, "cuda:2,0", {"cuda:0": 0, "cuda:2": 2}),
        ("2,0", "auto", {"cuda:0": 2, "cuda:1": 0}),
        ("2,0", "cuda:1", {"cuda:1": 0}),
        (f"{uuid(1)},{uuid(2)}", "cuda", {"cuda:0": 1, "cuda:1": 2}),
        ("1,-1,2", "cuda", {"cuda:0": 1}),
    ],
)
def test_gpus_are_numbered_as_cuda_visible_devices_says(
    serve: Serve, gpus: StandInGpus, visible: str | None, device: str, expected: dict[str, int]
) -> None:
    server = serve(QUICK, "--device", device, *gpus.args, env=gpus.having(3, visible))

    assert uuids(server) == {name: uuid(gpu) for name, gpu in expected.items()}
    workers = {call.thread for call in gpus.calls("CreateSession")}
    bound = {int(c.subject) for c in gpus.calls("cuCtxSetCurrent") if c.thread in workers}
    assert bound == set(expected.values())


def test_each_gpu_has_a_runner_whose_workers_are_bound_to_it(
    serve: Serve, gpus: StandInGpus
) -> None:
    server = serve(QUICK, MODELS / "scalar", *ONE_SESSION_EACH, *gpus.args, env=gpus.having(2))
    assert server.stop() == 0

    lives, calls = gpus.sessions(), gpus.calls()
    assert sorted(life[0].gpu for life in lives) == ["0"] * 4 + ["1"] * 4
    assert len({life[0].process for life in lives}) == 2
    assert len({life[0].thread for life in lives}) == 8
    for life in lives:
        first = next(call for call in calls if call.thread == life[0].thread)
        assert {call.thread for call in life} == {first.thread}
        bindings = [c for c in calls[: calls.index(life[0])] if c.name == "cuCtxSetCurrent"]
        assert {c.subject for c in bindings if c.thread == first.thread} == {life[0].gpu}


def test_a_runner_proves_its_gpu_first_and_releases_its_environment_last(
    serve: Serve, gpus: StandInGpus
) -> None:
    assert serve(QUICK, *ONE_SESSION_EACH, *gpus.args, env=gpus.env).stop() == 0

    [runner] = {call.process for call in gpus.calls("CreateSession")}
    names = [call.name for call in gpus.calls() if call.process == runner]
    assert names.index("cuInit") < names.index("CreateSessionFromArray")
    assert "Run" in names[names.index("CreateSessionFromArray") : names.index("CreateSession")]
    assert names.count("ReleaseSession") == 3
    assert names[-1] == "ReleaseEnv"


def test_device_cpu_never_touches_the_driver(serve: Serve, gpus: StandInGpus) -> None:
    server = serve(QUICK, "--device", "cpu", *gpus.args, env=gpus.env)

    assert list(server.devices("identity_fp32")) == ["cpu"]
    assert gpus.count("cuInit") == 0


@pytest.mark.parametrize(
    ("graph", "waiting", "sizes"),
    [(adder(), 7, [8]), (adder(), 11, [8, 4]), (adder(), 21, [20, 1]), (ALWAYS_ZERO, 7, [4, 2, 1])],
)
def test_batches_have_only_the_sizes_that_were_warmed(
    serve: Serve, gpus: StandInGpus, tmp_path: Path, graph: str, waiting: int, sizes: list[int]
) -> None:
    model = write_folder(tmp_path / "add", graph, {"batching": "on", "max_batch": 20})
    server = serve(model, "--instances", 1, *ONE_SESSION_EACH, *gpus.args, env=gpus.env)
    warmed = [int(call.subject) for call in gpus.calls("Rows")]

    replies = server.infer_together("add", [{"input0": fp32([n])} for n in range(waiting)])

    expected = [[0 if graph == ALWAYS_ZERO else n] for n in range(waiting)]
    assert [reply.output().tolist() for reply in replies] == expected
    assert set(warmed) >= {1, 2, 4, 8, 16, 20}
    assert [int(call.subject) for call in gpus.calls("Rows")][len(warmed) :] == [1, *sizes]


def test_the_servers_options_reach_the_provider(serve: Serve, gpus: StandInGpus) -> None:
    serve(
        *(QUICK, *gpus.args, "--provider-options", "use_tf32=0,gpu_mem_limit=2GiB"),
        *("--provider-options", "cuda.prefer_nhwc=1,webgpu.preferredLayout=NCHW"),
        env=gpus.env,
    )

    wanted = {"use_tf32": "0", "gpu_mem_limit": str(2 << 30), "prefer_nhwc": "1"}
    assert options_of_sessions(gpus).items() >= wanted.items()


def test_a_models_options_override_the_servers(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    own = {"use_tf32": 1, "cudnn_conv_algo_search": "DEFAULT"}
    model = write_folder(tmp_path / "add", adder(), {"provider_options": own})

    serve(model, *gpus.args, "--provider-options", "use_tf32=0,prefer_nhwc=1", env=gpus.env)

    wanted = {"use_tf32": "1", "cudnn_conv_algo_search": "DEFAULT", "prefer_nhwc": "1"}
    assert options_of_sessions(gpus).items() >= wanted.items()


def test_the_memory_limit_caps_a_gpu(serve: Serve, gpus: StandInGpus) -> None:
    serve(QUICK, "--memory-limit", "512MiB", *gpus.args, env=gpus.env)
    assert options_of_sessions(gpus)["gpu_mem_limit"] == str(512 << 20)


@pytest.mark.parametrize(
    "key", ["enable_cuda_graph", "enableGraphCapture", "device_id", "user_compute_stream"]
)
def test_unsafe_options_are_refused(
    serve: Serve, gpus: StandInGpus, tmp_path: Path, key: str
) -> None:
    for flag in (f"{key}=1", f"cuda.{key}=1"):
        result = run("serve", "--port", 0, QUICK, "--provider-options", flag)
        assert (result.returncode, key in result.stderr) == (2, True)

    model = write_folder(tmp_path / "add", adder(), {"provider_options": {key: "1"}})
    server = serve(model, QUICK, "--graph-capture", "off", *gpus.args, env=gpus.env)
    server.infer("add", VECTOR).error(503, key)
    assert options_of_sessions(gpus).get(key) != "1"


def test_arenas_are_not_pinned_unasked(serve: Serve, gpus: StandInGpus) -> None:
    serve(QUICK, *gpus.args, env=gpus.env)
    assert gpus.count("cuMemHostRegister") == 0


def test_both_arenas_are_pinned_and_unpinned(serve: Serve, gpus: StandInGpus) -> None:
    assert serve(QUICK, "--pinned-memory", "4MiB", *gpus.args, env=gpus.env).stop() == 0

    sizes = dict(call.subject.split() for call in gpus.calls("cuMemHostRegister"))
    assert list(sizes.values()) == [str(4 << 20)] * 2
    assert {call.subject for call in gpus.calls("cuMemHostUnregister")} == set(sizes)


def test_a_gpu_that_cannot_pin_what_is_only_read_still_serves(
    serve: Serve, gpus: StandInGpus
) -> None:
    gpus.turn_on("pinning-needs-writing")
    server = serve(QUICK, "--device", "cuda", "--pinned-memory", "4MiB", *gpus.args, env=gpus.env)

    assert server.infer("identity_fp32", VECTOR).output().tolist() == [1.5, -2]
    assert gpus.count("cuMemHostRegister") == 1


def test_a_build_without_kernels_for_the_gpu_fails_the_self_test(gpus: StandInGpus) -> None:
    gpus.turn_on("only-cudnn-has-kernels")

    result = run("serve", QUICK, "--port", 0, "--device", "cuda", *gpus.args, env=gpus.env)

    assert (result.returncode, "no kernel image" in result.stderr) == (1, True)


def test_a_failure_to_pin_names_the_option(gpus: StandInGpus) -> None:
    gpus.turn_on("pinning-fails")
    options = "--port", 0, "--device", "cuda", "--pinned-memory", "4MiB"

    result = run("serve", QUICK, *options, *gpus.args, env=gpus.env)

    assert result.returncode == 1
    assert "--pinned-memory" in result.stderr


def test_gauges_follow_the_gpu_and_not_its_number(serve: Serve, gpus: StandInGpus) -> None:
    server = serve(QUICK, "--triton-metrics=false", *gpus.args, env=gpus.having(3, visible="2"))

    def gauge(name: str) -> list[float]:
        return server.metrics().values(f"inferd_gpu_{name}", device="cuda:0")

    assert wait_for(lambda: gauge("utilization_ratio"), "a sample") == [0.12]
    assert gauge("memory_used_bytes") == [3 << 30]
    assert gauge("memory_total_bytes") == [16 << 30]
    assert gauge("power_watts") == [52.5]

    gpus.turn_on("gpu-is-busy")
    wait_for(lambda: gauge("utilization_ratio") == [1], "a later sample")
    command = [program("promtool"), "check", "metrics"]
    subprocess.run(command, input=server.metrics().text.encode(), check=True, timeout=PATIENCE)


def test_a_figure_that_the_gpu_lacks_is_left_out(serve: Serve, gpus: StandInGpus) -> None:
    gpus.turn_on("power-is-unknown")
    server = serve(QUICK, *gpus.args, env=gpus.env)

    wait_for(lambda: server.metrics().values("inferd_gpu_memory_total_bytes"), "a sample")
    assert server.metrics().values("inferd_gpu_power_watts") == []


def test_a_gpu_serves_without_nvml(serve: Serve, gpus: StandInGpus) -> None:
    gpus.turn_on("nvml-fails")

    server = serve(QUICK, "--device", "cuda", *gpus.args, env=gpus.env)

    assert server.infer("identity_fp32", VECTOR).status == 200
    assert server.metrics().values("inferd_gpu_memory_total_bytes") == []
