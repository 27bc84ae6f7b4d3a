"""How long a small model is away when its runner dies."""

import json
import os
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product

import psutil

from .. import ROOT, BenchError
from ..contest import Contest
from ..models import Model, store
from ..peers import INFERD
from ..results import Section, Table
from ..server import Child, Request, serving

MODEL = ROOT / "tests/data/fatal-models/int_div/1/model.onnx"
ROUTE = "/v2/models/int_div/infer"
GOAL_MS = 250
DEATHS = 20

Death = Callable[[Child], None]


def divide(server: Child, a: int, b: int) -> list[int]:
    inputs = [
        {"name": name, "datatype": "INT32", "shape": [1], "data": [value]}
        for name, value in {"a": a, "b": b}.items()
    ]
    reply = server.ask(Request(ROUTE, json.dumps({"inputs": inputs}).encode()))
    return list(json.loads(reply.body)["outputs"][0]["data"])


def signal_the_runners(number: signal.Signals) -> Death:
    def send(server: Child) -> None:
        for runner in psutil.Process(server.process.pid).children():
            with suppress(ProcessLookupError):
                os.kill(runner.pid, number)

    return send


def send_the_fatal_request(server: Child) -> None:
    """It is run twice, so this includes a restart and a second crash."""
    try:
        divide(server, -(2**31), -1)
    except BenchError as error:
        if "SIGFPE" in str(error):
            return
        raise
    raise BenchError("dividing INT_MIN by -1 does not crash on this processor")


def time_recovery(server: Child, death: Death) -> float:
    started = time.perf_counter()
    death(server)
    if divide(server, 6, 3) != [2]:
        raise BenchError("the answer after a crash is wrong")
    return 1000 * (time.perf_counter() - started)


def time_first_deaths(model: Model, death: Death) -> Iterator[float]:
    for _ in range(DEATHS):
        with serving(INFERD, model) as server:
            yield time_recovery(server, death)


def time_repeated_deaths(model: Model, death: Death) -> Iterator[float]:
    """Each comes as soon as the model has answered, so they meet the back-off."""
    with serving(INFERD, model) as server:
        for _ in range(DEATHS):
            yield time_recovery(server, death)


def recovery(_: Contest) -> Section:
    deaths = {
        "SIGSEGV": signal_the_runners(signal.SIGSEGV),
        "SIGKILL": signal_the_runners(signal.SIGKILL),
        "fatal request": send_the_fatal_request,
    }
    patterns = {"first": time_first_deaths, "repeated": time_repeated_deaths}
    model = Model(store("int_div", MODEL))
    table = Table(["Cause", "Death", "Median ms", "Worst ms", f"Goal of {GOAL_MS} ms"])
    for (cause, death), (pattern, measure) in product(deaths.items(), patterns.items()):
        times = list(measure(model, death))
        verdict = "met" if max(times) <= GOAL_MS else "MISSED"
        table.rows.append([cause, pattern, statistics.median(times), max(times), verdict])
    summary = f"From a runner's death until a one-node model answers, {DEATHS} times each."
    return Section("Recovery", summary, [table])
