"""Many connections: the limit, the descriptors behind it, and the memory that they hold."""

import resource
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import psutil
import pytest

from harness.models import VECTOR
from harness.places import MODELS, is_sanitized
from harness.process import Serve, Server
from harness.protocol import inference
from harness.waiting import wait_for
from harness.wire import LIVE, ask, dial, head, read_reply

MODEL = MODELS / "identity_fp32"
BODY = inference(VECTOR).body
INFERENCE = head("POST", "/v2/models/identity_fp32/infer", f"Content-Length: {len(BODY)}") + BODY

Crowd = Callable[[Server, int], list[socket.socket]]


@pytest.fixture
def crowd(serve: Serve) -> Iterator[Crowd]:
    """Opens connections, which are closed before the servers are."""
    with ExitStack() as peers:
        yield lambda server, count: [peers.enter_context(dial(server)) for _ in range(count)]


def test_beyond_the_limit_only_health_is_served(serve: Serve, crowd: Crowd) -> None:
    server = serve(MODEL, "--max-connections", 4)
    server.catch_up()
    admitted = crowd(server, 4)
    assert [ask(peer, INFERENCE).status for peer in admitted] == [200] * 4

    reply = server.infer("identity_fp32", VECTOR)
    reply.error(503, "4 connections", "--max-connections")
    assert reply.headers["Connection"] == "close"

    silent = crowd(server, 200)
    assert server.is_ready()
    read_reply(silent[0]).error(503, "--max-connections")

    admitted[0].close()
    wait_for(lambda: server.infer("identity_fp32", VECTOR).status == 200, "room")
    assert server.log.count("refusing clients") == 1


def test_connections_leave_descriptors_to_restart_a_runner(serve: Serve, crowd: Crowd) -> None:
    server = serve(MODEL, ulimit="-n 128")
    first, *_ = crowd(server, 150)
    server.get("/v2").error(503, "ulimit -n")

    [runner] = server.runners()
    runner.kill()

    assert ask(first, INFERENCE).status == 200
    assert server.get(LIVE).status == 200


def test_with_no_descriptor_at_all_it_sleeps_and_recovers(serve: Serve) -> None:
    server = serve(MODEL)
    front = psutil.Process(server.pid)
    usual = resource.prlimit(server.pid, resource.RLIMIT_NOFILE)

    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    try:
        call = server.send("GET", LIVE)
        server.wait_for_log("cannot accept connections")
        spent = sum(front.cpu_times()[:2])
        time.sleep(0.4)
        assert sum(front.cpu_times()[:2]) - spent < 0.1
    finally:
        resource.prlimit(server.pid, resource.RLIMIT_NOFILE, usual)

    assert call.finish().status == 200


def test_idle_connections_hold_what_is_stated_and_still_work(serve: Serve, crowd: Crowd) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = serve(MODEL, "--max-connections", 6000)
    front = psutil.Process(server.pid)
    before = front.memory_info().rss
    peers = crowd(server, min(600 if is_sanitized() else 5000, most // 2))
    for peer in peers:
        peer.sendall(head("GET", LIVE))
    for peer in peers:
        assert read_reply(peer).status == 200
        peer.sendall(INFERENCE[:20])

    if not is_sanitized():
        assert front.memory_info().rss - before < len(peers) * 132 * 1024

    assert server.infer("identity_fp32", VECTOR).status == 200
    assert {ask(peer, INFERENCE[20:]).status for peer in peers[::25]} == {200}
