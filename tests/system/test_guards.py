"""Oversized, ambiguous and slow requests get a refusal that arrives, with and without TLS."""

import gzip
import select
import socket
from collections.abc import Iterator

import numpy as np
import pytest

from harness.models import VECTOR
from harness.places import MODELS
from harness.process import Serve, Server, serving
from harness.protocol import Reply, Request, inference
from harness.waiting import PATIENCE, wait_for
from harness.wire import LIVE, ask, dial, head, make_certificate, read_reply, read_to_end

MODEL = MODELS / "identity_fp32"
INFER = "/v2/models/identity_fp32/infer"
MAX_BODY = 20_000_000


@pytest.fixture(scope="module", params=["http", "https"])
def guarded(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Server]:
    tls = make_certificate(tmp_path_factory.mktemp("tls")) if request.param == "https" else []
    options = ("--max-body", MAX_BODY, "--client-timeout", "500ms", "--access-log")
    with serving(MODEL, *options, *tls) as server:
        yield server


def trickle(peer: socket.socket, drop: bytes) -> Reply:
    """Never pauses for as long as the server's timeout."""
    for _ in range(10 * PATIENCE):
        if select.select([peer], [], [], 0.1)[0]:
            break
        peer.sendall(drop)
    return read_reply(peer)


def test_a_large_body_is_413_for_a_client_that_sends_it_all(guarded: Server) -> None:
    guarded.post(INFER, Request(bytes(MAX_BODY + 1))).error(413, str(MAX_BODY))


def test_a_route_that_runs_no_model_takes_little(server: Server) -> None:
    index, body = "/v2/repository/index", b"{}".ljust(256 * 1024)
    assert server.post(index, Request(body)).status == 200
    server.post(index, Request(body + b" ")).error(413, "262144")
    packed = Request(gzip.compress(body + b" "), {"Content-Encoding": "gzip"})
    server.post(index, packed).error(413, "decompressed", "262144")


@pytest.mark.parametrize(("field", "limit"), [(b'"note":', "64"), (b'"data":', "16")])
def test_deep_json_is_400(server: Server, field: bytes, limit: str) -> None:
    deep = b"[" * 100_000 + b"]" * 100_000
    body = b'{"inputs":[{"name":"input0","datatype":"FP32","shape":[1],' + field + deep + b"}]}"
    server.post(INFER, Request(body)).error(400, "nested", limit)


def test_url_and_headers_have_limits(guarded: Server) -> None:
    def get(path: str, *headers: str) -> Reply:
        with dial(guarded) as peer:
            return ask(peer, head("GET", path, *headers))

    longest = "/v2?".ljust(8192, "a")
    assert get(longest, "Big: " + "a" * 30_000, *["A: b"] * 98).status == 200
    get(longest + "a").error(414, "8192")
    get("/v2", "Big: " + "a" * 32_768).error(431, "32768")
    get("/v2", *["A: b"] * 100).error(431, "100 headers")


@pytest.mark.parametrize(
    "headers",
    [
        ["Content-Length: 0", "Content-Length: 5"],
        ["Content-Length: 5", "content-length: 0"],
        ["Content-Length: 5", "Content-Length: five"],
        ["Content-Length: 5, 5"],
        ["Content-Length: -5"],
        ["Content-Length: +5"],
        ["Content-Length:"],
        ["Content-Length : 5"],
        ["Content-Length: 5", " 5"],
        ["Content-Length:", " 5"],
        ["Transfer-Encoding:", " chunked"],
        ["Content-Length: 5", "Transfer-Encoding: chunked"],
        ["Transfer-Encoding: chunked", "Transfer-Encoding: chunked"],
        ["Transfer-Encoding: gzip, chunked"],
    ],
    ids=str,
)
def test_a_doubtful_length_is_refused_and_nothing_after_it_is_served(
    guarded: Server, headers: list[str]
) -> None:
    with dial(guarded) as peer:
        peer.sendall(head("GET", LIVE, *headers) + b"0\r\n\r\n" + head("GET", LIVE))
        said = read_to_end(peer)
    # libmicrohttpd 1.0 refuses an unknown coding itself, with 501.
    assert said.startswith((b"HTTP/1.1 400 ", b"HTTP/1.1 501 "))
    assert b"200 OK" not in said


@pytest.mark.parametrize(
    "name", ["..", "..%2Fgather", "%2E%2E%2Fmodels%2Fgather", "..%5Cgather", "%2Fetc%2Fpasswd"]
)
def test_a_model_name_is_never_a_path(guarded: Server, name: str) -> None:
    guarded.get(f"/v2/models/{name}").error(404)
    guarded.get(f"/v2/models/identity_fp32/versions/{name}").error(404)


def test_trickled_headers_are_408(guarded: Server) -> None:
    with dial(guarded) as peer:
        assert ask(peer, head("GET", LIVE)).status == 200
        peer.sendall(b"GET /v2 HTTP/1.1\r\nSlow: ")
        trickle(peer, b"a").error(408, "headers", "--client-timeout")
        assert read_to_end(peer) == b""


def test_a_trickled_body_is_408(guarded: Server) -> None:
    with dial(guarded) as peer:
        assert ask(peer, head("GET", LIVE)).status == 200
        peer.sendall(head("POST", INFER, "Content-Length: 100000"))
        trickle(peer, b" ").error(408, "body", "--client-timeout")
    assert guarded.metrics().total("inferd_request_errors_total", reason="too_slow") == 1


def test_a_slow_but_steady_body_is_served(guarded: Server) -> None:
    body = inference(VECTOR).body
    with dial(guarded) as peer:
        assert ask(peer, head("GET", LIVE)).status == 200
        peer.sendall(head("POST", INFER, f"Content-Length: {len(body) + 8 * 2000}") + body)
        assert trickle(peer, b" " * 2000).status == 200


def test_a_reply_that_is_not_read_is_dropped(guarded: Server) -> None:
    call = guarded.begin_infer("identity_fp32", {"input0": np.ones(4_500_000, "f4")}, binary=True)

    guarded.wait_for_log("cut_short=true")

    call.close()
    wait_for(lambda: guarded.metrics().total("inferd_arena_bytes") == 0, "empty arenas")


def test_a_deadline_is_answered_while_the_body_is_still_awaited(serve: Serve) -> None:
    server = serve(MODEL, "--timeout", "300ms", "--client-timeout", "1h")
    with dial(server) as peer:
        ask(peer, head("POST", INFER, "Content-Length: 100") + b"{").error(504, "--timeout")


def test_idle_connections_are_closed(serve: Serve) -> None:
    server = serve(MODEL, "--idle-timeout", "500ms")
    with dial(server) as used, dial(server) as silent, dial(server) as stammering:
        assert ask(used, head("GET", LIVE)).status == 200
        stammering.sendall(b"GE")
        with server.paused():
            waiting = server.begin_infer("identity_fp32", VECTOR)
            with dial(server) as later:
                assert [read_to_end(p) for p in (used, silent, stammering, later)] == [b""] * 4
        assert waiting.finish().status == 200
