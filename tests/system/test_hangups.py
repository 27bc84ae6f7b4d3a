"""Clients that close one side of their connection or both, and how slow readers are told apart."""

import os
import socket
import time
from collections.abc import Iterator

import numpy as np
import psutil
import pytest

from harness.models import VECTOR
from harness.places import MODELS, STAND_INS
from harness.process import SANITIZER_OPTIONS, Serve, Server, serving
from harness.protocol import inference
from harness.waiting import wait_for
from harness.wire import LIVE, dial, head, make_certificate, read_reply, read_to_end

MODEL = MODELS / "identity_fp32"
BODY = inference(VECTOR).body
INFERENCE = head("POST", "/v2/models/identity_fp32/infer", f"Content-Length: {len(BODY)}") + BODY
NO_TIMEOUTS = ("--timeout", "1h", "--client-timeout", "1h", "--idle-timeout", "1h")


@pytest.fixture(scope="module", params=["http", "https"])
def patient(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Server]:
    tls = make_certificate(tmp_path_factory.mktemp("tls")) if request.param == "https" else []
    with serving(MODEL, *NO_TIMEOUTS, *tls) as server:
        yield server


def half_close(peer: socket.socket) -> None:
    """SSLSocket.shutdown() would also stop decrypting."""
    with socket.socket(fileno=os.dup(peer.fileno())) as bare:
        bare.shutdown(socket.SHUT_WR)


def cancelled(server: Server) -> float:
    return server.metrics().total("inferd_http_responses_total", code="499")


@pytest.mark.parametrize("version", [b"HTTP/1.1", b"HTTP/1.0"])
def test_a_client_that_half_closes_gets_its_answer(patient: Server, version: bytes) -> None:
    with dial(patient) as peer:
        with patient.paused():
            peer.sendall(INFERENCE.replace(b"HTTP/1.1", version))
            half_close(peer)
            time.sleep(0.8)
        said = read_to_end(peer)

    if version == b"HTTP/1.1":
        said = said.removeprefix(b"HTTP/1.1 100 Continue\r\n\r\n")
    assert said.startswith(b"HTTP/1.1 200 OK") and b"[1.5,-2" in said


@pytest.mark.parametrize("stay", [0, 0.1, 0.8])
@pytest.mark.parametrize("half_first", [False, True])
def test_a_client_that_closes_is_cancelled(patient: Server, stay: float, half_first: bool) -> None:
    before = cancelled(patient)
    with patient.paused():
        with dial(patient) as peer:
            peer.sendall(INFERENCE)
            if half_first:
                half_close(peer)
            time.sleep(stay)
        wait_for(lambda: cancelled(patient) == before + 1, "the request to be cancelled")


@pytest.mark.parametrize("sent", [4, 60, len(INFERENCE) - 1, len(INFERENCE)])
def test_a_fin_that_comes_with_the_last_bytes_is_not_missed(patient: Server, sent: int) -> None:
    front = psutil.Process(patient.pid)
    with dial(patient) as peer:
        peer.sendall(head("GET", LIVE))
        assert read_reply(peer).status == 200
        front.suspend()
        try:
            wait_for(lambda: front.status() == psutil.STATUS_STOPPED, "a pause")
            peer.sendall(INFERENCE[:sent])
            half_close(peer)
        finally:
            front.resume()

        assert (b"200 OK" in read_to_end(peer)) == (sent == len(INFERENCE))


def test_a_steady_reader_is_served_where_the_kernel_counts_nothing(serve: Serve) -> None:
    library = STAND_INS / "preload/libuncounted_tcp.so"
    env = {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
    }
    server = serve(MODEL, "--client-timeout", "500ms", env=env)
    values = np.ones(6_000_000, "f4")

    call = server.begin_infer("identity_fp32", {"input0": values}, binary=True)
    response, size = call.getresponse(), 0
    while piece := response.read(500_000):
        size += len(piece)
        time.sleep(0.04)
    call.close()

    assert size == int(response.headers["Content-Length"]) > values.nbytes
