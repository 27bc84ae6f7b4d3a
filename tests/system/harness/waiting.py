"""Waiting for a condition, where a sleep would be a guess."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Seconds after which anything counts as hung. A passing test never waits this long.
PATIENCE = 30


def wait_for(probe: Callable[[], T | None], what: str, patience: float = PATIENCE) -> T:
    """Returns the first true result of `probe`."""
    started = time.monotonic()
    while not (result := probe()):
        waited = time.monotonic() - started
        assert waited < patience, f"gave up waiting for {what}"
        time.sleep(min(0.002 + waited / 10, 0.2))
    return result
