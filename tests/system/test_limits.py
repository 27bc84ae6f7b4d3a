"""Queues, outputs and time are bounded, and the server is as good as new afterwards."""

import numpy as np

from harness.models import ENDLESS_TRIPS, FEW_TRIPS, VECTOR
from harness.places import MODELS
from harness.process import Serve
from harness.protocol import int64
from harness.waiting import wait_for
from harness.wire import ask, dial, head


def test_a_full_queue_refuses_requests_for_its_model_only(serve: Serve) -> None:
    server = serve(MODELS / "identity_fp32", MODELS / "slow_loop", "--queue-limit", 3)

    with server.paused():
        accepted = server.fill_queue("identity_fp32", [VECTOR] * 4)
        server.infer("identity_fp32", VECTOR).error(503, "--queue-limit")
        accepted.append(server.begin_infer("slow_loop", FEW_TRIPS))
        server.catch_up()

    assert [call.finish().status for call in accepted] == [200] * 5
    assert server.infer("identity_fp32", VECTOR).status == 200


def test_a_full_queue_refuses_a_request_before_its_body_is_sent(serve: Serve) -> None:
    server = serve(MODELS / "identity_fp32", "--queue-limit", 1)
    headers = "Content-Length: 1000", "Expect: 100-continue"

    with server.paused(), dial(server) as peer:
        accepted = server.fill_queue("identity_fp32", [VECTOR] * 2)
        refusal = ask(peer, head("POST", "/v2/models/identity_fp32/infer", *headers))
        refusal.error(503, "--queue-limit")
        assert server.get("/v2/models/identity_fp32").status == 200

    assert [call.finish().status for call in accepted] == [200] * 2


def test_waiting_requests_hold_at_most_queue_bytes(serve: Serve) -> None:
    server = serve(MODELS / "identity_fp32", "--queue-bytes", "1M")
    large = {"input0": np.ones(150_000, np.float32)}

    with server.paused():
        blocker = server.begin_infer("identity_fp32", VECTOR)
        server.catch_up()
        accepted = server.begin_infer("identity_fp32", large, binary=True)
        server.wait_for_queue("identity_fp32", 1)
        server.infer("identity_fp32", large, binary=True).error(503, "--queue-bytes")

    assert (blocker.finish().status, accepted.finish().status) == (200, 200)
    assert server.infer("identity_fp32", large, binary=True).status == 200


def test_outputs_over_max_output_are_413(serve: Serve) -> None:
    server = serve(MODELS / "allocate", "--max-output", 4000)

    server.infer("allocate", {"dims": int64([1, 1001])}).error(413, "4000")
    assert server.infer("allocate", {"dims": int64([1, 1000])}).status == 200


def test_running_and_waiting_requests_get_504_at_their_deadline(serve: Serve) -> None:
    server = serve(MODELS / "slow_loop", "--timeout", "500ms")

    calls = [server.begin_infer("slow_loop", ENDLESS_TRIPS) for _ in range(3)]

    for call in calls:
        call.finish().error(504, "--timeout")
    wait_for(lambda: server.infer("slow_loop", FEW_TRIPS).status == 200, "the worker to be free")


def test_a_client_that_leaves_frees_the_worker(serve: Serve) -> None:
    server = serve(MODELS / "slow_loop")

    for call in server.fill_queue("slow_loop", [ENDLESS_TRIPS] * 2):
        call.close()

    assert server.infer("slow_loop", FEW_TRIPS).output().tolist() == [3]


def test_requests_leave_nothing_in_the_arenas(serve: Serve) -> None:
    server = serve(MODELS / "gather")
    many = {"indices": np.zeros(100_000, np.int64)}

    for binary in (False, True):
        assert server.infer("gather", many, binary=binary).status == 200
        server.infer("gather", {"indices": many["indices"] + 99}, binary=binary).error(400)
        server.infer("gather", {**many, "stray": int64([1])}, binary=binary).error(400)
        server.begin_infer("gather", many, binary=binary).close()

    wait_for(lambda: server.metrics().values("inferd_arena_bytes") == [0, 0], "empty arenas")
