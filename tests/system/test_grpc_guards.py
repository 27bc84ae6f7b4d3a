"""Keys, TLS, hosts, limits on clients, logs, metrics and draining hold for gRPC as for REST."""

import json
import os
import signal
import socket
import ssl
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
import pytest

from harness import http2
from harness.client import HOST, trusting
from harness.http2 import Http2, frame, prefixed
from harness.ledger import wait_until_nothing_is_charged
from harness.models import ENDLESS_TRIPS, VECTOR
from harness.places import INFERD, MODELS
from harness.process import Serve, Server, run, serving
from harness.rpc import (
    GRPC,
    HEALTH,
    INFERENCE,
    NOT_SERVING,
    SERVING,
    Channel,
    Code,
    grpc_port,
    infer_request,
    output_of,
    pb,
    refused,
)
from harness.waiting import PATIENCE, wait_for
from harness.wire import LIVE, ask, dial, head, make_certificate, read_to_end

MODEL = MODELS / "identity_fp32"
ECHO = infer_request("identity_fp32", VECTOR)
PACKED = prefixed(ECHO.SerializeToString())
EMPTY = prefixed(b"")
TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


def bearer(key: str) -> list[tuple[str, str]]:
    return [("authorization", f"Bearer {key}")]


def test_keys(serve: Serve, tmp_path: Path) -> None:
    keys = tmp_path / "keys"
    keys.write_text("first\n")
    server = serve(MODEL, "--api-key-file", keys, *GRPC, settle=False)
    with Channel(server) as rpc:
        wait_for(lambda: rpc.check_health() == SERVING, "readiness")
        assert rpc.ServerLive(pb.ServerLiveRequest()).live
        assert rpc.ServerReady(pb.ServerReadyRequest()).ready

        service = pb.DESCRIPTOR.services_by_name["GRPCInferenceService"]
        guarded = {m.name for m in service.methods} - {"ServerLive", "ServerReady"}
        for path in [*(INFERENCE + name for name in guarded), HEALTH + "Watch", "/no/Such"]:
            for metadata in [], bearer("wrong"):
                with refused(Code.UNAUTHENTICATED, "API key"):
                    rpc.raw.unary_unary(path)(b"", metadata=metadata)

        requests: SimpleQueue[Any] = SimpleQueue()
        replies = rpc.ModelStreamInfer(iter(requests.get, None), metadata=bearer("first"))
        requests.put(ECHO)
        assert next(replies).infer_response.outputs

        keys.write_text("second\n")
        server.send_signal(signal.SIGHUP)
        server.wait_for_log("read 1 API key")
        requests.put(ECHO)
        requests.put(None)
        with refused(Code.UNAUTHENTICATED):
            next(replies)
        assert rpc.ModelInfer(ECHO, metadata=bearer("second")).outputs


@pytest.mark.parametrize("threads", [1, 3])
def test_tls_and_its_renewal(serve: Serve, tmp_path: Path, threads: int) -> None:
    server = serve(MODEL, *make_certificate(tmp_path), "--io-threads", threads, *GRPC)
    values = np.arange(2_000_000, dtype=np.float32)
    with Channel(server, (tmp_path / "cert.pem").read_bytes()) as old:
        response = old.ModelInfer(infer_request("identity_fp32", {"input0": values}))
        assert (output_of(response) == values).all()

        make_certificate(tmp_path)
        server.send_signal(signal.SIGHUP)
        server.wait_for_log("read the TLS certificate")
        with Channel(server, (tmp_path / "cert.pem").read_bytes()) as new:
            assert new.check_health() == old.check_health() == SERVING

    with Channel(server) as plain, refused(Code.UNAVAILABLE):
        plain.check_health()
    context = trusting()
    context.set_alpn_protocols(["http/1.1"])
    address = HOST, grpc_port(server)
    with socket.create_connection(address, PATIENCE) as bare, pytest.raises(ssl.SSLError):
        context.wrap_socket(bare)


def test_a_tls_reader_that_pauses_gets_all_of_its_replies(serve: Serve, tmp_path: Path) -> None:
    server = serve(MODEL, *make_certificate(tmp_path), *GRPC)
    values = np.arange(500_000, dtype=np.float32)
    request = prefixed(infer_request("identity_fp32", {"input0": values}).SerializeToString())
    with Http2(server, tls=True) as peer:
        with server.paused():
            calls = [peer.begin("ModelInfer", request) for _ in range(8)]
            peer.catch_up()
        wait_for(lambda: not server.metrics().total("inferd_arena_bytes", arena="inputs"), "runs")

        for call in calls:
            [message] = peer.finish(call).messages()
            assert (output_of(pb.ModelInferResponse.FromString(message)) == values).all()


