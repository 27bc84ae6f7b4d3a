"""The servers that take part, and how each is started."""

import sys
from collections.abc import Callable
from pathlib import Path

BUILD = Path(__file__).parents[2] / "build"

# Given a model file and a port, the command that serves the Open Inference Protocol on loopback.
Command = Callable[[Path, int], list[str]]


def inferd(model: Path, port: int) -> list[str]:
    return [str(BUILD / "inferd"), "serve", str(model), "--port", str(port)]


def fastapi(model: Path, port: int) -> list[str]:
    script = Path(__file__).with_name("fastapi_server.py")
    return [sys.executable, str(script), str(model), str(port)]


PEERS: dict[str, Command] = {"inferd": inferd, "fastapi": fastapi}
