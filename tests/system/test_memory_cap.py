"""Each limit is exceeded by far more than the server has memory for, and it only refuses."""

import gzip
import socket
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from PIL import Image

from harness.models import VECTOR
from harness.pictures import send_photo
from harness.places import IMAGES, MODELS, is_sanitized
from harness.process import Server, serving
from harness.protocol import Request, framed, inference, int64
from harness.waiting import wait_for
from harness.wire import dial, head, read_reply

pytestmark = pytest.mark.skipif(is_sanitized(), reason="a sanitizer maps terabytes")

MIB = 1 << 20
# On each process's private memory, of which its threads' stacks take about half.
CAP = 128 * MIB
INFER = "/v2/models/identity_fp32/infer"
LIMITS = {
    "--max-body": "4MiB",
    "--max-output": "4MiB",
    "--queue-bytes": "16MiB",
    "--queue-limit": 20,
    "--max-connections": 100,
}


@pytest.fixture(scope="module")
def capped_server() -> Iterator[Server]:
    models = [MODELS / name for name in ("identity_fp32", "allocate", "luma_nchw")]
    options = [word for option in LIMITS.items() for word in option]
    with serving(*models, *options, "--threads", 2, ulimit=f"-d {CAP // 1024}") as server:
        yield server


@pytest.fixture
def capped(capped_server: Server) -> Iterator[Server]:
    """It must be as good as new after each test."""
    yield capped_server
    wait_for(lambda: capped_server.infer("identity_fp32", VECTOR).status == 200, "an answer")
    wait_for(lambda: capped_server.metrics().total("inferd_arena_bytes") == 0, "empty arenas")
    assert capped_server.restarts() == 0


def flood(peer: socket.socket, start: bytes, piece: bytes) -> int:
    """Sends twice the cap, unless the server hangs up first. Returns the status."""
    with suppress(ConnectionError):
        peer.sendall(start)
        for _ in range(2 * CAP // len(piece)):
            peer.sendall(piece)
    return read_reply(peer).status


CHUNK = b"100000\r\n" + bytes(MIB) + b"\r\n"
FLOODS = {
    "body": (head("POST", INFER, f"Content-Length: {2 * CAP}"), bytes(MIB), 413),
    "chunks": (head("POST", INFER, "Transfer-Encoding: chunked"), CHUNK, 413),
    "no model": (head("POST", "/v2/repository/index", "Transfer-Encoding: chunked"), CHUNK, 413),
    "url": (b"GET /", b"a" * MIB, 414),
    "header": (b"GET /v2 HTTP/1.1\r\nBig: ", b"a" * MIB, 431),
    "headers": (b"GET /v2 HTTP/1.1\r\n", b"A: b\r\n" * 100_000, 431),
}


@pytest.mark.parametrize("kind", FLOODS)
def test_an_endless_request(capped: Server, kind: str) -> None:
    start, piece, status = FLOODS[kind]
    with dial(capped) as peer:
        assert flood(peer, start, piece) == status


def test_a_body_that_swells(capped: Server) -> None:
    bomb = gzip.compress(bytes(8 * MIB)) * (2 * CAP // (8 * MIB))
    capped.post(INFER, Request(bomb, {"Content-Encoding": "gzip"})).error(413, "decompressed")


def test_json_that_nests_or_promises_too_much(capped: Server) -> None:
    capped.post(INFER, Request(b'{"note":' + b"[" * 4_000_000)).error(400, "nested")
    vast = {"name": "input0", "datatype": "FP32", "shape": [10**10], "data": [1]}
    capped.post(INFER, framed({"inputs": [vast]})).error(400)


def test_pixels(capped: Server) -> None:
    send_photo(capped, "luma_nchw", "mask", IMAGES / "60000x60000.png").error(413, "--max-pixels")


def test_a_photo_within_the_limit_but_not_the_cap(capped: Server) -> None:
    photo = Image.new("1", (8000, 8000))
    send_photo(capped, "luma_nchw", "cutout", photo).error(503, "memory")


def test_outputs(capped: Server) -> None:
    capped.infer("allocate", {"dims": int64([2, MIB])}).error(413, "--max-output")
    capped.infer("allocate", {"dims": int64([CAP, 1])}).error(400)


@pytest.mark.parametrize(("floats", "limit"), [(1, "--queue-limit"), (900_000, "--queue-bytes")])
def test_waiting_requests(capped: Server, floats: int, limit: str) -> None:
    request = inference({"input0": np.ones(floats, np.float32)}, binary=True)
    with capped.paused():
        calls = [capped.begin_infer("identity_fp32", request) for _ in range(80)]
        calls.pop().finish().error(503, limit)

    assert {call.finish().status for call in calls} == {200, 503}


def test_connections(capped: Server) -> None:
    """Each would hold 128 KiB."""
    with ExitStack() as peers:
        for _ in range(900):
            peers.enter_context(dial(capped)).sendall(head("GET", "/v2"))
        capped.get("/v2").error(503, "--max-connections")
