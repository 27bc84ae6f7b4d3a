"""Requests that few clients send, but that HTTP allows or that must at least be answered."""

import gzip
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import pytest

from harness.models import VECTOR
from harness.places import MODELS
from harness.process import Server, serving
from harness.protocol import Reply, inference
from harness.wire import LIVE, ask, dial, head, make_certificate, read_reply, read_to_end

INFER = "/v2/models/identity_fp32/infer"
BODY = inference(VECTOR).body


@pytest.fixture(scope="module", params=["http", "https"])
def front(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Server]:
    tls = make_certificate(tmp_path_factory.mktemp("tls")) if request.param == "https" else []
    with serving(MODELS / "identity_fp32", *tls) as server:
        yield server


def post(server: Server, target: str, *headers: str, body: bytes = BODY) -> Reply:
    with dial(server) as peer:
        return ask(peer, head("POST", target, f"Content-Length: {len(body)}", *headers) + body)


@pytest.mark.parametrize("lines", [1, 2048, 4096, 30_000])
def test_blank_lines_before_a_request_are_skipped(front: Server, lines: int) -> None:
    with ExitStack() as stack:
        peers = [stack.enter_context(dial(front)) for _ in range(100)]
        for peer in peers:
            assert ask(peer, b"\r\n" * lines + head("GET", LIVE)).status == 200
        time.sleep(0.3)  # whatever is done to idle connections
        assert {ask(peer, head("GET", LIVE)).status for peer in peers} == {200}


@pytest.mark.parametrize("start", ["http://example.com", "HTTPS://[::1]:8000"])
def test_a_whole_url_is_routed_by_its_path(front: Server, start: str) -> None:
    assert post(front, f"{start}{INFER}?a=b").output().tolist() == [1.5, -2]
    with dial(front) as peer:
        assert "html" in ask(peer, head("GET", start)).headers["Content-Type"]
        assert "html" in ask(peer, head("GET", f"{start}?a=/v2")).headers["Content-Type"]


@pytest.mark.parametrize("start", ["http://", "http://user@example.com"])
def test_a_whole_url_needs_a_plain_host(front: Server, start: str) -> None:
    post(front, start + INFER).error(400, "host")


@pytest.mark.parametrize("count", [513, 1100, 2500, 20_000])
def test_too_many_parameters_are_414(front: Server, count: int) -> None:
    assert post(front, f"{INFER}?" + "&".join("a" * 512)).status == 200
    post(front, f"{INFER}?" + "&".join("a" * count)).error(414, "512 parameters")


@pytest.mark.parametrize(
    "request_head",
    [
        b"\r\n" * 70_000 + head("GET", LIVE),
        *(b"\r\n" * n + head("GET", f"{LIVE}?" + "&" * 500) for n in (40_000, 50_000, 60_000)),
        head("GET", LIVE, *["a:"] * 5000),
        head("GET", LIVE, "Cookie: " + "a;" * 5000),
    ],
    ids=["blank lines", "40,000 and a query", "50,000", "60,000", "headers", "cookies"],
)
def test_what_overflows_the_parser_ends_at_once(front: Server, request_head: bytes) -> None:
    with dial(front) as peer, suppress(ConnectionError):
        peer.settimeout(10)
        peer.sendall(request_head + head("GET", LIVE, "Connection: close"))
        reply = read_to_end(peer)
        # The library hangs up if more arrives after the overflow. Over TLS that reads as no bytes.
        assert reply == b"" or reply.startswith((b"HTTP/1.1 200", b"HTTP/1.1 4"))
    assert front.is_ready()


@pytest.mark.parametrize("blanks", [" ", "\t", " \t "])
def test_blanks_after_a_value_are_ignored(front: Server, blanks: str) -> None:
    headers = [f"Content-Encoding:    gzip{blanks}", f"X-Request-Id: mine{blanks}"]

    reply = post(front, INFER, *headers, body=gzip.compress(BODY))

    assert reply.output().tolist() == [1.5, -2]
    assert reply.headers["X-Request-Id"] == "mine"
    assert post(front, INFER, f"Content-Length: {len(BODY)}{blanks}").status == 200


def test_expect_with_a_blank_is_answered_once(front: Server) -> None:
    with dial(front) as peer, peer.makefile("rb") as replies:
        peer.sendall(head("POST", INFER, f"Content-Length: {len(BODY)}", "Expect: 100-continue "))
        assert replies.readline() + replies.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
        peer.sendall(BODY)
        assert replies.readline() == b"HTTP/1.1 200 OK\r\n"


def test_chunked_with_a_blank_is_never_read_as_another_length(front: Server) -> None:
    chunks = b"%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY)
    with dial(front) as peer:
        peer.sendall(head("POST", INFER, "Transfer-Encoding: chunked ") + chunks)
        reply = read_reply(peer)
    # libmicrohttpd 1.0 drops the blank itself.
    if reply.status == 200:
        assert reply.output().tolist() == [1.5, -2]
    else:
        reply.error(400, "blank after 'chunked'")
