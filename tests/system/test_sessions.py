"""The rules for using ONNX Runtime, as seen by a recording wrapper around the real library."""

import signal
from pathlib import Path

import pytest

from harness.models import ENDLESS_TRIPS, VECTOR, write_model
from harness.places import MODELS
from harness.process import Serve, has_exited, run
from harness.recorder import Recorder, check_teardown
from harness.waiting import wait_for

TWO_MODELS = (MODELS / "identity_fp32", MODELS / "slow_loop")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_teardown_after_a_signal(serve: Serve, recorder: Recorder, number: signal.Signals) -> None:
    server = serve(*TWO_MODELS, "--instances", 3, *recorder.args, env=recorder.env)
    calls = [server.begin_infer("identity_fp32", VECTOR) for _ in range(30)]
    assert [call.finish().status for call in calls] == [200] * 30

    assert server.stop(number) == 0

    check_teardown(recorder, sessions=6)
    assert all(life[1].name == "Run" for life in recorder.sessions()), "each instance is warmed"


def test_teardown_in_the_middle_of_a_run(serve: Serve, recorder: Recorder) -> None:
    server = serve(*TWO_MODELS, "--drain-timeout", 0, *recorder.args, env=recorder.env)
    running = server.begin_infer("slow_loop", ENDLESS_TRIPS)
    server.catch_up()

    assert server.stop() == 0

    running.finish().error(503)
    check_teardown(recorder, sessions=2)


def test_teardown_when_the_front_is_killed(serve: Serve, recorder: Recorder) -> None:
    server = serve(*TWO_MODELS, *recorder.args, env=recorder.env)
    [runner] = server.runners()
    running = server.begin_infer("slow_loop", ENDLESS_TRIPS)
    server.catch_up()

    server.stop(signal.SIGKILL)

    wait_for(lambda: has_exited(runner), "the runner to exit by itself")
    check_teardown(recorder, sessions=2)
    running.close()


def test_teardown_when_no_model_can_be_served(recorder: Recorder, tmp_path: Path) -> None:
    # ONNX Runtime makes a session of this, but the protocol has no way to send it a sequence.
    graph = "(seq(float[n]) parts) => (int64 count) { count = SequenceLength(parts) }"
    model = write_model(tmp_path / "counter.onnx", graph)

    result = run("serve", "--port", 0, model, *recorder.args, env=recorder.env)

    assert result.returncode == 1
    assert "input 'parts'" in result.stderr
    check_teardown(recorder, sessions=1)


def test_teardown_after_inspect(recorder: Recorder) -> None:
    assert run("inspect", MODELS / "scalar", *recorder.args, env=recorder.env).returncode == 0
    check_teardown(recorder, sessions=1)


def test_stacks_are_8_mib_even_under_a_low_limit(serve: Serve, recorder: Recorder) -> None:
    serve(*TWO_MODELS, *recorder.args, env=recorder.env, ulimit="-s 256")

    for name in ("CreateSession", "Run", "LibraryThread"):
        assert min(call.stack for call in recorder.calls() if call.name == name) >= 8 << 20


def test_telemetry_is_off_before_the_library_loads(serve: Serve, recorder: Recorder) -> None:
    serve(*TWO_MODELS, *recorder.args, env=recorder.env)
    assert recorder.calls()[0].name == "LoadWithoutTelemetry"


def test_only_the_runner_loads_the_library(serve: Serve) -> None:
    server = serve(*TWO_MODELS)
    [runner] = server.runners()

    assert "libonnxruntime" in Path(f"/proc/{runner.pid}/maps").read_text()
    assert "libonnxruntime" not in Path(f"/proc/{server.pid}/maps").read_text()


@pytest.mark.parametrize(
    ("library", "cause"), [("/absent/library.so", "--runtime"), ("libm.so.6", "not ONNX Runtime")]
)
def test_a_wrong_library_fails_with_the_cause(library: str, cause: str) -> None:
    result = run("serve", "--port", 0, *TWO_MODELS, "--runtime", library)

    assert result.returncode == 1
    assert library in result.stderr
    assert cause in result.stderr
