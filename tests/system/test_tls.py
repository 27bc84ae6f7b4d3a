"""HTTPS. The refusals that must also reach its clients are in test_guards.py."""

import signal
import socket
import ssl
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from harness.client import HOST, trusting
from harness.places import MODELS
from harness.process import Serve, Server, run
from harness.waiting import PATIENCE, wait_for
from harness.wire import LIVE, ask, dial, head, make_certificate, read_to_end

MODEL = MODELS / "identity_fp32"


def bare(server: Server) -> socket.socket:
    return socket.create_connection((HOST, server.port), PATIENCE)


def verified(server: Server, certificate: str) -> ssl.SSLSocket:
    context = ssl.create_default_context(cadata=certificate)
    return context.wrap_socket(bare(server), server_hostname=HOST)


def test_tensors_travel_over_tls(serve: Serve, tmp_path: Path) -> None:
    server = serve(MODEL, *make_certificate(tmp_path))
    values = np.arange(1_000_000, dtype=np.float32)

    reply = server.infer("identity_fp32", {"input0": values}, binary=True)

    assert server.scheme == "https"
    np.testing.assert_array_equal(reply.output(), values)


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_nothing_older_than_tls_1_2_is_spoken(serve: Serve, tmp_path: Path) -> None:
    server = serve(MODEL, *make_certificate(tmp_path))

    def speak(version: ssl.TLSVersion) -> int:
        context = trusting()
        context.set_ciphers("ALL:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = version
        with context.wrap_socket(bare(server)) as peer:
            return ask(peer, head("GET", LIVE)).status

    with pytest.raises((ssl.SSLError, ConnectionError)):
        speak(ssl.TLSVersion.TLSv1_1)
    with bare(server) as peer, suppress(ConnectionResetError):
        peer.sendall(head("GET", LIVE))
        assert b"HTTP" not in read_to_end(peer)
    assert speak(ssl.TLSVersion.TLSv1_2) == speak(ssl.TLSVersion.TLSv1_3) == 200


def test_sighup_renews_the_certificate_unless_it_is_bad(serve: Serve, tmp_path: Path) -> None:
    server = serve(MODEL, *make_certificate(tmp_path))
    cert = tmp_path / "cert.pem"
    first = cert.read_text()

    with verified(server, first) as old:
        make_certificate(tmp_path)
        second = cert.read_text()
        server.send_signal(signal.SIGHUP)
        server.wait_for_log("read the TLS certificate")
        assert ask(old, head("GET", LIVE)).status == 200

    cert.write_text(first)
    server.send_signal(signal.SIGHUP)
    server.wait_for_log("keeping the old TLS certificate")
    with verified(server, second) as new:
        assert ask(new, head("GET", LIVE)).status == 200


def test_a_stalled_handshake_is_awaited_asleep_and_then_cut(serve: Serve, tmp_path: Path) -> None:
    server = serve(MODEL, *make_certificate(tmp_path), "--client-timeout", "500ms")
    front = psutil.Process(server.pid)
    began, spent = time.monotonic(), sum(front.cpu_times()[:2])

    with bare(server) as peer:
        peer.sendall(b"\x16\x03\x01")
        assert b"HTTP" not in read_to_end(peer)

    assert sum(front.cpu_times()[:2]) - spent < (time.monotonic() - began) / 4
    with bare(server) as stalled, dial(server) as idle:
        stalled.sendall(b"\x16\x03\x01")
        assert ask(idle, head("GET", LIVE)).status == 200
        assert server.stop() == 0


def client_hello() -> bytes:
    hello = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        trusting().wrap_bio(ssl.MemoryBIO(), hello).do_handshake()
    return hello.read()


def test_a_crowd_of_stalled_handshakes_is_awaited_asleep_and_leaves_nothing_behind(
    serve: Serve, tmp_path: Path
) -> None:
    server = serve(MODEL, *make_certificate(tmp_path), "--client-timeout", "1h")
    front = psutil.Process(server.pid)
    values = np.arange(5_000_000, dtype=np.float32)
    server.catch_up()
    descriptors = front.num_fds()
    with ExitStack() as stack:
        uploader = stack.enter_context(dial(server))
        uploader.sendall(head("POST", "/v2/models/identity_fp32/infer", "Content-Length: 9"))
        stalled = [stack.enter_context(bare(server)) for _ in range(300)]
        for peer in stalled:
            peer.sendall(client_hello())

        assert all(peer.recv(1) for peer in stalled)
        began, spent = time.monotonic(), sum(front.cpu_times()[:2])
        time.sleep(0.5)
        assert sum(front.cpu_times()[:2]) - spent < (time.monotonic() - began) / 4

        reply = server.infer("identity_fp32", {"input0": values}, binary=True)
        np.testing.assert_array_equal(reply.output(), values)
    wait_for(lambda: front.num_fds() <= descriptors, "their descriptors")


@pytest.mark.parametrize(
    ("cert", "key", "mention"),
    [
        ("cert.pem", None, "both --tls-cert and --tls-key"),
        ("absent.pem", "key.pem", "--tls-cert: cannot open"),
        ("key.pem", "cert.pem", "must hold certificates"),
        ("cert.pem", "cert.pem", "must hold a private key"),
        ("cert.pem", "other.pem", "is not the key of"),
        ("cert.pem", "locked.pem", "passphrase"),
    ],
)
def test_bad_files_stop_the_start(tmp_path: Path, cert: str, key: str | None, mention: str) -> None:
    make_certificate(tmp_path)
    other = (tmp_path / "key.pem").rename(tmp_path / "other.pem")
    (tmp_path / "locked.pem").write_text(other.read_text().replace("PRIVATE", "ENCRYPTED PRIVATE"))
    make_certificate(tmp_path)
    options = ["--tls-cert", tmp_path / cert, *(["--tls-key", tmp_path / key] if key else [])]

    result = run("serve", MODEL, "--port", 0, *options)

    assert result.returncode == 1
    assert mention in result.stderr


def test_a_bad_key_file_beside_a_good_certificate_stops_the_start(tmp_path: Path) -> None:
    options = [*make_certificate(tmp_path), "--api-key-file", tmp_path / "absent"]

    result = run("serve", MODEL, "--port", 0, *options)

    assert result.returncode == 1
    assert "--api-key-file" in result.stderr.splitlines()[-1]
