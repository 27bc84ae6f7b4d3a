"""A run ends with its deadline or its client, by cancellation or else with its runner."""

from pathlib import Path

import pytest

from harness.models import (
    ENDLESS_LOOP,
    ENDLESS_TRIPS,
    FEW_TRIPS,
    QUICK_LOOP,
    STALLING,
    VECTOR,
    write_folder,
)
from harness.places import FATAL_MODELS, MODELS, is_sanitized
from harness.process import Serve, Server
from harness.protocol import int64
from harness.recorder import Recorder
from harness.waiting import wait_for

ENDLESS = FATAL_MODELS / "endless_loop"
SLOW = MODELS / "slow_loop"
BYSTANDER = MODELS / "identity_fp32"
# Long enough for a bystander to wait a quarter of it, and then be run on a busy machine.
TIMEOUT = ("--timeout", 6 if is_sanitized() else 3)


@pytest.fixture
def stalling(tmp_path: Path) -> Path:
    return write_folder(tmp_path / "stalling", STALLING, {"batching": "on"})


def wait_for_hangs(server: Server, count: int) -> None:
    wait_for(lambda: server.restarts(device="cpu", cause="hang") >= count, "a runner to be killed")


def test_a_late_run_is_cancelled_and_keeps_its_runner(serve: Serve) -> None:
    server = serve(SLOW, "--timeout", "500ms")
    runners = server.runners()

    server.infer("slow_loop", ENDLESS_TRIPS).error(504)

    assert server.infer("slow_loop", FEW_TRIPS).output().tolist() == [3]
    assert server.runners() == runners


def test_a_run_that_ignores_its_deadline_loses_its_runner(serve: Serve) -> None:
    server = serve(ENDLESS, BYSTANDER, "--timeout", "500ms")

    server.infer("endless_loop", ENDLESS_LOOP).error(504)

    wait_for_hangs(server, 1)
    wait_for(lambda: server.infer("endless_loop", QUICK_LOOP).status == 200, "the model")
    wait_for(lambda: server.infer("identity_fp32", VECTOR).status == 200, "the bystander")
    assert server.restarts() == 1


def test_requests_behind_a_hung_one_meet_their_deadlines(serve: Serve) -> None:
    server = serve(ENDLESS, BYSTANDER, *TIMEOUT)

    hung, *behind = server.fill_queue("endless_loop", [ENDLESS_LOOP, QUICK_LOOP, QUICK_LOOP])

    assert server.infer("identity_fp32", VECTOR).status == 200
    assert [call.finish().output().tolist() for call in behind] == [[1], [1]]
    hung.finish().error(504)
    wait_for_hangs(server, 1)
    assert server.infer("endless_loop", QUICK_LOOP).status == 200


@pytest.mark.parametrize("place", [0, 3])
def test_requests_in_a_hung_batch_meet_their_deadlines(
    serve: Serve, stalling: Path, place: int
) -> None:
    server = serve(stalling, *TIMEOUT)
    requests = [ENDLESS_LOOP if n == place else {"a": int64([n])} for n in range(5)]
    with server.paused():
        blocker, *calls = server.fill_queue("stalling", [QUICK_LOOP, *requests])

    replies = [call.finish() for call in calls]

    assert blocker.finish().status == 200
    replies.pop(place).error(504)
    assert [r.output().tolist() for r in replies] == [[n] for n in range(5) if n != place]


def test_a_client_that_leaves_frees_its_place(serve: Serve) -> None:
    server = serve(BYSTANDER, "--queue-limit", 2, "--batching", "off")

    with server.paused():
        running, leaver, stayer = server.fill_queue("identity_fp32", [VECTOR] * 3)
        server.infer("identity_fp32", VECTOR).error(503)
        leaver.close()
        server.wait_for_queue("identity_fp32", 1)
        newcomer = server.begin_infer("identity_fp32", VECTOR)
        server.wait_for_queue("identity_fp32", 2)

    assert [call.finish().status for call in (running, stayer, newcomer)] == [200] * 3
    assert server.stats("identity_fp32")["execution_count"] == 3


def test_a_client_that_leaves_cancels_its_run(serve: Serve, recorder: Recorder) -> None:
    server = serve(SLOW, "--timeout", "1h", *recorder.args, env=recorder.env)
    runs = recorder.count("Run")
    leaver, behind = server.fill_queue("slow_loop", [ENDLESS_TRIPS, FEW_TRIPS])
    wait_for(lambda: recorder.count("Run") > runs, "the run to start")

    leaver.close()

    assert behind.finish().output().tolist() == [3]
    assert server.restarts() == 0
    assert server.metrics().total("inferd_request_errors_total", reason="cancelled") == 1


def test_a_run_that_outlives_its_client_loses_its_runner(serve: Serve) -> None:
    server = serve(ENDLESS, "--timeout", "1h")
    [runner] = server.runners()
    spent = runner.cpu_times().user
    leaver, behind = server.fill_queue("endless_loop", [ENDLESS_LOOP, QUICK_LOOP])
    wait_for(lambda: runner.cpu_times().user > spent + 0.05, "the loop to start")

    leaver.close()

    assert behind.finish().output().tolist() == [1]
    assert server.restarts(cause="hang") == server.restarts() == 1


def test_one_client_leaving_does_not_cancel_its_batch(serve: Serve, stalling: Path) -> None:
    server = serve(stalling)
    # The loop is long enough to be running when the client leaves, and it does end.
    slow = {"a": int64([300_000])}
    with server.paused():
        blocker, leaver, stayer = server.fill_queue("stalling", [QUICK_LOOP, slow, slow])
    blocker.finish()

    leaver.close()

    assert stayer.finish().output().tolist() == [300_000]
