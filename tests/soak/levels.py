"""What the server holds between rounds, when it is idle, and whether that has grown."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.holdings import settled_holdings
from harness.process import Server

from .operators import runners_by_size

FRONT, RUNNER = "KiB in the front", "KiB in the shared runner"
# An allocator's free lists come and go by this much.
SLACK = {FRONT: 2048, RUNNER: 2048}

Look = dict[str, float]


def own_memory(pid: int) -> int:
    """In KiB, without the pages of files, which the kernel takes back at will."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(s.split()[1]) for s in lines if s.startswith(("RssAnon", "RssShmem", "VmSwap")))


def look_at(server: Server, instances: int, snapshots: Path) -> Look:
    return {
        **settled_holdings(server, instances),
        "snapshot files": len(list(snapshots.rglob("*"))),
        FRONT: own_memory(server.pid),
        RUNNER: own_memory(runners_by_size(server)[-1].pid),
    }


@dataclass(frozen=True)
class Level:
    name: str
    early: float
    late: float

    @property
    def is_flat(self) -> bool:
        allowed = 0 if self.name == "arena bytes" else self.early + SLACK.get(self.name, 0)
        return self.late <= allowed


def levels(looks: Sequence[Look]) -> list[Level]:
    """The least of each in the second quarter and in the last: a leak lifts the floor."""
    quarter = len(looks) // 4
    early, late = looks[quarter : 2 * quarter], looks[-quarter:]
    return [
        Level(name, min(look[name] for look in early), min(look[name] for look in late))
        for name in looks[0]
    ]
