"""How long a small model is away when its runner dies."""

import json
import os
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from . import BenchError
from .server import Server, serving

MODEL = Path(__file__).parents[1] / "data/fatal-models/int_div/1/model.onnx"
ROUTE = "/v2/models/int_div/infer"
GOAL_MS = 250
DEATHS = 20

ROW = "{:<14} {:<9} {:>10} {:>9}  {}"

Death = Callable[[Server], None]


def divide(server: Server, a: int, b: int) -> list[int]:
    inputs = [
        {"name": name, "datatype": "INT32", "shape": [1], "data": [value]}
        for name, value in {"a": a, "b": b}.items()
    ]
    reply = server.ask("POST", ROUTE, json.dumps({"inputs": inputs}).encode())
    return list(json.loads(reply)["outputs"][0]["data"])


def signal_the_runners(number: signal.Signals) -> Death:
    def send(server: Server) -> None:
        for runner in psutil.Process(server.process.pid).children():
            with suppress(ProcessLookupError):
                os.kill(runner.pid, number)

    return send


def send_the_fatal_request(server: Server) -> None:
    """It is run twice, so this includes a restart and a second crash."""
    try:
        divide(server, -(2**31), -1)
    except BenchError as error:
        if "SIGFPE" in str(error):
            return
        raise
    raise BenchError("dividing INT_MIN by -1 does not crash on this processor")


def time_recovery(server: Server, death: Death) -> float:
    started = time.perf_counter()
    death(server)
    if divide(server, 6, 3) != [2]:
        raise BenchError("the answer after a crash is wrong")
    return 1000 * (time.perf_counter() - started)


def time_first_deaths(model: Path, death: Death) -> Iterator[float]:
    for _ in range(DEATHS):
        with serving("inferd", model) as server:
            yield time_recovery(server, death)


def time_repeated_deaths(model: Path, death: Death) -> Iterator[float]:
    """Each comes as soon as the model has answered, so they meet the back-off."""
    with serving("inferd", model) as server:
        for _ in range(DEATHS):
            yield time_recovery(server, death)


def print_recovery() -> None:
    deaths = {
        "SIGSEGV": signal_the_runners(signal.SIGSEGV),
        "SIGKILL": signal_the_runners(signal.SIGKILL),
        "fatal request": send_the_fatal_request,
    }
    patterns = {"first": time_first_deaths, "repeated": time_repeated_deaths}
    print(f"\nrecovery: from a runner's death until a one-node model answers, {DEATHS} times each")
    print(ROW.format("cause", "death", "median ms", "worst ms", f"goal of {GOAL_MS} ms"))
    with TemporaryDirectory() as folder:
        model = Path(folder, "int_div.onnx")
        model.write_bytes(MODEL.read_bytes())
        for (cause, death), (pattern, measure) in product(deaths.items(), patterns.items()):
            times = list(measure(model, death))
            figures = f"{statistics.median(times):.0f}", f"{max(times):.0f}"
            print(
                ROW.format(cause, pattern, *figures, "met" if max(times) <= GOAL_MS else "MISSED")
            )
