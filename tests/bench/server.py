"""One running server: started, asked, accounted for and stopped."""

import math
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPMessage
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil

from . import BenchError
from .models import Model
from .peers import HOST, Command, Peer, free_port

PATIENCE_SECONDS = 120
GRACE_SECONDS = 5


@dataclass(frozen=True)
class Request:
    route: str
    body: bytes | None = None
    headers: dict[str, str] = field(default_factory=dict)

    def on_the_wire(self) -> bytes:
        body = self.body or b""
        headers = {"Host": HOST, "Content-Length": len(body), **self.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"POST {self.route} HTTP/1.1\r\n{lines}\r\n".encode() + body


@dataclass(frozen=True)
class Reply:
    body: bytes
    headers: HTTPMessage

    def on_the_wire(self) -> bytes:
        lines = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        return f"HTTP/1.1 200 OK\r\n{lines}\r\n".encode() + self.body


@dataclass(frozen=True)
class Server:
    """A server that someone else started, so that nothing is known of what it uses."""

    name: str
    url: str

    def ask(self, request: Request) -> Reply:
        address, method = urlsplit(self.url).netloc, "POST" if request.body else "GET"
        try:
            with closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection:
                connection.request(method, request.route, request.body, request.headers)
                response = connection.getresponse()
                body = response.read()
        except (OSError, HTTPException) as error:
            raise BenchError(f"{self.name} did not answer: {error}") from error
        if response.status != 200:
            raise BenchError(f"{self.name} answered with {response.status}: {body[:300]!r}")
        return Reply(body, response.headers)

    def cpu_seconds(self) -> float:
        return math.nan


@dataclass(frozen=True)
class Child(Server):
    process: subprocess.Popen[bytes]
    log: Path
    started: float

    def wait_for_answer(self, request: Request) -> Reply:
        while self.process.poll() is None and time.perf_counter() < self.started + PATIENCE_SECONDS:
            with suppress(BenchError):
                return self.ask(request)
            # Often enough to time a start within 2%, and too seldom to slow it.
            time.sleep(max(0.001, (time.perf_counter() - self.started) / 50))
        said = self.log.read_text()
        errors = [line for line in said.splitlines() if re.search("error|fail", line, re.I)]
        raise BenchError(f"{self.name} did not start: {' '.join(errors)[:600] or said[-600:]}")

    def processes(self) -> list[psutil.Process]:
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def cpu_seconds(self) -> float:
        """User and system time of the whole process tree so far."""
        times = [process.cpu_times() for process in self.processes()]
        return float(sum(t.user + t.system + t.children_user + t.children_system for t in times))

    def rss_mb(self) -> float:
        return float(sum(process.memory_info().rss for process in self.processes()) / 1e6)

    def pss_mb(self) -> float:
        return float(sum(process.memory_full_info().pss for process in self.processes()) / 1e6)


@contextmanager
def running(command: Command, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    # The figures are for default settings, whatever the caller has exported.
    tuning = ("INFERD_", "MLSERVER_", "OMP_", "PYTHON")
    env = {name: value for name, value in os.environ.items() if not name.startswith(tuning)}
    with log.open("wb") as output:
        process = subprocess.Popen(
            [str(argument) for argument in command.arguments],
            env=env | {name: str(value) for name, value in command.variables.items()},
            cwd=log.parent,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        # Asked first, because a Triton that is killed leaves its shared memory behind.
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def starting(peer: Peer, model: Model) -> Iterator[Child]:
    with TemporaryDirectory() as scratch:
        port, log = free_port(), Path(scratch, "log")
        command = peer.command(model, port, Path(scratch))
        started = time.perf_counter()
        with running(command, log) as process:
            yield Child(peer.name, f"http://{HOST}:{port}", process, log, started)


@contextmanager
def serving(peer: Peer, model: Model) -> Iterator[Child]:
    with starting(peer, model) as server:
        server.wait_for_answer(Request(peer.ready_route.format(model=model.name)))
        yield server