def test_tritons_flags_give_only_grpc_a_certificate(serve: Serve, tmp_path: Path) -> None:
    _, cert, _, key = make_certificate(tmp_path)
    server = serve(
        MODEL, "--grpc-use-ssl=1", "--grpc-server-cert", cert, "--grpc-server-key", key, *GRPC
    )
    make_certificate(tmp_path)
    server.send_signal(signal.SIGHUP)
    server.wait_for_log("read the TLS certificate")

    with Channel(server, Path(cert).read_bytes()) as rpc:
        assert rpc.ModelInfer(ECHO).outputs and server.scheme == "http"
    result = run("serve", MODEL, "--port", 0, "--grpc-use-ssl=true", *GRPC)
    assert result.returncode == 1 and "--grpc-server-cert" in result.stderr


def test_allowed_hosts(serve: Serve) -> None:
    server = serve(MODEL, "--allowed-hosts", "models.example", *GRPC, settle=False)
    with Channel(server) as by_address:
        wait_for(lambda: by_address.check_health() == SERVING, "readiness")
        with refused(Code.PERMISSION_DENIED, "--allowed-hosts"):
            by_address.ModelInfer(ECHO)
    with Channel(server, authority="models.example:8001") as known:
        assert known.ModelInfer(ECHO).outputs
    with Channel(server, authority="other.example") as other, refused(Code.PERMISSION_DENIED):
        other.check_health()


def test_rest_and_grpc_share_the_limit_on_connections(serve: Serve) -> None:
    server = serve(MODEL, "--max-connections", 1, *GRPC, settle=False)
    server.wait_for_log("ready: ")
    with dial(server) as rest:
        assert ask(rest, head("GET", "/v2")).status == 200
        with Http2(server) as spare:
            spare.call("ModelInfer", PACKED).check(14, "--max-connections")
            spare.read_to_end()
        with Http2(server) as probe:
            assert probe.call(HEALTH + "Check", EMPTY).messages() == [SERVING]
        assert ask(rest, head("GET", LIVE)).status == 200


@pytest.fixture(scope="module")
def impatient() -> Iterator[Server]:
    timeouts = ("--client-timeout", "0.5", "--timeout", "1h", "--idle-timeout", "1")
    with serving(MODEL, *timeouts, *GRPC) as server:
        yield server
        wait_until_nothing_is_charged(server)


def test_slow_clients_are_given_up_on_but_not_an_idle_stream(impatient: Server) -> None:
    large = infer_request("identity_fp32", {"input0": np.zeros(100_000, np.float32)})
    with (
        Http2(impatient) as streaming,
        socket.create_connection((HOST, grpc_port(impatient)), PATIENCE) as silent,
        Http2(impatient) as in_headers,
        Http2(impatient) as in_message,
        Http2(impatient, window=1000) as not_reading,
    ):
        stream = streaming.open("ModelStreamInfer")
        in_headers.send(frame(http2.HEADERS, 0, 1, b"\x83"))
        stalled = in_message.open("ModelInfer")
        in_message.write(stalled, PACKED[:-1])
        unread = not_reading.begin("ModelInfer", prefixed(large.SerializeToString()))

        assert read_to_end(silent) == b""
        in_headers.read_to_end()
        in_message.finish(stalled).check(4, "--client-timeout")
        assert not_reading.finish(unread).is_over and not not_reading.streams[unread].messages()
        in_message.read_to_end()
        assert in_message.goaways == [(stalled, http2.NO_ERROR)]

        streaming.write(stream, PACKED, end=True)
        streaming.finish(stream).check(0)


def test_the_timeout_holds_for_each_request_of_a_stream(serve: Serve) -> None:
    server = serve(MODELS / "slow_loop", "--timeout", "0.2", *GRPC, settle=False)
    server.wait_for_log("ready: ")
    endless = infer_request("slow_loop", ENDLESS_TRIPS)
    with Channel(server) as rpc:
        with refused(Code.DEADLINE_EXCEEDED, "--timeout"):
            rpc.ModelInfer(endless)
        replies = list(rpc.ModelStreamInfer(iter([endless] * 2)))
    assert ["--timeout" in reply.error_message for reply in replies] == [True, True]


