"""Runs the steps within one deadline, whatever any of them does, and leaves no process behind."""

import ctypes
import json
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from . import Record

PR_SET_CHILD_SUBREAPER = 36
# How many times its share of the time that is left a stage may take.
SLACK = 2.5
# For a step that is interrupted to print where it stood, and its server's log.
GRACE_SECONDS = 2


@dataclass
class Step:
    name: str
    module: list[str]  # the arguments of `python -m`
    outcome: str = "not run"
    seconds: float = 0
    log: str = ""
    records: list[Record] = field(default_factory=list)

    @property
    def log_name(self) -> str:
        return self.name.replace(" ", "-") + ".log"


@dataclass
class Stage:
    """Steps that run at once. `seconds` is a guess for an H100, and serves only as a weight."""

    seconds: float
    steps: list[Step]


def start(step: Step, logs: Path) -> subprocess.Popen[bytes]:
    with (logs / step.log_name).open("wb") as log:
        command = [sys.executable, "-u", "-X", "faulthandler", "-m", *step.module]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def kill_descendants(but: set[int]) -> None:
    """None is awaited, since a process that is stuck in a driver may never end."""
    for process in psutil.Process().children(recursive=True):
        if process.pid not in but:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def interrupt(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.send_signal(signal.SIGINT)
    kill_descendants(but={process.pid for process in processes})
    end = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < end and any(process.poll() is None for process in processes):
        time.sleep(0.05)
    kill_descendants(but=set())


def conclude(step: Step, outcome: str, seconds: float, logs: Path) -> None:
    step.outcome, step.seconds = outcome, seconds
    step.log = (logs / step.log_name).read_text(errors="replace")
    for line in step.log.splitlines():
        if line.startswith("RECORD "):
            with suppress(ValueError):  # a kill cut it short
                step.records.append(json.loads(line.removeprefix("RECORD ")))
    print(f"{step.name}: {outcome}, {seconds:.0f} s", flush=True)


def run_stage(stage: Stage, logs: Path, limit: float) -> None:
    started = time.monotonic()
    running = {start(step, logs): step for step in stage.steps}
    try:
        while running and (elapsed := time.monotonic() - started) < limit:
            for process in [process for process in running if process.poll() is not None]:
                outcome = "failed" if process.returncode else "passed"
                conclude(running.pop(process), outcome, elapsed, logs)
            time.sleep(0.05)
    finally:
        interrupt(list(running))
    for step in running.values():
        conclude(step, "out of time", limit, logs)


def run_stages(stages: list[Stage], logs: Path, deadline: float) -> Iterator[None]:
    """Yields before the first stage, and after each."""
    # The servers of a step that crashed become this process's children, and so can be found.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    yield
    for index, stage in enumerate(stages):
        own, later = SLACK * stage.seconds, sum(s.seconds for s in stages[index + 1 :])
        limit = (deadline - time.monotonic()) * own / (own + later)
        if limit > 0:
            run_stage(stage, logs, limit)
        yield
