"""Three replicas behind a real HAProxy, with docker/haproxy.cfg."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from harness.client import model_path
from harness.load import under_load
from harness.places import MODELS
from harness.process import Serve, Server
from harness.protocol import fp32, inference
from harness.tools import DOCKER, Peer, once, running
from harness.waiting import wait_for
from harness.wire import ask, dial, head

pytestmark = once

MODEL = MODELS / "identity_matrix"


@contextmanager
def haproxy(replicas: list[Server], retries: int) -> Iterator[Peer]:
    proxy = Peer()
    env = {f"REPLICA_{n}": replica.address for n, replica in enumerate(replicas, 1)}
    env |= {"LISTEN": proxy.address, "CHECK_EVERY": "100ms", "RETRIES": str(retries)}
    with running("haproxy", "-n", 100, "-f", DOCKER / "haproxy.cfg", env=os.environ | env):
        proxy.wait_for_ok("/v2/health/ready")
        yield proxy


def wait_for_traffic(replica: Server) -> None:
    def count() -> float:
        return replica.metrics().total("inferd_requests_total")

    goal = count() + 50
    wait_for(lambda: count() >= goal, f"requests to reach {replica.address}")


def test_no_request_fails_in_a_rolling_restart(serve: Serve) -> None:
    """HAProxy may not retry, so that only inferd's own draining is at work."""
    replicas = [serve(MODEL, "--drain-delay", 2) for _ in range(3)]
    with haproxy(replicas, retries=0) as proxy, under_load(proxy, clients=4) as load:
        for old in replicas:
            wait_for_traffic(old)
            assert old.stop() == 0
            wait_for_traffic(serve(MODEL, "--port", old.port))
    assert (load.refused, load.dropped) == ([], [])


def test_with_retries_no_request_fails_when_a_replica_is_killed(serve: Serve) -> None:
    replicas = [serve(MODEL) for _ in range(3)]
    with haproxy(replicas, retries=2) as proxy, under_load(proxy, clients=4) as load:
        wait_for_traffic(replicas[0])
        replicas[0].stop(signal.SIGKILL)
        load.wait_for_answers(500)
    assert (load.refused, load.dropped) == ([], [])


def test_a_request_whose_body_comes_late_is_repeated_too(serve: Serve) -> None:
    replicas = [serve(MODEL) for _ in range(3)]
    body = inference({"input0": fp32([[1, 2]])}).body
    start = head("POST", model_path(MODEL.name, "infer"), f"Content-Length: {len(body)}")
    with haproxy(replicas, retries=2) as proxy, ExitStack() as stack:
        clients = [stack.enter_context(dial(proxy)) for _ in range(6)]
        for client in clients:
            client.sendall(start)
        proxy.catch_up()

        replicas[0].stop(signal.SIGKILL)

        assert [ask(client, body).output().tolist() for client in clients] == [[[1, 2]]] * 6
