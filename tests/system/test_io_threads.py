"""Connections on several threads. INFERD_IO_THREADS=3 has every other test use them too."""

import re
import signal
import socket
import ssl
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from harness.client import model_path
from harness.load import under_load
from harness.models import VECTOR
from harness.places import INFERD, MODELS
from harness.process import Serve, Server, run, serving
from harness.protocol import inference
from harness.waiting import wait_for
from harness.wire import LIVE, ask, dial, head, make_certificate, read_reply, read_to_end

MODEL = MODELS / "identity_fp32"
INFER = model_path("identity_fp32", "infer")
THREADS = 3
SEVERAL = "--io-threads", THREADS


@pytest.fixture(scope="module", params=[1, THREADS])
def threaded(request: pytest.FixtureRequest) -> Iterator[Server]:
    with serving(MODEL, "--io-threads", request.param, "--access-log") as server:
        yield server


def sleeps_by_thread(server: Server) -> dict[str, int]:
    statuses = {
        t.name: (t / "status").read_text() for t in Path(f"/proc/{server.pid}/task").iterdir()
    }
    return {
        name: int(re.findall(r"\nvoluntary_ctxt_switches:\s*(\d+)", status)[0])
        for name, status in statuses.items()
        if status.startswith("Name:\tinferd-io\n")
    }


def holds_nothing(server: Server) -> bool:
    return server.metrics().values("inferd_arena_bytes") == [0, 0]


def posted(count: int, *, chunked: bool = False) -> bytes:
    request = inference({"input0": np.arange(count, dtype=np.float32)}, binary=True)
    headers = [f"{name}: {value}" for name, value in request.headers.items()]
    if not chunked:
        return head("POST", INFER, f"Content-Length: {len(request.body)}", *headers) + request.body
    pieces = [request.body[at : at + 5000] for at in range(0, len(request.body), 5000)]
    body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])
    return head("POST", INFER, "Transfer-Encoding: chunked", *headers) + body


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
def test_every_thread_serves_and_no_answer_goes_astray(
    serve: Serve, tmp_path: Path, secure: bool
) -> None:
    server = serve(MODEL, *SEVERAL, *(make_certificate(tmp_path) if secure else []))
    before = sleeps_by_thread(server)
    connections = [server.connect() for _ in range(2 * THREADS)]
    for connection in connections:
        connection.connect()

    def be_a_client(number: int) -> None:
        with closing(connections[number]) as connection:
            # Gathered, parsed on an I/O thread, parsed in the pool, and fed as it comes.
            for count in [3, 2000, 5000, 50_000]:
                values = np.arange(count, dtype=np.float32) + number
                for binary in (False, True):
                    connection.begin("POST", INFER, inference({"input0": values}, binary))
                    np.testing.assert_array_equal(connection.reply().output(), values)

    with ThreadPoolExecutor(len(connections)) as pool:
        list(pool.map(be_a_client, range(len(connections))))

    assert len(before) == THREADS
    wait_for(lambda: all(n > before[t] for t, n in sleeps_by_thread(server).items()), "all to work")
    assert server.stats("identity_fp32")["inference_stats"]["success"]["count"] == 6 * 8
    wait_for(lambda: holds_nothing(server), "empty arenas")


@pytest.mark.parametrize("chunked", [False, True], ids=["declared", "chunked"])
@pytest.mark.parametrize("count", [3, 4000, 8000, 20_000])
def test_a_body_with_a_fin_behind_it_is_answered(
    threaded: Server, count: int, chunked: bool
) -> None:
    """The largest has to wait for the main thread, and the others lie whole in one read."""
    with dial(threaded) as peer:
        peer.sendall(posted(count, chunked=chunked))
        peer.shutdown(socket.SHUT_WR)
        said = read_to_end(peer).removeprefix(b"HTTP/1.1 100 Continue\r\n\r\n")

    assert said.startswith(b"HTTP/1.1 200 OK")
    assert said.endswith(np.arange(count, dtype=np.float32).tobytes())


def test_uploads_that_are_given_up_are_logged_and_leave_nothing(threaded: Server) -> None:
    request = posted(100_000)
    with ExitStack() as stack:
        for sent in [300, 20_000, 200_000, len(request) - 1]:
            stack.enter_context(dial(threaded)).sendall(request[:sent])

    wait_for(lambda: threaded.log.count("status=499") == 4, "each to be cancelled")
    assert threaded.metrics().total("inferd_http_responses_total", code="499") == 4
    wait_for(lambda: holds_nothing(threaded), "empty arenas")


def test_the_limit_on_connections_is_for_all_threads_together(serve: Serve) -> None:
    server = serve(MODEL, *SEVERAL, "--max-connections", 4)
    with ExitStack() as stack:

        def is_admitted() -> bool:
            return ask(stack.enter_context(dial(server)), head("GET", "/v2")).status == 200

        for _ in range(4):
            wait_for(is_admitted, "earlier connections to be counted out")
        server.infer("identity_fp32", VECTOR).error(503, "4 connections")

        silent = [stack.enter_context(dial(server)) for _ in range(100)]
        assert server.is_ready()
        read_reply(silent[0]).error(503, "--max-connections")

    wait_for(lambda: server.infer("identity_fp32", VECTOR).status == 200, "room")


def test_a_new_certificate_reaches_every_thread(serve: Serve, tmp_path: Path) -> None:
    server = serve(MODEL, *SEVERAL, *make_certificate(tmp_path))
    with ExitStack() as stack:
        old = [stack.enter_context(dial(server)) for _ in range(THREADS)]
        make_certificate(tmp_path)
        server.send_signal(signal.SIGHUP)
        server.wait_for_log("read the TLS certificate")
        new = [stack.enter_context(dial(server)) for _ in range(THREADS)]

        wanted = ssl.PEM_cert_to_DER_cert((tmp_path / "cert.pem").read_text())
        for peer in old + new:
            assert isinstance(peer, ssl.SSLSocket)
            assert (peer.getpeercert(binary_form=True) == wanted) == (peer in new)
            assert ask(peer, head("GET", LIVE)).status == 200


def test_a_drain_under_load_answers_all_that_it_took(serve: Serve) -> None:
    server = serve(MODELS / "identity_matrix", *SEVERAL, "--access-log")

    with under_load(server) as load:
        assert server.stop() == 0

    assert not load.refused
    assert len(load.answered) == server.log.count("/infer status=200")


def test_what_outlasts_the_drain_is_refused_on_every_thread(serve: Serve) -> None:
    server = serve(MODEL, *SEVERAL, "--drain-timeout", "50ms")
    with ExitStack() as stack:
        peers = [stack.enter_context(dial(server)) for _ in range(THREADS)]
        for peer in peers:
            peer.sendall(head("POST", INFER, "Content-Length: 100000", "Expect: 100-continue"))
            assert peer.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"

        server.send_signal(signal.SIGTERM)

        for peer in peers:
            read_reply(peer).error(503, "shutting down")
    assert server.wait() == 0


def test_too_many_threads_for_the_descriptors_end_it_with_the_cause() -> None:
    command = INFERD, "serve", MODEL, "--port", 0, "--io-threads", 64

    result = run("-c", 'ulimit -n 64 && exec "$@"', "sh", *command, inferd=Path("/bin/sh"))

    assert result.returncode == 1
    assert "--io-threads" in result.stderr and "ulimit -n" in result.stderr
