"""A request that crashes its runner, or asks for too much memory, fails alone."""

import shutil
from pathlib import Path

import psutil
import pytest

from harness.models import FATAL_DIVISION, VECTOR, division, division_traps, write_model
from harness.places import FATAL_MODELS, MODELS, is_sanitized
from harness.process import Serve, Server, has_exited
from harness.protocol import int64
from harness.recorder import Recorder

INT_DIV = FATAL_MODELS / "int_div"
BYSTANDER = MODELS / "identity_fp32"


def crash(server: Server) -> None:
    server.infer("int_div", FATAL_DIVISION).error(500, "int_div", "SIGFPE")


@division_traps
@pytest.mark.parametrize("batching", ["on", "off"])
def test_only_the_request_that_crashes_a_runner_fails(serve: Serve, batching: str) -> None:
    server = serve(INT_DIV, BYSTANDER, "--batching", batching)
    # Four would be divided by one vector instruction, which does not trap.
    requests = [division(6, 3), FATAL_DIVISION, division(8, 2)]

    before, fatal, after = server.infer_together("int_div", requests)

    fatal.error(500, "int_div", "SIGFPE")
    assert (before.output().tolist(), after.output().tolist()) == ([2], [4])
    assert server.infer("identity_fp32", VECTOR).status == 200
    assert server.restarts(device="cpu", cause="crash") == server.restarts() > 0


@division_traps
def test_the_offender_then_runs_apart(serve: Serve, recorder: Recorder) -> None:
    server = serve(INT_DIV, BYSTANDER, *recorder.args, env=recorder.env)
    crash(server)
    assert server.infer("identity_fp32", VECTOR).status == 200
    bystanders_runner = psutil.Process(recorder.calls("Run")[-1].process)

    crash(server)

    assert not has_exited(bystanders_runner)


@division_traps
def test_bad_inputs_never_disable_a_model(serve: Serve) -> None:
    server = serve(INT_DIV)

    for _ in range(6):
        crash(server)

    assert server.infer("int_div", division(6, 3)).output().tolist() == [2]
    assert server.is_ready()


@division_traps
def test_a_run_of_another_model_survives_a_crash(serve: Serve) -> None:
    server = serve(INT_DIV, MODELS / "slow_loop", "--threads", 2)

    with server.paused():
        running = server.begin_infer("slow_loop", {"trips": int64([50_000])})
        fatal = server.begin_infer("int_div", FATAL_DIVISION)
        server.catch_up()

    fatal.finish().error(500, "SIGFPE")
    assert running.finish().output().tolist() == [50_000]


def test_a_memory_cap_turns_a_huge_allocation_into_an_error(serve: Serve) -> None:
    server = serve(MODELS / "allocate", "--memory-limit", "64MiB")
    [runner] = server.runners()

    reply = server.infer("allocate", {"dims": int64([1 << 14, 1 << 13])})

    reply.error(400, "allocate", "--memory-limit")
    assert server.infer("allocate", {"dims": int64([2, 3])}).output().shape == (2, 3)
    assert server.restarts() == 0
    peak_kib = Path(f"/proc/{runner.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    assert is_sanitized() or int(peak_kib) < 256 << 10


# Folding makes 16 MiB of weights of this, which MatMul then packs.
HEAVY = """(float[n,2048] x) => (float[n,2048] y) <int64[2] dims = {2048, 2048}> {
    w = ConstantOfShape<value = float[1] {1}>(dims)
    y = MatMul(x, w)
}"""


def test_the_memory_cap_outlasts_a_load_into_a_full_arena(serve: Serve, tmp_path: Path) -> None:
    shutil.copytree(MODELS / "allocate", tmp_path / "allocate")
    server = serve(tmp_path, "--memory-limit", "64MiB", "--model-control-mode", "explicit")
    assert server.post("/v2/repository/models/allocate/load").status == 200
    assert server.infer("allocate", {"dims": int64([1, 10 << 20])}, binary=True).status == 200

    write_model(tmp_path / "heavy.onnx", HEAVY)
    assert server.post("/v2/repository/models/heavy/load").status == 200

    reply = server.infer("allocate", {"dims": int64([1, 20 << 20])}, binary=True)
    reply.error(400, "--memory-limit")


def test_weights_over_the_memory_cap_are_warned_of(serve: Serve, tmp_path: Path) -> None:
    server = serve(write_model(tmp_path / "heavy.onnx", HEAVY), "--memory-limit", "8MiB")
    assert "raise --memory-limit" in server.log
