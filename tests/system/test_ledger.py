"""Whatever a request makes the front hold is charged: as it arrives, and until it is read."""

import gzip
import resource
import select
import socket
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from PIL import Image

from harness.ledger import (
    MASK_INPUT,
    MIB,
    begin_photo,
    charged,
    wait_until_nothing_is_charged,
    write_mask_model,
)
from harness.models import VECTOR, write_folder
from harness.pictures import encoded, noise, png_of
from harness.places import MODELS, is_sanitized
from harness.protocol import Request, fp32, inference, int64
from harness.waiting import wait_for
from harness.wire import dial, head, read_reply

IDENTITY = MODELS / "identity_fp32"
INFER = "/v2/models/identity_fp32/infer"
SPLIT = "Inference-Header-Content-Length"
# Answers a few bytes with as many copies of one number as they ask for.
SWELLING = """(int64[1] count) => (float[n] copies) <float[1] number = {0.123456}> {
    copies = Expand(number, count)
}"""


def vector(size, binary=True):
    return inference({"input0": np.ones(size // 4, np.float32)}, binary=binary)


@pytest.fixture
def swelling(tmp_path):
    return write_folder(tmp_path / "swelling", SWELLING)


def ask_without_reading(server, peers, request):
    peer = peers.enter_context(dial(server))
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    headers = [f"{name}: {value}" for name, value in request.headers.items()]
    length = f"Content-Length: {len(request.body)}"
    peer.sendall(head("POST", "/v2/models/swelling/infer", length, *headers) + request.body)
    return peer


def status_of(peer):
    return int(peer.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL).split()[1])


@pytest.mark.parametrize("headers", [[f"{SPLIT}: 2"], []], ids=["binary", "json"])
def test_a_stalled_upload_costs_only_what_has_arrived(serve, headers):
    server = serve(IDENTITY)
    before = psutil.Process(server.pid).memory_info().vms
    with ExitStack() as peers:
        for _ in range(300):
            start = head("POST", INFER, f"Content-Length: {256 * MIB}", *headers)
            peers.enter_context(dial(server)).sendall(start + b"{}..")
        server.catch_up()

        assert charged(server, "queue-bytes") == 0
        assert server.metrics().total("inferd_arena_bytes") == 0
        assert psutil.Process(server.pid).memory_info().vms - before < 300 * MIB
        assert server.infer("identity_fp32", vector(8 * MIB)).output().sum() == 2 * MIB


def test_uploads_that_cannot_all_fit_do_not_all_fail(serve):
    server = serve(IDENTITY, "--queue-bytes", "4MiB")
    request = vector(MIB - 1024)
    start = head(
        "POST", INFER, f"Content-Length: {len(request.body)}", f"{SPLIT}: {request.headers[SPLIT]}"
    )
    step = MIB // 8

    def answered():
        with ExitStack() as stack:
            peers = [stack.enter_context(dial(server)) for _ in range(16)]
            for peer in peers:
                peer.sendall(start)
            server.catch_up()
            for at in range(0, MIB, step):
                for peer in peers:
                    peer.sendall(request.body[at : at + step])
            statuses = [read_reply(peer).status for peer in peers]
        assert set(statuses) <= {200, 503}
        return statuses.count(200)

    # On a busy machine an upload can pause for long enough to count as stalled.
    assert any(answered() >= 3 for _ in range(3))


def test_an_upload_that_stops_halfway_keeps_nobody_out(serve):
    server = serve(IDENTITY, "--queue-bytes", "4MiB")
    with dial(server) as peer:
        peer.sendall(head("POST", INFER, f"Content-Length: {4 * MIB}") + b" " * MIB)
        wait_for(lambda: charged(server, "queue-bytes") == MIB, "what has arrived")
        wait_for(lambda: server.infer("identity_fp32", vector(2 * MIB)).status == 200, "room", 5)


@pytest.mark.parametrize("first", [1, 50, 5000, 70_000])
def test_a_binary_body_is_whole_however_it_begins(server, first):
    values = np.arange(500_000, dtype=np.float32)
    request = inference({"input0": values}, binary=True)
    length = f"Content-Length: {len(request.body)}"
    with dial(server) as peer:
        peer.sendall(head("POST", INFER, length, f"{SPLIT}: {request.headers[SPLIT]}"))
        peer.sendall(request.body[:first])
        server.catch_up()
        peer.sendall(request.body[first:])
        np.testing.assert_array_equal(read_reply(peer).output(), values)


def test_photos_wait_undecoded_for_room_for_their_tensors(serve, tmp_path):
    model = write_mask_model(tmp_path / "slow")
    server = serve(model, "--queue-bytes", "4MiB", "--image-memory", "4MiB")
    with server.paused():
        calls = [begin_photo(server, "slow", encoded(noise(8, 8))) for _ in range(60)]
        server.wait_for_queue("slow", 59)
        assert server.metrics().total("inferd_arena_bytes", arena="inputs") == MASK_INPUT

    assert {png_of(call.finish(), "L").size for call in calls} == {(8, 8)}
    wait_until_nothing_is_charged(server)


@pytest.mark.parametrize("binary", [True, False], ids=["binary", "json"])
def test_a_reply_counts_until_it_is_read(serve, swelling, binary):
    server = serve(swelling, "--queue-bytes", "32MiB")
    count = 4 * MIB if binary else 2 * MIB
    request = inference({"count": int64([count])}, binary=binary)
    with ExitStack() as peers:
        asked = []
        for _ in range(16):
            asked.append(ask_without_reading(server, peers, request))
            status_of(asked[-1])
        answered = [peer for peer in asked if status_of(peer) == 200]

        assert 1 <= len(answered) <= 2
        assert 16 * MIB <= charged(server, "queue-bytes") <= 40 * MIB
        read_reply(asked[-1]).error(503, "--queue-bytes")
        assert server.infer("swelling", {"count": int64([3])}).output().shape == (3,)
        assert all(read_reply(peer).output().shape == (count,) for peer in answered)
        wait_until_nothing_is_charged(server)
        assert server.infer("swelling", request).status == 200


def test_admitted_requests_finish_though_their_replies_do_not_fit_together(serve, swelling):
    server = serve(swelling, "--queue-bytes", "1MiB")
    request = inference({"count": int64([MIB // 2])}, binary=True)
    with server.paused():
        calls = server.fill_queue("swelling", [request] * 12)

    assert [call.finish().output().size for call in calls] == [MIB // 2] * 12


def test_a_reply_that_is_never_read_is_given_up_with_its_client(serve, swelling):
    server = serve(swelling)
    with ExitStack() as peers:
        request = inference({"count": int64([8 * MIB])}, binary=True)
        assert status_of(ask_without_reading(server, peers, request)) == 200
        assert charged(server, "queue-bytes") >= 32 * MIB
    wait_until_nothing_is_charged(server)


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer maps terabytes")
def test_what_cannot_be_allocated_fails_alone(serve, swelling):
    server = serve(swelling, IDENTITY)
    front = psutil.Process(server.pid)
    front.rlimit(resource.RLIMIT_AS, (front.memory_info().vms + 64 * MIB,) * 2)
    swollen = Request(gzip.compress(bytes(128 * MIB), 1), {"Content-Encoding": "gzip"})

    server.infer("swelling", {"count": int64([14 * MIB])}).error(503, "memory")
    server.post(INFER, swollen).error(503, "memory")
    server.post(INFER, Request(b" " * (128 * MIB))).error(503, "memory")

    assert server.infer("identity_fp32", VECTOR).status == 200


def test_what_a_body_swells_to_is_charged_before_it_is_made(serve):
    server = serve(IDENTITY, "--queue-bytes", "4MiB")
    small = vector(6 * MIB)
    packed = Request(gzip.compress(small.body), small.headers | {"Content-Encoding": "gzip"})
    with server.paused():
        waiting = server.begin_infer("identity_fp32", vector(MIB))
        wait_for(lambda: charged(server, "queue-bytes") >= MIB, "the first request")
        server.post(INFER, packed).error(503, "--queue-bytes")
    assert waiting.finish().status == 200

    assert server.post(INFER, packed).output().size == 6 * MIB // 4


def test_a_backlog_of_one_model_leaves_room_for_another(serve, tmp_path):
    other = write_folder(tmp_path / "other", "(float[n] x) => (float[n] y) { y = Neg(x) }")
    server = serve(IDENTITY, other, "--queue-bytes", "4MiB")
    with server.paused():
        backlog = server.fill_queue("identity_fp32", [vector(MIB - 1024)] * 4)
        server.infer("identity_fp32", vector(MIB // 2)).error(503, "--queue-bytes")
        another = server.begin_infer("other", {"x": fp32(np.ones(MIB // 8))}, binary=True)
        wait_for(lambda: charged(server, "queue-bytes") > 4 * MIB, "the other's request")

    assert [call.finish().status for call in [*backlog, another]] == [200] * 5


def test_a_photo_takes_its_place_in_the_queue_before_it_is_decoded(serve, tmp_path):
    server = serve(write_mask_model(tmp_path / "slow"), "--queue-limit", 2, "--image-memory", 1)
    photo = encoded(Image.new("RGB", (1500, 1500)))
    with server.paused():
        calls = [begin_photo(server, "slow", photo)]
        wait_for(lambda: server.metrics().total("inferd_arena_bytes") > 0, "the first")
        server.wait_for_queue("slow", 0)
        calls += [begin_photo(server, "slow", photo) for _ in range(2)]
        server.wait_for_queue("slow", 2)

        # Had it been looked at, it would have been refused for what it is.
        begin_photo(server, "slow", Request(b"\xff\xd8 no photo")).finish().error(503, "queue")
        assert server.metrics().total("inferd_arena_bytes", arena="inputs") == MASK_INPUT
    assert [call.finish().status for call in calls] == [200] * 3


# Each row is answered with four million copies of it.
FAT_ROWS = """(float[n,1] x) => (float[n,4194304] y) <int64[2] copies = {1, 4194304}> {
    y = Tile(x, copies)
}"""


def test_a_batch_does_not_make_more_than_can_be_charged(serve, tmp_path):
    model = write_folder(tmp_path / "swelling", FAT_ROWS, {"batching": "on", "instances": 1})
    server = serve(model, "--queue-bytes", "32MiB")
    with ExitStack() as peers:
        with server.paused():
            request = inference({"x": fp32([[1]])}, binary=True)
            crowd = [ask_without_reading(server, peers, request) for _ in range(20)]
            server.catch_up()
        wait_for(lambda: select.select(crowd, [], [], 0)[0], "the first answer")

        assert server.metrics().total("inferd_arena_bytes", arena="outputs") <= 96 * MIB


def test_an_unread_reply_does_not_keep_its_whole_batch(serve, tmp_path):
    graph = FAT_ROWS.replace("4194304", str(2 * MIB))
    model = write_folder(tmp_path / "swelling", graph, {"batching": "on", "instances": 1})
    server = serve(model, "--queue-bytes", "128MiB", "--max-batch", 4, "--max-body", "1MiB")
    request = inference({"x": fp32([[1]])}, binary=True)
    with ExitStack() as peers:
        for _ in range(6):
            with server.paused():
                calls = [server.begin_infer("swelling", request)]
                server.catch_up()
                ask_without_reading(server, peers, request)
                calls += [server.begin_infer("swelling", request) for _ in range(3)]
                server.wait_for_queue("swelling", 4)
            assert {call.finish().output().sum() for call in calls} == {2 * MIB}

        wait_for(
            lambda: server.metrics().total("inferd_arena_bytes", arena="outputs") <= 64 * MIB,
            "all but the first batches to be freed",
        )


@pytest.mark.parametrize("sizes", [[2 * MIB] * 6, [16 * MIB]], ids=["many", "one too large"])
def test_unread_replies_of_one_model_leave_room_for_another(serve, swelling, sizes):
    server = serve(swelling, IDENTITY, "--queue-bytes", "32MiB")
    with ExitStack() as peers:
        for size in sizes:
            ask_without_reading(server, peers, inference({"count": int64([size])}, binary=True))
        wait_for(lambda: charged(server, "queue-bytes") >= 24 * MIB, "the replies")

        for _ in range(3):
            assert server.infer("identity_fp32", vector(MIB)).status == 200
        assert server.metrics().total("inferd_request_errors_total") == 0  # nothing timed out
