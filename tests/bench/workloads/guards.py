"""How promptly health is answered under full load, and what idle connections cost."""

import json
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil

from .. import ROOT
from ..contest import Contest
from ..load import run_wrk
from ..models import Model, store
from ..peers import HOST, INFERD
from ..results import Section, Table
from ..server import Request, Server, serving

MODEL = ROOT / "tests/data/models/identity_fp32/1/model.onnx"
ROUTE = "/v2/models/identity/infer"
IDLE_CONNECTIONS = 5000
# Floats in a request, and connections.
LOADS = [(4, 32), (4, 1000), (1500, 1000), (150_528, 32), (10_000_000, 2)]


def time_probe(server: Server) -> float:
    """On a new connection, as Kubernetes does it."""
    time.sleep(0.01)
    started = time.perf_counter()
    server.ask(Request("/v2/health/ready"))
    return 1000 * (time.perf_counter() - started)


def request_of(floats: int) -> bytes:
    data = [0.12345678] * floats
    tensor = {"name": "input0", "datatype": "FP32", "shape": [floats], "data": data}
    body = json.dumps({"inputs": [tensor]}).encode()
    return Request(ROUTE, body, {"Content-Type": "application/json"}).on_the_wire()


def health(contest: Contest) -> Section:
    model = Model(store("identity", MODEL))
    table = Table(["Floats", "Connections", "Requests/s", "Median ms", "p99 ms", "Worst ms"])
    seconds = contest.rounds * contest.seconds
    for floats, connections in LOADS:
        with serving(INFERD, model) as server, ThreadPoolExecutor() as pool:
            load = pool.submit(run_wrk, server, [request_of(floats)], connections, seconds)
            times = []
            while not load.done():
                times.append(time_probe(server))
        rate = load.result()["requests"] / load.result()["duration_us"] * 1e6
        ranks = statistics.quantiles(times, n=100, method="inclusive")
        table.rows.append([floats, connections, rate, ranks[49], ranks[98], max(times)])
    summary = (
        "`/v2/health/ready` on a new connection, while wrk sends JSON to an identity model as fast "
        "as it is answered."
    )
    return Section("Health under load", summary, [table])


def idle(_: Contest) -> Section:
    with serving(INFERD, Model(store("identity", MODEL))) as server, ExitStack() as peers:
        front, port = psutil.Process(server.process.pid), urlsplit(server.url).port
        before = front.memory_info().rss
        for _connection in range(IDLE_CONNECTIONS):
            peer = peers.enter_context(socket.create_connection((HOST, port)))
            peer.sendall(b"GET /v2 HTTP/1.1\r\nHost: localhost\r\n\r\n")
            peer.recv(4096)
        time.sleep(2)
        held = (front.memory_info().rss - before) / 2**20
    summary = f"{IDLE_CONNECTIONS:,} connections, each after one request, hold {held:.0f} MiB."
    return Section("Idle connections", summary)
