"""Prints what was measured, and on what."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import psutil

from .load import Figures
from .peers import BUILD
from .workloads import Workload

# By number of connections, then by peer.
Results = dict[int, dict[str, Figures]]

ROW = "{:>11}  {:<8} {:>8} {:>8} {:>8} {:>11} {:>10}"


def processor() -> str:
    found = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def inferd_runtime_version() -> str:
    """Read off the full name of the library that the build found: libonnxruntime.so.1.24.2."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    (library,) = re.findall(r"^ONNXRUNTIME_LIBRARY:\w+=(.+)", cache, re.MULTILINE)
    names = Path(library).resolve().parent.glob("libonnxruntime.so.*.*")
    return next((name.name.partition(".so.")[2] for name in names), "unknown")


def print_setting(rounds: int, seconds: int) -> None:
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 2**30
    ours, theirs = inferd_runtime_version(), version("onnxruntime")
    packages = ", ".join(f"{name} {version(name)}" for name in ["fastapi", "uvicorn", "orjson"])
    print(f"Hardware: {processor()}, {cores} cores, {memory:.0f} GiB, Linux {platform.release()}")
    print(f"Software: ONNX Runtime {ours}; Python {platform.python_version()}, {packages}")
    if ours != theirs:
        print(f"WARNING:  Python has ONNX Runtime {theirs}, so more than the servers differ")
    print(f"Load:     wrk on the same cores, over loopback; medians of {rounds} x {seconds} s")


def lead_over(peer: str, figures: dict[str, Figures]) -> float:
    return figures["inferd"].requests_per_second / figures[peer].requests_per_second


def print_results(workload: Workload, results: Results) -> None:
    print(f"\n{workload.name}: {workload.summary}")
    print(
        ROW.format("connections", "server", "req/s", "p50 ms", "p99 ms", "CPU ms/req", "inferd is")
    )
    for connections, by_peer in results.items():
        for peer, figures in by_peer.items():
            cells = [
                f"{figures.requests_per_second:,.0f}",
                f"{figures.p50_ms:.2f}",
                f"{figures.p99_ms:.2f}",
                f"{figures.cpu_ms_per_request:.3f}",
                "" if peer == "inferd" else f"{lead_over(peer, by_peer):.2f}x",
            ]
            print(ROW.format(connections, peer, *cells).rstrip())

    for goal in workload.goals:
        lead = lead_over(goal.peer, results[goal.connections])
        verdict = "met" if lead >= goal.ratio else "MISSED"
        wanted = f"{goal.ratio}x {goal.peer} at {goal.connections} connections"
        print(f"Goal of {wanted}: {verdict} ({lead:.2f}x)")
