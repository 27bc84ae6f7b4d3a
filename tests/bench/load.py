"""Puts a server under a closed-loop load, with wrk or perf_analyzer, and measures it."""

import csv
import json
import math
import resource
import shutil
import subprocess
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from . import BenchError, Unavailable
from .cases import Case
from .server import PATIENCE_SECONDS, Request, Server


@dataclass(frozen=True)
class Figures:
    per_second: float = math.nan
    p50_ms: float = math.nan
    p99_ms: float = math.nan
    cpu_ms: float = math.nan
    client_cpu_ms: float = math.nan
    count: float = math.nan


def medians(rounds: list[Figures]) -> Figures:
    return Figures(*map(median, zip(*map(astuple, rounds), strict=True)))


def run_client(program: str, arguments: list[str], seconds: int) -> str:
    if not shutil.which(program):
        raise Unavailable(f"{program} is not installed")
    limit = seconds + PATIENCE_SECONDS
    try:
        done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired as error:
        raise BenchError(f"{program} did not finish in {limit} s") from error
    if done.returncode != 0:
        raise BenchError(f"{program} failed: {(done.stdout + done.stderr)[-400:].strip()}")
    return done.stdout


def run_wrk(
    server: Server, requests: list[bytes], connections: int, seconds: int
) -> dict[str, int]:
    script = Path(__file__).with_name("wrk.lua")
    load = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s"]
    with TemporaryDirectory() as folder:
        files = [f"{folder}/{index}" for index in range(len(requests))]
        for file, request in zip(files, requests, strict=True):
            Path(file).write_bytes(request)
        arguments = [*load, "--timeout=30s", f"--script={script}", server.url, "--", *files]
        return dict(json.loads(run_client("wrk", arguments, seconds).splitlines()[-1]))


def cpu_seconds_of_clients() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def wrk(server: Server, case: Case, connections: int, seconds: int) -> Figures:
    requests = [exchange.request.on_the_wire() for exchange in case.exchanges]
    cpu, client = server.cpu_seconds(), cpu_seconds_of_clients()
    totals = run_wrk(server, requests, connections, seconds)
    cpu, client = server.cpu_seconds() - cpu, cpu_seconds_of_clients() - client
    count = totals["requests"]
    if totals["error_statuses"] or totals["socket_errors"] or not count:
        raise BenchError(f"{server.name} failed under {connections} connections: {totals}")
    # Also waits out the requests that wrk left behind, which would slow the next server's turn.
    case.exchanges[0].verify(server)
    return Figures(
        per_second=count / totals["duration_us"] * 1e6,
        p50_ms=totals["p50_us"] / 1e3,
        p99_ms=totals["p99_us"] / 1e3,
        cpu_ms=cpu * 1e3 / count,
        client_cpu_ms=client * 1e3 / count,
        count=count,
    )


def inference_count(server: Server, case: Case) -> int:
    reply = server.ask(Request(f"/v2/models/{case.model.name}/stats"))
    return int(json.loads(reply.body)["model_stats"][0]["inference_count"])


def perf_analyzer(server: Server, case: Case, connections: int, seconds: int) -> Figures:
    """One turn is the three windows that it needs at least, each of which it stretches by 20%."""
    form = "binary" if case.binary else "json"
    with TemporaryDirectory() as folder:
        arguments = [
            *("-m", case.model.name, "-u", urlsplit(server.url).netloc, "-f", f"{folder}/csv"),
            f"--concurrency-range={connections}",
            f"--measurement-interval={seconds * 1000 / 3 / 1.2:.0f}",
            "--stability-percentage=999",
            f"--input-tensor-format={form}",
            f"--output-tensor-format={form}",
        ]
        cpu, count = server.cpu_seconds(), inference_count(server, case)
        run_client("perf_analyzer", arguments, seconds)
        cpu, count = server.cpu_seconds() - cpu, inference_count(server, case) - count
        (row,) = csv.DictReader(Path(folder, "csv").read_text().splitlines())
    case.exchanges[0].verify(server)
    return Figures(
        per_second=float(row["Inferences/Second"]),
        p50_ms=float(row["p50 latency"]) / 1e3,
        p99_ms=float(row["p99 latency"]) / 1e3,
        cpu_ms=cpu * 1e3 / count,
    )
