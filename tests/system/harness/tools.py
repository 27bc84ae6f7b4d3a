"""Running other projects' programs."""

import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from harness.client import HOST, Client
from harness.places import ROOT, is_sanitized, program
from harness.waiting import PATIENCE, wait_for

DOCKER = ROOT / "docker"

once = pytest.mark.skipif(is_sanitized(), reason="runs on the release build only")


def output_of(name: object, *args: object, timeout: float = 4 * PATIENCE, **options: Any) -> str:
    """Of a program that must succeed. `options` are those of subprocess.run()."""
    command = [program(name) if isinstance(name, str) else str(name), *map(str, args)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout[-5000:]}{result.stderr[-5000:]}"
    return str(result.stdout)


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


class Peer(Client):
    """Some other HTTP server on loopback."""

    def __init__(self) -> None:
        self.port = free_port()

    def wait_for_ok(self, path: str) -> None:
        def answers() -> bool:
            try:
                return self.get(path).status == 200
            except ConnectionError:
                return False

        wait_for(answers, f"200 from {path}")


@contextmanager
def running(name: str, *args: object, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A server that holds nothing worth keeping, for the length of a block."""
    with tempfile.TemporaryFile() as log:
        command = [program(name), *map(str, args)]
        process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        try:
            yield process
        finally:
            process.kill()
            process.wait()
            log.seek(0)
            print(log.read()[-5000:].decode(errors="replace"))  # pytest shows it if the test fails