def test_calls_are_logged_and_counted(serve: Serve) -> None:
    server = serve(MODEL, "--access-log", "--log-format", "json", *GRPC)
    metadata = [("traceparent", f"00-{TRACE_ID}-00f067aa0ba902b7-01"), ("x-request-id", "mine")]
    with Channel(server) as rpc:
        _, call = rpc.ModelInfer.with_call(ECHO, metadata=metadata)
        with refused(Code.NOT_FOUND):
            rpc.ModelInfer(infer_request("absent", VECTOR))

    server.wait_for_log("NOT_FOUND")
    good, bad = [json.loads(line) for line in server.log.splitlines() if "grpc_status" in line]
    assert dict(call.initial_metadata())["x-request-id"] == good["request_id"] == "mine"
    assert (good["path"], good["trace_id"]) == (INFERENCE + "ModelInfer", TRACE_ID)
    assert (good["status"], good["grpc_status"], good["bytes_in"]) == (200, "OK", len(PACKED))
    assert (bad["status"], bad["grpc_status"], bad["client"]) == (404, "NOT_FOUND", HOST)
    metrics = server.metrics()
    for code in "OK", "NOT_FOUND":
        assert metrics.values("inferd_grpc_responses_total", code=code) == [1]
    assert metrics.total("inferd_requests_total", model="identity_fp32") == 1


@pytest.mark.parametrize("threads", [1, 3])
def test_draining_answers_what_has_begun(serve: Serve, threads: int) -> None:
    server = serve(MODEL, "--io-threads", threads, *GRPC)
    with Http2(server) as peer, Http2(server) as idle:
        watch = peer.begin(HEALTH + "Watch", EMPTY)
        peer.read_until(lambda: bool(peer.streams[watch].data))
        quiet, busy, unary = map(peer.open, ["ModelStreamInfer"] * 2 + ["ModelInfer"])
        peer.write(busy, PACKED + PACKED[:9])
        peer.write(unary, PACKED[:9])
        peer.catch_up()

        server.send_signal(signal.SIGTERM)
        peer.read_until(lambda: len(peer.goaways) == 2)
        assert peer.goaways == [(2**31 - 1, http2.NO_ERROR), (unary, http2.NO_ERROR)]
        peer.write(busy, PACKED[9:] + PACKED)
        peer.write(unary, PACKED[9:], end=True)
        peer.read_to_end()
        idle.read_to_end()

    assert server.wait() == 0 and "--drain-timeout" not in server.log
    assert peer.streams[watch].messages() == [SERVING, NOT_SERVING]
    for stream, code, replies in (watch, 14, 2), (quiet, 14, 0), (busy, 14, 2), (unary, 0, 1):
        peer.streams[stream].check(code)
        assert len(peer.streams[stream].messages()) == replies


def test_calls_that_outlast_the_drain_are_told(serve: Serve) -> None:
    server = serve(MODELS / "slow_loop", "--drain-timeout", "0.05", *GRPC)
    endless = prefixed(infer_request("slow_loop", ENDLESS_TRIPS).SerializeToString())
    with Http2(server) as peer:
        call = peer.begin("ModelInfer", endless)
        peer.catch_up()
        assert server.stop() == 0
        peer.finish(call).check(14, "shutting down")


def test_a_port_that_is_taken_is_an_error(impatient: Server) -> None:
    result = run("serve", MODEL, "--port", 0, "--grpc-port", grpc_port(impatient))
    assert result.returncode == 1 and "--grpc-port" in result.stderr


def test_as_tritonserver_it_takes_8001_if_that_is_free(serve: Serve, tmp_path: Path) -> None:
    """On an address of its own, which nothing else listens on unless it listens on all."""
    address = f"127.1.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"
    launcher = tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\nshift\nexec "{INFERD}" tritonserver "$@"\n')
    launcher.chmod(0o755)

    def log_of(*more: str) -> str:
        flags = f"--model-store={MODEL}", f"--grpc-address={address}", "--allow-metrics=false"
        return serve(*flags, *more, inferd=launcher).log

    assert "gRPC" not in log_of("--allow-grpc=false")
    if "without gRPC" in (first := log_of()):
        pytest.skip("something has port 8001 on every address")
    assert f"gRPC is on {address}:8001" in first
    assert "going on without gRPC" in log_of()
