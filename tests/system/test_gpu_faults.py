"""A poisoned GPU gets a new runner, and under auto a model that a GPU cannot run leaves it."""

from pathlib import Path

import pytest

from harness.load import under_load
from harness.models import VECTOR, adder, write_folder
from harness.places import MODELS
from harness.process import Serve, Server, has_exited, run
from harness.protocol import fp32
from harness.stand_in import CRASHING, GREEDY, POISONING, REJECTED, UPSETTING, StandInGpus
from harness.waiting import wait_for

QUICK = MODELS / "identity_fp32"
STRICT = ("--device", "cuda")


@pytest.fixture
def add(tmp_path: Path) -> Path:
    return write_folder(tmp_path / "add", adder(), {"batching": "on", "instances": 1})


def is_up(server: Server, device: str) -> bool:
    return server.metrics().values("inferd_device_up", device=device) == [1]


def fallbacks(server: Server, model: str) -> float:
    return server.metrics().total("inferd_model_fallbacks_total", model=model)


def test_a_failed_run_on_a_healthy_gpu_is_only_a_400(serve: Serve, gpus: StandInGpus) -> None:
    server = serve(QUICK, *STRICT, *gpus.args, env=gpus.env)
    checks = gpus.count("cuCtxSynchronize")
    assert server.infer("identity_fp32", VECTOR).status == 200
    assert gpus.count("cuCtxSynchronize") == checks

    server.infer("identity_fp32", REJECTED).error(400, "rejects")

    assert gpus.count("cuCtxSynchronize") > checks
    assert server.restarts() == 0


def test_a_devices_error_is_a_500(serve: Serve, gpus: StandInGpus) -> None:
    server = serve(QUICK, *STRICT, *gpus.args, env=gpus.env)

    server.infer("identity_fp32", UPSETTING).error(500, "CUDNN_STATUS_EXECUTION_FAILED")

    assert (server.infer("identity_fp32", VECTOR).status, server.restarts()) == (200, 0)


def test_a_run_that_fills_the_gpu_gives_its_memory_back(serve: Serve, gpus: StandInGpus) -> None:
    server = serve(QUICK, "--device-buffers=false", *STRICT, *gpus.args, env=gpus.env)
    server.infer("identity_fp32", GREEDY).error(500, "the GPU is out of memory")
    runs = gpus.count("Rows")

    assert server.infer("identity_fp32", VECTOR).status == 200
    assert (gpus.count("Rows"), server.restarts()) == (runs + 1, 0)


def test_a_full_gpu_does_not_shrink_a_session_with_graphs(serve: Serve, gpus: StandInGpus) -> None:
    server = serve(QUICK, "--graph-capture", "on", *STRICT, *gpus.args, env=gpus.env)

    for _ in range(5):
        server.infer("identity_fp32", GREEDY).error(500, "the GPU is out of memory")
        assert server.infer("identity_fp32", VECTOR).output().tolist() == [1.5, -2]


def test_a_passing_fault_costs_a_runner_and_no_request(serve: Serve, gpus: StandInGpus) -> None:
    server = serve(MODELS / "identity_matrix", *STRICT, *gpus.args, env=gpus.env)
    poisoned = gpus.runner(0)

    with under_load(server) as load:
        gpus.turn_on("poison-once")
        wait_for(lambda: has_exited(poisoned), "the runner to be replaced")
        load.wait_for_answers(100)

    assert (load.refused, load.dropped) == ([], [])
    assert server.restarts(device="cuda:0", cause="fault") == server.restarts() == 1
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in server.log
    assert server.is_ready()


def test_only_the_request_that_poisons_fails(serve: Serve, gpus: StandInGpus, add: Path) -> None:
    server = serve(add, QUICK, *STRICT, *gpus.args, env=gpus.env)
    good = [{"input0": fp32([n])} for n in range(3)]

    first, fatal, *others = server.infer_together("add", [good[0], POISONING, *good[1:]])

    fatal.error(500, "add", "cuda:0", "CUDA_ERROR_ILLEGAL_ADDRESS")
    assert [reply.output().tolist() for reply in (first, *others)] == [[0], [1], [2]]
    assert server.infer("identity_fp32", VECTOR).status == 200
    assert server.infer("add", VECTOR).status == 200
    assert server.restarts(cause="fault") == server.restarts() > 0


def test_a_gpu_that_admits_one_process_gets_no_second_runner(
    serve: Serve, gpus: StandInGpus, add: Path
) -> None:
    gpus.turn_on("gpu-is-exclusive")
    server = serve(add, QUICK, *STRICT, *gpus.args, env=gpus.env)

    server.infer("add", CRASHING).error(500, "add")

    assert [server.infer(name, VECTOR).status for name in ("add", "identity_fp32")] == [200, 200]
    assert len(server.runners()) == 1


