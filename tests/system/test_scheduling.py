"""Models share a runner without holding each other up."""

import time
from pathlib import Path

from harness.models import ENDLESS_TRIPS, FEW_TRIPS, VECTOR, adder, write_model
from harness.places import MODELS, is_sanitized
from harness.process import Serve
from harness.protocol import fp32
from harness.recorder import Recorder, check_teardown
from harness.waiting import wait_for

SLOW = MODELS / "slow_loop"
QUICK = MODELS / "identity_fp32"
# Endless runs are still going when these tests end.
NO_DRAIN = ("--drain-timeout", 0)
# Below -100 it answers 512 x² in milliseconds. Elsewhere, as in warming, it takes far longer.
HEAVY = """(float[1] x) => (float y)
    <float edge = {-100}, int64[2] small = {512, 512}, int64[2] large = {3500, 3500}> {
    is_quick = Less(x, edge)
    shape = Where(is_quick, small, large)
    square = Expand(x, shape)
    product = MatMul(square, square)
    y = ReduceMax<keepdims = 0>(product)
}"""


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


def test_a_backlog_gets_an_instance_for_each_thread(
    serve: Serve, recorder: Recorder, tmp_path: Path
) -> None:
    model = write_model(tmp_path / "heavy.onnx", HEAVY)
    server = serve(model, "--threads", 2, *recorder.args, env=recorder.env)

    def send_at_once(count: int) -> None:
        inputs = range(-101 - count, -101)
        calls = [server.begin_infer("heavy", {"x": fp32([x])}) for x in inputs]
        assert [call.finish().output().item() for call in calls] == [512 * x * x for x in inputs]

    def sessions_under_backlog() -> int:
        send_at_once(32)
        return sum(len(life) > 10 for life in recorder.sessions())

    for _ in range(100):
        send_at_once(1)
    assert len(recorder.sessions()) == 1

    wait_for(lambda: sessions_under_backlog() == 3, "two more sessions to share the work")
    assert server.stop() == 0
    check_teardown(recorder, sessions=3)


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
