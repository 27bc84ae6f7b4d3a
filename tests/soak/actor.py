"""An actor repeats one act, which raises an exception if the server gets anything wrong."""

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from harness.client import Connection, model_path
from harness.process import Server
from harness.protocol import Reply, Request

from .repository import Repository

T = TypeVar("T")

MOST_FAILURES_SHOWN = 3


@dataclass
class Stage:
    server: Server
    repository: Repository
    snapshots: Path
    # While this holds, the runner that most models share is left to live, so its leaks add up.
    sparing: bool = False
    spared: set[int] = field(default_factory=set)  # the process ids that it has had since


class Actor:
    """One thread's worth of state. Its connection stays open for a round."""

    def __init__(self, stage: Stage, role: "Role", seed: int) -> None:
        self.stage = stage
        self.server = stage.server
        self.role = role
        self.random = np.random.default_rng(seed)
        self.connection: Connection = stage.server.connect()
        self.done = self.failed = 0

    def number(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most, endpoint=True))

    def one_of(self, *choices: T) -> T:
        return choices[self.number(0, len(choices) - 1)]

    def either(self) -> bool:
        return self.one_of(False, True)

    def post(self, model: str, action: str, request: Request) -> Reply:
        self.connection.begin("POST", model_path(model, action), request)
        return self.connection.reply()

    def play(self, over: threading.Event) -> None:
        while True:
            self._act()
            if over.wait(self.random.uniform(0, 2 * self.role.pause)):
                break
        self.connection.close()

    def _act(self) -> None:
        try:
            self.role.act(self)
        except Exception:
            self.connection.close()
            self.failed += 1
            if self.failed <= MOST_FAILURES_SHOWN:
                print(
                    f"{time.strftime('%T')} {self.role.name}: {traceback.format_exc()}", flush=True
                )
        else:
            self.done += 1


@dataclass(frozen=True)
class Role:
    name: str
    act: Callable[[Actor], None]
    pause: float  # the mean, in seconds, between two acts
