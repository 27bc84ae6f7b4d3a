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


def shared(name: str) -> Path:
    path = ROOT.parent / "shared" / name
    if not path.exists():
        raise Unavailable(f"../shared/{name} is absent")
    return path
