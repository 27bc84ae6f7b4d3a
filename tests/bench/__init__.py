"""Compares inferd with other inference servers, on the same models, requests and machine.

To add a comparison, add a function to workloads.WORKLOADS; to add a server, a Peer to peers.py.
"""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
CORES = len(os.sched_getaffinity(0))


class BenchError(Exception):
    """Something happened that makes the figures worthless."""


class Unavailable(BenchError):
    """A model, a photo or a program cannot be had here."""


def outside(name: str) -> Path:
    """Other people's model or photo, which the project does not hold."""
    folder = os.environ.get("INFERD_TEST_DATA")
    if not folder or not (path := Path(folder, name).resolve()).exists():
        raise Unavailable(f"INFERD_TEST_DATA names no folder with {name}")
    return path
