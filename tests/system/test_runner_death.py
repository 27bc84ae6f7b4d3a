"""A runner that is killed, or dies while it loads, is restarted, and no request is left hanging."""

from pathlib import Path

import pytest

from harness.load import under_load
from harness.models import ENDLESS_TRIPS, FEW_TRIPS, VECTOR, adder, write_folder
from harness.places import MODELS
from harness.process import Serve
from harness.recorder import Recorder
from harness.waiting import wait_for

BYSTANDER = MODELS / "identity_fp32"


def test_running_and_waiting_requests_survive_a_kill(serve: Serve) -> None:
    server = serve(BYSTANDER)
    [runner] = server.runners()

    with server.paused():
        calls = server.fill_queue("identity_fp32", [VECTOR] * 5)
        runner.kill()

    assert [call.finish().output().tolist() for call in calls] == [[1.5, -2]] * 5
    assert server.restarts(device="cpu", cause="killed") == 1
    assert "SIGKILL" in server.log
    assert server.get("/v2/health/ready").status == 200


def test_an_idle_runner_is_replaced_unasked(serve: Serve) -> None:
    server = serve(BYSTANDER)
    [runner] = server.runners()

    runner.kill()

    wait_for(lambda: set(server.runners()) - {runner}, "another runner")
    assert server.infer("identity_fp32", VECTOR).status == 200


def test_kills_under_load_cost_no_request(serve: Serve) -> None:
    server = serve(MODELS / "identity_matrix")

    with under_load(server) as load:
        for _ in range(3):
            [runner] = server.runners()
            runner.kill()
            load.wait_for_answers(100)

    assert server.restarts(device="cpu", cause="killed") == 3
    assert (load.refused, load.dropped) == ([], [])


def test_a_request_that_is_killed_every_time_gets_500(serve: Serve, recorder: Recorder) -> None:
    """This is how a request that runs the machine out of memory looks from inside."""
    server = serve(MODELS / "slow_loop", BYSTANDER, *recorder.args, env=recorder.env)
    recorder.turn_on("greedy-run-is-killed")

    server.infer("slow_loop", ENDLESS_TRIPS).error(500, "slow_loop", "SIGKILL", "memory")

    assert server.infer("slow_loop", FEW_TRIPS).output().tolist() == [3]
    assert server.infer("identity_fp32", VECTOR).status == 200
    assert server.restarts(cause="killed") == server.restarts() > 1


@pytest.mark.parametrize(
    ("switch", "signal", "cause"),
    [("load-crashes", "SIGABRT", "crash"), ("load-is-killed", "SIGKILL", "killed")],
)
def test_a_model_that_dies_while_loading_fails_alone(
    serve: Serve, recorder: Recorder, tmp_path: Path, switch: str, signal: str, cause: str
) -> None:
    for name in ("before", "fatal", "later"):
        write_folder(tmp_path / name, adder())
    recorder.turn_on(f"{switch}.fatal")

    server = serve(tmp_path, *recorder.args, env=recorder.env)

    assert signal in server.index()["fatal"]["reason"]
    server.infer("fatal", VECTOR).error(503, "fatal", signal)
    assert [server.infer(name, VECTOR).status for name in ("before", "later")] == [200, 200]
    assert server.restarts(cause=cause) > 0
    assert not server.is_ready()


def test_one_crash_while_loading_is_forgiven(serve: Serve, recorder: Recorder) -> None:
    recorder.turn_on("load-crashes-once")

    server = serve(BYSTANDER, *recorder.args, env=recorder.env)

    assert server.infer("identity_fp32", VECTOR).status == 200
    assert server.restarts(cause="crash") == 1


def test_a_model_that_has_served_is_never_given_up(
    serve: Serve, recorder: Recorder, tmp_path: Path
) -> None:
    server = serve(
        write_folder(tmp_path / "shaky", adder()), BYSTANDER, *recorder.args, env=recorder.env
    )
    recorder.turn_on("load-crashes.shaky")
    [runner] = server.runners()

    runner.kill()

    wait_for(lambda: server.restarts(cause="crash") >= 6, "six failed loads")
    assert server.infer("identity_fp32", VECTOR).status == 200
    recorder.turn_off("load-crashes.shaky")
    wait_for(lambda: server.infer("shaky", VECTOR).status == 200, "the model to return")
