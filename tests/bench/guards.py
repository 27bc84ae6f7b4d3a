"""How promptly health is answered under full load, and what idle connections cost."""

import json
import resource
import socket
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from .load import run_wrk
from .server import HOST, Server, serving

MODEL = Path(__file__).parents[1] / "data/models/identity_fp32/1/model.onnx"
ROUTE = "/v2/models/identity/infer"
IDLE_CONNECTIONS = 5000
# Floats in a request, and connections.
LOADS = [(4, 32), (4, 1000), (1500, 1000), (150_528, 32), (10_000_000, 2)]

ROW = "{:>12} {:>12} {:>8} {:>10} {:>8} {:>9}"


@contextmanager
def serving_identity() -> Iterator[Server]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with TemporaryDirectory() as folder:
        model = Path(folder, "identity.onnx")
        model.write_bytes(MODEL.read_bytes())
        with serving("inferd", model) as server:
            yield server


def time_probe(server: Server) -> float:
    """On a new connection, as Kubernetes does it."""
    time.sleep(0.01)
    started = time.perf_counter()
    server.ask("GET", "/v2/health/ready")
    return 1000 * (time.perf_counter() - started)


def print_health_under_load(seconds: int) -> None:
    print("\nhealth: /v2/health/ready, while wrk sends JSON as fast as it is answered")
    print(ROW.format("floats", "connections", "req/s", "median ms", "p99 ms", "worst ms"))
    for floats, connections in LOADS:
        with serving_identity() as server, ThreadPoolExecutor() as pool:
            body = server.log.with_name("request.json")
            data = [0.12345678] * floats
            tensor = {"name": "input0", "datatype": "FP32", "shape": [floats], "data": data}
            body.write_text(json.dumps({"inputs": [tensor]}))
            load = pool.submit(run_wrk, server.url(ROUTE), body, connections, seconds)
            times = []
            while not load.done():
                times.append(time_probe(server))
        rate = load.result()["requests"] / load.result()["duration_us"] * 1e6
        ranks = statistics.quantiles(times, n=100, method="inclusive")
        cells = [f"{ms:.1f}" for ms in (ranks[49], ranks[98], max(times))]
        print(ROW.format(f"{floats:,}", connections, f"{rate:,.0f}", *cells))


def print_idle_memory() -> None:
    with serving_identity() as server, ExitStack() as peers:
        front = psutil.Process(server.process.pid)
        before = front.memory_info().rss
        for _ in range(IDLE_CONNECTIONS):
            peer = peers.enter_context(socket.create_connection((HOST, server.port)))
            peer.sendall(b"GET /v2 HTTP/1.1\r\nHost: localhost\r\n\r\n")
            peer.recv(4096)
        time.sleep(2)
        held = (front.memory_info().rss - before) / 2**20
    print(f"\nidle: {IDLE_CONNECTIONS:,} connections, each after one request, hold {held:.0f} MiB")
