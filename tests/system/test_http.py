"""HTTP itself: connections, framing, compression, routing and the limit on bodies."""

import gzip
import socket
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np
import pytest

from harness.client import HOST
from harness.models import VECTOR
from harness.places import MODELS
from harness.process import Server, serving
from harness.protocol import Reply, Request, fp32, inference
from harness.waiting import PATIENCE
from harness.wire import head

INFER = "/v2/models/identity_fp32/infer"
GOOD = inference(VECTOR)
MAX_BODY = 10_000
COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {"gzip": gzip.compress, "deflate": zlib.compress}

each_encoding = pytest.mark.parametrize("encoding", COMPRESSORS)


@pytest.fixture(scope="module")
def strict() -> Iterator[Server]:
    with serving(MODELS / "identity_fp32", "--max-body", MAX_BODY) as server:
        yield server


def compressed(request: Request, encoding: str) -> Request:
    body = COMPRESSORS[encoding](request.body)
    return Request(body, request.headers | {"Content-Encoding": encoding})


def padded(size: int) -> Request:
    return Request(GOOD.body.ljust(size))


def post_in_chunks(server: Server, request: Request, size: int) -> Reply:
    chunks = (request.body[at : at + size] for at in range(0, len(request.body), size))
    connection = server.connect()
    connection.request("POST", INFER, chunks, request.headers)
    return connection.finish()


def dial(server: Server) -> socket.socket:
    return socket.create_connection((HOST, server.port), PATIENCE)


def head_of_post(length: int, *headers: str) -> bytes:
    return head("POST", INFER, f"Content-Length: {length}", *headers)


def test_one_connection_outlives_successes_and_errors(server: Server) -> None:
    calls = [
        ("GET", "/v2", Request(), 200),
        ("POST", INFER, GOOD, 200),
        ("POST", INFER, Request(b"{"), 400),
        ("POST", "/v2/models/absent/infer", GOOD, 404),
        ("GET", INFER, Request(), 405),
        ("HEAD", "/v2", Request(), 200),
        ("POST", INFER, GOOD, 200),
    ]
    with closing(server.connect()) as connection:
        connection.connect()
        first = connection.sock
        for method, path, request, status in calls:
            connection.begin(method, path, request)
            assert connection.reply().status == status
            assert connection.sock is first


def test_pipelined_requests_are_all_answered(server: Server) -> None:
    size = len(GOOD.body)
    with dial(server) as peer, peer.makefile("rb") as replies:
        peer.sendall(head_of_post(size) + GOOD.body + head_of_post(size, "Connection: close"))
        peer.sendall(GOOD.body)
        assert replies.read().count(b"HTTP/1.1 200 OK") == 2


@pytest.mark.parametrize("binary", [False, True], ids=["json", "binary"])
@pytest.mark.parametrize(("count", "chunk"), [(3, 1), (100_000, 4099)], ids=["small", "large"])
def test_chunked_body(server: Server, binary: bool, count: int, chunk: int) -> None:
    values = np.arange(count, dtype=np.float32)
    reply = post_in_chunks(server, inference({"input0": values}, binary), chunk)
    np.testing.assert_array_equal(reply.output(), values)


def test_expect_is_answered_before_the_body_is_sent(server: Server) -> None:
    with dial(server) as peer, peer.makefile("rb") as replies:
        peer.sendall(head_of_post(len(GOOD.body), "Expect: 100-continue"))
        assert replies.readline() + replies.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
        peer.sendall(GOOD.body)
        assert replies.readline() == b"HTTP/1.1 200 OK\r\n"


def test_unfinished_requests_hold_up_nobody(server: Server) -> None:
    with dial(server) as silent, dial(server) as stalled:
        silent.sendall(b"POST /v2")
        stalled.sendall(head_of_post(1_000_000) + GOOD.body[:20])
        assert server.post(INFER, GOOD).status == 200
    assert server.post(INFER, GOOD).status == 200


def test_head_is_get_without_the_body(server: Server) -> None:
    reply = server.send("HEAD", "/v2").finish()
    assert reply.status == 200
    assert int(reply.headers["Content-Length"]) == len(server.get("/v2").body)


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain"])
def test_content_type_and_unknown_query_are_ignored(server: Server, content_type: str) -> None:
    reply = server.post(f"{INFER}?trace=1", Request(GOOD.body, {"Content-Type": content_type}))
    assert reply.output().tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("path", "mention"),
    [
        ("/v3", "/v3"),
        ("/v2/models/digits/nonsense", "nonsense"),
        ("/v2/models/digts", "'digits'"),
        ("/v2/models/digits/versions/2", "version"),
        ("/v2/models/digits%00x", ""),
        ("/v2/models/%ff", ""),
    ],
)
def test_unknown_route_model_or_version_is_404(server: Server, path: str, mention: str) -> None:
    server.get(path).error(404, mention)


@pytest.mark.parametrize(
    ("method", "path", "allowed"), [("GET", INFER, "POST"), ("DELETE", "/v2/models/digits", "GET")]
)
def test_wrong_method_is_405(server: Server, method: str, path: str, allowed: str) -> None:
    reply = server.send(method, path).finish()
    reply.error(405, allowed)
    assert allowed in reply.headers["Allow"]


@each_encoding
@pytest.mark.parametrize("binary", [False, True], ids=["json", "binary"])
@pytest.mark.parametrize("count", [3, 500_000])
def test_compressed_body(server: Server, encoding: str, binary: bool, count: int) -> None:
    values = np.resize(fp32([1, 2, 3]), count)
    reply = server.post(INFER, compressed(inference({"input0": values}, binary), encoding))
    np.testing.assert_array_equal(reply.output(), values)


@each_encoding
@pytest.mark.parametrize(
    "damage",
    [lambda body: body[:-10], lambda body: body[:-5] + b"wrong", lambda body: GOOD.body],
    ids=["truncated", "wrong checksum", "not compressed"],
)
def test_corrupt_body_is_400(
    server: Server, encoding: str, damage: Callable[[bytes], bytes]
) -> None:
    request = compressed(GOOD, encoding)
    server.post(INFER, Request(damage(request.body), request.headers)).error(400, encoding)


def test_unknown_encoding_is_415(server: Server) -> None:
    server.post(INFER, Request(GOOD.body, {"Content-Encoding": "zstd"})).error(415, "zstd")


def test_body_may_reach_the_limit(strict: Server) -> None:
    request = padded(MAX_BODY)
    assert strict.post(INFER, request).status == 200
    assert strict.post(INFER, compressed(request, "gzip")).status == 200
    assert post_in_chunks(strict, request, 1000).status == 200


@pytest.mark.parametrize("size", [MAX_BODY + 1, 5_000_000])
def test_larger_body_is_413_even_for_a_client_that_sends_it_all(strict: Server, size: int) -> None:
    strict.post(INFER, padded(size)).error(413, str(MAX_BODY))
    post_in_chunks(strict, padded(size), 4096).error(413, str(MAX_BODY))


def test_larger_body_is_refused_unsent_when_the_client_asks_first(strict: Server) -> None:
    with dial(strict) as peer, peer.makefile("rb") as replies:
        peer.sendall(head_of_post(MAX_BODY + 1, "Expect: 100-continue"))
        assert replies.readline().startswith(b"HTTP/1.1 413 ")


@each_encoding
@pytest.mark.parametrize("size", [MAX_BODY + 1, 5_000_000])
def test_limit_holds_after_decompression(strict: Server, encoding: str, size: int) -> None:
    request = compressed(padded(size), encoding)
    assert len(request.body) < MAX_BODY
    strict.post(INFER, request).error(413, str(MAX_BODY))
