"""The rules that every comparison follows: who takes part, and how they take turns."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

import psutil

from . import BenchError
from .models import Model
from .peers import INFERD, Peer
from .results import Section
from .server import Server, serving

T = TypeVar("T")


@contextmanager
def excusing(name: str, section: Section) -> Iterator[None]:
    """A peer's failure becomes a note, and the run goes on. inferd has no excuse."""
    try:
        yield
    except (BenchError, psutil.NoSuchProcess) as error:
        if name == INFERD.name:
            raise
        section.notes.append(f"{name} could not run: {' '.join(str(error).split())}")


@dataclass(frozen=True)
class Contest:
    rounds: int
    seconds: int
    families: list[str]
    # Servers that the user started, which join wherever the Open Inference Protocol is spoken.
    guests: list[Server]

    def entrants(self, *peers: Peer) -> list[Peer]:
        return [INFERD, *(peer for peer in peers if peer.family in self.families)]

    @contextmanager
    def serving(self, model: Model, peers: list[Peer], section: Section) -> Iterator[list[Server]]:
        with ExitStack() as stack:
            servers: list[Server] = []
            for peer in self.entrants(*peers):
                with excusing(peer.name, section):
                    servers.append(stack.enter_context(serving(peer, model)))
            yield servers

    def take_turns(
        self, turns: Mapping[str, Callable[[], T]], section: Section
    ) -> dict[str, list[T]]:
        """Alternates the entrants, so that a slow spell of the machine falls on all of them."""
        results: dict[str, list[T]] = {name: [] for name in turns}
        for finished in range(self.rounds):
            for name, turn in turns.items():
                if len(results[name]) == finished:
                    with excusing(name, section):
                        results[name].append(turn())
        return {name: each for name, each in results.items() if len(each) == self.rounds}
