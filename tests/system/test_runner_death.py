"""A runner that dies is restarted, and no request is left hanging."""

import platform

import numpy as np
import pytest

from harness.load import under_load
from harness.models import VECTOR
from harness.places import DATA, MODELS
from harness.process import Serve, Server
from harness.protocol import Tensors, int64
from harness.waiting import wait_for

FATAL = DATA / "fatal-models"
BYSTANDER = MODELS / "identity_fp32"


def restarts(server: Server, cause: str) -> float:
    return server.metrics().total("inferd_runner_restarts_total", device="cpu", cause=cause)


def division(a: int, b: int) -> Tensors:
    return {"a": np.array([a], np.int32), "b": np.array([b], np.int32)}


def test_running_and_waiting_requests_survive_a_kill(serve: Serve) -> None:
    server = serve(BYSTANDER)
    [runner] = server.runners()

    with server.paused():
        calls = server.fill_queue("identity_fp32", [VECTOR] * 5)
        runner.kill()

    assert [call.finish().output().tolist() for call in calls] == [[1.5, -2]] * 5
    assert restarts(server, "killed") == 1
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

    assert restarts(server, "killed") == 3
    assert (load.refused, load.dropped) == ([], [])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 traps on integer division")
def test_only_the_request_that_crashes_a_runner_fails(serve: Serve) -> None:
    server = serve(FATAL / "int_div", BYSTANDER)

    before, fatal, after = server.infer_together(
        "int_div", [division(6, 3), division(-(2**31), -1), division(8, 2)]
    )

    fatal.error(500, "int_div", "SIGFPE")
    assert (before.output().tolist(), after.output().tolist()) == ([2], [4])
    assert server.infer("identity_fp32", VECTOR).status == 200
    assert restarts(server, "crash") > 0


def test_a_run_that_ignores_its_deadline_loses_its_runner(serve: Serve) -> None:
    server = serve(FATAL / "endless_loop", BYSTANDER, "--timeout", "500ms")

    server.infer("endless_loop", {"a": int64([10**12])}).error(504)

    wait_for(lambda: restarts(server, "hang") == 1, "the runner to be replaced")
    wait_for(lambda: server.infer("endless_loop", {"a": int64([3])}).status == 200, "the model")
    wait_for(lambda: server.infer("identity_fp32", VECTOR).status == 200, "the bystander")
