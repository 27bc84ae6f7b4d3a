"""Turn unready, serve out the delay, stop accepting, finish what was accepted, exit 0."""

import os
import signal
import socket
from pathlib import Path

import pytest

from harness.client import HOST
from harness.load import under_load
from harness.models import ENDLESS_TRIPS, VECTOR, adder, write_model
from harness.places import MODELS
from harness.process import Serve, Server, has_exited
from harness.protocol import inference
from harness.recorder import Recorder
from harness.waiting import wait_for

QUICK = MODELS / "identity_fp32"


def wait_until_refusing(server: Server) -> None:
    def refuses() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, server.port)) != 0

    wait_for(refuses, "the server to stop accepting")


def test_running_and_waiting_requests_are_finished(serve: Serve) -> None:
    server = serve(QUICK)
    [runner] = server.runners()

    with server.paused():
        accepted = server.fill_queue("identity_fp32", [VECTOR] * 20)
        server.send_signal(signal.SIGTERM)
        wait_until_refusing(server)

    assert [call.finish().output().tolist() for call in accepted] == [[1.5, -2]] * 20
    assert server.wait() == 0
    assert has_exited(runner)


def test_a_request_that_is_still_arriving_is_finished(serve: Serve) -> None:
    server = serve(QUICK)
    body = inference(VECTOR).body
    call = server.connect()
    call.request("POST", "/v2/models/identity_fp32/infer", body[:9], {"Content-Length": len(body)})
    server.catch_up()

    server.send_signal(signal.SIGTERM)
    wait_until_refusing(server)
    call.send(body[9:])

    assert call.finish().output().tolist() == [1.5, -2]
    assert server.wait() == 0


def test_under_load_whatever_was_run_is_answered(serve: Serve, recorder: Recorder) -> None:
    server = serve(
        MODELS / "identity_matrix", "--batching", "off", *recorder.args, env=recorder.env
    )
    warm_ups = recorder.count("Run")

    with under_load(server) as load:
        assert server.stop() == 0

    assert len(load.answered) == recorder.count("Run") - warm_ups
    assert " error " not in server.log


def test_a_signal_to_the_whole_group_loses_nothing(serve: Serve) -> None:
    """Ctrl-C and systemd signal the runner as well as the front."""
    server = serve(QUICK)

    with server.paused():
        accepted = server.fill_queue("identity_fp32", [VECTOR] * 3)
        os.killpg(server.pid, signal.SIGINT)

    assert [call.finish().status for call in accepted] == [200] * 3
    assert server.wait() == 0
    assert " error " not in server.log


def test_an_idle_connection_does_not_delay_the_exit(serve: Serve) -> None:
    server = serve(QUICK, "--drain-timeout", "1h")
    idle = server.send("GET", "/v2")
    assert idle.reply().status == 200

    assert server.stop() == 0
    idle.close()


def test_during_the_drain_delay_it_is_unready_but_serves(serve: Serve) -> None:
    server = serve(QUICK, "--drain-delay", 2)

    server.send_signal(signal.SIGTERM)

    wait_for(lambda: server.get("/v2/health/ready").status == 503, "it to turn unready")
    assert server.get("/v2/health/live").status == 200
    assert server.infer("identity_fp32", VECTOR).status == 200
    assert server.wait() == 0


def test_what_outlasts_the_drain_timeout_gets_503(serve: Serve) -> None:
    server = serve(MODELS / "slow_loop", "--drain-timeout", "200ms")
    calls = server.fill_queue("slow_loop", [ENDLESS_TRIPS] * 2)

    assert server.stop() == 0

    for call in calls:
        call.finish().error(503, "shutting down")


@pytest.mark.parametrize("wait", ["--drain-delay", "--drain-timeout"])
def test_a_second_signal_ends_it_at_once(serve: Serve, wait: str) -> None:
    server = serve(MODELS / "slow_loop", wait, "1h")
    [runner] = server.runners()
    running = server.begin_infer("slow_loop", ENDLESS_TRIPS)
    server.catch_up()

    server.send_signal(signal.SIGTERM)
    server.wait_for_log("SIGTERM")

    assert server.stop(signal.SIGINT) != 0
    wait_for(lambda: has_exited(runner), "the runner to exit")
    running.close()


def test_a_signal_while_models_load_exits_cleanly(serve: Serve, tmp_path: Path) -> None:
    for number in range(200):
        write_model(tmp_path / f"add{number}.onnx", adder(number))
    server = serve(tmp_path, settle=False)
    server.wait_for_log("is ready after")

    assert server.stop() == 0
