"""Models share a runner without holding each other up."""

import time
from pathlib import Path

from harness.models import ENDLESS_TRIPS, FEW_TRIPS, VECTOR, adder, write_model
from harness.places import MODELS, is_sanitized
from harness.process import Serve
from harness.protocol import fp32

SLOW = MODELS / "slow_loop"
QUICK = MODELS / "identity_fp32"
# Endless runs are still going when these tests end.
NO_DRAIN = ("--drain-timeout", 0)


def test_a_second_instance_answers_while_the_first_is_busy(serve: Serve) -> None:
    server = serve(SLOW, "--instances", 2, "--threads", 2, *NO_DRAIN)
    busy = server.begin_infer("slow_loop", ENDLESS_TRIPS)
    server.catch_up()

    assert server.infer("slow_loop", FEW_TRIPS).output().tolist() == [3]
    busy.close()


def test_slow_runs_on_every_thread_do_not_starve_a_quick_model(serve: Serve) -> None:
    server = serve(SLOW, QUICK, "--instances", 2, "--threads", 2, *NO_DRAIN)
    slow = [server.begin_infer("slow_loop", ENDLESS_TRIPS) for _ in range(5)]
    server.wait_for_queue("slow_loop", 3)

    assert [server.infer("identity_fp32", VECTOR).status for _ in range(10)] == [200] * 10
    for call in slow:
        call.close()


def test_one_runner_holds_a_thousand_models(serve: Serve, tmp_path: Path) -> None:
    count = 100 if is_sanitized() else 1000
    for number in range(count):
        write_model(tmp_path / f"add{number}.onnx", adder(number))

    started = time.monotonic()
    # The usual soft limit on descriptors is too low for a socket each, unless inferd raises it.
    server = serve(tmp_path, "--threads", 4, ulimit="-S -n 256")

    assert server.get("/v2/health/ready").status == 200
    assert is_sanitized() or time.monotonic() - started < 20
    [runner] = server.runners()
    assert runner.num_threads() < count + 10, "a worker each, and one pool for all"
    for number in range(0, count, 37):
        assert server.infer(f"add{number}", {"input0": fp32([0])}).output().tolist() == [number]
