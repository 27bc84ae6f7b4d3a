"""One running server: started, asked, accounted for and stopped."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil

from . import BenchError
from .peers import PEERS

HOST = "127.0.0.1"
PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    process: subprocess.Popen[bytes]
    log: Path

    def url(self, route: str) -> str:
        return f"http://{HOST}:{self.port}{route}"

    def ask(self, method: str, route: str, body: bytes | None = None) -> bytes:
        with closing(HTTPConnection(HOST, self.port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(method, route, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            reply = response.read()
        if response.status != 200:
            raise BenchError(f"{self.name} answered {route} with {response.status}: {reply!r}")
        return reply

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, BenchError):
                self.ask("GET", "/v2/health/ready")
                return
            time.sleep(0.05)
        raise BenchError(f"{self.name} did not become ready. It said:\n{self.log.read_text()}")

    def cpu_seconds(self) -> float:
        """User and system time of the whole process tree so far."""
        parent = psutil.Process(self.process.pid)
        times = [process.cpu_times() for process in [parent, *parent.children(recursive=True)]]
        return float(sum(t.user + t.system + t.children_user + t.children_system for t in times))


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving(peer: str, model: Path) -> Iterator[Server]:
    port, log = free_port(), model.with_suffix(f".{peer}.log")
    # The figures are for default settings, whatever the caller has exported.
    env = {name: value for name, value in os.environ.items() if not name.startswith("INFERD_")}
    with log.open("wb") as output:
        process = subprocess.Popen(
            PEERS[peer](model, port), stdout=output, stderr=output, env=env, start_new_session=True
        )
    try:
        server = Server(peer, port, process, log)
        server.wait_until_ready()
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