@pytest.mark.parametrize("switch", ["gpu-is-gone", "proof-fails", "proof-crashes"])
def test_it_is_unready_until_the_only_gpu_returns(
    serve: Serve, gpus: StandInGpus, switch: str
) -> None:
    server = serve(QUICK, *STRICT, *gpus.args, env=gpus.env)
    attempts = gpus.count("cuInit")
    gpus.turn_on(switch)
    gpus.turn_on("poison-once")

    waiting = server.begin_infer("identity_fp32", VECTOR)

    wait_for(lambda: gpus.count("cuInit") >= attempts + 3, "three attempts to restart")
    server.get("/v2/health/ready").error(503, "cuda:0")
    assert server.get("/v2/health/live").status == 200
    assert not is_up(server, "cuda:0")

    gpus.turn_off(switch)

    assert waiting.finish().status in (200, 503), "it is not blamed"
    wait_for(server.is_ready, "the GPU to return")
    assert server.infer("identity_fp32", VECTOR).output().tolist() == [1.5, -2]
    wait_for(lambda: is_up(server, "cuda:0"), "the GPU to be marked up")


@pytest.mark.parametrize("switch", ["proof-fails", "proof-crashes"])
def test_it_stops_cleanly_while_its_gpu_is_lost(
    serve: Serve, gpus: StandInGpus, switch: str
) -> None:
    server = serve(QUICK, *STRICT, *gpus.args, env=gpus.env)
    attempts = gpus.count("cuInit")
    gpus.turn_on(switch)
    gpus.runner(0).kill()
    wait_for(lambda: gpus.count("cuInit") >= attempts + 2, "two attempts to restart")

    assert server.stop() == 0


def test_one_gpu_serves_while_the_other_is_lost(serve: Serve, gpus: StandInGpus) -> None:
    server = serve(MODELS / "identity_matrix", *STRICT, *gpus.args, env=gpus.having(2))
    gpus.turn_on("gpu-is-gone.0")

    with under_load(server) as load:
        gpus.runner(0).kill()
        wait_for(lambda: not is_up(server, "cuda:0"), "the GPU to be marked down")
        load.wait_for_answers(100)
        assert server.is_ready()

        before = server.metrics().total("inferd_device_runs_total", device="cuda:0")
        gpus.turn_off("gpu-is-gone.0")
        wait_for(
            lambda: (
                server.metrics().total("inferd_device_runs_total", device="cuda:0") > before + 9
            ),
            "the GPU to serve again",
        )

    assert (load.refused, load.dropped) == ([], [])
    assert server.restarts(device="cuda:1") == 0


@pytest.mark.parametrize("switch", ["gpu-run-crashes", "gpu-load-crashes", "gpu-load-fails"])
def test_under_auto_a_model_that_never_works_moves_to_the_cpu(
    serve: Serve, gpus: StandInGpus, add: Path, switch: str
) -> None:
    gpus.turn_on(f"{switch}.add")
    server = serve(add, QUICK, *gpus.args, env=gpus.env)

    assert server.infer("add", VECTOR).output().tolist() == [1.5, -2]

    [line] = [line for line in server.log.splitlines() if "moves to the CPU" in line]
    assert " warning " in line
    assert list(server.devices("add")) == ["cpu"]
    assert list(server.devices("identity_fp32")) == ["cuda:0"]
    assert (fallbacks(server, "add"), fallbacks(server, "identity_fp32")) == (1, 0)
    assert server.metrics().total("inferd_model_instances", model="add", device="cuda:0") == 0
    assert server.is_ready()


def test_under_auto_a_model_that_starts_to_crash_moves_too(
    serve: Serve, gpus: StandInGpus, add: Path
) -> None:
    server = serve(add, *gpus.args, env=gpus.env)
    assert server.infer("add", VECTOR).status == 200
    gpus.turn_on("gpu-run-crashes.add")

    statuses = [server.infer("add", VECTOR).status for _ in range(5)]

    assert statuses[-2:] == [200, 200]
    assert (list(server.devices("add")), fallbacks(server, "add")) == (["cpu"], 1)


def test_bad_inputs_among_good_ones_do_not_move_a_model(
    serve: Serve, gpus: StandInGpus, add: Path
) -> None:
    server = serve(add, *gpus.args, env=gpus.env)

    for _ in range(4):
        assert server.infer("add", VECTOR).status == 200
        server.infer("add", CRASHING).error(500, "add", "SIGABRT")

    assert server.infer("add", VECTOR).status == 200
    assert (list(server.devices("add")), fallbacks(server, "add")) == (["cuda:0"], 0)


def test_a_named_device_is_never_left(serve: Serve, gpus: StandInGpus, add: Path) -> None:
    server = serve(add, *STRICT, *gpus.args, env=gpus.env)
    gpus.turn_on("gpu-run-crashes.add")

    for _ in range(4):
        server.infer("add", VECTOR).error(500, "SIGABRT")

    gpus.turn_off("gpu-run-crashes.add")
    assert server.infer("add", VECTOR).status == 200
    assert (list(server.devices("add")), fallbacks(server, "add")) == (["cuda:0"], 0)


def test_a_named_device_that_cannot_load_the_model_exits(gpus: StandInGpus, add: Path) -> None:
    gpus.turn_on("gpu-load-fails")

    result = run("serve", "--port", 0, add, *STRICT, *gpus.args, env=gpus.env)

    assert result.returncode == 1
    assert "CUDNN_STATUS_NOT_SUPPORTED" in result.stderr
