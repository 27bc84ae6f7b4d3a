"""Puts a server under load with wrk, and measures it."""

import json
import subprocess
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

from . import BenchError
from .server import PATIENCE_SECONDS, Server
from .workloads import Case


@dataclass(frozen=True)
class Figures:
    requests_per_second: float
    p50_ms: float
    p99_ms: float
    cpu_ms_per_request: float


def medians(rounds: list[Figures]) -> Figures:
    return Figures(*map(median, zip(*map(astuple, rounds), strict=True)))


def run_wrk(url: str, body: Path, connections: int, seconds: int) -> dict[str, int]:
    script = Path(__file__).with_name("wrk.lua")
    load = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s"]
    wrk = subprocess.run(
        ["wrk", *load, "--timeout=10s", f"--script={script}", url, "--", body],
        capture_output=True,
        text=True,
        timeout=seconds + PATIENCE_SECONDS,
    )
    if wrk.returncode != 0:
        raise BenchError(f"wrk failed: {wrk.stderr.strip()}")
    return dict(json.loads(wrk.stdout.splitlines()[-1]))


def measure(server: Server, case: Case, connections: int, seconds: int) -> Figures:
    cpu_before = server.cpu_seconds()
    totals = run_wrk(server.url(case.route), case.request, connections, seconds)
    cpu_seconds = server.cpu_seconds() - cpu_before
    if totals["error_statuses"] or totals["socket_errors"] or not totals["requests"]:
        raise BenchError(f"{server.name} failed under {connections} connections: {totals}")

    # Also waits out the requests that wrk left behind, which would slow the next server's turn.
    check_answer(server, case)
    return Figures(
        requests_per_second=totals["requests"] / totals["duration_us"] * 1e6,
        p50_ms=totals["p50_us"] / 1e3,
        p99_ms=totals["p99_us"] / 1e3,
        cpu_ms_per_request=cpu_seconds * 1e3 / totals["requests"],
    )


def check_answer(server: Server, case: Case) -> None:
    case.check(server.ask("POST", case.route, case.request.read_bytes()), server.name)
