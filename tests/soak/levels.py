"""What the server holds between rounds, when it is idle, and whether that has grown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.holdings import settled_holdings
from harness.places import is_sanitized

from .actor import Stage
from .operators import runners_by_size

FRONT, RUNNER, ARENAS = "KiB of the front", "KiB of the shared runner", "KiB of resident arenas"
# Each thread's heap and each arena keeps some freed pages, and is slow to reach its most. A
# sanitizer keeps far more, and AddressSanitizer looks for leaks itself.
SLACK = dict.fromkeys([FRONT, RUNNER, ARENAS], math.inf if is_sanitized() else 4096)

Look = dict[str, float]


def memory(pid: int, *fields: str) -> int:
    """In KiB."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(fields))


def look_at(stage: Stage) -> Look:
    server = stage.server
    holdings = settled_holdings(server, stage.repository.model_count)
    shared = runners_by_size(server)[-1].pid
    if stage.sparing:
        stage.spared.add(shared)
    return {
        **holdings,
        "snapshot files": len(list(stage.snapshots.rglob("*"))),
        "lives of the shared runner": len(stage.spared),  # a new one would hide a leak
        FRONT: memory(server.pid, "RssAnon", "VmSwap"),
        RUNNER: memory(shared, "RssAnon", "VmSwap"),
        ARENAS: memory(server.pid, "RssShmem"),
    }


@dataclass(frozen=True)
class Level:
    name: str
    early: float
    late: float

    @property
    def is_flat(self) -> bool:
        allowed = (
            0
            if self.name in ("arena bytes", "bytes charged")
            else self.early + SLACK.get(self.name, 0)
        )
        return self.late <= allowed


def levels(looks: Sequence[Look]) -> list[Level]:
    """The least of each in the second quarter and in the last: a leak lifts the floor."""
    quarter = len(looks) // 4
    early, late = looks[quarter : 2 * quarter], looks[-quarter:]
    return [
        Level(name, min(look[name] for look in early), min(look[name] for look in late))
        for name in looks[0]
    ]
