"""How long a small model is away when its runner dies."""

import json
import os
import signal
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from . import BenchError
from .server import Server, serving

MODEL = Path(__file__).parents[1] / "data/fatal-models/int_div/1/model.onnx"
ROUTE = "/v2/models/int_div/infer"
GOAL_MS = 250
DEATHS = 20
# Deaths that come closer together meet a back-off, which has a row of its own.
PAUSE_SECONDS = 1.5

ROW = "{:<47} {:>10} {:>9}"


def divide(server: Server, a: int, b: int) -> list[int]:
    inputs = [
        {"name": name, "datatype": "INT32", "shape": [1], "data": [value]}
        for name, value in {"a": a, "b": b}.items()
    ]
    reply = server.ask("POST", ROUTE, json.dumps({"inputs": inputs}).encode())
    return list(json.loads(reply)["outputs"][0]["data"])


def signal_the_runners(number: signal.Signals) -> Callable[[Server], None]:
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


def time_recovery(server: Server, death: Callable[[Server], None], pause: float) -> float:
    time.sleep(pause)
    started = time.perf_counter()
    death(server)
    if divide(server, 6, 3) != [2]:
        raise BenchError("the answer after a crash is wrong")
    return 1000 * (time.perf_counter() - started)


CASES = {
    "the runner crashes (SIGSEGV)": (signal_the_runners(signal.SIGSEGV), PAUSE_SECONDS),
    "the runner is killed (SIGKILL)": (signal_the_runners(signal.SIGKILL), PAUSE_SECONDS),
    "the runner crashes again as soon as it answers": (signal_the_runners(signal.SIGSEGV), 0),
    "a fatal request is sent, and crashes it twice": (send_the_fatal_request, PAUSE_SECONDS),
}


def print_recovery() -> None:
    print(f"\nrecovery: from a death until a one-node model answers again, {DEATHS} times each")
    print(ROW.format("", "median ms", "worst ms"))
    worst = 0.0
    with TemporaryDirectory() as folder:
        model = Path(folder, "int_div.onnx")
        model.write_bytes(MODEL.read_bytes())
        for name, (death, pause) in CASES.items():
            with serving("inferd", model) as server:
                times = [time_recovery(server, death, pause) for _ in range(DEATHS)]
            print(ROW.format(name, f"{statistics.median(times):.0f}", f"{max(times):.0f}"))
            worst = max(worst, *times)
    verdict = "met" if worst <= GOAL_MS else "MISSED"
    print(f"Goal of {GOAL_MS} ms: {verdict} ({worst:.0f} ms at worst)")
